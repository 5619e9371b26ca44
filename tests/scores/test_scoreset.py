import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import rankcast as rc
from rankcast.scores import sources

NAN = np.nan


def test_to_matrix_keeps_the_order_and_units():
    matrix = [[0.1, 0.8, 9], [0.7, NAN, 9], [0.9, 0.2, 9]]
    scores = rc.ScoreSet.from_matrix(matrix, ["b", "c", "a"], ["b", "a", "c"])
    assert scores.direction == "distance"
    np.testing.assert_array_equal(scores.to_matrix(), matrix)


def test_from_matrix_copies_a_writable_array():
    matrix = np.eye(3)
    scores = rc.ScoreSet.from_matrix(matrix)
    matrix[:] = 0
    assert rc.cmc(scores)[1] == 1


def test_unclear_direction_raises_only_when_needed():
    scores = rc.ScoreSet.from_matrix([[2, 1], [4, 3]])
    assert scores.to_matrix().shape == (2, 2)
    with pytest.raises(rc.InputError, match="50% of the time"):
        rc.cmc(scores)
    assert rc.cmc(scores.with_direction(higher_is_better=False))[1] == 0.5


@pytest.mark.parametrize(("wins", "direction"), [(6, "similarity"), (4, "distance")])
def test_direction_is_inferred_from_a_win_probability_of_0_6(wins, direction):
    row = [0] + [-1] * wins + [1] * (10 - wins)
    assert rc.ScoreSet.from_matrix([row], [0], range(11)).direction == direction


def test_take_keeps_the_direction_of_the_whole_set():
    scores = rc.ScoreSet.from_matrix([[0, 1, 2], [0, 5, 1], [1, 0, 5]])
    assert scores.take([0]).direction == "similarity"


def test_missing_scores_rank_last_and_a_missing_mate_is_a_false_negative():
    scores = rc.ScoreSet.from_matrix([[-5, NAN, -9], [0, NAN, 1], [2, 1, 3]])
    assert rc.cmc(scores).tolist() == pytest.approx([2 / 3] * 3)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_constant_column_worse_than_all_else_is_a_failed_enrolment(sign):
    matrix = 0.1 * np.arange(25).reshape(5, 5) + 5 * np.eye(5)
    matrix[:, 2] = -1
    scores = rc.ScoreSet.from_matrix(sign * matrix)
    assert scores.failed_enrolments.tolist() == [False, False, True, False, False]
    assert rc.cmc(scores)[5] == 0.8
    assert scores.take([0]).to_similarities()[0, 2] == -np.inf


def test_a_constant_column_that_ties_with_other_scores_is_kept():
    scores = rc.ScoreSet.from_matrix([[1, 0, 0], [0, 1, 0], [0, 0, 0]])
    assert not scores.failed_enrolments.any()


def test_a_subject_is_scored_by_its_best_template():
    scores = rc.ScoreSet.from_matrix(
        [[1, 5, 6, 2], [9, 3, 8, 7]], ["a", "b"], list("abab"), higher_is_better=True
    )
    assert scores.to_similarities().tolist() == [[6, 5], [9, 7]]
    assert rc.cmc(scores).tolist() == [0.5, 1]


def test_non_mated_probe_counts_for_fpir_only():
    scores = rc.ScoreSet.from_matrix([[9, 1], [2, 8], [7, 3]], ["a", "b", "x"], ["a", "b"])
    assert rc.cmc(scores)[1] == 1
    assert rc.open_set(scores, [7, 7.5])["fpir"].tolist() == [1 / 3, 0]


