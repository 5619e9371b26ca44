"""The examples and the interface that a released version documented must keep working.

`examples/*.txt` holds the code blocks of that version's README and manual, unedited. It omits the
commands that set up an environment, build the book, start a Dask cluster or retrain a model.
`interface.json` lists its documented parameters, flags and chapter parameters.
"""

import inspect
import json
import re
import shlex
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankcast as rc
from rankcast.cli import main
from rankcast_book.paths import get_project_root

EXAMPLE_DIRECTORY = Path(__file__).with_name("484f628") / "examples"
INTERFACE = json.loads((EXAMPLE_DIRECTORY / "interface.json").read_text("utf-8"))
BLOCK_PATTERN = re.compile(r"(?s)(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```")


def write_score_files():
    split = next(rc.fusion.rotation(rc.simulate.two_matchers(240)))
    for prefix, matchers in {"": split.train, "new-": split.test, "cohort-": split.cohort}.items():
        for name, scores in zip(("face", "finger"), matchers, strict=True):
            rc.write_scores(scores, f"{prefix}{name}.csv")


def write_minutiae_files():
    examples = (EXAMPLE_DIRECTORY / "minutiae.txt").read_text("utf-8")
    directory, tables = Path(re.search(r"match (xyt\S+)", examples)[1]), []
    directory.mkdir()
    for fingerprint in rc.fingerprints.synthetic_prints(fingers=10, seed=0):
        subject, impression = fingerprint.name.split("_")
        x, y, angle = fingerprint.x, fingerprint.y, -np.degrees(fingerprint.angle) % 360
        np.savetxt(directory / f"{fingerprint.name}.xyt", np.c_[x, y.max() - y, angle], "%d")
        columns = {"subject": subject, "impression": impression, "x": x, "y": y, "angle": angle}
        tables.append(pd.DataFrame(columns))
    pd.concat(tables).to_csv("minutiae.csv", index=False)


@pytest.mark.parametrize("page", sorted(path.stem for path in EXAMPLE_DIRECTORY.glob("*.txt")))
def test_released_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if page == "minutiae":
        write_minutiae_files()
    else:
        write_score_files()
    namespace = {}
    text = (EXAMPLE_DIRECTORY / f"{page}.txt").read_text("utf-8")
    for file_name, language, code in BLOCK_PATTERN.findall(text):
        if file_name:
            Path(file_name).write_text(code)
        elif language == "python":
            exec(code, namespace)
        else:
            for line in code.replace("\\\n", "").splitlines():
                assert main(shlex.split(line)[1:]) == 0, line
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", INTERFACE["signatures"])
def test_released_function_keeps_parameter_names_and_order(name):
    expected, signature = INTERFACE["signatures"][name], inspect.signature(attrgetter(name)(rc))
    positional = expected["positional"]
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(*positional, **dict.fromkeys(expected["keyword_only"]))


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_released_command_keeps_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    flags = re.findall(r"--[a-z][a-z-]+", capsys.readouterr().out)
    assert set(INTERFACE["flags"][command]) <= set(flags)


@pytest.mark.parametrize("chapter", INTERFACE["chapter_parameters"])
def test_released_chapter_keeps_parameters(chapter):
    source = (get_project_root() / "book" / f"{chapter}.py").read_text("utf-8")
    cell = re.search(r'(?s)tags=\["parameters"\]\n(.*?)\n# %%', source)[1]
    assert set(INTERFACE["chapter_parameters"][chapter]) <= set(re.findall(r"(?m)^\w+", cell))
