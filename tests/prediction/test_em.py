import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

from rankcast.errors import InputError
from rankcast.prediction import Mixture, fit_mixture, search_mixtures
from rankcast.prediction.binning import BinnedScores

TRUTH = Mixture.from_components([0.5, 0.3, 0.2], [0, 4, 10], [1, 1, 2])


@pytest.mark.parametrize("seed", range(5))
def test_fit_mixture_recovers_true_components(seed):
    fit = fit_mixture(TRUTH.sample(50_000, seed), seed=seed)
    assert fit.weights == pytest.approx(TRUTH.weights, abs=0.01)
    assert fit.means == pytest.approx(TRUTH.means, abs=0.08)
    assert fit.stds == pytest.approx(TRUTH.stds, abs=0.06)


def test_single_gaussian_fit_has_sample_mean_and_std():
    scores = np.random.default_rng(0).normal(7, 3, 5000)
    fit = fit_mixture(scores)
    assert [*fit.means, *fit.stds] == pytest.approx([scores.mean(), scores.std()])


def test_message_length_matches_figueiredo_and_jain():
    scores = TRUTH.sample(3000)
    candidate = next(c for c in search_mixtures(scores) if len(c.mixture) == 3)
    n, fit = len(scores), candidate.mixture
    cost = np.log(n * fit.weights / 12).sum() + 3 / 2 * np.log(n / 12) + 3 * 3 / 2
    assert candidate.message_length == pytest.approx(
        cost - fit.compute_log_density(scores).sum(), abs=2.5
    )


def test_held_out_likelihood_matches_scikit_learn():
    train, test = np.random.default_rng(0).gamma(2, 5, (2, 10_000, 1))
    peers = [GaussianMixture(k, random_state=0).fit(train) for k in range(1, 7)]
    peer = min(peers, key=lambda fit: fit.bic(train))
    assert fit_mixture(train).compute_log_density(test).mean() >= peer.score(test) - 1e-3


def test_tied_integers_collapse_no_component():
    scores = np.random.default_rng(0).poisson(3, 100_000)
    fit = fit_mixture(scores)
    assert fit.stds.min() >= np.sqrt(1 / 12) - 1e-9
    assert fit.compute_survival(6.5) == pytest.approx(np.mean(scores > 6), rel=0.1)


def test_outlier_does_not_move_other_components():
    fit = fit_mixture(np.r_[TRUTH.sample(20_000), [-1e6] * 20, np.nan])
    assert fit.means == pytest.approx([-1e6, *TRUTH.means], abs=0.1)


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (3, 1e6)])
def test_fit_mixture_is_affine_equivariant(scale, shift):
    scores = TRUTH.sample(5000)
    original, transformed = fit_mixture(scores), fit_mixture(scale * scores + shift)
    assert (transformed.means - shift) / scale == pytest.approx(original.means, abs=1e-4)
    assert transformed.stds / scale == pytest.approx(original.stds, abs=1e-4)


@given(st.lists(st.integers(-3, 3) | st.floats(-1e6, 1e6, width=32), min_size=1, max_size=40))
def test_fit_mixture_returns_valid_density_for_any_scores(scores):
    fit = fit_mixture(scores)
    assert fit.weights.sum() == pytest.approx(1)
    assert np.all(fit.stds > 0) and np.isfinite(fit.compute_log_density(scores)).all()


def test_concatenated_bins_preserve_count_mean_and_variance():
    scores = TRUTH.sample((4, 5000))
    binned = BinnedScores.concatenate(
        [BinnedScores.from_scores(part) for part in [*scores, scores[0, :0]]]
    )
    mean = binned.counts @ binned.means / binned.score_count
    variance = binned.counts @ ((binned.means - mean) ** 2 + binned.stds**2) / binned.score_count
    assert [binned.score_count, mean, variance] == pytest.approx(
        [20_000, scores.mean(), scores.var()]
    )


def test_fit_mixture_rejects_input_without_finite_scores():
    with pytest.raises(InputError, match="at least one finite score"):
        fit_mixture([np.nan])
