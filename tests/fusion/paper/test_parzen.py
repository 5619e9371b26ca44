import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import rankcast as rc
from rankcast.fusion.paper.parzen import BANDWIDTH_GRID, ParzenDensity


def compute_log_kernels(pairs, centers, bandwidths):
    return stats.norm.logpdf(pairs.T[:, None], centers.T, bandwidths).sum(axis=2)


@pytest.mark.parametrize(("matchers", "tolerance"), [(1, 1e-4), (2, 0.02), (3, 1e-4)])
def test_density_equals_mean_of_kernels_in_bulk_and_tail(matchers, tolerance):
    rng = np.random.default_rng(0)
    centers = rng.normal(0.5, 0.1, (matchers, 300))
    density = ParzenDensity.fit(centers, np.zeros(matchers))
    pairs = np.hstack([rng.normal(0.5, std, (matchers, 100)) for std in (0.1, 5)])
    expected = special.logsumexp(
        compute_log_kernels(pairs, centers, density.bandwidths), axis=1
    ) - np.log(300)
    assert_allclose(density.compute_log_density(pairs), expected, atol=tolerance, rtol=1e-3)


def test_bandwidths_maximize_leave_one_out_likelihood():
    centers = np.random.default_rng(0).gamma(2, [[0.1], [0.02]], (2, 200))
    candidates = np.outer(BANDWIDTH_GRID, centers.std(axis=1))
    leave_one_out = [
        compute_log_kernels(centers, centers, bandwidths) - 1e9 * np.eye(200)
        for bandwidths in candidates
    ]
    expected = candidates[np.argmax(special.logsumexp(leave_one_out, axis=2).sum(axis=1))]
    assert_allclose(ParzenDensity.fit(centers, np.zeros(2)).bandwidths, expected, rtol=0.01)


def test_tied_scores_keep_bandwidths_positive():
    tied = np.random.default_rng(0).poisson(3, (2, 5000)) / 10
    assert (ParzenDensity.fit(tied, np.zeros(2)).bandwidths > 0.03).all()


def test_subsampling_preserves_density_in_bulk_and_tail():
    density = ParzenDensity.fit(
        np.random.default_rng(0).normal(0.5, 0.1, (2, 200_000)), np.zeros(2)
    )
    assert len(density.counts) < 4000
    assert density.counts.sum() == 200_000
    pairs = 0.5 + np.array([[0, 0.1, 0.2, 0.25], [0, -0.1, 0.1, 0.2]])
    smoothed = stats.norm.logpdf(pairs.T, 0.5, np.hypot(0.1, density.bandwidths)).sum(axis=1)
    assert_allclose(density.compute_log_density(pairs), smoothed, atol=0.3)


def test_parzen_ratio_approaches_true_rate_on_independent_scores():
    train, test = (rc.simulate.two_matchers(600, (2, 2), (0, 0), seed) for seed in (0, 1))
    expected = rc.simulate.true_rate(600, separation=np.hypot(2, 2))
    rate = rc.cmc(rc.fit_fusion(train, "likelihood-ratio", cross_fit=False).apply(test))[1]
    assert rate == pytest.approx(expected, abs=0.06)
