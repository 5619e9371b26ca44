"""The code uses the field's terms, where an informal word has no other meaning."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
REPLACEMENTS = {
    "alarms?": "false positive identification",
    "at[ _]face[ _]value": "unadjusted",
    "bell[ _]curves?": "Gaussian component",
    "doubts?": "standard error",
    "folders?": "directory",
    "luck": "sampling variance",
    "newcomers?": "distractor",
    "rivals?": "non-mated candidate, or baseline method",
    "strangers?": "non-mated probe",
    "twins?": "suspected duplicate",
    "wanted": "target, or expected",
    "whole[ _]numbers?": "integer",
}


@pytest.mark.parametrize(("word", "replacement"), REPLACEMENTS.items())
def test_source_does_not_use_informal_word(word, replacement):
    # A quoted name is data, such as a stored key or a path in a released example.
    pattern = re.compile(rf"(?<![a-z]){word}(?![a-z])", re.IGNORECASE)
    directories = [ROOT / name for name in ("lib", "tests", "benchmarks")]
    paths = {path for directory in directories for path in directory.rglob("*.py")}
    occurrences = [
        f"{path.relative_to(ROOT)}:{line_number}"
        for path in sorted(paths - {Path(__file__)})
        for line_number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
        if pattern.search(re.sub(r'"[\w-]+"', "", line))
    ]
    assert not occurrences, f"write: {replacement}"
