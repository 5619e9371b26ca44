"""No rate depends on the subjects' names or on the order of rows and columns."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankcast as rc


def build_scores(layout, matrix, probe_ids, gallery_ids, is_listed):
    if layout == "matrix":
        return rc.ScoreSet.from_matrix(matrix, probe_ids, gallery_ids)
    triples = matrix[is_listed], *np.nonzero(is_listed)
    return rc.ScoreSet.from_pairs(
        *triples, probe_ids, gallery_ids, coverage=layout, closed_set=False
    )


def compute_rates(scores):
    rates = []
    if scores.coverage != "sampled":
        rates += [rc.cmc(scores), rc.open_set(scores)]
    if scores.coverage != "candidates":
        rates += [rc.det(scores), rc.equal_error_rate(scores)]
    if scores.coverage == "full":
        rates += [rc.subgallery_rate(scores, [2, 9]), *rc.metrics.compute_retrieval_rates(scores)]
    return np.concatenate([np.ravel(values) for values in rates])


@pytest.mark.parametrize("layout", ["matrix", "full", "candidates", "sampled"])
@given(seed=st.integers(0, 999))
def test_renaming_subjects_and_reordering_changes_no_rate(layout, seed):
    rng = np.random.default_rng(seed)
    probe_ids, gallery_ids = rng.integers(18, size=30), np.r_[0:15, rng.integers(15, size=10)]
    is_mated = probe_ids[:, None] == gallery_ids
    matrix = np.round(rng.normal(6, size=is_mated.shape) + 2 * is_mated, 1)
    matrix[rng.random(matrix.shape) < 0.03] = rng.choice([np.nan, -1])
    is_listed = {
        "candidates": matrix >= 6.5,
        "sampled": is_mated | (rng.random(matrix.shape) < 0.3),
    }.get(layout, ~np.isnan(matrix))
    expected = compute_rates(build_scores(layout, matrix, probe_ids, gallery_ids, is_listed))

    names = rng.permutation(["Max", "total", "007", "7", "-1", "NA", *"abcdefghijkl"])
    rows, columns = rng.permutation(30), rng.permutation(25)
    cells = np.ix_(rows, columns)
    ids = names[probe_ids[rows]], names[gallery_ids[columns]]
    rates = compute_rates(build_scores(layout, matrix[cells], *ids, is_listed[cells]))
    np.testing.assert_allclose(rates, expected, atol=1e-12)
