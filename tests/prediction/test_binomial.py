import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from rankcast.errors import InputError
from rankcast.prediction import (
    Mixture,
    compute_exact_rank_probability,
    compute_rank_probability,
    predict_rates,
)

MATED = Mixture.from_components([0.3, 0.5, 0.2], [2, 6, 9], [0.7, 1.5, 0.02])
NON_MATED = Mixture.from_components([0.9, 0.099, 0.001], [0, 1.5, 4], [1, 1.2, 0.05])

mixtures = st.lists(
    st.tuples(st.floats(0.001, 1), st.floats(-5, 5), st.floats(0.01, 3)), min_size=1, max_size=4
).map(lambda components: Mixture.from_components(*zip(*components, strict=True)))


def integrate_rate(mated, non_mated, size, rank, threshold=-np.inf):
    """Eq. 7 by adaptive quadrature, one mated component at a time."""

    def compute_integrand(z, mean, std):
        exceedance = non_mated.weights @ stats.norm.sf(
            mean + std * z, non_mated.means, non_mated.stds
        )
        return stats.binom.cdf(rank - 1, size - 1, min(exceedance, 1)) * stats.norm.pdf(z)

    total = 0
    for weight, mean, std in zip(mated.weights, mated.means, mated.stds, strict=True):
        low = max((threshold - mean) / std, -9)
        total += (
            weight
            * integrate.quad(compute_integrand, low, 9, (mean, std), epsabs=1e-9, limit=200)[0]
        )
    return total


def test_exact_rank_probability_matches_closed_form():
    # Two non-mated scores, each higher with probability 0.1.
    assert compute_exact_rank_probability(0.1, 3, np.arange(1, 4)) == pytest.approx(
        [0.81, 0.18, 0.01]
    )


def test_exact_rank_probability_matches_poisson_limit():
    poisson = stats.poisson.pmf([0, 1, 2], 1)
    assert compute_exact_rank_probability(1e-9, 10**9, np.arange(1, 4)) == pytest.approx(
        poisson, rel=1e-7
    )


@given(st.floats(0, 1), st.integers(1, 200), st.integers(1, 20))
def test_rank_probability_is_sum_of_exact_rank_probabilities(exceedance, size, rank):
    terms = compute_exact_rank_probability(exceedance, size, np.arange(1, min(rank, size) + 1))
    assert compute_rank_probability(exceedance, size, rank) == pytest.approx(terms.sum(), abs=1e-10)


@pytest.mark.parametrize(
    ("size", "rank", "threshold"),
    [
        (2, 1, -np.inf),
        (300, 1, -np.inf),
        (300, 1, 5.0),
        (10**4, 10, 3.0),
        (10**6, 2000, -np.inf),
        (10**9, 1, -np.inf),
        (10**9, 50, -np.inf),
    ],
)
def test_predict_rates_matches_adaptive_quadrature(size, rank, threshold):
    rate = predict_rates(MATED, NON_MATED, [size], rank, threshold)[0]
    assert rate == pytest.approx(integrate_rate(MATED, NON_MATED, size, rank, threshold), abs=1e-6)


@pytest.mark.parametrize(("rank", "threshold"), [(1, -np.inf), (3, -np.inf), (2, 4.0)])
def test_predict_rates_matches_monte_carlo(rank, threshold):
    trial_count, size = 40_000, 50
    mated, non_mated = (
        MATED.sample(trial_count, seed=1),
        NON_MATED.sample((trial_count, size - 1), seed=2),
    )
    is_identified = ((non_mated > mated[:, None]).sum(axis=1) < rank) & (mated >= threshold)
    rate = predict_rates(MATED, NON_MATED, size, rank, threshold)[0]
    assert rate == pytest.approx(
        is_identified.mean(), abs=4 * is_identified.std() / np.sqrt(trial_count)
    )


@given(mixtures, st.integers(1, 10**5), st.integers(1, 10**5))
def test_identical_distributions_give_uniform_rank(mixture, size, rank):
    rate = predict_rates(mixture, mixture, size, rank)[0]
    assert rate == pytest.approx(min(rank / size, 1), abs=1e-6)


@given(mixtures, mixtures)
def test_rate_decreases_with_gallery_size_and_increases_with_rank(mated, non_mated):
    first, fifth = (predict_rates(mated, non_mated, 10 ** np.arange(10), r) for r in (1, 5))
    assert np.all(np.diff(first) <= 1e-9) and np.all(fifth >= first - 1e-7)


def test_threshold_above_all_mated_scores_gives_zero_rate():
    assert predict_rates(MATED, NON_MATED, [1, 10], threshold=1e6).tolist() == [0, 0]


@pytest.mark.parametrize(("size", "rank"), [(0, 1), (2.5, 1), (np.nan, 1), (10, 0), (10, 1.5)])
def test_predict_rates_rejects_invalid_size_or_rank(size, rank):
    with pytest.raises(InputError, match=r"gallery_sizes|rank"):
        predict_rates(MATED, NON_MATED, size, rank)
