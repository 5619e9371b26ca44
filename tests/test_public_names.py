import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rankcast as rc

ROOT = Path(__file__).parents[1]
REQUIRED_ARGUMENTS = {
    "cmc": (), "cmc_interval": (), "det": (), "equal_error_rate": (), "open_set": (),
    "subgallery_rate": (2,), "forecast": (100,), "forecast_threshold": (100,),
    "largest_gallery": (0.9,), "pilot_plan": (100,), "backtest": (), "write_scores": ("out.npz",),
    "fit_fusion": (), "compare_fusion": (),
}  # fmt: skip


@pytest.mark.parametrize("name", REQUIRED_ARGUMENTS)
@pytest.mark.parametrize("invalid_scores", [np.eye(3), "face.csv", Path("face.csv")], ids=type)
def test_public_function_rejects_array_or_path_as_scores(name, invalid_scores):
    with pytest.raises(rc.InputError, match=r"Expected a ScoreSet .* rankcast\.read_scores"):
        getattr(rc, name)(invalid_scores, *REQUIRED_ARGUMENTS[name])


# Importing a submodule also binds it on its package, so each path starts with nothing imported.
RESOLVE_PATHS = """
import functools, importlib, sys
for path in sys.argv[1:]:
    for name in [name for name in sys.modules if name.split(".")[0] == "rankcast"]:
        del sys.modules[name]
    try:
        functools.reduce(getattr, path.split("."), importlib.import_module("rankcast"))
    except AttributeError:
        print(path)
"""


def test_documented_attribute_paths_resolve_after_bare_import():
    pages = [ROOT / "README.md", *ROOT.glob("book/manual/*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    paths = set(re.findall(r"(?<![\w./-])(?<!-m )(?:rankcast|rc)\.(\w+(?:\.\w+)*)", text))
    paths |= set(re.findall(r"`(plots\.\w+)", text))
    assert {"parallel.running_on", "plots.cmc", "forecast"} <= paths
    command = [sys.executable, "-c", RESOLVE_PATHS, *sorted(paths), "formats.not_defined"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.split() == ["formats.not_defined"], result.stderr
