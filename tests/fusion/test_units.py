"""A model rejects scores in other units or order, and accepts another sample of its population."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rankcast as rc

SUBJECT_COUNT = 150


def simulate_matrices(seed):
    """Face similarities near 0.5, and skewed finger similarities near 10."""
    rng, mates = np.random.default_rng(seed), np.eye(SUBJECT_COUNT)
    face = 0.52 + 0.03 * (rng.normal(size=mates.shape) + 4 * mates)
    return face, rng.gamma(4, 2.5, mates.shape) + mates * rng.gamma(2, 30, mates.shape)


def build_sets(matrices, is_labelled=True):
    probe_ids = np.arange(len(matrices[0])) + (not is_labelled) * SUBJECT_COUNT
    return [rc.ScoreSet.from_matrix(m, probe_ids, np.arange(m.shape[1])) for m in matrices]


def build_lists(matrices):
    ids = np.arange(SUBJECT_COUNT)
    tops = [np.argsort(-matrix)[:, :20] for matrix in matrices]
    return [
        rc.ScoreSet.from_candidates(np.take_along_axis(matrix, top, 1), top, ids, ids)
        for matrix, top in zip(matrices, tops, strict=True)
    ]


@cache
def fit_model(method="context"):
    return rc.fit_fusion(build_sets(simulate_matrices(0)), method, cross_fit=False)


FACE, FINGER = simulate_matrices(1)
OTHER_UNITS = {
    "distance": (1 - FACE, FINGER),
    "half range": ((1 + FACE) / 2, FINGER),
    "offset": (FACE + 1, FINGER),
    "percent": (100 * FACE, FINGER),
    "min-max": ((FACE - FACE.min()) / np.ptp(FACE), FINGER),
    "tenth": (FACE, FINGER / 10),
    "logarithm": (FACE, np.log(FINGER)),
    "swapped": (FINGER, FACE),
}


@pytest.mark.parametrize("change", OTHER_UNITS)
@pytest.mark.parametrize("is_labelled", [True, False])
@pytest.mark.parametrize("method", ["context", "weighted-sum"])
def test_other_units_raise(change, is_labelled, method):
    with pytest.raises(rc.InputError, match=r"given as matcher \d .* unlike"):
        fit_model(method).apply(build_sets(OTHER_UNITS[change], is_labelled))


@pytest.mark.parametrize("change", ["half range", "percent", "tenth", "swapped"])
def test_other_units_raise_for_one_probe_and_for_lists(change):
    matrices = OTHER_UNITS[change]
    for score_sets in build_sets([matrix[:1] for matrix in matrices]), build_lists(matrices):
        with pytest.raises(rc.InputError, match="unlike"):
            fit_model().apply(score_sets)


def test_cohort_in_other_units_raises():
    cohort = build_sets(OTHER_UNITS["percent"], is_labelled=False)
    with pytest.raises(rc.InputError, match="given as cohort matcher 1"):
        fit_model().apply(build_sets((FACE, FINGER)), cohort)


def test_version_1_context_model_rejects_other_units():
    model = rc.load_fusion(Path(__file__).with_name("saved") / "context-v1.json")
    with pytest.raises(rc.InputError, match="standard deviations"):
        model.apply(build_sets((100 * FACE, 50 - FINGER), is_labelled=False))


def test_disabled_check_fuses_other_units():
    fused = fit_model().apply(build_sets(OTHER_UNITS["offset"]), check_units=False)
    assert np.isfinite(fused.to_matrix()).all()


def test_harder_population_and_every_single_probe_are_accepted():
    model = fit_model("z-sum")
    assert rc.cmc(model.apply(build_sets((FACE + 0.03, 1.2 * FINGER))))[1] > 0.9
    for row in range(0, SUBJECT_COUNT, 3):
        probe = build_sets((FACE[[row]], FINGER[[row]]), is_labelled=False)
        assert np.isfinite(model.apply(probe).to_matrix()).all()


def test_other_probes_in_other_units_do_not_change_a_probes_scores():
    is_other = (np.arange(SUBJECT_COUNT) != 7)[:, None]
    changed = fit_model().apply(build_sets((FACE + 1000 * is_other, FINGER))).to_matrix()
    assert_array_equal(changed[7], fit_model().apply(build_sets((FACE, FINGER))).to_matrix()[7])


def test_failure_value_absent_from_training_counts_as_missing():
    def build_distances(failure_value):
        distances = 1 - FACE
        distances[:, 5] = distances[:, 5] if failure_value is None else failure_value
        return build_sets((distances, FINGER))

    model = rc.fit_fusion(build_distances(None), cross_fit=False)
    assert_array_equal(*(model.apply(build_distances(v)).to_matrix() for v in (-1, np.nan)))


def test_sparse_real_scores_are_accepted_in_a_larger_gallery_and_rejected_when_scaled():
    training, test = rc.load_dataset("spelling/trigram", 900).split([1, 8])
    model = rc.fit_fusion([training], "z-sum", cross_fit=False)
    assert rc.cmc(model.apply([test]))[1] == pytest.approx(rc.cmc(test)[1])
    with pytest.raises(rc.InputError, match="times the spread"):
        model.apply([test.with_scores(10 * test.to_matrix(), name=test.name)])
