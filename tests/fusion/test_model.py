import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankcast as rc
from rankcast.fusion import fused as fused_module
from rankcast.fusion.codec import encode_fields
from rankcast.fusion.storage import write_model

PAIR = rc.simulate.two_matchers(40)


@pytest.fixture(scope="module")
def model():
    return rc.fit_fusion(PAIR, "weighted-sum")


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def build_probe(row):
    return [rc.ScoreSet.from_matrix([row], ["unknown"], np.arange(len(row)))]


def test_model_stores_distance_direction():
    distances = rc.ScoreSet.from_matrix(10 - PAIR[0].to_matrix())
    fused = rc.fit_fusion([distances], "weighted-sum").apply(build_probe([9, 7, 11]))
    assert np.argsort(-fused.to_matrix()[0]).tolist() == [1, 0, 2]
    assert fused.sign == 1


def test_failure_value_from_training_is_masked_exactly():
    matrix = PAIR[0].to_matrix().clip(min=-2)
    matrix[:, 3] = -2.5
    model = rc.fit_fusion([rc.ScoreSet.from_matrix(matrix)], "weighted-sum")
    assert np.isnan(model.apply(build_probe([0, -2.5, -2.6])).to_matrix()).tolist() == [[0, 1, 0]]


def test_low_scores_are_not_masked_as_failures():
    model = rc.fit_fusion(PAIR[:1], "weighted-sum")
    for row in [-50, -60, -70], [0, -60, -70], [-50, -50, -50]:
        assert np.isfinite(model.apply(build_probe(row)).to_matrix()).all()


def test_self_comparisons_stay_excluded_after_fusion():
    rng, ids = np.random.default_rng(0), np.repeat(np.arange(30), 2)
    sets = [rc.ScoreSet.from_embeddings(rng.normal(size=(60, 8)), probe_ids=ids) for _ in "ab"]
    fused = rc.fit_fusion(sets, "weighted-sum").apply(sets)
    assert np.isnan(fused.to_matrix().diagonal()).all()
    assert rc.cmc(fused)[1] < 0.25


def test_large_set_is_fused_lazily_in_blocks(monkeypatch):
    model = rc.fit_fusion(PAIR, "reciprocal-rank")
    expected = model.apply(PAIR)
    monkeypatch.setattr(fused_module, "MAX_STORED_SCORES", 0)
    monkeypatch.setattr(fused_module, "_BLOCK_SCORES", 300)
    lazy = model.apply(PAIR)
    assert isinstance(lazy.source, fused_module.FusedScores)
    assert_allclose(rc.cmc(lazy), rc.cmc(expected))
    part = [5, 2, 30], [1, 2, 5, 9]
    assert_array_equal(lazy.take(*part).to_matrix(), expected.take(*part).to_matrix())


def test_wrong_matcher_count_order_or_direction_raises(model):
    with pytest.raises(rc.InputError, match=r"combines 2 matchers .* got scores of 1"):
        model.apply(PAIR[:1])
    with pytest.raises(rc.InputError, match="in the order"):
        model.apply(PAIR[::-1])
    with pytest.raises(rc.InputError, match="holds distance scores"):
        model.apply([PAIR[0], PAIR[1].with_direction(False)])


def test_cohort_with_mates_or_other_gallery_raises(model):
    split = next(rc.fusion.rotation(PAIR))
    with pytest.raises(rc.InputError, match=r"in row 1 of the cohort .* has a mate"):
        model.apply(split.test, cohort=split.test)
    with pytest.raises(rc.InputError, match="is not in the cohort"):
        model.apply(split.train, cohort=split.cohort)
    with pytest.raises(rc.InputError, match="has a mate"):
        rc.fit_fusion(PAIR, "weighted-sum", cohort=PAIR)


def test_unknown_method_or_option_lists_choices():
    with pytest.raises(rc.InputError, match=r"context.*likelihood-ratio"):
        rc.fit_fusion(PAIR, "magic")
    with pytest.raises(rc.InputError, match="Its options: epochs, warm_up, loss"):
        rc.fit_fusion(PAIR, "mixed", rate=1)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text[:-40], "line 1, column .* is not JSON"),
        (lambda text: "", "is not JSON"),
        (lambda text: "[1]", '"format"'),
        (lambda text: "[" * 10**5, "not JSON text"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer .* Upgrade"),
        (lambda text: text.replace('"version": 2', '"version": "2"'), '"version"'),
        (lambda text: text.replace('"sign": 1', '"sign": -1'), "checksum"),
    ],
)
def test_corrupt_or_newer_file_raises_with_cause(saved, corrupt, message):
    saved.write_text(corrupt(saved.read_text()))
    with pytest.raises(rc.InputError, match=f"model.json.*{message}"):
        rc.load_fusion(saved)


@pytest.mark.parametrize(
    ("method", "message"), [("weighted-sum", "missing or malformed"), ("later", "newer rankcast")]
)
def test_valid_checksum_with_unknown_content_raises(saved, method, message):
    write_model(saved, {"method": method, "inputs": [], "fit": {}})
    with pytest.raises(rc.InputError, match=message):
        rc.load_fusion(saved)


def test_missing_file_raises_input_error(tmp_path):
    with pytest.raises(rc.InputError, match="cannot read"):
        rc.load_fusion(tmp_path / "absent.json")


def test_reformatted_file_loads_identically(model, saved):
    text = json.dumps(json.loads(saved.read_text()), indent=4, sort_keys=True)
    saved.write_text(text, "utf-8-sig", newline="\r\n")
    assert encode_fields(rc.load_fusion(saved).combiner) == encode_fields(model.combiner)


def test_default_comparison_does_not_import_numba():
    code = "import sys, rankcast as rc; rc.compare_fusion(rc.simulate.two_matchers(30), repeats=1)"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'numba' not in sys.modules"], check=True)
