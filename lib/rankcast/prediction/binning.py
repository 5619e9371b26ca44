"""Binned scores, which make the cost of EM independent of the number of scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from rankcast._typing import FloatArray, IntArray

QUANTILE_EDGE_COUNT = 128
"""Number of bin edges placed at quantiles. Half as many more are equally spaced."""

_MAX_GAP_SAMPLE_SIZE = 10_000


@dataclass(frozen=True, eq=False)
class BinnedScores:
    """Sufficient statistics of the scores in each bin, sorted by mean.

    Attributes
    ----------
    counts, means, stds : ndarray of shape (bin_count,)
        Number, mean and standard deviation of each bin's scores.
    step : float
        Median gap between consecutive distinct scores: 1 for integers, infinite for one value.
    """

    counts: FloatArray
    means: FloatArray
    stds: FloatArray
    step: float

    @classmethod
    def from_scores(cls, scores: FloatArray, edge_count: int = QUANTILE_EDGE_COUNT) -> Self:
        """Bin finite `scores` with `edge_count` quantile edges. Equal scores share a bin."""
        values, counts = np.unique(scores, return_counts=True)
        values = values.astype(float)
        gaps = np.diff(values)
        stride = 1 + len(gaps) // _MAX_GAP_SAMPLE_SIZE
        step = float(np.median(gaps[::stride])) if len(gaps) else np.inf
        return cls(counts.astype(float), values, np.zeros(len(values)), step).rebin(edge_count)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the binned union of the scores in `parts`."""
        rows = np.hstack([[part.counts, part.means, part.stds] for part in parts])
        counts, means, stds = rows[:, np.argsort(rows[1], kind="stable")]
        return cls(counts, means, stds, min(part.step for part in parts)).rebin(QUANTILE_EDGE_COUNT)

    @property
    def score_count(self) -> float:
        """The number of scores in all bins."""
        return float(self.counts.sum())

    def rebin(self, edge_count: int) -> Self:
        """Return coarser bins, with `edge_count` quantile edges that are densest in the tails."""
        if len(self.counts) < 2:
            return self
        cumulative_counts = np.cumsum(self.counts)
        max_z_score = -special.ndtri(0.5 / cumulative_counts[-1])
        quantile_levels = special.ndtr(np.linspace(-max_z_score, max_z_score, edge_count))
        quantile_indices = cumulative_counts.searchsorted(quantile_levels * cumulative_counts[-1])
        # The irrational offset keeps edges off round scores, whose bin would depend on rounding.
        fractions = (np.arange(edge_count // 2) + 1 / np.pi) / (edge_count // 2)
        uniform_edges = self.means[0] + fractions * (self.means[-1] - self.means[0])
        edges = np.r_[self.means[0], self.means[quantile_indices], uniform_edges]
        return self.merge_bins(np.unique(np.searchsorted(self.means, edges)))

    def merge_bins(self, start_indices: IntArray) -> Self:
        """Return one bin for each run of consecutive bins that begins at one of `start_indices`."""
        counts = np.add.reduceat(self.counts, start_indices)
        scale = self.means[-1] - self.means[0] or 1.0  # squares of raw scores could overflow
        run_lengths = np.diff(start_indices, append=len(self.counts))
        offsets = (self.means - np.repeat(self.means[start_indices], run_lengths)) / scale
        squares = offsets**2 + (self.stds / scale) ** 2
        first_moments = np.add.reduceat(self.counts * offsets, start_indices) / counts
        second_moments = np.add.reduceat(self.counts * squares, start_indices) / counts
        means = self.means[start_indices] + scale * first_moments
        stds = scale * np.sqrt(np.maximum(second_moments - first_moments**2, 0))
        return type(self)(counts, means, stds, self.step)
