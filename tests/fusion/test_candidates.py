"""Fusion of candidate lists that differ between matchers."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import rankcast as rc
from rankcast.fusion import candidates
from rankcast.fusion.candidates import CandidateLists, MergedCandidates
from rankcast.fusion.normalization import ScoreNormalizer

TRAIN, TEST = (rc.simulate.two_matchers(size, seed=size) for size in (250, 700))


def truncate_scores(scores, length=50):
    matrix = scores.to_matrix()
    top = np.argsort(-matrix)[:, :length]
    return rc.ScoreSet.from_candidates(
        np.take_along_axis(matrix, top, 1),
        top,
        scores.probe_ids,
        scores.gallery_ids,
        higher_is_better=True,
    )


def count_errors(scores):
    return (1 - rc.metrics.compute_rank_indicators(scores)).sum()


@pytest.fixture(scope="module")
def model():
    return rc.fit_fusion(TRAIN)


@pytest.fixture(scope="module")
def lists():
    return [truncate_scores(scores) for scores in TEST]


def test_top_50_lists_make_nearly_the_errors_of_the_bayes_optimal_rule(model, lists):
    # Within a row, both matchers are standard normal, and mates are higher by these separations.
    first, second = (scores.to_matrix() for scores in TEST)
    second = (second - second.mean(axis=1, keepdims=True)) / 0.5**0.5
    log_ratios = 0
    for normal, separation in (first, 3), (second, 2.5 / 0.5**0.5):
        bounds = np.sort(normal)[:, [-50]]
        censored = stats.norm.logcdf(bounds - separation) - stats.norm.logcdf(bounds)
        log_ratios += np.where(normal >= bounds, separation * (normal - separation / 2), censored)
    optimal_errors = np.sum(log_ratios.argmax(axis=1) != np.arange(700))
    list_model = rc.fit_fusion([truncate_scores(scores) for scores in TRAIN])
    for fitted in model, list_model:
        assert count_errors(fitted.apply(lists)) <= 1.1 * optimal_errors


def test_top_50_lists_of_real_scores_make_at_most_5_percent_more_errors_than_matrices():
    pair = rc.load_matchers("spelling/jaro-winkler,spelling/trigram", 1600)
    split = next(rc.fusion.rotation(pair, parts=5))
    fitted = rc.fit_fusion(split.train, cross_fit=False)
    list_errors = count_errors(fitted.apply([truncate_scores(scores) for scores in split.test]))
    assert list_errors <= 1.05 * count_errors(fitted.apply(split.test))


def test_fused_list_is_the_union_of_the_matchers_lists(model, lists):
    is_listed = [np.isfinite(scores.to_matrix()) for scores in lists]
    fused = model.apply(lists)
    assert_array_equal(np.isfinite(fused.to_matrix()), is_listed[0] | is_listed[1])
    assert (fused.top_k, fused.gallery_size) == (50, 700)


def test_lists_are_merged_by_id_and_one_probe_equals_its_batch_row(model, lists):
    order = np.random.default_rng(0).permutation(700)
    single = model.apply([lists[0].take([9]), lists[1].take([9], order)])
    assert_allclose(single.to_matrix()[0], model.apply(lists).to_matrix()[9])


def test_array_interface_equals_score_set_interface(model, lists):
    indices = [np.argsort(-scores.to_matrix()[:3])[:, :50] for scores in TEST]
    values = [
        np.take_along_axis(s.to_matrix()[:3], i, 1) for s, i in zip(TEST, indices, strict=True)
    ]
    scores, subjects = model.fuse_candidates(values, indices)
    expected = np.take_along_axis(model.apply(lists).to_matrix()[:3], subjects, 1)
    assert_allclose(scores[subjects >= 0], expected[subjects >= 0])
    assert np.all(scores[:, :-1] >= scores[:, 1:])


def test_imputed_score_has_the_likelihood_ratio_of_the_censoring_event():
    identity = ScoreNormalizer(np.array([-9.0, 9]), np.array([-9.0, 9]))
    first = CandidateLists.from_arrays([[3.0]], [[0]])
    second = CandidateLists.from_arrays([[2.0]], [[1]])
    merged = MergedCandidates.from_lists([first, second])
    imputed = merged.impute_censored([identity] * 2, np.array([[1, 0.6], [0.6, 1]]))
    slope, conditional = candidates._LOG_RATIO_SLOPE, stats.norm(0.6 * 3, 0.8)
    integral = integrate.quad(lambda z: np.exp(slope * z) * conditional.pdf(z), -9, 2)[0]
    assert imputed.scores[1, 0, 0] == pytest.approx(np.log(integral / conditional.cdf(2)) / slope)


@pytest.mark.parametrize("correlation", [0, 0.7])
def test_list_overlap_recovers_gaussian_correlation(correlation):
    first, noise = np.random.default_rng(0).normal(size=(2, 200, 1000))
    matrices = np.array([first, correlation * first + np.sqrt(1 - correlation**2) * noise])
    matrices[:, :, 0] = 9  # the mate
    merged = MergedCandidates.from_lists([CandidateLists.from_matrix(m, 50) for m in matrices])
    assert merged.estimate_correlations(1000)[0, 1] == pytest.approx(correlation, abs=0.05)


def test_failed_search_is_ranked_by_the_other_matcher(model):
    failed = [[np.nan] * 3], [[-1] * 3]
    _, subjects = model.fuse_candidates([failed[0], [[1.0, 3.0, 2.0]]], [failed[1], [[4, 8, 6]]])
    assert subjects.tolist() == [[8, 6, 4]]


def test_cohort_removes_hub_bias_from_lists():
    rng = np.random.default_rng(0)
    matrices = rng.normal(size=(2, 600, 600)) + rng.normal(size=(2, 1, 600)) + 2.5 * np.eye(600)
    split = next(rc.fusion.rotation([rc.ScoreSet.from_matrix(m) for m in matrices]))
    fitted, lists = rc.fit_fusion(split.train), [truncate_scores(s, 100) for s in split.test]
    assert count_errors(fitted.apply(lists, split.cohort)) < 0.7 * count_errors(fitted.apply(lists))


def test_version_1_model_rejects_lists():
    model = rc.load_fusion(Path(__file__).with_name("saved") / "z-sum-v1.json")
    with pytest.raises(rc.InputError, match="version 1"):
        model.fuse_candidates([[[1.0]], [[40.0]]], [[[0]], [[1]]])
