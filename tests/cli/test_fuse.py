import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rankcast as rc
from rankcast.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `rankcast fuse` in a directory with a similarity, a distance and a useless matcher."""
    monkeypatch.chdir(tmp_path)
    first, second = (scores.to_matrix() for scores in rc.simulate.two_matchers(120))
    noise = rc.simulate.independent(120, 0, seed=5).to_matrix()
    for name, matrix in {"a": first, "b": 9 - second, "noise": noise}.items():
        frame = pd.DataFrame(matrix).add_prefix("s").add_prefix("s", axis=0)
        frame.iloc[:80, :80].to_csv(f"{name}.csv")
        frame.iloc[80:85, 80:].add_prefix("unknown-", axis=0).to_csv(f"new-{name}.csv")
        frame.iloc[:80, 80:].to_csv(f"cohort-{name}.csv")

    def run(line, status=0):
        assert main(["fuse", *line.split()]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def read_matchers(*names):
    return [rc.read_scores(f"{name}.csv") for name in names]


def test_output_has_input_summary_table_and_verdict(run):
    printed = run("a.csv b.csv --repeats 1")
    parts = "80 probes", "lower is better", "90% interval", "context + cohort", "Fusion helps"
    assert sorted(parts, key=printed.index) == list(parts)


def test_json_output_equals_library_comparison(run):
    printed = json.loads(run("a.csv b.csv --repeats 1 --seed 3 --json"))
    assert (
        printed["comparison"]
        == rc.compare_fusion(read_matchers("a", "b"), seed=3, repeats=1).to_rows()
    )


def test_output_reports_when_fusion_does_not_help(run):
    assert "cannot tell" in run("a.csv noise.csv", 2)
    assert "does not help" in run("a.csv noise.csv --directions similarity similarity --repeats 1")


@pytest.mark.parametrize("out", ["fused.npz", "fused.csv"])
def test_saved_model_fuses_unlabelled_scores(run, out):
    run("a.csv b.csv --repeats 1 --save m.json")
    line = f"new-a.csv new-b.csv --model m.json --out {out} --cohort cohort-a.csv cohort-b.csv"
    assert "cohort of 80" in run(line)
    model = rc.fit_fusion(read_matchers("a", "b"))
    expected = model.apply(read_matchers("new-a", "new-b"), read_matchers("cohort-a", "cohort-b"))
    written = rc.read_scores(out)
    assert_allclose(written.to_matrix(), expected.to_matrix())
    assert np.array_equal(written.probe_ids, expected.probe_ids)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.csv b.csv --out f.npz", "--out needs a saved --model"),
        ("a.csv b.csv --model m.json", "needs --out"),
        ("a.csv b.csv --model m.json --out f.npz --save n.json", "--save is for training"),
        ("a.csv b.csv --save b.csv", "also an input"),
        ("a.csv b.csv --model m.json --out a.csv", "also an input"),
        ("a.csv b.csv --model m.json --out f.txt", "must end in"),
        ("a.csv --model m.json --out f.npz", "combines 2 matchers"),
        ("a.csv b.csv --model a.csv --out f.npz", "not a fusion model"),
        ("a.csv b.csv --model m.json --out f.npz --cohort a.csv", "one entry for each"),
        ("a.csv b.csv --model m.json --out f.npz --cohort a.csv b.csv", "uses no cohort"),
        ("a.csv b.csv --method best", "likelihood-ratio"),
    ],
)
def test_invalid_arguments_name_cause_and_write_nothing(run, tmp_path, line, message):
    rc.fit_fusion(read_matchers("a", "b"), "z-sum").save("m.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run(line, 2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_thresholds_of_training_and_of_saved_model_equal_library_forecast(run):
    options = "--gallery-size 400 --fpir 0.1 --json"
    trained = json.loads(run(f"a.csv b.csv --repeats 1 --save m.json {options}"))["thresholds"]
    assert json.loads(run(f"--model m.json {options}"))["thresholds"] == trained
    model = rc.load_fusion("m.json")
    assert [row["cohort"] for row in trained] == ["none", "probes"]
    for row, cohort in zip(trained, (False, True), strict=True):
        assert row["fnir"] == model.forecast_threshold([400], 0.1, cohort).table.fnir[0]
    assert "Threshold" in run("new-a.csv new-b.csv --model m.json --out f.npz --fpir 0.1")


def test_scores_in_other_units_are_rejected_unless_check_is_disabled(run):
    rc.fit_fusion(read_matchers("a", "b"), "z-sum").save("m.json")
    (100 * pd.read_csv("new-a.csv", index_col=0)).to_csv("percent.csv")
    assert "--no-unit-check" in run("percent.csv new-b.csv --model m.json --out f.npz", 2)
    assert "Wrote" in run("percent.csv new-b.csv --model m.json --out f.npz --no-unit-check")


def test_files_of_different_candidate_lists_are_compared_saved_and_fused(run):
    for name, is_distance in ("a", False), ("b", True):
        pairs = pd.read_csv(f"{name}.csv", index_col=0).stack().sort_values(ascending=is_distance)
        top = pairs.rename_axis(["probe", "gallery"]).groupby("probe").head(8)
        top.sort_index(level=0, sort_remaining=False).to_csv(f"top-{name}.csv", header=["score"])
    options = (
        "--coverage candidates --enrolled-count 80 --closed-set --directions similarity distance"
    )
    assert "Fusion helps" in run(f"top-a.csv top-b.csv --repeats 1 --save m.json {options}")
    run(f"top-a.csv top-b.csv --model m.json --out f.npz {options}")
    fused = rc.read_scores("f.npz")
    assert fused.gallery_size == 80
    assert rc.cmc(fused)[1] > max(rc.cmc(scores)[1] for scores in read_matchers("a", "b"))
