"""Candidate lists, distractors and non-mated probes, against the full matrix."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rankcast as rc

MATED_COUNT, PROBE_COUNT, GALLERY_SIZE, LIST_LENGTH = 40, 60, 300, 5
MATRIX = np.random.default_rng(0).normal(size=(PROBE_COUNT, GALLERY_SIZE))
MATRIX[np.arange(MATED_COUNT), np.arange(MATED_COUNT)] += 2.5
GALLERY_IDS = np.array([f"s{index}" for index in range(GALLERY_SIZE)])
PROBE_IDS = np.r_[GALLERY_IDS[:MATED_COUNT], [f"u{i}" for i in range(PROBE_COUNT - MATED_COUNT)]]
INDICES = np.argsort(-MATRIX)[:, :LIST_LENGTH]
VALUES = np.take_along_axis(MATRIX, INDICES, axis=1)
IS_CORRECT = (np.arange(PROBE_COUNT)[:, None] == INDICES)[:MATED_COUNT]
CMC = IS_CORRECT.mean(axis=0).cumsum()
LISTS = pd.DataFrame(
    {
        "query": PROBE_IDS.repeat(LIST_LENGTH),
        "candidate": GALLERY_IDS[INDICES].ravel(),
        "rank": np.tile(np.arange(LIST_LENGTH), PROBE_COUNT),
        "score": VALUES.ravel(),
    }
)
MATED_LISTS = LISTS[: MATED_COUNT * LIST_LENGTH]


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_open_set(scores):
    assert (scores.gallery_size, scores.probe_count) == (GALLERY_SIZE, PROBE_COUNT)
    assert scores.is_mated.sum() == MATED_COUNT
    assert scores.is_gallery_size_known
    assert_allclose(rc.cmc(scores)[:LIST_LENGTH], CMC)
    assert_allclose(scores.find_top_non_mated(1)[0][MATED_COUNT:, 0], VALUES[MATED_COUNT:, 0])


@pytest.mark.parametrize("candidates", ["subjects", "row numbers", "templates"])
def test_gallery_labels_say_who_is_enrolled(candidates):
    gallery = pd.DataFrame({"template": GALLERY_IDS + ".jpg", "subject": GALLERY_IDS})
    ids = {"subjects": GALLERY_IDS, "row numbers": gallery.index, "templates": gallery.template}
    LISTS.assign(candidate=np.array(ids[candidates])[INDICES.ravel()]).to_csv("lists.csv")
    (gallery if candidates == "templates" else gallery.subject).to_csv("gallery.csv", index=False)
    assert_open_set(rc.read_scores("lists.csv", gallery_labels="gallery.csv"))


def test_unlisted_probe_subjects_raise_without_an_option():
    LISTS.to_csv("lists.csv")
    with pytest.raises(rc.InputError, match="`gallery_labels`"):
        rc.read_scores("lists.csv")


def test_enrolled_count_and_a_file_of_non_mated_searches():
    MATED_LISTS.to_csv("mated.csv")
    LISTS.drop(MATED_LISTS.index).to_csv("non-mated.csv")
    assert_open_set(rc.read_scores("mated.csv", enrolled_count=300, non_mated="non-mated.csv"))


def test_lists_with_no_mates_read_with_their_direction():
    LISTS.drop(MATED_LISTS.index).to_csv("lists.csv")
    scores = rc.read_scores("lists.csv", enrolled_count=GALLERY_SIZE)
    assert (scores.is_mated.sum(), scores.gallery_size) == (0, GALLERY_SIZE)
    assert_allclose(scores.find_top_non_mated(LIST_LENGTH)[0], VALUES[MATED_COUNT:])


def test_faiss_arrays_in_one_file_or_several():
    distances, indices = np.c_[-VALUES, np.full(60, 3.4e38)], np.c_[INDICES, np.full(60, -1)]
    arrays = {"D": distances, "I": indices, "probe_ids": PROBE_IDS, "gallery_ids": GALLERY_IDS}
    np.savez("result.npz", **arrays)
    for name, array in arrays.items():
        np.save(name, array)
    paths = {"labels": "probe_ids.npy", "gallery_labels": "gallery_ids.npy"}
    for scores in (
        rc.read_scores("result.npz"),
        rc.read_scores("D.npy", candidate_indices="I.npy", **paths),
    ):
        assert scores.direction == "distance"
        assert_open_set(scores)


def test_faiss_indices_serve_as_ids_without_gallery_ids():
    np.savez("result.npz", D=VALUES[:40], I=INDICES[:40], labels=np.arange(40))
    assert_allclose(rc.cmc(rc.read_scores("result.npz", closed_set=True)), CMC)


@pytest.mark.parametrize("failed_count", [1, 30])
def test_failed_frte_search_is_a_false_negative(failed_count, write_file):
    rows = [("searchId", "candidateRank", "searchRetCode", "isAssigned", "templateId", "score")]
    for probe, candidate, rank, score in MATED_LISTS.itertuples(index=False):
        is_failed = int(probe[1:]) < failed_count
        rows.append(
            (f"q{probe}", rank, *((3, 0, "", -1) if is_failed else (0, 1, candidate, score)))
        )
    truth = write_file([(f"q{subject}", subject) for subject in PROBE_IDS[:MATED_COUNT]], "mates")
    expected = IS_CORRECT[failed_count:].sum(axis=0).cumsum() / MATED_COUNT
    assert_allclose(rc.cmc(rc.read_scores(write_file(rows), truth)), expected)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 2, 1, 3], [0, 1, 3, 2]])
def test_ranked_list_without_header_raises_until_columns_are_given(order):
    frame = MATED_LISTS.iloc[:, order]
    frame.to_csv("lists.txt", sep=" ", header=False, index=False)
    with pytest.raises(rc.InputError, match="`columns="):
        rc.read_scores("lists.txt")
    roles = frame.columns.to_series().replace({"query": "probe", "candidate": "gallery"})
    columns = {role: number for number, role in enumerate(roles, 1)}
    assert_allclose(rc.cmc(rc.read_scores("lists.txt", columns=columns, closed_set=True)), CMC)


def test_list_cut_at_a_score_raises_until_its_coverage_is_given():
    rows, columns = np.nonzero(MATRIX[:MATED_COUNT] > 2.2)
    pairs = {"probe": PROBE_IDS[rows], "gallery": GALLERY_IDS[columns]}
    pd.DataFrame(pairs | {"score": MATRIX[rows, columns]}).to_csv("cut.csv")
    with pytest.raises(rc.InputError, match="`coverage"):
        rc.read_scores("cut.csv")
    scores = rc.read_scores("cut.csv", coverage="candidates", closed_set=True)
    assert rc.cmc(scores)[1] == pytest.approx(IS_CORRECT[np.unique(rows), 0].mean())


@pytest.mark.parametrize("form", ["npy", "bare text", "labelled"])
def test_distractors_and_non_mated_probes_extend_a_matrix(form):
    frame = pd.DataFrame(MATRIX, PROBE_IDS, GALLERY_IDS)
    frame.iloc[:40, :40].to_csv("pilot.csv")
    for name, part in {"distractors": frame.iloc[:40, 40:], "non_mated": frame.iloc[40:]}.items():
        with open(name, "wb") as file:
            if form == "labelled":
                (part.iloc[::-1] if name == "distractors" else part.iloc[:, ::-1]).to_csv(file)
            else:
                (np.save if form == "npy" else np.savetxt)(file, part)
    assert_open_set(rc.read_scores("pilot.csv", distractors="distractors", non_mated="non_mated"))


@pytest.mark.parametrize("save", [np.save, np.savetxt])
def test_distractors_and_non_mated_probes_extend_embeddings(save):
    gallery = np.eye(GALLERY_SIZE)
    ids = PROBE_IDS[:40]
    np.savez("pilot.npz", probes=MATRIX[:40], gallery=gallery[:40], probe_ids=ids, gallery_ids=ids)
    save("distractors.npy", gallery[40:])
    save("non-mated.npy", MATRIX[40:])
    paths = {"distractors": "distractors.npy", "non_mated": "non-mated.npy"}
    assert_open_set(rc.read_scores("pilot.npz", metric="dot", **paths))
