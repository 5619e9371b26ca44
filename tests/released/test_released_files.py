"""Files written by released versions must load with the same values.

Each directory here is named after the commit that wrote its files, and is never edited. The scores
are simulated. `expected-fused.npz` holds each model's output in single precision.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankcast as rc

RELEASE_DIRECTORY = Path(__file__).with_name("484f628")
EXPECTED_FUSED = dict(np.load(RELEASE_DIRECTORY / "expected-fused.npz"))
SCORE_FILES = sorted(
    path.name for pattern in ("test-*", "cohort-*") for path in RELEASE_DIRECTORY.glob(pattern)
)


def read_matchers(prefix):
    return [rc.read_scores(RELEASE_DIRECTORY / f"{prefix}-{name}.npz") for name in "ab"]


def assert_fused_scores_match(model, run_name):
    cohort = read_matchers("cohort") if run_name.endswith("+cohort") else None
    fused = model.apply(read_matchers("test"), cohort).to_matrix()
    assert_allclose(fused, EXPECTED_FUSED[run_name], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("run_name", EXPECTED_FUSED)
def test_released_model_gives_expected_scores_also_after_saving_again(run_name, tmp_path):
    model = rc.load_fusion(RELEASE_DIRECTORY / f"{run_name.removesuffix('+cohort')}.json")
    assert_fused_scores_match(model, run_name)
    model.save(tmp_path / "model.json")
    assert_fused_scores_match(rc.load_fusion(tmp_path / "model.json"), run_name)


def test_every_released_model_has_expected_scores():
    methods = {json.loads(path.read_text())["method"] for path in RELEASE_DIRECTORY.glob("*.json")}
    assert methods == {run_name.removesuffix("+cohort") for run_name in EXPECTED_FUSED}


@pytest.mark.parametrize("file_name", SCORE_FILES)
def test_released_score_file_keeps_scores_ids_and_direction(file_name):
    path = RELEASE_DIRECTORY / file_name
    scores, arrays = rc.read_scores(path), np.load(path.with_suffix(".npz"))
    assert_array_equal(scores.to_matrix(), arrays["scores"])
    assert_array_equal(scores.probe_ids, arrays["probe_ids"])
    assert_array_equal(scores.gallery_ids, arrays["gallery_ids"])
    assert scores.higher_is_better is True
    assert scores.is_mated.sum() == (0 if file_name.startswith("cohort") else 100)
