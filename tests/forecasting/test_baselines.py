import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import rankcast as rc
from rankcast.forecasting.baselines import cleanex, kde, lines
from rankcast.forecasting.baselines.methods import METHODS
from rankcast.scores import sources
from rankcast_book.chapters.forecasts.gaussian import simulate_gaussian_classes
from rankcast_book.paths import get_project_root
from rankcast_book.recording import load_recorded_result

PUBLISHED = pd.read_csv(get_project_root() / "data/papers/zheng-gaussian.csv", index_col=[0, 1])


@pytest.mark.parametrize("rank", [1, 2])
def test_pooled_matches_resampled_galleries(rank):
    rng = np.random.default_rng(0)
    matrix = rng.integers(0, 5, (12, 12)) + 2.0 * np.eye(12)
    non_mated_scores = matrix[~np.eye(12, dtype=bool)]
    galleries = np.column_stack(
        [rng.choice(matrix.diagonal(), 10**5), rng.choice(non_mated_scores, (10**5, 7))]
    )
    galleries += rng.random(galleries.shape) / 2  # breaks ties
    expected = np.mean((galleries[:, 1:] > galleries[:, :1]).sum(axis=1) < rank)
    scores = rc.ScoreSet.from_matrix(matrix, higher_is_better=True)
    assert METHODS["pooled"](scores, [8], rank, 0) == pytest.approx([expected], abs=0.005)


def test_ucv_bandwidth_minimizes_cross_validated_squared_error():
    rng = np.random.default_rng(1)
    row = np.r_[rng.normal(0, 1, 120), rng.normal(6, 0.5, 80)]
    gaps = row[:, None] - row

    def criterion(width):
        leave_one_out = stats.norm.pdf(gaps[~np.eye(200, dtype=bool)], scale=width).mean()
        return stats.norm.pdf(gaps, scale=width * 2**0.5).mean() - 2 * leave_one_out

    best = optimize.minimize_scalar(criterion, bounds=(0.12, 1.2)).x
    padded = np.r_[row, -np.inf, -np.inf][None]
    assert kde.select_bandwidths(padded, "ucv") == pytest.approx([best], rel=0.06)


def test_kde_matches_scipy_smoothed_cdf():
    scores = rc.simulate.correlated(30, seed=2)
    probabilities = []
    for i, row in enumerate(scores.to_matrix()):
        others = np.delete(row, i)
        smooth = stats.gaussian_kde(
            others, kde.select_bandwidths(others[None])[0] / others.std(ddof=1)
        )
        probabilities.append(smooth.integrate_box_1d(-np.inf, row[i]) ** 499)
    assert METHODS["kde"](scores, [500], 1, 0) == pytest.approx([np.mean(probabilities)])


@pytest.mark.parametrize("rank", [1, 5])
@pytest.mark.parametrize("method", ["wang-bhanu", "pooled", "classexreg", "probit-line", "cleanex"])
def test_baseline_matches_closed_form_for_independent_scores(method, rank):
    rates = METHODS[method](rc.simulate.independent(800, 3), [100, 2000], rank, 0)
    truth = [rc.simulate.true_rate(size, 3, rank=rank) for size in (100, 2000)]
    assert rates == pytest.approx(truth, abs=0.045)


@pytest.mark.parametrize("method", ["kde", "classexreg"])
def test_gaussian_simulation_errors_are_within_published_errors(method):
    rng = np.random.default_rng(0)
    truth = rc.subgallery_rate(simulate_gaussian_classes(6000, 0.2, rng), 1000)
    rates = [
        METHODS[method](simulate_gaussian_classes(500, 0.2, rng), [1000], 1, 0) for _ in range(8)
    ]
    error = np.sqrt(np.mean((np.array(rates) - truth) ** 2))
    assert error < 1.2 * PUBLISHED.loc[(method, 1000), "largest_error"]


def test_recorded_simulation_matches_published_table():
    errors = (
        load_recorded_result("baselines-gaussian")
        .groupby(["method", "gallery_size"])["error"]
        .max()
    )
    np.testing.assert_allclose(errors[PUBLISHED.index], PUBLISHED["largest_error"], rtol=0.2)


@pytest.mark.parametrize("method", ["pooled", "kde", "classexreg", "probit-line", "cleanex"])
def test_baseline_is_invariant_to_units_order_and_block_size(method, monkeypatch):
    matrix = rc.simulate.ragged(150, 2.5).to_matrix()[:140]
    matrix[3], matrix[4] = np.nan, 1.0  # a failed probe, and one that ties with every subject
    ids = np.arange(150)
    expected = METHODS[method](rc.ScoreSet.from_matrix(matrix, ids[:140], ids), [1, 900], 1, 0)
    monkeypatch.setattr(sources, "BLOCK_CELLS", 2000)
    other = rc.ScoreSet.from_matrix(7 - 3 * matrix[::-1, ::-1], ids[:140][::-1], ids[::-1])
    assert METHODS[method](other, [1, 900], 1, 0) == pytest.approx(expected, abs=1e-6)
    assert 0 < expected[1] < expected[0] <= 1


@pytest.mark.parametrize(
    ("method", "compute_error_rate"),
    [
        ("log-linear", lambda size: 0.02 * np.log(size)),
        ("power-law", lambda size: 0.01 * size**0.25),
        ("probit-line", lambda size: stats.norm.cdf(-3 + 0.5 * stats.norm.isf(1 / (size + 1)))),
    ],
)
def test_line_recovers_curve_of_its_own_form(method, compute_error_rate, monkeypatch):
    monkeypatch.setattr(
        lines, "subgallery_rate", lambda _, sizes, __: 1 - compute_error_rate(sizes)
    )
    sizes = np.array([1000, 10**6])
    rates = METHODS[method](rc.simulate.independent(200), sizes, 1, 0)
    assert rates == pytest.approx(1 - compute_error_rate(sizes))


@pytest.mark.parametrize("method", ["log-linear", "power-law", "probit-line"])
@pytest.mark.parametrize("rank", [1, 50])
def test_line_is_constant_for_pilot_without_errors(method, rank):
    scores = rc.ScoreSet.from_matrix(np.eye(30))
    assert METHODS[method](scores, [10**6], rank, 0) == pytest.approx([1])


def test_cleanex_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    inputs, exponents, curve = rng.normal(size=(7, 3)), np.arange(4.0), np.array([1, 0.8, 0.7, 0.6])
    parameters = [rng.normal(size=(4, 5)), rng.normal(size=(6, 1))]

    def compute_loss(vector):
        first, second = vector[:20].reshape(4, 5), vector[20:]
        hidden = np.maximum(inputs @ first[:3] + first[3], 0)
        below = 1 / (1 + np.exp(hidden @ second[:5] + second[5]))
        return np.mean(((below[:, None] ** exponents).mean(axis=0) - curve) ** 2)

    expected = optimize.approx_fprime(np.concatenate(parameters, axis=None), compute_loss)
    gradients = cleanex.compute_gradients(inputs, parameters, exponents, curve)
    assert np.concatenate(gradients, axis=None) == pytest.approx(expected, abs=1e-6)
