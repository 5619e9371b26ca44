"""The manual's page on formats: its example files, commands and options."""

import json
import re
import shlex
from pathlib import Path

import pytest

from rankcast.cli import main

PAGE = (Path(__file__).parents[2] / "book/manual/formats.md").read_text("utf-8")
RANK_ONE = {
    "matrix.csv": 2 / 3,
    "long.csv": 2 / 3,
    "scores.txt": 2 / 3,
    "top.csv": 1 / 3,
    "vectors.csv": 1,
}


def test_examples_give_the_rates_that_their_files_show(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, content in re.findall(r"(?s)`([\w.]+)`:\n\n```text\n(.*?)```", PAGE):
        Path(name).write_text(content)
    rates = {}
    for command in re.findall(r"```sh\nrankcast (.*)\n```", PAGE):
        arguments = shlex.split(command)
        assert main([*arguments, "--json"]) == 0
        rates[arguments[1]] = json.loads(capsys.readouterr().out)["cmc"]["1"]
    assert rates == pytest.approx(RANK_ONE)
    exec(re.search(r"(?s)```python\n(.*?)```", PAGE)[1], {})
    assert Path("copy.npz").exists()


def test_every_option_on_the_page_exists(capsys):
    with pytest.raises(SystemExit):
        main(["evaluate", "--help"])
    option = r"--[a-z][a-z-]+"
    assert set(re.findall(option, PAGE)) <= set(re.findall(option, capsys.readouterr().out))
