"""Find the comparisons of a sample with itself, for every source, after assembly."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rankcast._typing import FloatArray, IntArray, StringArray
from rankcast.errors import InputError
from rankcast.scores.ids import ANONYMOUS_ID, Enrolment, find_indices
from rankcast.scores.sampling import MAX_SAMPLE_ROWS, ScoreSample, select_evenly
from rankcast.scores.sources import Matrix, Pairs

if TYPE_CHECKING:
    from rankcast.scores.scoreset import ScoreSet

MIRRORED_NOTE = "Each pair has a score in one direction only, which counts in both."
MIN_SELF_FRACTION = 0.9


def mirror_scores(scores: "ScoreSet", all_against_all: bool | None) -> "ScoreSet":
    """Return `scores` with an unused triangle filled in, if the set is all against all."""
    if all_against_all is False or scores.coverage == "candidates":
        return scores
    if isinstance(scores.source, Pairs):
        return _mirror_pairs(scores, scores.source, all_against_all)
    if not isinstance(scores.source, Matrix) or not _has_same_axes(scores, all_against_all):
        return scores
    values = mirror_triangle(scores.source.values, all_against_all)
    if values is None:
        return scores
    return replace(scores, source=Matrix(values), notes=(*scores.notes, MIRRORED_NOTE))


def mirror_triangle(values: NDArray[Any], all_against_all: bool | None) -> NDArray[Any] | None:
    """Return a square matrix with its empty or all-zero triangle filled, or None if it has none."""
    for rows in values, values.T:
        # A few real scores can be zero or missing, so the other triangle must differ.
        for is_blank, min_count in (np.isnan, 3), (np.logical_not, 6):
            if all(is_blank(row[:i]).all() for i, row in enumerate(rows)):
                count = sum(np.sum(~is_blank(row[i + 1 :])) for i, row in enumerate(rows))
                if count >= (1 if all_against_all else min_count):
                    return np.where(np.tri(len(rows), dtype=bool), rows.T, rows)
    return None


def _mirror_pairs(scores: "ScoreSet", pairs: Pairs, all_against_all: bool | None) -> "ScoreSet":
    """Put all samples on both axes, if `pairs` lists each unordered pair of them once."""
    if scores.probe_names is None or scores.gallery_names is None:
        return scores
    ids = np.r_[scores.probe_ids, scores.gallery_ids]
    names = np.r_[scores.probe_names, scores.gallery_names]
    samples = Enrolment.from_gallery_ids(_join_keys(ids, names))
    count = len(samples.subjects)
    rows = samples.subject_indices[pairs.row_indices]
    columns = samples.subject_indices[scores.probe_count + pairs.column_indices]
    is_crossed = rows != columns
    rows, columns, values = rows[is_crossed], columns[is_crossed], pairs.scores[is_crossed]
    first = np.unique(samples.subject_indices, return_index=True)[1]
    # A probe set against a separate gallery fills at most about half of the triangle.
    is_triangle = len(values) > max(0.9 * count * (count - 1) / 2, 2)
    if not (all_against_all or (is_triangle and len(np.unique(ids[first])) < count)):
        return scores
    rows, columns = np.r_[rows, columns], np.r_[columns, rows]
    if count == len(ids) or len(np.unique(rows * count + columns)) < len(rows):
        return scores
    cameras = None
    if scores.probe_cameras is not None and scores.gallery_cameras is not None:
        cameras = np.r_[scores.probe_cameras, scores.gallery_cameras][first]
    return replace(
        scores,
        source=Pairs.from_triples((count, count), rows, columns, np.r_[values, values]),
        probe_ids=ids[first],
        gallery_ids=ids[first],
        probe_names=names[first],
        gallery_names=names[first],
        probe_cameras=cameras,
        gallery_cameras=cameras,
        statistics=scores.statistics.create_unadjusted(count),
        self_columns=np.arange(count),
        notes=(*scores.notes, MIRRORED_NOTE),
    )


def _join_keys(ids: StringArray, names: StringArray) -> StringArray:
    """Return one string for each sample that identifies it by subject id and name."""
    return np.char.add(np.char.add(ids, "\n"), names)


def _has_same_axes(scores: "ScoreSet", all_against_all: bool | None) -> bool:
    """Return whether both axes have the same ids in order, which repeat unless declared."""
    return np.array_equal(scores.probe_ids, scores.gallery_ids) and bool(
        all_against_all or scores.enrolment.has_multiple_templates
    )


def find_self_columns(scores: "ScoreSet", all_against_all: bool | None) -> IntArray:
    """Return, for each probe, the gallery column that is the same sample, or -1.

    A probe is paired with a column by sample name, or else by position. Unless declared, the
    pairs are self-comparisons if subjects have several templates and the scores confirm it.
    """
    unpaired = np.full(scores.probe_count, -1)
    if all_against_all is False or not (all_against_all or scores.enrolment.has_multiple_templates):
        return unpaired
    columns = unpaired
    if scores.probe_names is not None and scores.gallery_names is not None:
        gallery_keys = _join_keys(scores.gallery_ids, scores.gallery_names)
        columns = find_indices(_join_keys(scores.probe_ids, scores.probe_names), gallery_keys)
    is_named = bool(np.any(columns >= 0))
    if not is_named and _has_same_axes(scores, all_against_all):
        columns = np.arange(scores.probe_count)
    if not np.any(columns >= 0):
        return _find_best_mated_columns(scores) if all_against_all else unpaired
    if all_against_all:
        return columns
    asymmetry = compute_asymmetry(scores, columns)
    if asymmetry < 1e-4 or ((is_named or asymmetry < 0.5) and _is_best_or_absent(scores, columns)):
        return columns
    return unpaired


def compute_asymmetry(scores: "ScoreSet", paired_columns: IntArray) -> float:
    """Return the RMS difference between mirrored scores, relative to the scores' deviation.

    The result is infinite if no sampled pair has a score in both directions.
    """
    rows = np.flatnonzero(paired_columns >= 0)
    rows = rows[select_evenly(len(rows), MAX_SAMPLE_ROWS)]
    square = scores.source.take(rows, paired_columns[rows]).rows(slice(None)).astype(float)
    np.fill_diagonal(square, np.nan)
    is_mutual = ~np.isnan(square + square.T)
    if not is_mutual.any():
        return np.inf
    difference = np.sqrt(np.mean((square - square.T)[is_mutual] ** 2))
    return float(difference / square[is_mutual].std()) if difference else 0.0


def _is_best_or_absent(scores: "ScoreSet", paired_columns: IntArray) -> bool:
    """Return whether nearly every paired comparison is its row's best score, or is unlisted."""
    sample = ScoreSample.from_scores(scores)
    is_paired = sample.columns == paired_columns[sample.rows]
    is_checked = np.zeros(scores.probe_count, dtype=bool)
    is_checked[sample.rows[sample.is_mated & ~is_paired]] = True
    is_checked &= (paired_columns >= 0) & (scores.probe_ids != ANONYMOUS_ID)
    if not is_paired.any() or not is_checked.any():
        return bool(is_checked.any())
    paired_scores = np.full(scores.probe_count, np.nan)
    paired_scores[sample.rows[is_paired]] = sample.scores[is_paired]
    margins: FloatArray = (sample.sign or 1) * (sample.scores - paired_scores[sample.rows])
    is_best = ~np.isnan(paired_scores)
    is_best[sample.rows[margins > 0]] = False
    return bool(is_best[is_checked].mean() >= MIN_SELF_FRACTION)


def _find_best_mated_columns(scores: "ScoreSet") -> IntArray:
    """Return the column of each probe's best mated score, or -1 if it has none."""
    if not scores.enrolment.has_multiple_templates:
        raise InputError(
            "`all_against_all` needs subjects with several samples, but no gallery id repeats. "
            "Give each sample's subject as its id."
        )
    mated = scores.mated_comparisons
    mated = mated.filter(mated.scores > -np.inf)
    order = np.lexsort((mated.scores, mated.row_indices))
    columns = np.full(scores.probe_count, -1)
    columns[mated.row_indices[order]] = mated.column_indices[order]  # the last assignment wins
    return columns
