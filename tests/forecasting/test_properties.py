"""Properties that hold for every pilot, because all results come from one tail model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import rankcast as rc

SIZES = [1, 19, 20, 21, 60, 61, 500, 10**6, 10**9]
THRESHOLD_COLUMNS = ["threshold", "threshold_lower", "threshold_upper"]
RATE_COLUMNS = ["fpir", "fnir", "fnir_lower", "fnir_upper"]
few_examples = settings(max_examples=12)


@st.composite
def pilots(draw):
    """A matrix and its ids, with any mix of ties, missing scores and non-mated probes."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    size = draw(st.sampled_from([20, 60]))
    probes = np.r_[np.arange(15), rng.integers(size + 5, size=draw(st.sampled_from([0, 100])))]
    is_mated = probes[:, None] == np.arange(size)
    matrix = rng.normal(size=is_mated.shape) + draw(st.sampled_from([0, 2, 4, 30])) * is_mated
    transform = draw(st.sampled_from([np.positive, np.positive, special.ndtr, np.exp]))
    matrix = transform(1.2 * matrix.clip(max=6 + rng.random(is_mated.shape)))
    if step := draw(st.sampled_from([0, 0, 0.1, 5])):
        matrix = np.round(matrix / step)
    matrix[rng.random(is_mated.shape) < draw(st.sampled_from([0, 0.05]))] = np.nan
    return matrix, probes, np.arange(size)


def create_scores(matrix, probes=None, gallery=None, higher_is_better=True):
    return rc.ScoreSet.from_matrix(
        matrix, probes, gallery, higher_is_better=higher_is_better, origin="simulated"
    )


@few_examples
@given(pilots())
def test_rate_falls_with_size_and_rises_with_rank(pilot):
    table = rc.forecast(create_scores(*pilot), SIZES, [1, 2, 21]).table
    rate, lower, upper = (table[name].to_numpy().reshape(3, -1) for name in table.columns[2:])
    assert np.all((lower >= 0) & (lower <= rate) & (rate <= upper) & (upper <= 1))
    assert np.diff(rate, axis=1).max() <= 1e-12
    assert np.diff(rate, axis=0).min() >= -1e-12


@few_examples
@given(pilots(), st.sampled_from([1, 3]))
def test_rate_is_continuous_at_pilot_size(pilot, rank):
    scores = create_scores(*pilot)
    size = scores.gallery_size
    rate, next_rate = rc.forecast(scores, [size, size + 1], rank).table["rate"]
    assert rate == pytest.approx(rc.cmc(scores)[rank])
    assert 0 <= rate - next_rate < 0.03


@few_examples
@given(pilots(), st.sampled_from([1e-9, 0.37, -1.0, -3e7]), st.sampled_from([0, -12.0]))
def test_results_are_invariant_to_units_direction_order_and_ids(pilot, scale, shift):
    matrix, probes, gallery = pilot
    matrix = matrix.round(9)
    rng, sizes = np.random.default_rng(0), [10, 61, 10**5]
    rows, columns = rng.permutation(len(probes)), rng.permutation(len(gallery))
    converted = scale * (matrix[np.ix_(rows, columns)] + shift)
    original = create_scores(matrix, probes, gallery)
    changed = create_scores(converted, -probes[rows], -gallery[columns], scale > 0)
    pd.testing.assert_frame_equal(
        *(rc.forecast(s, sizes).table for s in (changed, original)), atol=1e-4
    )
    expected, actual = (rc.forecast_threshold(s, sizes).table for s in (original, changed))
    restored = actual[THRESHOLD_COLUMNS].to_numpy() / scale - shift
    restored[:, 1:].sort(axis=1)
    np.testing.assert_allclose(restored, expected[THRESHOLD_COLUMNS], rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(actual[RATE_COLUMNS], expected[RATE_COLUMNS], atol=1e-4)


@few_examples
@given(pilots())
def test_threshold_and_fnir_rise_with_size_and_stricter_fpir(pilot):
    sizes = [2, 20, 60, 61, 1000, 10**9]
    table = rc.forecast_threshold(create_scores(*pilot), sizes, [0.9, 0.16, 1e-4]).table
    for name in ("threshold", "fnir"):
        values = table[name].to_numpy().reshape(3, -1)
        assert min(np.diff(values, axis=0).min(), np.diff(values, axis=1).min()) > -1e-9
        assert table[name].between(table[f"{name}_lower"], table[f"{name}_upper"]).all()
    assert table[RATE_COLUMNS].stack().between(0, 1).all()


@few_examples
@given(pilots(), st.sampled_from([61, 5000, 10**6]), st.sampled_from([0.3, 0.01]))
def test_fnir_lies_between_rank_errors_and_fnmr_plus_fpir(pilot, size, fpir):
    matrix, probes, gallery = pilot
    scores = create_scores(matrix[probes < len(gallery)], probes[probes < len(gallery)], gallery)
    row = rc.forecast_threshold(scores, size, fpir).table.iloc[0]
    fnmr = np.mean(scores.outcomes.mated_scores < row["threshold"])
    duplicate_count = rc.forecasting.fit_tail_model(scores).duplicate_weights.sum()
    assert row["fnir"] <= fnmr + row["fpir"] + duplicate_count / scores.probe_count + 1e-6
    assert row["fnir"] >= 1 - rc.forecast(scores, size).table["rate"][0] - 1e-9


@few_examples
@given(pilots(), st.sampled_from([30, 5000]))
def test_error_rates_at_forecast_threshold_match_its_row(pilot, size):
    scores = create_scores(*pilot)
    expected = rc.forecast_threshold(scores, size).table.iloc[0]
    actual = rc.forecast_error_rates(scores, size, expected["threshold"]).table.iloc[0]
    assert actual["fpir"] == pytest.approx(expected["fpir"], rel=1e-3)
    assert actual["fnir"] == pytest.approx(expected["fnir"])
    assert actual["fpir_lower"] <= actual["fpir"] <= actual["fpir_upper"]


@pytest.mark.parametrize("column", [0, 1], ids=["mated", "non-mated"])
def test_results_are_continuous_in_one_score(column):
    matrix = rc.simulate.independent(150, separation=6).to_matrix()

    def compute_steps(values):
        """Return the changes in the threshold and in the rate between adjacent `values`."""
        results = []
        for matrix[0, column] in values:
            scores = create_scores(matrix)
            row = rc.forecast_threshold(scores, 30_000, 0.1).table.iloc[0]
            results.append([row["threshold"], rc.forecast(scores, 10**6).table["rate"][0]])
        return np.abs(np.diff(results, axis=0))

    values = np.arange(3, 8, 0.1)
    steps = compute_steps(values)
    assert steps[:, 0].max() < 0.1  # the threshold moves less than the score
    # A jump would keep its size when the steepest interval is divided into ten.
    for quantity, index in enumerate(steps.argmax(axis=0)):
        fine_steps = compute_steps(np.linspace(values[index], values[index + 1], 11))
        assert fine_steps[:, quantity].max() < steps[index, quantity] / 3