def test_a_sample_never_matches_itself_in_a_symmetric_matrix_with_repeated_ids():
    points = np.array([[0], [1], [10], [30], [11]])
    labels = list("aabbc")
    scores = rc.ScoreSet.from_matrix(cdist(points, points), labels, labels)
    assert scores.is_mated.tolist() == [True, True, True, True, False]
    assert rc.cmc(scores)[1] == 0.5  # both b's are nearer to c
    assert rc.cmc(scores.select(["a", "b"]))[1] == 0.75
    embedded = rc.ScoreSet.from_embeddings(points, points, labels, labels, metric="euclidean")
    assert rc.cmc(embedded)[1] == 0.5


def test_a_symmetric_matrix_with_distinct_ids_has_mates_on_its_diagonal():
    assert rc.cmc(rc.ScoreSet.from_matrix([[9, 1], [1, 8]]))[1] == 1


def test_integers_and_integral_floats_are_the_same_id():
    assert rc.ScoreSet.from_matrix(np.eye(2), [7, -80], [7.0, -80.0]).is_mated.all()


def test_splits_go_by_subject_and_ignore_the_order_of_rows():
    ids = np.repeat(np.arange(10), 3)
    scores = rc.ScoreSet.from_matrix(ids[:, None] == np.arange(10), ids, range(10))
    first, second = scores.split([0.3, 0.7], seed=1)
    assert (first.shape, second.shape) == ((9, 3), (21, 7))
    assert not set(first.probe_ids) & set(second.gallery_ids)
    flipped = scores.take(slice(None, None, -1), slice(None, None, -1))
    assert set(flipped.split([0.3, 0.7], seed=1)[0].subjects) == set(first.subjects)


@pytest.mark.parametrize("metric", sources.METRICS)
@given(seed=st.integers(0, 999))
def test_embeddings_agree_with_scipy(metric, seed):
    probes, gallery = np.random.default_rng(seed).normal(size=(2, 6, 3))
    expected = {
        "cosine": 1 - cdist(probes, gallery, "cosine"),
        "euclidean": cdist(probes, gallery),
        "dot": probes @ gallery.T,
    }
    scores = rc.ScoreSet.from_embeddings(probes, gallery, metric=metric)
    np.testing.assert_allclose(scores.to_matrix(), expected[metric], atol=1e-9)


def test_single_precision_distances_survive_a_large_offset():
    points = (5000 + np.random.default_rng(0).normal(size=(2, 50, 8))).astype(np.float32)
    scores = rc.ScoreSet.from_embeddings(*points, metric="euclidean")
    np.testing.assert_allclose(scores.to_matrix(), cdist(*points), rtol=1e-4)


def test_a_zero_vector_has_no_cosine():
    scores = rc.ScoreSet.from_embeddings([[1, 0], [0, 0]], [[1, 0], [0, 1]])
    assert rc.cmc(scores).tolist() == [0.5, 0.5]


def test_memory_mapped_blocks_give_the_results_of_the_whole_matrix(tmp_path, monkeypatch):
    whole = rc.simulate.ragged(200, separation=2)
    expected = rc.cmc(whole), rc.equal_error_rate(whole), rc.cmc(whole.sample(50))
    np.save(tmp_path / "scores.npy", whole.to_matrix())
    monkeypatch.setattr(sources, "BLOCK_CELLS", 500)
    monkeypatch.setattr(sources, "CACHE_CELLS", 500)
    mapped = rc.ScoreSet.from_matrix(np.load(tmp_path / "scores.npy", mmap_mode="r"))
    assert len(list(mapped.map_blocks(lambda block: block.rows))) == 10
    assert rc.cmc(mapped).equals(expected[0])
    assert rc.equal_error_rate(mapped) == expected[1]
    pickled = pickle.dumps(mapped.sample(50))
    assert len(pickled) < whole.to_matrix().nbytes / 5
    assert rc.cmc(pickle.loads(pickled)).equals(expected[2])


