"""Files that could be taken for something else: each is read correctly, or raises its cause."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankcast as rc

RNG = np.random.default_rng(0)
IDS = np.repeat(np.arange(12), 3)
VECTORS = RNG.normal(size=(12, 10))[IDS] + 0.8 * RNG.normal(size=(36, 10))
UNIT = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
COSINES = UNIT @ UNIT.T
NOISY = COSINES + RNG.normal(0, 1e-3, COSINES.shape)
RATE = np.mean(IDS[np.argsort(COSINES)[:, -2]] == IDS)
SQUARE = RNG.normal(size=(8, 8)) + 2 * np.eye(8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scores.csv"


def compute_rank_one_rate(path, **options):
    return rc.cmc(rc.read_scores(path, **options))[1]


def list_comparisons(matrix):
    rows, columns = np.indices(matrix.shape).reshape(2, -1)
    label = IDS[rows] == IDS[columns]
    return pd.DataFrame({"probe": rows, "gallery": columns, "score": matrix.flat, "label": label})


@pytest.mark.parametrize("frame", [pd.DataFrame(NOISY, IDS, IDS), list_comparisons(NOISY)])
def test_noisy_self_scores_are_excluded(path, frame):
    frame.to_csv(path)
    assert compute_rank_one_rate(path) == pytest.approx(RATE)
    assert compute_rank_one_rate(path, all_against_all=False) == 1 > RATE


@pytest.mark.parametrize("half", [np.triu(COSINES), np.tril(COSINES, -1), np.triu(1 - COSINES, 1)])
def test_zero_triangle_is_mirrored(path, half):
    pd.DataFrame(half, IDS, IDS).to_csv(path)
    assert compute_rank_one_rate(path) == pytest.approx(RATE)


def test_repeated_numeric_ids_survive_pandas(path):
    pd.DataFrame(COSINES, IDS, IDS).to_csv(path)
    pd.read_csv(path, index_col=0).to_csv(path)
    assert compute_rank_one_rate(path) == pytest.approx(RATE)
    pd.read_csv(path, index_col=0)[:20].to_csv(path)
    with pytest.raises(rc.InputError, match="renamed by pandas"):
        rc.read_scores(path)


def test_integer_matrix_with_empty_corner_raises_unless_it_has_ids(path):
    integers = (10 * SQUARE + 40).round()
    pd.DataFrame(integers.astype(int)).to_csv(path)
    assert_array_equal(rc.read_scores(path).to_matrix(), integers)
    integers[0, 0] = np.nan
    pd.DataFrame(integers).astype("Int64").to_csv(path, header=False, index=False)
    with pytest.raises(rc.InputError, match='format="bare"'):
        rc.read_scores(path)
    assert_array_equal(rc.read_scores(path, format="bare").to_matrix(), integers)


@pytest.mark.parametrize("frame", [
    pd.DataFrame(VECTORS, IDS),
    pd.DataFrame(VECTORS).assign(label=IDS),
    pd.DataFrame(VECTORS).assign(subject=IDS, age=np.arange(36) % 5),
])  # fmt: skip
def test_numbered_dimensions_are_not_taken_for_subjects(path, frame):
    frame.to_csv(path)
    with pytest.raises(rc.InputError, match="seems to hold embeddings"):
        rc.read_scores(path, higher_is_better=True)
    assert compute_rank_one_rate(path, metric="cosine") == pytest.approx(RATE)


def test_classifiers_numbered_columns_are_scores(path):
    logits = VECTORS + 3 * (IDS[:, None] == np.arange(10))
    pd.DataFrame(logits).assign(label=IDS).to_csv(path)
    assert_array_equal(rc.read_scores(path).to_matrix(), logits)


def test_bare_text_with_labels_holds_embeddings_unless_it_is_square(path, tmp_path):
    np.save(tmp_path / "labels.npy", IDS)
    for values in VECTORS, COSINES:
        np.savetxt(path, values)
        assert compute_rank_one_rate(path, labels=tmp_path / "labels.npy") == pytest.approx(RATE)


def test_label_column_gives_mates_in_any_row_order(path):
    list_comparisons(COSINES).query("probe < gallery").sample(frac=1, random_state=0).to_csv(path)
    assert compute_rank_one_rate(path) == pytest.approx(RATE)


def test_pandas_lists_without_column_names(path):
    stacked = pd.DataFrame(SQUARE).stack()
    for text in stacked.to_csv(), stacked.reset_index().to_csv(header=False):
        path.write_text(text)
        assert_array_equal(rc.read_scores(path).to_matrix(), SQUARE)


def test_subject_columns_may_use_another_word_than_sample_columns(path):
    pairs = list_comparisons(COSINES).drop(columns="label")
    pairs.assign(query_pid=IDS[pairs.probe], gallery_pid=IDS[pairs.gallery]).to_csv(path)
    assert compute_rank_one_rate(path) == pytest.approx(RATE)


def test_faiss_padding_rows_are_dropped(write_file):
    rows = [(0, 0, 0, 0.1), (0, 1, 1, 0.5), (0, 2, 2, 0.6), (1, 3, 0, 0.2)]
    padding = [(1, -1, rank, 3.4028235e38) for rank in (1, 2)]
    scores = rc.read_scores(
        write_file([("query", "candidate", "rank", "distance"), *rows, *padding])
    )
    assert scores.subjects.tolist() == ["0", "1", "2", "3"]
    assert_allclose(rc.cmc(scores)[1], 0.5)


def test_formula_without_a_value_is_not_a_missing_score(tmp_path):
    book = openpyxl.Workbook()
    for row in [None, "a", "b"], ["a", 0.9, "=1/4"], ["b", 0.2, 0.8]:
        book.active.append(row)
    book.save(tmp_path / "scores.xlsx")
    with pytest.raises(rc.InputError, match='cell C2: the formula "=1/4" has no saved value'):
        rc.read_scores(tmp_path / "scores.xlsx")
