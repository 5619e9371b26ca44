"""What marks a failure in a set's scores: missing values and constant gallery columns."""

from dataclasses import dataclass, replace

import numpy as np

from rankcast._typing import FloatArray, IntArray, StringArray
from rankcast.errors import InputError
from rankcast.scores.sources import Pairs, Source, split_cache_blocks

ROUNDING_TOLERANCE = 1e-4  # one minus a cosine can be slightly negative
EMPTY_COLUMN = 2


@dataclass(frozen=True)
class MatrixStatistics:
    """The failure markers of a score set.

    Attributes
    ----------
    outlying : ndarray of int
        For each gallery column, -1 or +1 if it is constant below or above all other scores,
        `EMPTY_COLUMN` if it has no score, and otherwise 0.
    has_missing : bool
        False only if no score is NaN.
    missing_values : tuple of float
        Values, in the user's units, that stand for a failed comparison.
    """

    outlying: IntArray
    has_missing: bool
    missing_values: tuple[float, ...] = ()

    @classmethod
    def create_unadjusted(cls, column_count: int, has_missing: bool = True) -> "MatrixStatistics":
        """Return statistics under which only NaN marks a failure."""
        return cls(np.zeros(column_count, dtype=np.int8), has_missing)

    def take(self, gallery: IntArray) -> "MatrixStatistics":
        """Return the statistics of these gallery columns."""
        return replace(self, outlying=self.outlying[gallery])


@dataclass(frozen=True)
class ColumnRanges:
    """Each gallery column's minimum, maximum (NaN if it is empty) and number of scores."""

    minima: FloatArray
    maxima: FloatArray
    counts: IntArray

    @classmethod
    def from_source(cls, source: Source, missing_values: tuple[float, ...] = ()) -> "ColumnRanges":
        """Compute the ranges in one pass, leaving out NaN and `missing_values`."""
        minima, maxima = np.full((2, source.shape[1]), np.nan)
        if isinstance(source, Pairs):
            pairs = source.filter(~np.isnan(mask_values(source.scores.copy(), missing_values)))
            np.fmin.at(minima, pairs.column_indices, pairs.scores.astype(float))
            np.fmax.at(maxima, pairs.column_indices, pairs.scores.astype(float))
            return cls(minima, maxima, np.bincount(pairs.column_indices, minlength=len(minima)))
        counts = np.zeros(len(minima), dtype=np.int64)
        for rows in split_cache_blocks(source):
            block = mask_values(source.rows(rows), missing_values)
            minima = np.fmin(minima, np.fmin.reduce(block))
            maxima = np.fmax(maxima, np.fmax.reduce(block))
            is_missing = np.isnan(block)
            counts += len(block) - (is_missing.sum(axis=0) if is_missing.any() else 0)
        return cls(minima, maxima, counts)

    @property
    def extremes(self) -> FloatArray:
        """The minima and maxima of the non-empty columns."""
        return np.r_[self.minima[self.counts > 0], self.maxima[self.counts > 0]]

    def find_outlying_columns(self) -> IntArray:
        """Return the value of `MatrixStatistics.outlying` for each column."""
        is_constant = (self.minima == self.maxima) & (self.counts > 1)
        is_ordinary = ~is_constant & (self.counts > 0)
        if not is_ordinary.any():
            return np.zeros(len(self.counts), dtype=np.int8)
        is_above = is_constant & (self.minima > self.maxima[is_ordinary].max())
        is_below = is_constant & (self.maxima < self.minima[is_ordinary].min())
        return np.where(self.counts > 0, is_above.astype(np.int8) - is_below, EMPTY_COLUMN)

    def check_finite(
        self, source: Source, probe_ids: StringArray, gallery_ids: StringArray
    ) -> None:
        """Raise `InputError` if `source` has no score, or an infinite one."""
        if not self.counts.any():
            raise InputError("Every score is missing.")
        for column in np.flatnonzero(np.isinf(self.minima) | np.isinf(self.maxima))[:1]:
            scores = source.take(np.arange(len(probe_ids)), np.array([column])).rows(slice(None))
            row = np.isinf(scores).argmax()
            raise InputError(
                f'The score of probe "{probe_ids[row]}" (row {row + 1}) against '
                f'"{gallery_ids[column]}" (column {column + 1}) is infinite. If the comparison '
                f"failed, leave it empty or pass `missing_value={scores[row, 0]}`."
            )


def mask_values(scores: FloatArray, values: tuple[float, ...]) -> FloatArray:
    """Replace each of `values` in `scores` with NaN, in place, and return `scores`."""
    for value in values:
        scores[scores == value] = np.nan
    return scores
