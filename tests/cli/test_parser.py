"""Behaviour that every command shares: repeated options, flag names and output paths."""

import pytest

from rankcast.cli import build_parser, main
from rankcast.cli.messages import activate_parser, translate_parameter_names

FORECAST = ["forecast", "a.csv", "--gallery-size", "10"]


@pytest.mark.parametrize(
    "options",
    [
        ["--seed", "0", "--seed", "1"],
        ["--truth", "a", "--truth", "b"],
        ["--all-against-all", "--no-all-against-all"],
    ],
)
def test_conflicting_repeated_option_is_a_usage_error(options, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([*FORECAST, *options])
    assert f"argument {options[0]}" in capsys.readouterr().err


def test_negative_numbers_are_values_in_any_notation():
    args = build_parser().parse_args([*FORECAST, "--threshold", "-1e-3", "-.5", "-inf"])
    assert args.threshold == [-0.001, -0.5, float("-inf")]


def test_repeated_list_option_accumulates():
    args = build_parser().parse_args(["fuse", "a", "b", "--cohort", "c", "--cohort", "d"])
    assert args.cohort == ["c", "d"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("`gallery_sizes` must be positive", "--gallery-size must be positive"),
        ("Pass `higher_is_better=False`", "Pass --distances"),
        ("Pass `higher_is_better`", "Pass --similarities or --distances"),
        ("`all_against_all=False`", "--no-all-against-all"),
        ('`format="matrix"`', "--format matrix"),
        ("`gallery_sizes=[10, 20]`", "--gallery-size 10 20"),
        ('`columns={"score": ...}`', "--score-column"),
        ("`not_an_option`", "`not_an_option`"),
    ],
)
def test_parameter_names_become_flags_only_on_the_command_line(message, expected):
    with activate_parser(build_parser().parse_args(FORECAST).parser):
        assert translate_parameter_names(message) == expected
    assert translate_parameter_names(message) == message


@pytest.mark.parametrize(
    "command",
    [
        "report absent.csv --gallery-size 10 --out file/report.html",
        "report absent.csv --gallery-size 10 --notebook file/run.ipynb",
        "fuse absent.csv absent.csv --save .",
        "fuse absent.csv absent.csv --model absent.json --out new/",
        "match absent.csv --out file/scores.npz",
        "book --out file",
        "rerun em --out file/runs",
        "record --out file",
    ],
)
def test_unwritable_output_is_rejected_before_any_input_is_read(
    command, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    arguments = command.split()
    assert main(arguments) == 2
    message = capsys.readouterr().err
    assert arguments[-1] in message
    assert "absent" not in message
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
