"""npy, npz and MATLAB files, label files, all-against-all matrices and embeddings."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import rankcast as rc

SUBJECTS = np.repeat(["007", "Ann Lee", "NA", "dee"], 3)
VECTORS = np.random.default_rng(0).normal(size=(12, 5)) + 1.5 * np.repeat(np.eye(4, 5), 3, axis=0)
IS_PROBE = np.arange(12) % 3 > 0


def compute_nearest_mate_rate(metric):
    return np.mean(SUBJECTS[np.argsort(cdist(VECTORS, VECTORS, metric))[:, 1]] == SUBJECTS)


LABEL_FILES = {
    "lines": lambda p: p.write_text("\n".join(SUBJECTS)),
    "one line": lambda p: p.write_text(",".join(SUBJECTS)),
    "header": lambda p: p.write_text("\n".join(["Label", *SUBJECTS])),
    "pandas": lambda p: pd.Series(SUBJECTS).to_csv(p),
    "pandas, no index": lambda p: pd.Series(SUBJECTS).to_csv(p, index=False),
    "table": lambda p: pd.DataFrame({"id": range(12), "subject": SUBJECTS}).to_csv(p),
    "npy": lambda p: np.save(p, SUBJECTS),
}


@pytest.mark.parametrize("labels", LABEL_FILES)
def test_array_with_one_label_a_row_is_embeddings_all_against_all(labels, tmp_path):
    np.save(tmp_path / "vectors.npy", VECTORS)
    LABEL_FILES[labels](tmp_path / "labels.npy")
    scores = rc.read_scores(tmp_path / "vectors.npy", labels=tmp_path / "labels.npy")
    assert list(scores.probe_ids) == list(SUBJECTS)
    assert rc.cmc(scores)[1] == pytest.approx(compute_nearest_mate_rate("cosine"))


TABLES = {
    "pandas": lambda p: pd.DataFrame(VECTORS, SUBJECTS).to_csv(p),
    "label last": lambda p: pd.DataFrame(VECTORS).assign(age=30, label=SUBJECTS).to_csv(p),
    "no header": lambda p: pd.DataFrame(VECTORS, SUBJECTS).to_csv(p, header=False),
    "numbers only": lambda p: np.savetxt(p, np.c_[np.arange(12) // 3, VECTORS]),
    "Parquet": lambda p: pl.DataFrame({"subject": SUBJECTS, "v": VECTORS.tolist()}).write_parquet(
        p
    ),
    "npz": lambda p: np.savez(p, embeddings=VECTORS, labels=SUBJECTS),
}


@pytest.mark.parametrize("table", TABLES)
def test_embeddings_and_their_labels_can_share_a_file(table, tmp_path):
    TABLES[table](tmp_path / "vectors.npz")
    scores = rc.read_scores(tmp_path / "vectors.npz", metric="euclidean")
    np.testing.assert_allclose(scores.to_matrix(), cdist(VECTORS, VECTORS), atol=1e-6)
    assert rc.cmc(scores)[1] == pytest.approx(compute_nearest_mate_rate("euclidean"))


def test_columns_named_like_dimensions_are_embeddings_with_no_option(tmp_path):
    pd.DataFrame(VECTORS).add_prefix("dim_").assign(subject=SUBJECTS).to_csv(tmp_path / "v.csv")
    assert rc.cmc(rc.read_scores(tmp_path / "v.csv"))[1] == pytest.approx(
        compute_nearest_mate_rate("cosine")
    )


def test_probes_and_gallery_can_be_two_arrays_two_files_or_marked_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrays = {"probes": VECTORS[IS_PROBE], "gallery": VECTORS[~IS_PROBE]}
    arrays |= {"probe_ids": SUBJECTS[IS_PROBE], "gallery_ids": SUBJECTS[~IS_PROBE]}
    np.savez("both.npz", **arrays, metric="dot")
    for name, array in arrays.items():
        np.save(name, array)
    roles = np.where(IS_PROBE, "Probe", "gallery")
    pd.DataFrame(VECTORS).assign(subject=SUBJECTS, role=roles).to_csv("rows.csv", index=False)
    label_files = {"labels": "probe_ids.npy", "gallery_labels": "gallery_ids.npy"}
    for scores in (
        rc.read_scores("both.npz"),
        rc.read_scores("rows.csv", metric="dot"),
        rc.read_scores("probes.npy", gallery_embeddings="gallery.npy", metric="dot", **label_files),
    ):
        np.testing.assert_allclose(scores.to_matrix(), arrays["probes"] @ arrays["gallery"].T)
        assert list(scores.mate_indices) == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("form", ["npy and labels", "labelled", "empty diagonal", "one triangle"])
def test_in_an_all_against_all_matrix_no_sample_matches_itself(form, tmp_path, write_file):
    distances, path, options = cdist(VECTORS, VECTORS), tmp_path / "scores.npy", {}
    if form == "npy and labels":
        np.save(path, distances)
        options["labels"] = write_file("\n".join(SUBJECTS))
    else:
        blank = {"labelled": 0, "empty diagonal": np.eye(12), "one triangle": np.tri(12)}[form]
        pd.DataFrame(np.where(blank, np.nan, distances), SUBJECTS, SUBJECTS).to_csv(path)
    assert rc.cmc(rc.read_scores(path, **options))[1] == pytest.approx(
        compute_nearest_mate_rate("euclidean")
    )


def test_npy_matrix_is_memory_mapped(tmp_path):
    np.save(tmp_path / "scores.npy", VECTORS[:5])
    assert isinstance(rc.read_scores(tmp_path / "scores.npy").source.values, np.memmap)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"scores": np.eye(2), "ids": np.array(["a", "b"], dtype=object)}, r"astype\(str\)"),
        ({"scores": np.eye(2), "who": ["b", "a"], "whom": ["a", "b"]}, "Name the arrays"),
        ({"face": np.eye(2), "voice": np.eye(2)}, "Name the arrays"),
        ({"scores": np.ones((3, 2)), "probe_ids": [1, 2], "gallery_ids": [1, 2, 3]}, "transpose"),
        ({"scores": [[1, np.inf], [0, 1]]}, "infinite"),
        ({"scores": np.eye(2), "rankcast_version": 3}, "newer rankcast"),
    ],
)
def test_unusable_arrays_raise(arrays, message, tmp_path):
    np.savez(tmp_path / "scores.npz", **arrays)
    with pytest.raises(rc.InputError, match=f"scores.npz.*{message}"):
        rc.read_scores(tmp_path / "scores.npz")


def test_option_that_would_be_ignored_raises(tmp_path):
    np.savez(tmp_path / "vectors.npz", embeddings=VECTORS, labels=SUBJECTS)
    with pytest.raises(rc.InputError, match="`transpose` does not apply"):
        rc.read_scores(tmp_path / "vectors.npz", transpose=True)
