import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_curve

import rankcast as rc


@pytest.mark.parametrize("layout", ["matrix", "pairs", "scores"])
@pytest.mark.parametrize("template_count", [1, 4])
def test_det_agrees_with_scikit_learn_over_every_comparison(layout, template_count):
    rng = np.random.default_rng(0)
    ids = np.arange(40), np.tile(np.arange(40), template_count)
    is_mated = ids[0][:, None] == ids[1]
    matrix = np.round(rng.normal(size=is_mated.shape) + 2 * is_mated, 1)
    matrix[:3] = np.nan
    is_listed = np.ones_like(is_mated)
    scores = rc.ScoreSet.from_matrix(matrix, *ids)
    if layout == "pairs":
        is_listed = is_mated | (rng.random(matrix.shape) < 0.2)
        triples = matrix[is_listed], *np.nonzero(is_listed)
        scores = rc.ScoreSet.from_pairs(*triples, *ids, coverage="sampled")
    elif layout == "scores":
        scores = rc.ScoreSet.from_verification_scores(matrix[is_mated], matrix[~is_mated])
    is_scored = is_listed & ~np.isnan(matrix)
    fmr, true_match_rate, thresholds = roc_curve(
        is_mated[is_scored], matrix[is_scored], drop_intermediate=False
    )
    table = rc.det(scores)
    indices = [thresholds.tolist().index(threshold) for threshold in table["threshold"]]
    np.testing.assert_allclose(table["fmr"], fmr[indices])
    np.testing.assert_allclose(table["fnmr"], 1 - true_match_rate[indices], atol=1e-12)
    counts = rc.metrics.count_comparisons(scores)
    assert counts == (37 * template_count, np.sum(is_scored & ~is_mated), 3 * template_count)
    assert counts.failure_to_acquire_rate == 3 / 40


def test_equal_error_rate_is_zero_if_separated_and_half_if_constant():
    assert rc.equal_error_rate(rc.ScoreSet.from_matrix(np.eye(4))) == 0
    constant = rc.ScoreSet.from_matrix(np.ones((4, 4)), higher_is_better=True)
    assert rc.equal_error_rate(constant) == 0.5


@pytest.mark.parametrize("has_ids", [True, False])
def test_equal_error_interval_covers_the_gaussian_value_at_its_level(has_ids):
    expected, covered_count = stats.norm.cdf(-1), 0
    for seed in range(60):
        scores = rc.simulate.independent(100, separation=2, seed=seed)
        if not has_ids:
            mated_scores, non_mated_scores = scores.pool_scores()
            scores = rc.ScoreSet.from_verification_scores(mated_scores, non_mated_scores[:200])
        _, lower, upper = rc.metrics.equal_error_interval(scores)
        covered_count += lower <= expected <= upper
    assert 48 <= covered_count <= 59


def test_scores_without_ids_give_no_identification_rate():
    with pytest.raises(rc.InputError, match="no subject ids"):
        rc.cmc(rc.ScoreSet.from_verification_scores([3, 4], [1, 2]))


def test_open_set_uses_distance_units():
    scores = rc.ScoreSet.from_matrix([[1, 4, 6], [5, 2, 7], [3, 9, 4]])
    table = rc.open_set(scores, [1, 3, 5], level=0.9)
    assert table["fpir"].tolist() == pytest.approx([0, 1 / 3, 1])
    assert table["fnir"].tolist() == pytest.approx([2 / 3, 1 / 3, 1 / 3])
    assert (table["fpir_lower"] <= table["fpir"]).all()
    assert (table["fnir"] < table["fnir_upper"]).all()


def test_open_set_pools_non_mated_probes_with_leave_mate_out_searches():
    scores = rc.ScoreSet.from_matrix([[9, 1], [2, 8], [7, 3]], ["a", "b", "x"], ["a", "b"])
    table = rc.open_set(scores, [2, 7, 7.5])
    assert table["fpir"].tolist() == [2 / 3, 1 / 3, 0]
    assert table.filter(like="searches").iloc[0].tolist() == [2, 1, 2]


@pytest.mark.parametrize("sign", [1, -1])
def test_open_set_finds_the_most_permissive_threshold_for_a_target_fpir(sign):
    matrix = rc.simulate.independent(200, 3).to_matrix()
    maxima = np.sort(np.where(np.eye(200), -np.inf, matrix).max(axis=1))
    is_correct = (matrix.argmax(axis=1) == np.arange(200)) & (matrix.diagonal() > maxima[-11])
    row = rc.open_set(rc.ScoreSet.from_matrix(sign * matrix), fpir=0.05).iloc[0]
    assert maxima[-11] < sign * row.threshold <= maxima[-10]
    assert (row.fpir, row.fnir) == pytest.approx((0.05, 1 - is_correct.mean()))


def test_open_set_without_mates_gives_fpir_only():
    scores = rc.ScoreSet.from_matrix(
        [[1, 2], [3, 4]], ["x", "y"], ["a", "b"], higher_is_better=True
    )
    row = rc.open_set(scores, [3], level=0.9).iloc[0]
    assert row.fpir == 0.5
    assert np.isnan(row.fnir)


def test_paired_difference_detects_a_small_consistent_gain():
    first = (np.arange(400) < 200) * 1.0
    second = (np.arange(400) < 190) * 1.0
    gain = rc.metrics.compute_paired_difference(first, second, np.arange(400))
    assert gain.value == 0.025
    assert 0.005 < gain.lower < gain.upper < 0.045


def test_format_threshold_rounds_towards_acceptance():
    assert rc.metrics.format_threshold(2 / 3, "similarity") == "0.666666"
    assert rc.metrics.format_threshold(1 / 3, "distance") == "0.333334"
    assert rc.metrics.format_threshold(0.3, "similarity") == "0.3"
