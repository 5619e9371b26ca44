"""Candidate lists, against the full matrix that they were cut from."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankcast as rc
from rankcast.metrics.summary import format_score_summary
from rankcast.scores.coverage import EMPTY_LISTS_NOTE


def draw_matrix(size=60, separation=2.0, seed=0):
    return np.random.default_rng(seed).normal(size=(size, size)) + separation * np.eye(size)


def cut_lists(matrix, length):
    indices = np.argsort(-matrix, axis=1)[:, :length]
    return np.take_along_axis(matrix, indices, axis=1), indices


def build_lists(matrix, length, **options):
    ids = np.arange(len(matrix))
    return rc.ScoreSet.from_candidates(*cut_lists(matrix, length), ids, ids, **options)


def build_from_mask(matrix, is_listed, **options):
    ids = np.arange(len(matrix))
    return rc.ScoreSet.from_pairs(matrix[is_listed], *np.nonzero(is_listed), ids, ids, **options)


def compute_ranks(matrix):
    return np.sum(matrix >= matrix.diagonal()[:, None], axis=1)


@pytest.mark.parametrize("sign", [1, -1])
def test_lists_give_the_cmc_of_the_matrix_up_to_their_length(sign):
    matrix, ids = draw_matrix(), np.arange(60)
    candidate_scores, indices = cut_lists(matrix, 5)
    scores = rc.ScoreSet.from_candidates(sign * candidate_scores, indices, ids, ids)
    assert (scores.gallery_size, scores.top_k, scores.sign) == (60, 5, sign)
    expected = [np.mean(compute_ranks(matrix) <= rank) for rank in range(1, 6)]
    assert rc.cmc(scores).tolist() == pytest.approx(expected)


def test_lists_give_the_open_set_rates_of_the_matrix():
    matrix = draw_matrix()
    expected = rc.open_set(rc.ScoreSet.from_matrix(matrix), [1, 2, 3], rank=2)
    assert rc.open_set(build_lists(matrix, 3), [1, 2, 3], rank=2).equals(expected)


def test_censoring_bounds_cover_every_unlisted_score():
    matrix = draw_matrix()
    scores = build_lists(matrix, 5)
    ordered = -np.sort(-matrix, axis=1)
    is_last = compute_ranks(matrix) == 5
    assert np.array_equal(scores.censoring_bounds, np.where(is_last, ordered[:, 3], ordered[:, 4]))
    assert np.array_equal(scores.outcomes.has_mated_score, compute_ranks(matrix) <= 5)
    assert np.array_equal(scores.take([7, 3]).censoring_bounds, scores.censoring_bounds[[7, 3]])
    assert np.all(rc.ScoreSet.from_matrix(matrix).censoring_bounds == -np.inf)


def test_padded_row_is_a_failed_search():
    candidate_scores, indices = cut_lists(draw_matrix(separation=9), 5)
    candidate_scores[0], indices[0] = -3.4e38, -1
    scores = rc.ScoreSet.from_candidates(candidate_scores, indices, range(60), range(60))
    assert rc.cmc(scores)[1] == pytest.approx(59 / 60)
    assert scores.censoring_bounds[0] == -np.inf


def test_appended_mate_changes_neither_the_bounds_nor_the_exact_ranks():
    matrix = draw_matrix(200, separation=1.5)
    non_mated = np.where(np.eye(200), -np.inf, matrix)
    bounds = np.sort(non_mated, axis=1)[:, -10]
    is_listed = (non_mated >= bounds[:, None]) | np.eye(200, dtype=bool)
    scores = build_from_mask(matrix, is_listed, coverage="candidates")
    assert scores.top_k == 10
    with pytest.raises(rc.InputError, match="`higher_is_better`"):
        rc.cmc(scores)
    scores = scores.with_direction(higher_is_better=True)
    assert np.array_equal(scores.censoring_bounds, bounds)
    assert rc.cmc(scores)[10] == pytest.approx(np.mean(compute_ranks(matrix) <= 10))


def test_lists_cut_at_a_score_are_bounded_by_it():
    matrix = draw_matrix(100, separation=3)
    scores = build_from_mask(matrix, matrix >= 2.5, coverage="candidates")
    expected = np.mean((compute_ranks(matrix) == 1) & (matrix.diagonal() >= 2.5))
    assert rc.cmc(scores)[1] == pytest.approx(expected)
    assert np.median(scores.censoring_bounds) == matrix[matrix >= 2.5].min()
    with pytest.raises(rc.InputError, match="cut off"):
        rc.equal_error_rate(scores)
    with pytest.raises(rc.InputError, match="cut at a score"):
        rc.open_set(scores, thresholds=[1.0])


def test_cut_lists_with_no_empty_list_note_that_probes_may_be_omitted():
    matrix, ids = draw_matrix(100, separation=3), np.arange(100)
    has_list = matrix.max(axis=1) >= 2.5
    listed = matrix[has_list]
    pairs = listed[listed >= 2.5], *np.nonzero(listed >= 2.5)
    scores = rc.ScoreSet.from_pairs(*pairs, ids[has_list], ids, coverage="candidates")
    assert scores.notes == (EMPTY_LISTS_NOTE,)
    assert f"end at a score of {pairs[0].min():g}" in format_score_summary(scores)
    assert build_from_mask(matrix, matrix >= 2.5, coverage="candidates").notes == ()


def test_lists_of_one_candidate_ask_for_the_direction():
    matrix = draw_matrix()
    with pytest.raises(rc.InputError, match=r"both a mate and a non-mate.*`higher_is_better`"):
        rc.cmc(build_lists(matrix, 1))
    scores = build_lists(matrix, 1, higher_is_better=True)
    assert rc.cmc(scores)[1] == pytest.approx(np.mean(compute_ranks(matrix) == 1))


def test_templates_of_one_subject_reduce_the_exact_ranks():
    scores = rc.ScoreSet.from_candidates(
        [[9, 8, 7], [9, 8, 7]], [[0, 1, 2], [0, 1, 2]], ["b", "c"], list("aabc"),
        higher_is_better=True,
    )  # fmt: skip
    assert rc.cmc(scores).tolist() == [0, 0.5]


@given(st.integers(0, 99), st.integers(1, 9), st.sampled_from([6, 700]), st.booleans())
def test_find_top_non_mated_agrees_with_a_full_sort(seed, count, subject_count, is_list):
    rng = np.random.default_rng(seed)
    gallery_ids = rng.permutation(np.r_[np.arange(subject_count), 0, 0, 1])
    matrix = rng.normal(size=(4, len(gallery_ids)))
    matrix[rng.random(matrix.shape) < 0.05] = np.nan
    probe_ids, options = np.array([0, 1, 2, -5]), {"higher_is_better": False, "validate": False}
    scores = rc.ScoreSet.from_matrix(matrix, probe_ids, gallery_ids, **options)
    if is_list:
        indices = np.tile(np.arange(len(gallery_ids)), (4, 1))
        scores = rc.ScoreSet.from_candidates(matrix, indices, probe_ids, gallery_ids, **options)
    top_scores, top_indices = scores.find_top_non_mated(count)
    for row, probe_id in enumerate(probe_ids):
        best = {}
        for subject, score in zip(gallery_ids, -matrix[row], strict=True):
            if subject != probe_id and not np.isnan(score):
                best[str(subject)] = max(score, best.get(str(subject), -np.inf))
        expected = sorted(best, key=best.get, reverse=True)[:count]
        padding = count - len(expected)
        assert top_scores[row].tolist() == [best[name] for name in expected] + [-np.inf] * padding
        assert scores.subjects[top_indices[row][top_indices[row] >= 0]].tolist() == expected


def test_memory_follows_the_listed_scores():
    tracemalloc.start()
    scores = build_lists(draw_matrix(), 5, enrolled_count=10**9)
    rc.metrics.evaluate_scores(scores, fpir=[0.1])
    scores.select(range(20)).find_top_non_mated(3)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.gallery_size == 10**9
    assert peak_bytes < 10**7


def test_probe_subjects_in_no_list_are_never_enrolled_silently():
    matrix = np.vstack([draw_matrix(40, 3), draw_matrix(40, 0, seed=1)])
    candidate_scores, indices = cut_lists(matrix, 10)
    triples = candidate_scores.ravel(), np.repeat(np.arange(80), 10), indices.ravel()
    arguments = *triples, range(80), range(40)
    for options in {}, {"enrolled_count": 85}:
        with pytest.raises(rc.InputError, match="`closed_set=True`"):
            rc.ScoreSet.from_pairs(*arguments, **options)
    rate = np.mean(compute_ranks(matrix[:40]) == 1)
    for options, expected in (
        ({"closed_set": False}, rate),
        ({"enrolled_count": 40}, rate),
        ({"closed_set": True}, rate / 2),
    ):
        assert rc.cmc(rc.ScoreSet.from_pairs(*arguments, **options))[1] == pytest.approx(expected)
    with pytest.raises(rc.InputError, match="`enrolled_count`"):
        rc.ScoreSet.from_pairs(*arguments, closed_set=False).require_known_gallery("A forecast")


@pytest.mark.parametrize(
    ("indices", "message"),
    [([[0, 3]], "out of range"), ([[1, 1]], "twice"), ([[0.5, 1]], "integers"), ([[0]], "shape")],
)
def test_from_candidates_rejects_invalid_indices(indices, message):
    with pytest.raises(rc.InputError, match=message):
        rc.ScoreSet.from_candidates([[2.0, 1.0]], indices, ["a"], list("abc"))


def test_top_k_matrix_is_recognised_with_any_filler():
    matrix = draw_matrix(100) + 10
    is_listed = matrix >= np.sort(matrix, axis=1)[:, -5, None]
    for filler in np.nan, 0, -1:
        scores = rc.ScoreSet.from_matrix(np.where(is_listed, matrix, filler))
        assert scores.top_k == 5
        assert rc.cmc(scores)[5] == pytest.approx(np.mean(compute_ranks(matrix) <= 5))


def test_sampled_pairs_give_verification_rates_only():
    matrix = draw_matrix(100)
    is_listed = (np.random.default_rng(1).random(matrix.shape) < 0.2) | np.eye(100, dtype=bool)
    for scores in (
        build_from_mask(matrix, is_listed),
        rc.ScoreSet.from_matrix(np.where(is_listed, matrix, np.nan)),
    ):
        assert rc.equal_error_rate(scores) == pytest.approx(0.159, abs=0.04)
        for task in rc.cmc, rc.open_set, lambda pilot: rc.forecast(pilot, [1000]):
            with pytest.raises(rc.InputError, match="sampled pairs"):
                task(scores)


@pytest.mark.parametrize("cutoff", [-0.5, 1.5])
def test_undeclared_cut_at_a_score_raises(cutoff):
    matrix = draw_matrix(100, 3)
    with pytest.raises(rc.InputError, match="`coverage="):
        build_from_mask(matrix, matrix >= cutoff)
    with pytest.raises(rc.InputError, match="`coverage="):
        rc.ScoreSet.from_matrix(np.where(matrix >= cutoff, matrix, np.nan))


def test_failures_that_strike_all_pairs_alike_leave_full_coverage():
    is_listed = np.random.default_rng(1).random((100, 100)) < 0.7
    assert build_from_mask(draw_matrix(100), is_listed).coverage == "full"
