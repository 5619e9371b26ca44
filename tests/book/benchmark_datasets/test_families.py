import sys
import tomllib

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import rankcast as rc
from rankcast.datasets import DataUnavailableError
from rankcast_book import benchmark_datasets
from rankcast_book.benchmark_datasets import (
    catalogue,
    images,
    large_patches,
    large_texts,
    nested,
    sources,
    texts,
)
from rankcast_book.benchmark_datasets.samples import MatcherInput
from rankcast_book.paths import get_project_root


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RANKCAST_CACHE", str(tmp_path))
    catalogue._build_family.cache_clear()


def test_held_out_families_are_the_preassigned_ones():
    names = benchmark_datasets.list_names(benchmark_datasets.HELD_OUT)
    expected = {"lfw", "ptbxl", "handwriting", "names", "code", "objects"}
    assert {name.split("/")[0] for name in names} == expected


def test_small_family_is_built_once_for_all_matchers(monkeypatch):
    words = np.array([["abcd", "wxyz"], ["abce", "wxyz"]])
    samples = {"minilm": np.array([np.eye(2), np.eye(2)]), "trigram": words}
    monkeypatch.setattr(texts, "build_docstrings", lambda: samples)
    embedded = benchmark_datasets.load_scores("docstrings/minilm")
    monkeypatch.delattr(texts, "build_docstrings")
    catalogue._build_family.cache_clear()
    trigrams = benchmark_datasets.load_scores("docstrings/trigram")
    assert embedded.to_matrix().tolist() == [[1, 0], [0, 1]]
    assert trigrams.to_matrix().tolist() == [[0.5, 0], [0, 1]]


def test_large_family_summary_matches_full_matrix(monkeypatch):
    references = np.random.default_rng(0).integers(-2, 3, (300, 4)).astype(np.float32)
    samples = MatcherInput(references[:40], references)  # integers, for ties
    monkeypatch.setattr(large_texts, "build_cities", lambda: {"bigram": samples})
    monkeypatch.setattr(catalogue, "_BLOCK_COLUMN_COUNT", 64)
    monkeypatch.setattr(nested, "_COLUMN_BATCH_SIZE", 50)
    summary = benchmark_datasets.load_nested_scores("cities/bigram")
    matrix = references[:40] @ references.T
    block = benchmark_datasets.load_scores("cities/bigram").to_matrix()
    np.testing.assert_array_equal(block, matrix[:, :64])
    scores = rc.ScoreSet.from_matrix(matrix, range(40), range(300), higher_is_better=True)
    assert summary.rank_one_probabilities.mean() == pytest.approx(rc.cmc(scores)[1])
    assert summary.segment_bounds.tolist() == [32, 64, 128, 256, 300]
    np.fill_diagonal(matrix, -np.inf)
    for index, segment in enumerate(np.split(matrix, [32, 64, 128, 256], axis=1)):
        expected = -np.sort(-segment)[:, :16]
        np.testing.assert_array_equal(summary.segment_top_scores[:, index], expected)


def test_similarities_match_scipy():
    vectors = np.random.default_rng(0).random((6, 3), dtype=np.float32)
    distances = MatcherInput(vectors[:2], vectors, "euclidean").compute_similarities(slice(2, 6))
    np.testing.assert_allclose(distances, -cdist(vectors[:2], vectors[2:]), atol=1e-5)
    rows = sparse.csr_matrix(vectors)
    products = MatcherInput(rows[:2], rows).compute_similarities(slice(2, 6))
    np.testing.assert_allclose(products, vectors[:2] @ vectors[2:].T, atol=1e-6)


def test_missing_package_is_named_and_nothing_is_cached(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(texts, "build_places", lambda: texts.embed_with_minilm(np.array(["a"])))
    with pytest.raises(DataUnavailableError, match=r"onnxruntime.*--group families"):
        benchmark_datasets.load_scores("places/minilm")
    assert not list(tmp_path.iterdir())


def test_failed_download_leaves_no_source_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DataUnavailableError, match="apt-get download enamdict="):
        sources.download_debian_package("enamdict")
    assert not list((tmp_path / "sources").iterdir())


def test_other_package_version_is_rejected(monkeypatch):
    monkeypatch.setitem(sources.PACKAGES, "numpy", "0.1")
    with pytest.raises(DataUnavailableError, match=r"numpy 0\.1"):
        sources.locate_package_file("numpy", "numpy")


def test_dependency_group_pins_source_versions():
    project = tomllib.loads((get_project_root() / "pyproject.toml").read_text("utf-8"))
    pins = {f"{package}=={version}" for package, version in sources.PACKAGES.items()}
    assert pins <= set(project["dependency-groups"]["families"])


def test_load_scores_lists_names_for_unknown_name():
    with pytest.raises(rc.InputError, match="glyphs/resnet"):
        benchmark_datasets.load_scores("glyphs")


def test_sample_pairs_omits_ambiguous_texts():
    pairs = [("a", "x"), ("a", "y"), ("b", "z"), ("b", "z"), ("c", "w"), ("d", "w")]
    assert texts._sample_pairs(pairs, 10).tolist() == [["b"], ["z"]]


def test_sample_texts_puts_mates_first_among_distinct_references():
    pairs = [("a", "x"), ("a", "y"), ("b", "z"), ("x", "w")]
    probes, references = large_texts.sample_texts(pairs, ["z", "v"])
    assert (probes.tolist(), references[0]) == (["b"], "z")
    assert sorted(references) == ["v", "w", "x", "y", "z"]


def test_unwarped_patch_equals_crop():
    photograph = np.random.default_rng(0).random((60, 70, 3))
    patch = images._extract_patches(photograph, np.array([[25.5, 35.5]]), np.eye(2)[None])
    np.testing.assert_allclose(patch[0], photograph[10:42, 20:52])


def test_sample_patches_aligns_mates_and_removes_duplicates():
    photograph = np.random.default_rng(0).integers(256, size=(32, 48), dtype=np.uint8)
    probes, references = large_patches.sample_patches([photograph] * 2, 16, 100, severity=0)
    assert len(references) == 6
    np.testing.assert_array_equal(probes, references)
