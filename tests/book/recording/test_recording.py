import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rankcast._files import compute_checksum
from rankcast_book.recorder import (
    check_experiment,
    check_metadata,
    find_experiments,
    record_experiment,
    select_parts,
)
from rankcast_book.recording import Experiment, load_recorded_result
from rankcast_book.recording import experiment as experiment_module
from rankcast_book.recording.comparison import compare_tables

EXPERIMENTS = find_experiments()
for_each_experiment = pytest.mark.parametrize(
    "experiment", EXPERIMENTS, ids=lambda experiment: experiment.name
)


def compute_rows(part, seed):
    return pd.DataFrame({"label": ["a"], "square": int(part) ** 2 + seed, "error": 0.001})


def with_changed_rows(experiment, changed_part, **columns):
    def run(part, seed):
        return compute_rows(part, seed).assign(**(columns if part == changed_part else {}))

    return replace(experiment, run=run)


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    monkeypatch.setattr(experiment_module, "get_project_root", lambda: tmp_path)
    input_path = tmp_path / "input.txt"
    input_path.write_text("data")
    experiment = Experiment("squares", "Squares.", ["2", "3"], compute_rows, lambda: [input_path])
    record_experiment(experiment)
    return experiment


def test_record_writes_table_and_input_checksums(recorded, tmp_path):
    table_path = tmp_path / "data/results/squares.csv"
    assert table_path.read_text() == "part,label,square,error\n2,a,4,0.001\n3,a,9,0.001\n"
    metadata = json.loads(table_path.with_suffix(".json").read_text())
    assert metadata["inputs"] == {"input.txt": compute_checksum(tmp_path / "input.txt")}
    assert check_experiment(recorded, all_parts=True) == []


@pytest.mark.parametrize(
    "change",
    [{"error": 0.001001}, {"error": np.nan}, {"square": 5}, {"label": "b"}, {"extra": 1}],
)
def test_check_names_column_with_small_change(recorded, change):
    (message,) = check_experiment(with_changed_rows(recorded, "2", **change))
    assert next(iter(change)) in message


def test_check_recomputes_checked_parts_or_all_parts(recorded):
    changed = with_changed_rows(recorded, "3", square=10)
    assert check_experiment(changed) == []
    assert check_experiment(changed, all_parts=True)
    assert check_experiment(replace(changed, checked_parts=["3"]))


def test_column_tolerance_applies_to_its_column_only(recorded):
    changed = with_changed_rows(recorded, "2", square=5, error=0.002)
    (message,) = check_experiment(replace(changed, column_tolerances={"square": 1}))
    assert '"error"' in message


def test_check_detects_edit_of_part_that_is_not_recomputed(recorded, tmp_path):
    table_path = tmp_path / "data/results/squares.csv"
    table_path.write_text(table_path.read_text().replace("3,a,9", "3,a,9.0001"))
    assert "checksum" in check_experiment(recorded)[0]


def test_check_detects_changed_seed_parts_and_inputs_without_recomputing(recorded, tmp_path):
    experiment = replace(recorded, run=None)
    assert "seed" in check_experiment(replace(experiment, seed=1))[0]
    assert "parts differ: 4" in check_experiment(replace(experiment, parts=["2", "3", "4"]))[0]
    assert "no recorded table" in check_experiment(replace(experiment, name="other"))[0]
    (tmp_path / "input.txt").write_text("other data")
    assert "input.txt" in check_experiment(experiment)[0]


def test_recording_one_part_keeps_other_rows_only_for_same_seed_and_inputs(recorded):
    record_experiment(with_changed_rows(recorded, "2", square=5), parts=["2"])
    assert load_recorded_result("squares").square.tolist() == [5, 9]
    record_experiment(replace(recorded, seed=1), parts=["3"])
    assert load_recorded_result("squares").square.tolist() == [10]


@for_each_experiment
def test_record_is_complete_and_unedited(experiment):
    assert check_metadata(experiment) == []
    assert set(select_parts(experiment)) <= set(experiment.parts)


@for_each_experiment
def test_tolerances_detect_two_percent_change_in_any_recorded_column(experiment):
    table = load_recorded_result(experiment.name)
    assert compare_tables(experiment, table, table) == []
    for column, values in table.select_dtypes("number").items():
        if values[np.isfinite(values)].any():
            assert compare_tables(experiment, table.assign(**{column: 1.02 * values}), table), (
                column
            )


def test_every_recorded_table_has_an_experiment():
    names = {path.stem for path in experiment_module.get_results_directory().glob("*.csv")}
    assert names == {experiment.name for experiment in EXPERIMENTS}
