"""Convert the arrays of list-based constructors to `Pairs`, and reduce `Pairs` to subjects."""

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import BoolArray, FloatArray
from rankcast.errors import InputError
from rankcast.scores.ids import Enrolment
from rankcast.scores.sources import Pairs, get_float_dtype, to_numeric_matrix


def to_score_vector(values: ArrayLike, parameter_name: str) -> FloatArray:
    """Return a non-empty 1-D array of scores as a new float array."""
    if np.ndim(values) != 1:
        raise InputError(f"`{parameter_name}` must be 1-D, but its shape is {np.shape(values)}.")
    vector = to_numeric_matrix(np.asanyarray(values)[None], f"values of `{parameter_name}`")[0]
    return np.array(vector, get_float_dtype(vector))


def build_pairs(
    scores: FloatArray, rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]
) -> tuple[Pairs, BoolArray]:
    """Return validated pairs without padding (column -1), and the rows that hold only padding."""
    rows, columns = np.asarray(rows), np.asarray(columns)
    for indices, role, start, stop in (
        (rows, "probe", 0, shape[0]),
        (columns, "gallery", -1, shape[1]),
    ):
        if indices.shape != scores.shape or indices.dtype.kind not in "iu":
            raise InputError(f"Each score needs one integer index into `{role}_ids`.")
        if len(invalid := indices[(indices < start) | (indices >= stop)]):
            raise InputError(
                f"The index {invalid[0]} is out of range for {stop:,} `{role}_ids`. Indices count "
                "from 0."
            )
    is_listed = columns >= 0
    if not is_listed.any():
        raise InputError("Every score is missing.")
    is_failed = np.zeros(shape[0], dtype=bool)
    is_failed[rows[~is_listed]] = True
    rows, columns = rows[is_listed].astype(np.intp), columns[is_listed].astype(np.intp)
    is_failed[rows] = False
    pairs = Pairs.from_triples(shape, rows, columns, scores[is_listed])
    cells = np.sort(pairs.cells)
    if len(repeats := cells[1:][cells[1:] == cells[:-1]]):
        row, column = divmod(int(repeats[0]), shape[1])
        raise InputError(f"The probe at index {row} lists the gallery index {column} twice.")
    return pairs, is_failed


def build_candidate_pairs(scores: ArrayLike, indices: ArrayLike, template_count: int) -> Pairs:
    """Return the pairs of two arrays of shape (probe_count, K), without their padding."""
    scores = to_numeric_matrix(scores, "`candidate_scores`")
    indices = to_numeric_matrix(indices, "`candidate_indices`")
    if scores.shape != indices.shape:
        raise InputError(
            f"`candidate_scores` has shape {scores.shape} and `candidate_indices` has shape "
            f"{indices.shape}. They must be equal."
        )
    if indices.dtype.kind == "f" and np.any(indices % 1 > 0):
        raise InputError("`candidate_indices` must hold integers. Pass the scores first.")
    columns = np.where(np.isnan(scores), -1, np.nan_to_num(indices, nan=-1).astype(np.intp))
    rows = np.repeat(np.arange(len(scores)), scores.shape[1])
    vector = to_score_vector(scores.ravel(), "candidate_scores")
    return build_pairs(vector, rows, columns.ravel(), (len(scores), template_count))[0]


def reduce_pairs_to_subjects(similarities: Pairs, enrolment: Enrolment) -> Pairs:
    """Return listed similarities whose columns are subjects, each with its best template."""
    if not enrolment.has_multiple_templates:
        return similarities
    pairs = Pairs(
        (similarities.shape[0], len(enrolment.subjects)),
        similarities.row_indices,
        enrolment.subject_indices[similarities.column_indices],
        similarities.scores,
    )
    cells = pairs.cells
    order = np.lexsort((-pairs.scores, cells))
    return pairs.filter(order[np.diff(cells[order], prepend=-1) > 0])
