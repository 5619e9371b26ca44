"""A block of probes, and the per-probe results that are computed from blocks or listed pairs."""

from dataclasses import dataclass, fields

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.scores.sources import Pairs

_SAMPLE_STRIDE = 16


@dataclass(frozen=True)
class Block:
    """Some probes against every enrolled subject. Higher is better, and missing is `-inf`.

    Attributes
    ----------
    rows : slice
        The probes in the block.
    scores : ndarray
        Probes by subjects. The block owns this array, so a consumer may modify it.
    mate_indices : ndarray of int
        The column of each probe's mate, or -1 for a non-mated probe.
    """

    rows: slice
    scores: FloatArray
    mate_indices: IntArray

    def pop_mated_scores(self) -> FloatArray:
        """Return each probe's mated score (`-inf` if none), and set it to `-inf` in `scores`."""
        mated_rows = np.flatnonzero(self.mate_indices >= 0)
        mated_scores = np.full(len(self.mate_indices), -np.inf, dtype=self.scores.dtype)
        mated_scores[mated_rows] = self.scores[mated_rows, self.mate_indices[mated_rows]]
        self.scores[mated_rows, self.mate_indices[mated_rows]] = -np.inf
        return mated_scores


@dataclass(frozen=True)
class Outcomes:
    """One value a probe: all that ranks and open-set rates need. Higher is better.

    Attributes
    ----------
    mated_scores : ndarray
        The mate's score; `-inf` if it is missing or censored, or the probe is non-mated.
    best_non_mate : ndarray
        The best score of any other subject; `-inf` if there is none.
    higher_ranked_counts, tied_counts : ndarray of int
        Non-mated subjects above and equal to the mate. Undefined without a mated score.
    non_mated_counts : ndarray of int
        Non-mated subjects that have a score.
    """

    mated_scores: FloatArray
    best_non_mate: FloatArray
    higher_ranked_counts: IntArray
    tied_counts: IntArray
    non_mated_counts: IntArray

    @property
    def has_mated_score(self) -> BoolArray:
        """Which probes have a mated score."""
        return self.mated_scores > -np.inf

    @classmethod
    def from_block(cls, block: Block) -> "Outcomes":
        """Compute the outcomes of one dense block."""
        mated_scores = block.pop_mated_scores()
        counts = np.empty((3, len(mated_scores)), dtype=np.int64)
        maxima = np.empty_like(mated_scores)
        # Row by row, a long row stays in the CPU cache for all four passes.
        for i, row in enumerate(block.scores):
            maxima[i] = maximum = row.max()
            is_outranked = maximum >= mated_scores[i]
            counts[0, i] = np.count_nonzero(row > mated_scores[i]) if is_outranked else 0
            counts[1, i] = np.count_nonzero(row == mated_scores[i]) if is_outranked else 0
            counts[2, i] = np.count_nonzero(row > -np.inf)
        return cls(mated_scores, maxima, *counts)

    @classmethod
    def from_pairs(cls, pairs: Pairs, mate_indices: IntArray) -> "Outcomes":
        """Compute the outcomes of listed similarities, whose columns are subjects."""
        is_mated = pairs.column_indices == mate_indices[pairs.row_indices]
        mated_scores, maxima = np.full((2, pairs.shape[0]), -np.inf, pairs.scores.dtype)
        mated_scores[pairs.row_indices[is_mated]] = pairs.scores[is_mated]
        rows, scores = pairs.row_indices[~is_mated], pairs.scores[~is_mated]
        np.maximum.at(maxima, rows, scores)
        selections = rows[scores > mated_scores[rows]], rows[scores == mated_scores[rows]], rows
        counts = (np.bincount(selection, minlength=len(maxima)) for selection in selections)
        return cls(mated_scores, maxima, *counts)

    @classmethod
    def concatenate(cls, parts: "list[Outcomes]") -> "Outcomes":
        """Join the outcomes of consecutive blocks."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def select_top_listed(pairs: Pairs, count: int) -> tuple[FloatArray, IntArray]:
    """Return each row's `count` highest scores and their columns, padded with `-inf` and -1."""
    pairs = sort_within_rows(pairs)
    positions = compute_row_positions(pairs.row_indices)
    is_kept = positions < count
    scores = np.full((pairs.shape[0], count), -np.inf, pairs.scores.dtype)
    columns = np.full(scores.shape, -1)
    cells = pairs.row_indices[is_kept], positions[is_kept]
    scores[cells], columns[cells] = pairs.scores[is_kept], pairs.column_indices[is_kept]
    return scores, columns


def select_top_non_mated(count: int, block: Block) -> tuple[FloatArray, IntArray]:
    """Return the `count` highest non-mated scores of each row of `block`, and their columns."""
    block.pop_mated_scores()
    scores = np.full((len(block.scores), count), -np.inf, block.scores.dtype)
    columns = np.full(scores.shape, -1)
    kept_count = min(count, block.scores.shape[1])
    if block.scores.shape[1] < 4 * _SAMPLE_STRIDE * count:
        top = np.argpartition(block.scores, -kept_count, axis=1)[:, -kept_count:]
    else:
        # The `count`-th best score of a slice of the row is a lower bound on that of the whole
        # row, so one comparison discards most of the row before the partition.
        top = np.empty((len(scores), count), dtype=np.intp)
        for i, row in enumerate(block.scores):
            bound = np.partition(row[: len(row) // _SAMPLE_STRIDE], -count)[-count]
            indices = np.flatnonzero(row >= bound)
            top[i] = indices[np.argpartition(row[indices], -count)[-count:]]
    top_scores = np.take_along_axis(block.scores, top, axis=1)
    order = np.argsort(-top_scores, axis=1)
    scores[:, :kept_count] = np.take_along_axis(top_scores, order, axis=1)
    columns[:, :kept_count] = np.take_along_axis(top, order, axis=1)
    return scores, np.where(scores > -np.inf, columns, -1)


def sort_within_rows(pairs: Pairs) -> Pairs:
    """Return `pairs` with each row's scores in descending order."""
    is_ordered = (pairs.scores[1:] <= pairs.scores[:-1]) | (np.diff(pairs.row_indices) > 0)
    if is_ordered.all():
        return pairs
    return pairs.filter(np.lexsort((-pairs.scores, pairs.row_indices)))


def compute_row_positions(sorted_rows: IntArray) -> IntArray:
    """Return each entry's position, from 0, among the entries with the same row index."""
    counts = np.bincount(sorted_rows)
    return np.arange(len(sorted_rows)) - (np.cumsum(counts) - counts)[sorted_rows]
