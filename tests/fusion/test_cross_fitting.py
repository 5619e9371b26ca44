"""Out-of-fold scores, and the thresholds that a saved model forecasts from them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import rankcast as rc
from rankcast.fusion.cross_fitting import combine_fold_scores

TRAIN = rc.simulate.two_matchers(300)


@pytest.fixture(scope="module")
def model():
    return rc.fit_fusion(TRAIN)


@pytest.mark.parametrize("has_cohort", [False, True])
def test_saved_threshold_gives_target_fpir_in_larger_gallery(model, tmp_path, has_cohort):
    model.save(tmp_path / "model.json")
    table = (
        rc.load_fusion(tmp_path / "model.json").forecast_threshold([1500], 0.1, has_cohort).table
    )
    assert_frame_equal(table, model.forecast_threshold([1500], 0.1, has_cohort).table)
    matrices = [s.to_matrix()[1500:, :1500] for s in rc.simulate.two_matchers(2200, seed=1)]
    non_mated = [rc.ScoreSet.from_matrix(m, range(1500, 2200), range(1500)) for m in matrices]
    cohort = [scores.take(slice(300)) for scores in non_mated] if has_cohort else None
    fused = model.apply([scores.take(slice(300, None)) for scores in non_mated], cohort)
    assert 0.05 < np.mean(fused.outcomes.best_non_mate >= table.threshold[0]) < 0.2


def test_cross_fitting_removes_optimism_of_a_density_estimate():
    noise = [rc.simulate.independent(40, 0, seed).with_direction(True) for seed in range(6)]
    fitted = rc.fit_fusion(noise, "likelihood-ratio")
    assert rc.cmc(fitted.apply(noise))[1] > 0.3
    assert rc.cmc(fitted.get_cross_fitted_scores())[1] < 0.15


def test_fold_scores_are_mapped_to_final_scale():
    final = np.random.default_rng(0).normal(size=(200, 5))
    combined = combine_fold_scores(final, [3 * final + 1, final / 2], np.arange(200) % 2 == 0)
    assert_allclose(combined, final)


def test_saved_file_holds_no_subject_id(tmp_path):
    ids = [f"person-{index}" for index in range(40)]
    matrices = [scores.to_matrix()[:40, :40] for scores in TRAIN]
    rc.fit_fusion([rc.ScoreSet.from_matrix(m, ids, ids) for m in matrices]).save(
        tmp_path / "m.json"
    )
    text = (tmp_path / "m.json").read_text()
    assert "person" not in text
    assert np.shape(json.loads(text)["cross_fitted"]["non_mated"]) == (40, 16)


def test_scores_with_ids_keep_probe_order_and_agree_with_stored_summary(model):
    scores = rc.fusion.cross_fit_scores(model, TRAIN)
    assert_array_equal(scores.probe_ids, TRAIN[0].probe_ids)
    assert scores.gallery_size == 300
    stored = model.get_cross_fitted_scores()
    assert rc.cmc(scores)[1] == pytest.approx(rc.cmc(stored)[1], abs=0.02)
    assert (
        np.corrcoef(scores.outcomes.mated_scores, model.apply(TRAIN).outcomes.mated_scores)[0, 1]
        > 0.95
    )


def test_threshold_without_cross_fitted_scores_raises(model):
    with pytest.raises(rc.InputError, match="at least 20 mated subjects"):
        rc.fit_fusion(rc.simulate.two_matchers(10)).forecast_threshold([100])
    with pytest.raises(rc.InputError, match="not trained for use with"):
        model.forecast_threshold([100], cohort="gallery")


def test_threshold_forecast_states_its_limit_for_candidate_lists(model):
    assert "candidate lists" in model.forecast_threshold([400]).notes[-1]
