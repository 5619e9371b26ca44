"""The computations behind the four chapters on Wang and Bhanu's paper."""

import numpy as np
import pandas as pd
import pytest

import rankcast as rc
from rankcast.prediction import Mixture
from rankcast_book.chapters import wang_bhanu
from rankcast_book.chapters.em import results as em
from rankcast_book.chapters.gallery_sizing import results as gallery_sizing
from rankcast_book.chapters.learning_loop import results as learning_loop
from rankcast_book.chapters.prediction_model import results as prediction_model

REPEATS = pd.DataFrame(
    {
        "data": ["a"] * 4,
        "subjects": 2000,
        "error_300": [-0.1, -0.06, 0.01, 0.03],
        "first_error": [0.01, 0.02, 0.03, 0.07],
        "final_size": [np.nan, 50, 50, 600],
        "held_out_final_size": [np.nan, np.nan, 50, 50],
    }
)


def test_parse_mixture_table_normalizes_weights_and_converts_variances():
    mixture = em.parse_mixture_table(wang_bhanu.load_published_table("table-1"))[100]
    assert mixture.weights == pytest.approx([0.5433, 0.4567], abs=1e-4)
    assert mixture.stds == pytest.approx([18.29, 235.50], abs=0.01)


def test_mixture_table_of_distances_is_in_matcher_units():
    distances = rc.ScoreSet.from_matrix(10 - rc.simulate.independent(300).to_matrix())
    table = em.build_mixture_table(distances, (300,), seed=0)
    assert table["weight"] @ table["mean"] == pytest.approx(6.5, abs=0.2)


def test_mass_below_mean_of_separated_components_is_lower_weight():
    mixture = Mixture.from_components([0.8, 0.2], [0, 100], 1)
    assert em.compute_mass_below_mean(mixture) == pytest.approx(0.8)


def test_measured_curve_is_nan_beyond_gallery_size():
    scores = rc.simulate.independent(100)
    rates = wang_bhanu.measure_rate_curve(scores, max_size_ratio=5)
    assert rates.index[-1] == 500 and np.array_equal(rates.isna(), rates.index > 100)
    assert rates[100] == pytest.approx(rc.cmc(scores)[1])


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_score_correlations_recover_simulated_correlation(correlation):
    scores = rc.simulate.correlated(600, 3, correlation)
    mated, non_mated = prediction_model.measure_score_correlations(scores)
    assert mated == pytest.approx(np.sqrt(correlation), abs=0.1)
    assert non_mated == pytest.approx(correlation, abs=0.05)


def test_halved_chebyshev_risk_matches_closed_form():
    size, risk = gallery_sizing.compare_chebyshev_risks().loc["eq. 33, high rate"]
    assert (size, risk) == (14, pytest.approx(1 - 0.995**14))


def test_final_errors_use_absolute_error_and_signed_bias():
    summary = learning_loop.summarize_final_errors(REPEATS).loc["a"]
    assert summary[["within 5 points", "bias"]].tolist() == pytest.approx([0.5, -3])


def test_unconverged_loop_counts_in_denominator_only():
    assert learning_loop.summarize_convergence(REPEATS).loc["a"].tolist() == [0.25, 0.75, 0.5]
    assert learning_loop.summarize_final_sizes(REPEATS).loc["a"].tolist() == [600, 50, 0.5, 0.5]
