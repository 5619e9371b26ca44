"""EM on a million scores, against scikit-learn's search over the number of components."""

import numpy as np
from harness import BenchmarkResult, report_results, time_call
from sklearn.mixture import GaussianMixture

from rankcast.prediction import Mixture, fit_mixture

TRAINING_SCORE_COUNT = 1_000_000
HELD_OUT_SCORE_COUNT = 200_000
PEER_COMPONENT_COUNTS = range(1, 7)  # rankcast searches up to ten, which would slow the peer more
TOLERANCE_NATS = 1e-4  # a score: the difference between two equally good fits


def fit_peer_mixture(scores):
    """Return scikit-learn's mixture of `scores` with the lowest BIC."""
    fits = [GaussianMixture(k, random_state=0).fit(scores[:, None]) for k in PEER_COMPONENT_COUNTS]
    return min(fits, key=lambda fit: fit.bic(scores[:, None]))


def compare_with_peer(name, scores):
    """Time both fits, and compare their held-out log-likelihoods."""
    scores = np.random.default_rng(0).permutation(scores).astype(float)
    training, held_out = np.split(scores, [TRAINING_SCORE_COUNT])
    seconds, mixture = time_call(lambda: fit_mixture(training), repeats=3)
    peer_seconds, peer_mixture = time_call(lambda: fit_peer_mixture(training))
    likelihood = mixture.compute_log_density(held_out).mean()
    peer_likelihood = peer_mixture.score(held_out[:, None])
    print(f"{name}: mean held-out log-likelihood {likelihood:.4f}, against {peer_likelihood:.4f}")
    return BenchmarkResult(
        f"EM with a search over components ({name})",
        f"{TRAINING_SCORE_COUNT:,} scores",
        seconds,
        peer="scikit-learn GaussianMixture, chosen by BIC",
        peer_seconds=peer_seconds,
        agrees=bool(likelihood >= peer_likelihood - TOLERANCE_NATS),
    )


if __name__ == "__main__":
    score_count = TRAINING_SCORE_COUNT + HELD_OUT_SCORE_COUNT
    true_mixture = Mixture.from_components([0.6, 0.3, 0.1], [0, 3, 9], [1, 1.5, 3])
    cases = {
        "simulated mixture": true_mixture.sample(score_count),
        "simulated, skewed": np.random.default_rng(1).gamma(2, 5, score_count),
    }
    report_results([compare_with_peer(name, scores) for name, scores in cases.items()])
