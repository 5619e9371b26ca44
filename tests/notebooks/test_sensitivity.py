"""The notebook tests can fail: a mutation of the library changes a chapter's outputs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_sign_error_in_equation_3_fails_notebook_test(tmp_path):
    for directory in ("lib", "data"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    module_path = tmp_path / "lib/rankcast/prediction/binomial.py"
    source = module_path.read_text("utf-8")
    mutated_source, mutation_count = re.subn(r"(xlog1py\([^,]+, )-", r"\1", source)
    assert mutation_count
    module_path.write_text(mutated_source, "utf-8")
    command = [sys.executable, "-m", "pytest", "-x", "tests/notebooks/prediction-model.ipynb"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "lib")}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert "Cell outputs differ" in result.stdout
