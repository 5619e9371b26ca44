import numpy as np
from numpy.testing import assert_allclose
from scipy import optimize

import rankcast as rc


def build_similarities(*matrices, probes=None, gallery=None):
    return [rc.ScoreSet.from_matrix(m, probes, gallery, higher_is_better=True) for m in matrices]


def test_z_sum_standardizes_by_non_mated_training_scores():
    model = rc.fit_fusion(build_similarities([[9, 1], [3, 9]], [[90, 10], [30, 90]]), "z-sum")
    fused = model.apply(build_similarities([[4, 2], [1, np.nan]], [[30, 20], [20, 50]]))
    assert_allclose(fused.to_matrix(), [[3, 0], [-1, 3]])


def test_reciprocal_rank_averages_ties_and_skips_missing_scores():
    model = rc.fit_fusion(rc.simulate.two_matchers(10), "reciprocal-rank")
    trial = build_similarities([[3, 1, 1]], [[np.nan, 2, 1]], probes=["p"], gallery=list("abc"))
    expected = [1 / 61, 1 / 62.5 + 1 / 61, 1 / 62.5 + 1 / 62]
    assert_allclose(model.apply(trial).to_matrix()[0], expected)


def test_logistic_weights_minimize_balanced_penalized_loss():
    sets, mated = rc.simulate.two_matchers(60), np.eye(60, dtype=bool).ravel()
    pairs = np.column_stack([scores.to_matrix().ravel() for scores in sets])
    standard = (pairs - pairs[~mated].mean(axis=0)) / pairs[~mated].std(axis=0)

    def compute_loss(parameters):
        margins = np.where(mated, 1, -1) * (standard @ parameters[:2] + parameters[2])
        penalty = parameters[:2] @ parameters[:2] / 2
        return np.where(mated, 1, 1 / 59) @ np.logaddexp(0, -margins) + penalty

    expected = optimize.minimize(compute_loss, np.zeros(3)).x[:2]
    assert_allclose(rc.fit_fusion(sets, "logistic").combiner.weights, expected, rtol=1e-4)


def test_z_norm_is_invariant_to_subject_shift_and_scale():
    rng, model = np.random.default_rng(0), rc.fit_fusion(rc.simulate.two_matchers(50), "z-norm-sum")
    scores = rng.standard_normal((2, 30, 6))

    def fuse(scores):
        test = build_similarities(*scores[:, :6])
        cohort = build_similarities(*scores[:, 6:], probes=range(6, 30), gallery=range(6))
        return model.apply(test, cohort).to_matrix()

    transformed = scores * rng.uniform(0.5, 1.5, (2, 1, 6)) + rng.uniform(0, 2, (2, 1, 6))
    assert_allclose(fuse(transformed), fuse(scores))
