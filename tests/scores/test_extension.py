"""Distractors and non-mated probes, against the same scores with explicit ids."""

import numpy as np
import pytest

import rankcast as rc


def assert_same_rates(scores, expected):
    assert (scores.gallery_size, scores.probe_count) == (
        expected.gallery_size,
        expected.probe_count,
    )
    np.testing.assert_allclose(rc.cmc(scores), rc.cmc(expected))
    np.testing.assert_allclose(rc.open_set(scores), rc.open_set(expected), atol=1e-9)


@pytest.fixture
def matrix():
    """Thirty mated and 10 non-mated probes, against 30 mates and 20 distractors."""
    values = np.random.default_rng(0).normal(10, size=(40, 50))
    values[range(30), range(30)] += 2
    return values


PROBE_IDS, GALLERY_IDS = np.r_[0:30, 100:110], np.arange(50)


def test_added_scores_equal_explicit_ids(matrix):
    scores = rc.ScoreSet.from_matrix(matrix[:30, :30]).with_distractors(matrix[:30, 30:])
    scores = scores.with_non_mated_probes(matrix[30:])
    assert_same_rates(scores, rc.ScoreSet.from_matrix(matrix, PROBE_IDS, GALLERY_IDS))
    assert set(scores.gallery_ids[30:]) == set(scores.probe_ids[30:]) == {""}
    assert len(set(scores.probe_subject_indices)) == 40


def test_added_score_set_is_aligned_by_id(matrix):
    whole = rc.ScoreSet.from_matrix(matrix[:30], range(30), GALLERY_IDS)
    pilot, distractors = whole.take(gallery=slice(30)), whole.take(np.s_[::-1], np.s_[30:])
    assert_same_rates(pilot.with_distractors(distractors), whole)
    with pytest.raises(rc.InputError, match="also a probe subject"):
        pilot.with_distractors(whole)


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "dot"])
def test_added_embeddings_equal_explicit_ids(metric):
    rng = np.random.default_rng(0)
    gallery = rng.normal(size=(50, 8))
    probes = np.r_[gallery[:30], np.zeros((10, 8))] + rng.normal(size=(40, 8))
    scores = rc.ScoreSet.from_embeddings(probes[:30], gallery[:30], metric=metric)
    scores = scores.with_distractors(embeddings=gallery[30:])
    expected = rc.ScoreSet.from_embeddings(probes, gallery, PROBE_IDS, GALLERY_IDS, metric)
    assert_same_rates(scores.with_non_mated_probes(embeddings=probes[30:]), expected)


def test_added_candidate_lists_equal_explicit_ids(matrix):
    indices = np.argsort(-matrix, axis=1)[:, :5]
    candidate_scores = np.take_along_axis(matrix, indices, axis=1)
    whole = rc.ScoreSet.from_candidates(candidate_scores, indices, PROBE_IDS, GALLERY_IDS)
    scores = whole.take(np.s_[:30]).with_non_mated_probes(whole.take(np.s_[30:], np.s_[::-1]))
    assert_same_rates(scores, whole)
    assert np.array_equal(scores.censoring_bounds, whole.censoring_bounds)


def test_failure_code_among_distractors_never_wins(matrix):
    pilot, distractors = rc.ScoreSet.from_matrix(matrix[:30, :30]), matrix[:30, 30:].copy()
    distractors[::3, 4] = 999
    with pytest.raises(rc.InputError, match="`missing_value=999`"):
        pilot.with_distractors(distractors)
    expected = pilot.with_distractors(np.where(distractors == 999, np.nan, distractors))
    assert_same_rates(pilot.with_distractors(distractors, missing_value=999), expected)


def test_added_scores_of_the_wrong_shape_raise(matrix):
    with pytest.raises(rc.InputError, match="`distractors` needs 30 rows"):
        rc.ScoreSet.from_matrix(matrix[:30, :30]).with_distractors(matrix)
