import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankcast as rc
from rankcast.fusion import PAPER_METHODS, create_virtual_persons, rotation

PAIR = rc.simulate.two_matchers(200)


@pytest.mark.parametrize("parts", [2, 3])
def test_rotation_trains_on_each_subject_once_and_tests_on_the_rest(parts):
    probes, gallery = [*range(12), *range(12), 20, 21], [*range(15), 3]
    matrix = np.random.default_rng(0).normal(size=(26, 16))
    splits = list(
        rotation([rc.ScoreSet.from_matrix(matrix, probes, gallery, higher_is_better=True)], parts)
    )
    for split in splits:
        (train,), (test,), (cohort,) = split.train, split.test, split.cohort
        assert not {*train.probe_ids, *train.subjects} & {*test.probe_ids, *test.subjects}
        assert_array_equal(cohort.probe_ids, train.probe_ids)
        assert_array_equal(cohort.gallery_ids, test.gallery_ids)
    assert sum(split.train[0].shape[1] for split in splits) == 16
    assert_array_equal(sum(split.is_tested for split in splits), parts - 1)


def test_virtual_person_pairs_two_subjects_without_reusing_scores():
    labelled = rc.ScoreSet.from_matrix(np.diag(np.arange(1.0, 9)))
    face, finger = (s.outcomes.mated_scores for s in create_virtual_persons([labelled, labelled]))
    assert sorted(face) == sorted(finger) == list(range(1, 9))
    assert (face != finger).all()


def test_virtual_persons_accept_disjoint_subjects():
    others = rc.ScoreSet.from_matrix(PAIR[1].to_matrix()[:150, :150], np.arange(500, 650))
    virtual = create_virtual_persons([PAIR[0], others])
    assert rc.cmc(virtual[1])[1] == rc.cmc(others)[1]
    assert rc.compare_fusion(virtual, ["weighted-sum"]).helps


def test_single_matcher_rates_match_exact_subgallery_rates():
    result = rc.compare_fusion(PAIR, ["weighted-sum"], repeats=20)
    assert result.gallery_size == 100
    exact = [rc.subgallery_rate(scores, 100)[0] for scores in PAIR]
    assert_allclose(result.table.rate[:2], exact, atol=0.015)
    assert_allclose(result.table.errors, (1 - result.table.rate) * 200 * 20)
    assert result.verdict.startswith("Fusion helps.")


def test_duplicate_matcher_gives_zero_gain():
    result = rc.compare_fusion([PAIR[0], PAIR[0]], ["weighted-sum"])
    assert result.matchers == ("simulated/matcher-a (1)", "simulated/matcher-a (2)")
    assert result.verdict.startswith("Fusion does not help.")
    assert result.compute_gain("weighted-sum").value == 0


def test_comparison_does_not_train_on_test_subjects():
    # On its own training trials, a Parzen ratio in six dimensions wins by memory alone.
    noise = [rc.simulate.independent(60, 0, seed) for seed in range(6)]
    assert rc.cmc(rc.fit_fusion(noise, "likelihood-ratio").apply(noise))[1] > 0.08
    assert rc.compare_fusion(noise, ["likelihood-ratio"]).table.rate.iloc[-1] < 0.08


def test_comparison_is_invariant_to_input_order():
    rng = np.random.default_rng(0)
    shuffled = [scores.take(rng.permutation(200), rng.permutation(200)) for scores in PAIR]
    tables = [rc.compare_fusion(s, ["weighted-sum"]).table.iloc[:, 2:] for s in (PAIR, shuffled)]
    assert_allclose(*tables, atol=1e-9)


def test_too_few_subjects_raise_with_required_count():
    with pytest.raises(rc.InputError, match=r"at least 4 .* there are 3"):
        rc.compare_fusion(rc.simulate.two_matchers(3))


def test_paper_methods_halve_errors_on_bssr1_left_finger_and_face_c(real_data):
    pair = rc.load_matchers("bssr1/finger-left,bssr1/face-C")
    result = rc.compare_fusion(pair, PAPER_METHODS, seed=100, repeats=1)
    assert all(
        2 * result.count_errors(m) <= result.count_errors(result.best_matcher)
        for m in PAPER_METHODS
    )
