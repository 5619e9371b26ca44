import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankcast as rc

UNUSUAL_IDS = [
    *["=1+1", "'=x", "+49", "-1", "@home", "007", "NA", "1e5", 'say "hi"', "a,b;c", "<b>", "#7"],
    *["Total", "a", "A", "a.1", "0.5", "Unnamed: 0", "probe", "score", "x y", "Zoë"],
]
FIELDS = ("probe_ids", "gallery_ids", "probe_names", "gallery_names", "self_columns", "top_k")


def assert_same(read, written):
    np.testing.assert_array_equal(read.to_matrix(), written.to_matrix())
    for field in (*FIELDS, "higher_is_better"):
        np.testing.assert_array_equal(getattr(read, field), getattr(written, field), field)


@st.composite
def draw_score_set(draw):
    ids = st.lists(st.sampled_from(UNUSUAL_IDS), min_size=1, max_size=5)
    is_all_against_all, probes = draw(st.booleans()), draw(ids)
    gallery = probes if is_all_against_all else draw(ids)
    rng = np.random.default_rng(draw(st.integers(0, 9)))
    matrix = rng.normal(size=(len(probes), len(gallery))).round(draw(st.sampled_from([0, 17])))
    matrix[
        (rng.random(matrix.shape) < draw(st.sampled_from([0, 0.6]))) & (matrix != matrix.max())
    ] = np.nan
    names = [
        [f"{n} | {i}" for i, n in enumerate(side)] if draw(st.booleans()) else None
        for side in (probes, gallery)
    ]
    return rc.ScoreSet.from_matrix(
        matrix,
        probes,
        gallery,
        higher_is_better=draw(st.booleans()),
        all_against_all=is_all_against_all,
        probe_names=names[0],
        gallery_names=names[1],
        coverage="full",
        validate=False,
    )


@pytest.mark.parametrize("name", ["scores.npz", "scores.csv", "scores.TSV.gz"])
@settings(max_examples=15)
@given(draw_score_set())
def test_written_matrix_reads_back_unchanged(tmp_path_factory, name, scores):
    path = tmp_path_factory.mktemp("written") / name
    rc.write_scores(scores, path)
    assert_same(rc.read_scores(path), scores)


@pytest.mark.parametrize("name", ["lists.npz", "lists.csv", "lists.tsv.gz"])
@pytest.mark.parametrize("enrolled_count", [None, 10**6])
def test_candidate_lists_read_back_with_their_gallery(name, enrolled_count, tmp_path):
    indices = [[0, 2, 3], [4, 2, -1], [-1, -1, -1], [1, 0, 2]]
    values = [[0.9, 0.5, 0.4], [0.8, 0.7, 0], [0, 0, 0], [0.6, 0.3, 0.2]]
    gallery_ids = ["=a", "b", "c", "c", "", "unlisted"]
    scores = rc.ScoreSet.from_candidates(
        values,
        indices,
        ["=a", "unlisted", "b", ""],
        gallery_ids,
        higher_is_better=True,
        enrolled_count=enrolled_count,
        closed_set=False,
    )
    rc.write_scores(scores, tmp_path / name)
    restored = rc.read_scores(tmp_path / name)
    assert_same(restored, scores)
    assert restored.gallery_size == (enrolled_count or 5)
    assert restored.is_gallery_size_known
    np.testing.assert_array_equal(restored.censoring_bounds, scores.censoring_bounds)


@pytest.mark.parametrize("name", ["scores.npz", "scores.csv"])
def test_declared_missing_value_reads_back(name, tmp_path):
    scores = rc.ScoreSet.from_matrix([[5, 999], [1, 7]], higher_is_better=True, missing_value=999)
    rc.write_scores(scores, tmp_path / name)
    assert rc.cmc(rc.read_scores(tmp_path / name))[1] == 1


def test_no_id_is_written_as_a_formula(tmp_path):
    scores = rc.ScoreSet.from_matrix(np.eye(len(UNUSUAL_IDS)), UNUSUAL_IDS)
    rc.write_scores(scores, tmp_path / "scores.csv")
    with open(tmp_path / "scores.csv", encoding="utf-8") as file:
        assert not any(cell[0] in "=+-@" for row in csv.reader(file) for cell in row)
    assert list(rc.read_scores(tmp_path / "scores.csv").probe_ids) == UNUSUAL_IDS


def test_other_programs_read_the_files_as_a_plain_matrix(tmp_path):
    scores = rc.ScoreSet.from_matrix([[0.9, np.nan], [0.1, 0.7]], ["a", "b"])
    for name in ("scores.csv", "scores.npz"):
        rc.write_scores(scores, tmp_path / name)
    table, arrays = (
        pd.read_csv(tmp_path / "scores.csv", index_col=0),
        np.load(tmp_path / "scores.npz"),
    )
    assert list(table.index) == list(table.columns) == list(arrays["probe_ids"]) == ["a", "b"]
    for matrix in (table, arrays["scores"]):
        np.testing.assert_array_equal(matrix, scores.to_matrix())


def test_files_of_the_first_release_still_open(write_file):
    content = "lower is better / top 2 / named probes,'=a,b,c\n'=a | p1,1,2,\n"
    scores = rc.read_scores(write_file(content))
    assert (scores.probe_ids[0], scores.probe_names[0], scores.top_k) == ("=a", "p1", 2)
    assert scores.direction == "distance"


@pytest.mark.parametrize(
    ("ids", "name", "message"),
    [(["a", "a "], "old.csv", "would not keep the id"), (["a", "b"], "old.xlsx", "must end in")],
)
def test_failed_write_keeps_the_old_file(ids, name, message, write_file):
    path = write_file("old", name)
    with pytest.raises(rc.InputError, match=message):
        rc.write_scores(rc.ScoreSet.from_matrix(np.eye(2), ids), path)
    assert [(p, p.read_text()) for p in path.parent.iterdir()] == [(path, "old")]
