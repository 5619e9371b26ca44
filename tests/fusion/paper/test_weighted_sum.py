import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import rankcast as rc


@given(st.integers(0, 10_000))
def test_weight_search_matches_brute_force_with_ties(seed):
    rng = np.random.default_rng(seed)
    matrices = rng.integers(0, 4, (2, 12, 12)) + rng.integers(0, 3, (2, 1, 12)) * np.eye(12)
    matchers = [rc.ScoreSet.from_matrix(matrix, higher_is_better=True) for matrix in matrices]
    first, second = ((matrix - matrix.min()) / np.ptp(matrix) for matrix in matrices)
    weights = np.arange(0.0005, 1, 0.02)[:, None, None]
    sums = weights * first + (1 - weights) * second
    is_maximum = sums == sums.max(axis=2, keepdims=True)
    rates = (is_maximum.diagonal(axis1=1, axis2=2) / is_maximum.sum(axis=2)).mean(axis=1)
    assert (
        rc.cmc(rc.fit_fusion(matchers, "weighted-sum", cross_fit=False).apply(matchers))[1]
        >= rates.max() - 1e-9
    )


def test_three_matchers_get_weights_proportional_to_separations():
    # For independent normal scores, the best weights are in proportion to the separations.
    matchers = [
        rc.simulate.independent(1200, separation, seed)
        for seed, separation in enumerate((2.5, 1.5, 0))
    ]
    combiner = rc.fit_fusion(matchers, "weighted-sum", cross_fit=False).combiner
    weights = combiner.weights / combiner.scaler.ranges
    assert_allclose(weights / weights.sum(), [0.625, 0.375, 0], atol=0.08)


def test_heavy_tailed_matcher_keeps_its_weight():
    strong, weak = (
        rc.simulate.independent(200, separation, seed) for seed, separation in enumerate((4, 1))
    )
    matchers = [rc.ScoreSet.from_matrix(np.exp(4 * strong.to_matrix())), weak]
    assert (
        rc.cmc(rc.fit_fusion(matchers, "weighted-sum", cross_fit=False).apply(matchers))[1]
        >= rc.cmc(strong)[1]
    )


def test_candidate_with_missing_score_is_not_ranked():
    model = rc.fit_fusion(rc.simulate.two_matchers(30), "weighted-sum")
    matchers = [rc.ScoreSet.from_matrix([row], ["a"], ["a", "b"]) for row in ([5, 0], [np.nan, 0])]
    assert rc.cmc(model.apply(matchers)).tolist() == [0, 0]


def test_fit_without_complete_trials_raises():
    matrices = np.stack([np.eye(6), np.eye(6)])
    matrices[0, :3] = matrices[1, 3:] = np.nan
    with pytest.raises(rc.InputError, match="every matcher scored the mate"):
        rc.fit_fusion([rc.ScoreSet.from_matrix(matrix) for matrix in matrices], "weighted-sum")
