import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import rankcast as rc
from rankcast.fusion import AlignedScores

MISSING = -np.inf


def build_scores(matrix, probes, gallery, higher_is_better=True, **details):
    return rc.ScoreSet.from_matrix(
        matrix, list(probes), list(gallery), higher_is_better=higher_is_better, **details
    )


def build_sequential_scores(probes, gallery, **details):
    matrix = np.arange(len(probes) * len(gallery)).reshape(len(probes), -1)
    return build_scores(matrix, probes, gallery, **details)


def align_block(*sets):
    return AlignedScores.from_matchers(sets).get_block(slice(None))


def test_block_uses_first_matchers_row_order_and_sorted_columns():
    first = build_scores([[1, 2], [3, np.nan]], "ba", "ba")
    second = build_scores([[5, 6], [7, 8]], "ab", "ab", higher_is_better=False)
    assert_array_equal(align_block(first, second), [[[2, 1], [MISSING, 3]], [[-7, -8], [-5, -6]]])


@given(st.permutations(range(5)), st.permutations(range(4)))
def test_probe_names_align_repeated_probes_in_any_order(rows, columns):
    first = build_sequential_scores("aabbx", "abcd", probe_names=list("12121"))
    expected, actual = align_block(first, first.take(rows, columns))
    assert_array_equal(expected, actual)


def test_unrelated_probe_names_fall_back_to_row_order():
    face = build_sequential_scores("aab", "ab", probe_names=["face1", "face2", "face3"])
    finger = build_sequential_scores("aab", "ab", probe_names=["print3", "print2", "print1"])
    assert_array_equal(*align_block(face, finger))


def test_block_uses_each_matchers_best_template():
    first, second = build_scores([[1, 9, 4]], "a", "aba"), build_scores([[2, 3, 7]], "a", "bba")
    assert_array_equal(align_block(first, second), [[[4, 9]], [[7, 3]]])


def test_to_trials_sorts_by_id_and_indexes_mates():
    trials = AlignedScores.from_matchers([build_sequential_scores("xba", "bca")]).to_trials()
    assert_array_equal(trials.scores, [[[8, 6, 7], [5, 3, 4], [2, 0, 1]]])
    assert_array_equal(trials.mate_indices, [0, 1, -1])
    assert_array_equal(trials.mated_scores, [[8, 3, MISSING]])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (
            build_sequential_scores("aab", "aB"),
            r'subject "b", in column 2 of matcher 1 \(face\).*has "B" instead',
        ),
        (
            build_sequential_scores("aab", "abc"),
            r'"c", in column 3 of matcher 2 \(scores\), is not in matcher 1',
        ),
        (build_sequential_scores("aa", "ab"), r'probe "b", in row 3 of matcher 1'),
        (
            build_sequential_scores("abb", "ab"),
            r'subject "a" has 2 probes in matcher 1 \(face\) and 1 in',
        ),
        (build_sequential_scores("aba", "ab"), r'cannot be paired.*row 2 is "a"'),
        (
            build_sequential_scores("aab", "ab", probe_names=list("131")),
            r'"a/2", in row 2.*"a/3" instead',
        ),
        (np.eye(2), "matcher 2, but got a value of type ndarray"),
    ],
)
def test_mismatched_ids_raise_with_cause_and_position(other, message):
    with pytest.raises(rc.InputError, match=message):
        AlignedScores.from_matchers(
            [build_sequential_scores("aab", "ab", name="face", probe_names=list("121")), other]
        )


@pytest.mark.parametrize("count", [0, 11])
def test_matcher_count_out_of_range_raises(count):
    with pytest.raises(rc.InputError, match=f"1 to 10 matchers, but got {count}"):
        AlignedScores.from_matchers([build_sequential_scores("ab", "ab")] * count)


def test_unmarked_all_against_all_matcher_raises():
    marked = build_sequential_scores("aabb", "aabb", all_against_all=True)
    with pytest.raises(rc.InputError, match="all-against-all"):
        AlignedScores.from_matchers([marked, build_sequential_scores("aabb", "aabb")])


def test_subsample_selects_subjects_within_score_limit(monkeypatch):
    monkeypatch.setattr("rankcast.fusion.alignment.MAX_SCORES_PER_MATCHER", 20 * 20)
    part = AlignedScores.from_matchers(rc.simulate.two_matchers(50)).subsample(seed=0)
    assert [s.shape for s in part.score_sets] == [(20, 20)] * 2
    assert part.first_set.is_mated.all()


def test_anonymous_distractors_are_split_between_training_and_test():
    distractors = np.random.default_rng(0).normal(size=(2, 20, 30))
    pairs = zip(rc.simulate.two_matchers(20), distractors, strict=True)
    split = next(rc.fusion.rotation([scores.with_distractors(extra) for scores, extra in pairs]))
    assert split.train[0].gallery_size == split.test[1].gallery_size == 25
    assert not np.isin(split.train[0].subjects, split.test[0].subjects).any()
