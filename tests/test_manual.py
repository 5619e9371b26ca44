"""The `python` and `sh` examples of the README and the manual run as written."""

import re
import shlex
from pathlib import Path

import pytest

import rankcast as rc
from rankcast.cli import main

ROOT = Path(__file__).parents[1]
PAGES = ["api", "command-line", "fusion-models", "installation", "minutiae", "rerunning", "scale"]


@pytest.mark.parametrize("page", ["README.md", *(f"book/manual/{page}.md" for page in PAGES)])
def test_page_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    split = next(rc.fusion.rotation(rc.simulate.two_matchers(240)))
    for prefix, sets in {"": split.train, "new-": split.test, "cohort-": split.cohort}.items():
        for name, scores in zip(("face", "finger"), sets, strict=True):
            rc.write_scores(scores, f"{prefix}{name}.csv")
    subjects = split.train[0].subjects
    rows = [f"{subject},{'ab'[index % 2]}" for index, subject in enumerate(subjects)]
    Path("subjects.csv").write_text("\n".join(["subject,site", *rows]))
    namespace = {}
    for language, code in re.findall(
        r"(?s)```(python|sh)\n(.*?)```", (ROOT / page).read_text("utf-8")
    ):
        if language == "python":
            exec(code, namespace)
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert (program, main(arguments)) == ("rankcast", 0), line
    assert capsys.readouterr().out
