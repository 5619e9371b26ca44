"""What holds for every registered method."""

import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankcast as rc
from rankcast.fusion import METHODS
from rankcast.fusion.codec import encode_fields
from rankcast.fusion.storage import VERSION

pytestmark = pytest.mark.parametrize("method", METHODS)

SAVED_DIRECTORY = Path(__file__).with_name("saved")
GALLERY = [f"t{i}" for i in range(40)]
FAILED_COLUMN = 7


def simulate_matrices(probes, gallery, seed):
    """A similarity with gaps and a tied distance, in unlike units."""
    rng = np.random.default_rng(seed)
    mated = np.array(probes)[:, None] == np.array(gallery)
    first, second = rng.standard_normal((2, *mated.shape)) + 2.2 * mated
    first[(rng.random(mated.shape) < 0.05) & ~mated] = np.nan
    return [0.5 + 0.02 * first, (100 - 3 * second).round()]


def build_sets(tables, probes, gallery):
    return [rc.ScoreSet.from_matrix(table, probes, gallery) for table in tables]


def simulate_training_sets():
    gallery = [f"s{i}" for i in range(60)]
    probes = gallery + gallery[:40] + ["non-mated"]
    return build_sets(simulate_matrices(probes, gallery, 0), probes, gallery)


@cache
def fit_model(method):
    return rc.fit_fusion(simulate_training_sets(), method)


def simulate_test_matrices(probes=GALLERY, seed=1):
    """Scores against a gallery with a failed enrolment, which training never showed."""
    tables = simulate_matrices(probes, GALLERY, seed)
    tables[0][:, FAILED_COLUMN] = -1
    return tables


def list_cohorts(model):
    cohort_probes = [f"c{i}" for i in range(30)]
    cohort = build_sets(simulate_test_matrices(cohort_probes, 2), cohort_probes, GALLERY)
    return [cohort] if model.combiner.requires_cohort else [cohort, None]


def fuse(model, tables, cohort, probes=GALLERY):
    return model.apply(build_sets(tables, probes, GALLERY), cohort).to_matrix()


def shuffle_scores(scores, rng):
    return scores.take(rng.permutation(scores.shape[0]), rng.permutation(scores.shape[1]))


def test_fusion_beats_both_matchers_on_held_out_subjects(method):
    people = np.arange(300)
    test = build_sets(simulate_matrices(people, people, 3), people, people)
    cohort = build_sets(simulate_matrices(people + 300, people, 4), people + 300, people)
    fused = fit_model(method).apply(test, cohort)
    assert rc.cmc(fused)[1] > max(rc.cmc(scores)[1] for scores in test) + 0.1


def test_single_probe_scores_equal_batch_scores(method):
    model, tables = fit_model(method), simulate_test_matrices()
    for cohort in list_cohorts(model):
        together = fuse(model, tables, cohort)
        for row in (0, FAILED_COLUMN, 39):
            alone = fuse(model, [table[[row]] for table in tables], cohort, ["unknown"])
            assert_allclose(alone[0], together[row], rtol=1e-6, atol=1e-6)


def test_failed_enrolment_is_treated_as_missing(method):
    model, blank = fit_model(method), simulate_test_matrices()
    blank[0][:, FAILED_COLUMN] = np.nan
    for cohort in list_cohorts(model):
        assert_array_equal(
            fuse(model, simulate_test_matrices(), cohort), fuse(model, blank, cohort)
        )


def test_fused_scores_are_independent_of_test_labels(method):
    model = fit_model(method)
    for cohort in list_cohorts(model):
        right = fuse(model, simulate_test_matrices(), cohort)
        for labels in GALLERY[::-1], [f"nobody{i}" for i in range(40)]:
            assert_array_equal(fuse(model, simulate_test_matrices(), cohort, labels), right)


def test_fused_scores_use_first_matchers_order(method):
    model, rng = fit_model(method), np.random.default_rng(0)
    first, second = build_sets(simulate_test_matrices(), GALLERY, GALLERY)
    rows, columns = rng.permutation(40), rng.permutation(40)
    for cohort in list_cohorts(model):
        expected = model.apply([first, second], cohort).to_matrix()[np.ix_(rows, columns)]
        cohort_probes = cohort and [shuffle_scores(scores, rng) for scores in cohort]
        fused = model.apply([first.take(rows, columns), shuffle_scores(second, rng)], cohort_probes)
        assert_allclose(fused.to_matrix(), expected, rtol=1e-6, atol=1e-6)
        assert_array_equal(fused.probe_ids, first.probe_ids[rows])
        assert_array_equal(fused.gallery_ids, first.gallery_ids[columns])


def test_training_is_invariant_to_input_order(method):
    rng = np.random.default_rng(0)
    rows = rng.permutation(101)
    again = rc.fit_fusion(
        [s.take(rows, rng.permutation(60)) for s in simulate_training_sets()], method
    )
    assert encode_fields(again.combiner) == encode_fields(fit_model(method).combiner)


def test_tied_subjects_stay_tied(method):
    model, tables = fit_model(method), simulate_test_matrices()
    cohort = [scores.to_matrix() for scores in list_cohorts(model)[0]]
    for table in tables + cohort:
        table[:, [17, 38, 39]] = table[:, [0]]
    fused = fuse(model, tables, build_sets(cohort, [f"c{i}" for i in range(30)], GALLERY))
    assert_array_equal(fused[:, [17, 38, 39]], fused[:, [0, 0, 0]])


def test_score_missing_from_every_matcher_stays_missing(method):
    model, tables = fit_model(method), simulate_test_matrices()
    for table in tables:
        table[3] = table[5, 6] = np.nan
    for cohort in list_cohorts(model):
        fused = fuse(model, tables, cohort)
        assert np.isnan(fused[3]).all() and np.isnan(fused[5, 6])
        assert np.isfinite(fused[~np.isnan(tables[0] + tables[1]) & (tables[0] > 0)]).all()


@pytest.mark.parametrize("count", [1, 10])
def test_fit_accepts_one_or_ten_matchers(method, count):
    sets = [rc.simulate.independent(24, 4 / count**0.5, seed) for seed in range(count)]
    cohort_probes = [rc.simulate.independent(24, 0, seed + 10).to_matrix() for seed in range(count)]
    cohort = build_sets(cohort_probes, np.arange(24, 48), np.arange(24))
    assert rc.cmc(rc.fit_fusion(sets, method).apply(sets, cohort))[1] > 0.7


def test_loaded_model_gives_identical_scores(method, tmp_path):
    model = fit_model(method)
    model.save(tmp_path / "model.json")
    loaded = rc.load_fusion(tmp_path / "model.json")
    for cohort in list_cohorts(model):
        assert_array_equal(
            fuse(loaded, simulate_test_matrices(), cohort),
            fuse(model, simulate_test_matrices(), cohort),
        )


def test_saved_files_of_every_version_give_recorded_scores(method):
    fused = runpy.run_path(SAVED_DIRECTORY / "record.py")["fuse_fixture_scores"]
    assert (SAVED_DIRECTORY / f"{method}-v{VERSION}.json").exists(), (
        "run tests/fusion/saved/record.py"
    )
    for path in SAVED_DIRECTORY.glob(f"{method}-v*.json"):
        expected = np.loadtxt(path.with_suffix(".txt"))
        assert_allclose(fused(rc.load_fusion(path)), expected, rtol=1e-4, atol=1e-4)