def test_to_matrix_raises_above_the_memory_limit():
    vectors = np.ones((40_000, 1))
    with pytest.raises(rc.InputError, match="the limit is"):
        rc.ScoreSet.from_embeddings(vectors, vectors).to_matrix()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, np.inf], [0, 1]],), r"row 1.*column 2\) is infinite"),
        (([[1, 2, 3], [0, 1, 2]],), "cannot be on a diagonal"),
        (([1, 2],), "rows and columns"),
        (([["a", "b"], ["c", "d"]],), "real numbers"),
        (([[NAN]],), "Every score is missing"),
        ((np.eye(2), ["a"], ["a", "b"]), "Expected 2 probe ids"),
        ((np.eye(2), ["a", None], ["a", "b"]), "Entry 2"),
        ((np.eye(2), ["a", "b"], ["A", "B"]), "no probe has a mate"),
    ],
)
def test_invalid_scores_raise_with_the_cause(arguments, message):
    with pytest.raises(rc.InputError, match=message):
        rc.cmc(rc.ScoreSet.from_matrix(*arguments))


def test_all_against_all_false_keeps_the_diagonal_as_mates():
    matrix = np.random.default_rng(0).random((12, 12))
    np.fill_diagonal(matrix, 1)
    assert (
        rc.cmc(rc.ScoreSet.from_matrix(matrix, np.arange(12) // 2, all_against_all=False))[1] == 1
    )


@pytest.mark.parametrize(
    ("index", "columns", "probes", "gallery"),
    [
        (list("bca"), list("abc"), "bca", "abc"),
        (None, list("abc"), "abc", "abc"),
        ([2, 0, 1], None, "201", "012"),
        ([7, 7, 8], ["007", "007.1", "008"], "778", "778"),
        (None, None, "012", "012"),
    ],
)
def test_a_data_frames_labels_are_its_ids(index, columns, probes, gallery):
    frame = pd.DataFrame(np.arange(9).reshape(3, 3), index, columns)
    scores = rc.ScoreSet.from_matrix(frame)
    assert ("".join(scores.probe_ids), "".join(scores.gallery_ids)) == (probes, gallery)
    assert "".join(rc.ScoreSet.from_matrix(frame, list("xyz")).gallery_ids) == "xyz"


def test_a_masked_score_is_missing():
    scores = rc.ScoreSet.from_matrix(np.ma.masked_equal([[5, 99], [1, 4]], 99))
    np.testing.assert_array_equal(scores.to_matrix(), [[5, NAN], [1, 4]])


def test_an_unknown_argument_is_named():
    with pytest.raises(rc.InputError, match='no argument "labels"'):
        rc.ScoreSet.from_matrix(np.eye(2), labels=[1, 2])


@pytest.mark.parametrize(
    "failed", [np.s_[:, 3], np.s_[3], np.s_[[3, 8]], np.s_[:, ::7], np.s_[4, 9]]
)
def test_minus_one_among_distances_is_a_failure_and_not_the_best_match(failed):
    coded = 20 - rc.simulate.independent(30, 4).to_matrix()
    coded[5, 5] = -1e-7
    empty = coded.copy()
    for matrix, value in (coded, -1), (empty, np.nan):
        matrix[failed] = matrix[0, 1] = value
    coded, empty = map(rc.ScoreSet.from_matrix, (coded, empty))
    assert np.array_equal(coded.to_similarities(), empty.to_similarities())
    assert np.array_equal(coded.take([0]).to_similarities(), empty.take([0]).to_similarities())


def test_a_best_distance_of_minus_one_that_the_mates_hold_is_kept():
    steps = np.random.default_rng(0).integers(0, 20, (30, 30)).astype(float)
    np.fill_diagonal(steps, -1)
    assert rc.cmc(rc.ScoreSet.from_matrix(steps))[1] == 1


def test_distances_that_may_be_negative_keep_their_lowest_value():
    clipped = (2 - rc.simulate.independent(30, 4).to_matrix()).clip(min=-1)
    clipped[3] = -1
    assert np.array_equal(rc.ScoreSet.from_matrix(clipped).to_similarities(), -clipped)
