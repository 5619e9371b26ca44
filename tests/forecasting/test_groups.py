import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rankcast as rc

WITHIN_GROUP_SHIFTS = {"f": 0.8, "m": 0.4}
SIZE, THRESHOLD = 20_000, 5.3
OVERESTIMATE = "FPIR beyond what a pilot can measure is overestimated for Gaussian tails"


def simulate_groups(seed, subject_count=1000):
    """Standard normal non-mated scores that are higher within a group. 30% of subjects are "f"."""
    labels = np.where(np.arange(subject_count) < 0.3 * subject_count, "f", "m")
    matrix = np.random.default_rng(seed).standard_normal((subject_count, subject_count))
    for label, shift in WITHIN_GROUP_SHIFTS.items():
        matrix[np.ix_(labels == label, labels == label)] += shift
    matrix += 6 * np.eye(subject_count)
    return rc.ScoreSet.from_matrix(matrix, origin="simulated"), pd.Series(labels)


def compute_true_fpir(weights, size, threshold):
    rates = {
        label: 1
        - stats.norm.cdf(threshold - shift) ** (size * weights[label])
        * stats.norm.cdf(threshold) ** (size * (1 - weights[label]))
        for label, shift in WITHIN_GROUP_SHIFTS.items()
    }
    return pd.Series(rates | {"all": sum(weights[label] * rates[label] for label in rates)})


@pytest.mark.parametrize("weights", [None, {"f": 0.9, "m": 0.1}])
@pytest.mark.parametrize(
    ("size", "threshold"),
    [
        (5000, 4.6),
        pytest.param(SIZE, THRESHOLD, marks=pytest.mark.xfail(reason=OVERESTIMATE, strict=True)),
    ],
)
def test_group_fpir_is_within_twofold_of_closed_form(weights, size, threshold):
    expected, ratios = compute_true_fpir(weights or {"f": 0.3, "m": 0.7}, size, threshold), []
    for seed in range(10):
        scores, groups = simulate_groups(seed)
        table = rc.forecast_error_rates(
            scores, size, threshold, groups=groups, group_weights=weights
        ).table.set_index("group")
        ratios.append(table["fpir"] / expected)
    assert (np.abs(np.log2(ratios)) < 1).mean() >= 0.8


def test_pooled_row_equals_ungrouped_forecast_and_mean_of_groups():
    scores, groups = simulate_groups(0, 200)
    table = rc.forecast_error_rates(scores, SIZE, THRESHOLD, groups=groups).table
    expected = rc.forecast_error_rates(scores, SIZE, THRESHOLD).table
    pd.testing.assert_frame_equal(table.drop(columns="group")[2:].reset_index(drop=True), expected)
    for name in ("fpir", "fnir"):
        assert table[name][:2] @ [0.3, 0.7] == pytest.approx(table[name][2])


def test_group_fnir_at_pilot_size_is_measured_rate():
    scores, groups = simulate_groups(0, 200)
    mated_scores = scores.to_matrix().diagonal()
    table = rc.forecast_error_rates(scores, 200, 6.0, groups=groups).table.set_index("group")
    for label in "fm":
        assert table["fnir"][label] == pytest.approx(np.mean(mated_scores[groups == label] < 6))


def test_small_and_unlabelled_groups_have_notes():
    scores, groups = simulate_groups(0, 100)
    groups[:3], groups[3:5] = "x", None
    result = rc.forecast_error_rates(scores, SIZE, THRESHOLD, groups=groups)
    assert result.table["group"].tolist() == ["f", "m", "x", "all"]
    assert "only 3 subjects" in repr(result) and "2 probes have no label" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group_weights": {"f": 1}}, "a weight for each group"),
        ({"group_weights": {"f": 1, "m": -1}}, "non-negative"),
        ({"groups": None, "group_weights": {"f": 1, "m": 1}}, "needs `groups`"),
        ({"groups": {"nobody": "f"}}, "no label for any probe"),
        ({"groups": pd.Series(["f", "m"], [1, 1])}, "more than one label"),
        ({"groups": {1: "all"}}, "names the pooled row"),
    ],
)
def test_invalid_groups_raise(options, message):
    scores, groups = simulate_groups(0, 40)
    with pytest.raises(rc.InputError, match=message):
        rc.forecast_error_rates(scores, SIZE, THRESHOLD, **{"groups": groups} | options)


def test_threshold_for_shifted_mix_meets_target_in_closed_form():
    weights, ratios = {"f": 0.9, "m": 0.1}, []
    for seed in range(3):
        scores, groups = simulate_groups(seed)
        options = {"groups": groups, "group_weights": weights}
        row = rc.forecast_threshold(scores, 5000, 0.1, **options).table.iloc[0]
        assert row["fpir"] == pytest.approx(0.1, rel=0.02)
        assert row["fnir_lower"] < row["fnir"] < row["fnir_upper"]
        ratios.append(compute_true_fpir(weights, 5000, row["threshold"])["all"] / 0.1)
    assert 0.5 < np.median(ratios) < 2
