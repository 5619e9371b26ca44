"""Candidate lists, distractors, sets without mates, and duplicate enrolments."""

import numpy as np
import pytest
from scipy import stats

import rankcast as rc


@pytest.mark.parametrize(("list_length", "tolerance"), [(50, 1e-6), (10, 0.03)])
def test_lists_give_forecast_of_full_matrix(to_candidates, list_length, tolerance):
    scores = rc.simulate.correlated(400, separation=2.5)
    lists = to_candidates(scores.to_matrix(), list_length)
    assert (~lists.outcomes.has_mated_score).any()
    for function in (rc.forecast, rc.forecast_threshold):
        actual, expected = (function(s, [400, 20_000]).table for s in (lists, scores))
        column = "rate" if "rate" in expected else "fnir"
        np.testing.assert_allclose(actual[column], expected[column], atol=tolerance)


def test_censored_mates_count_in_smaller_galleries(to_candidates):
    scores = rc.simulate.independent(500, separation=1.5)
    table = rc.forecast(to_candidates(scores.to_matrix(), 20), [1, 5, 30]).table
    expected = rc.subgallery_rate(scores, [1, 5, 30])
    assert table["rate"].to_numpy() == pytest.approx(expected, abs=0.04)
    assert np.all((table["lower"] <= expected) & (expected <= table["upper"]))


def test_request_below_end_of_lists_raises(simulate_lists):
    scores = simulate_lists(100, 100_000, separation=5)
    with pytest.raises(rc.InputError, match="below the end of the candidate lists"):
        rc.forecast_threshold(scores, 10, fpir=0.1)
    with pytest.raises(rc.InputError):
        rc.forecast(scores, 200_000, rank=21)


def test_distractors_narrow_threshold_interval_around_closed_form(simulate_lists):
    expected = stats.norm.ppf(0.99 ** (1 / 10**6))
    small, large = (
        rc.forecast_threshold(simulate_lists(300, size, 6), 10**6, 0.01).table.iloc[0]
        for size in (300, 50_000)
    )
    assert large["threshold_lower"] < expected < large["threshold_upper"]
    widths = [row["threshold_upper"] - row["threshold_lower"] for row in (small, large)]
    assert widths[1] < widths[0] / 2


def test_set_without_mates_gives_threshold_and_no_fnir():
    matrix = np.random.default_rng(0).standard_normal((500, 1000))
    ids = np.arange(1000, 1500), np.arange(1000)
    scores = rc.ScoreSet.from_matrix(matrix, *ids, higher_is_better=True)
    row = rc.forecast_threshold(scores, 20_000, 0.1).table.iloc[0]
    assert row["threshold_lower"] < stats.norm.ppf(0.9 ** (1 / 20_000)) < row["threshold_upper"]
    assert row[["fnir", "fnir_lower", "fnir_upper"]].isna().all()
    with pytest.raises(rc.InputError, match="mate"):
        rc.forecast(scores, 20_000)


@pytest.mark.parametrize("separation", [7, 8, 10])
def test_five_duplicates_among_distractors_move_fnir_under_two_points(simulate_lists, separation):
    shifts = []
    for seed in range(5):
        clean, duplicated = (
            rc.forecast_threshold(simulate_lists(300, 50_000, separation, seed, count), 10**6, 0.01)
            for count in (0, 5)
        )
        shifts.append(duplicated.table["fnir"][0] - clean.table["fnir"][0])
    assert np.abs(shifts).mean() < 0.02


def test_subject_under_two_ids_is_listed_once():
    matrix, ids = rc.simulate.independent(300, 7).to_matrix(), [f"s{i}" for i in range(300)]
    clean = rc.ScoreSet.from_matrix(matrix, ids, ids)
    matrix[3, 7], matrix[7, 3] = 7, 7.5
    duplicated = rc.ScoreSet.from_matrix(matrix, ids, ids)
    assert rc.forecasting.find_suspected_duplicates(clean).empty
    (pair,) = rc.forecasting.find_suspected_duplicates(duplicated).itertuples()
    assert {pair.subject, pair.other_subject} == {"s3", "s7"}
    for function in (rc.forecast, rc.forecast_threshold):
        assert '"s3"' in function(duplicated, 9000).notes[0]
