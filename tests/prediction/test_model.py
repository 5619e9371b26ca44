from operator import le, lt

import numpy as np
import pytest
from scipy import stats

import rankcast as rc
from rankcast.prediction import (
    GroupModel,
    Mixture,
    PredictionModel,
    compute_distorted_count_pmf,
    fit_groups,
    fit_model,
    predict_rates,
    predict_wang_bhanu_rates,
)

SIZES = [10, 1000, 10**5]
MATRIX = rc.simulate.independent(400, seed=1).to_matrix()


def predict_from_matrix(matrix, **options):
    return predict_wang_bhanu_rates(rc.ScoreSet.from_matrix(matrix, **options), SIZES)


@pytest.mark.parametrize("rank", [1, 5])
def test_model_matches_true_rate_on_independent_scores(rank):
    # 2,500 subjects fill several blocks.
    rates = predict_wang_bhanu_rates(rc.simulate.independent(2500), SIZES, rank)
    expected = [rc.simulate.true_rate(size, 3.5, rank=rank) for size in SIZES]
    assert rates == pytest.approx(expected, abs=0.025)


def test_model_underestimates_rate_on_correlated_scores():
    rate = predict_wang_bhanu_rates(rc.simulate.correlated(1000), 1000)[0]
    assert rate == pytest.approx(rc.simulate.true_rate(1000, 3), abs=0.05)
    assert rate < rc.simulate.true_rate(1000, 3, 0.5) - 0.3


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e9, -5e9), (-1, 20)])
def test_rates_are_invariant_to_affine_transforms(scale, shift):
    assert predict_from_matrix(scale * MATRIX + shift) == pytest.approx(
        predict_from_matrix(MATRIX), abs=1e-3
    )


def test_rates_are_invariant_to_subject_order():
    order = np.random.default_rng(0).permutation(len(MATRIX))
    assert predict_from_matrix(MATRIX[order][:, order]) == pytest.approx(
        predict_from_matrix(MATRIX), abs=1e-12
    )


def test_missing_mated_scores_count_as_false_negatives():
    matrix = MATRIX + 100 * np.eye(400)
    matrix[range(100), range(100)] = np.nan
    assert predict_from_matrix(matrix) == pytest.approx([0.75] * 3)


def test_missing_non_mated_scores_never_outrank_mate():
    scores = rc.simulate.ragged(1500, missing=0.5)
    assert predict_wang_bhanu_rates(scores, 2001)[0] == pytest.approx(
        rc.simulate.true_rate(1001, 3.5), abs=0.025
    )


def test_a_failed_enrolment_is_a_missing_column():
    failed, missing = MATRIX.copy(), MATRIX.copy()
    failed[:, 7], missing[:, 7] = -999, np.nan
    assert predict_from_matrix(failed) == pytest.approx(predict_from_matrix(missing))


def test_failed_enrolment_in_bssr1_is_excluded_from_mixtures(real_data):
    scores = rc.load_dataset("bssr1/face-C")
    model = fit_model(scores)
    assert model.mated_scored_fraction == 516 / 517 and model.non_mated.means.min() > 0
    assert model.predict_rates(517)[0] == pytest.approx(457 / 517, abs=0.07)


def test_constant_scores_give_uniform_rank():
    rates = predict_from_matrix(np.ones((20, 20)), higher_is_better=True)
    assert rates == pytest.approx(1 / np.array(SIZES), abs=1e-6)


def test_separated_binary_scores_give_rate_of_one():
    assert predict_from_matrix(np.eye(30)) == pytest.approx([1, 1, 1], abs=1e-3)


@pytest.mark.parametrize(("threshold", "accepted"), [(0.5, 0), (2, 0.5), (5, 0.5), (9, 1)])
def test_a_distance_at_the_threshold_is_accepted(threshold, accepted):
    matrix = np.random.default_rng(0).integers(50, 70, (200, 200))
    np.fill_diagonal(matrix, [2, 9])
    rate = fit_model(rc.ScoreSet.from_matrix(matrix)).predict_rates(1, threshold=threshold)[0]
    assert rate == pytest.approx(accepted, abs=0.025)


def test_fit_model_rejects_candidate_list():
    with pytest.raises(rc.InputError, match="top 5"):
        predict_from_matrix(MATRIX, top_k=5)


def test_distorted_count_pmf_matches_enumeration():
    assert compute_distorted_count_pmf(3, 2, 2) == pytest.approx([0.3, 0.6, 0.1])


@pytest.mark.parametrize(("rank", "threshold"), [(1, None), (3, 2.5)])
def test_the_hypergeometric_sum_is_the_two_group_mixture(rank, threshold):
    good, distorted, non_mated = (
        Mixture.from_components(1, 5, 1),
        Mixture.from_components(1, 2, 1.5),
        Mixture.from_components(1, 0, 1),
    )
    groups = GroupModel(PredictionModel(good, non_mated), PredictionModel(distorted, non_mated))
    given_y = [Mixture.from_mixtures([good, distorted], [12 - y, y]) for y in range(13)]
    terms = [predict_rates(ms, non_mated, SIZES, rank, threshold or -np.inf) for ms in given_y]
    expected = stats.hypergeom.pmf(range(13), 100, 30, 12) @ terms
    assert groups.predict_rates(SIZES, 0.3, rank, threshold) == pytest.approx(expected, abs=1e-7)


def test_shifted_group_needs_per_group_non_mated_distribution():
    distorted = np.arange(1000) < 500
    matrix = rc.simulate.independent(1000).to_matrix() - 2 * distorted[:, None]
    groups = fit_groups(rc.ScoreSet.from_matrix(matrix), distorted)
    expected = rc.simulate.true_rate(1000, 3.5)
    assert groups.predict_rates(1000, 0.5, per_group=True)[0] == pytest.approx(expected, abs=0.03)
    assert groups.predict_rates(1000, 0.5)[0] < expected - 0.15


def test_fit_groups_rejects_empty_group():
    with pytest.raises(rc.InputError, match="both groups"):
        fit_groups(rc.ScoreSet.from_matrix(MATRIX), np.zeros(400))


def test_model_matches_empirical_distributions_on_integer_distances():
    scores = rc.load_dataset("spelling/levenshtein", 2000)
    mated, non_mated = scores.pool_scores()
    # Eq. 8 on the counts themselves: the mean of F ** (N - 1) as F crosses the mate's tie.
    values, counts = np.unique(mated, return_counts=True)
    below, upto = (np.array([np.mean(op(non_mated, v)) for v in values]) for op in (lt, le))
    rank_one_probabilities = np.linspace(below, upto, 2000) ** 1999
    expected = counts @ rank_one_probabilities.mean(axis=0) / 2000
    assert predict_wang_bhanu_rates(scores, 2000)[0] == pytest.approx(expected, abs=0.03)
