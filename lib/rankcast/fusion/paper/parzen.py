"""The likelihood ratio of eq. 2, from Parzen densities with leave-one-out bandwidths."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from rankcast._typing import FloatArray
from rankcast.fusion.codec import JsonKey
from rankcast.fusion.paper import kernel_sums
from rankcast.fusion.paper.pairs import (
    MinMaxScaler,
    PairCombiner,
    find_non_mated_pairs,
    select_complete_trials,
)
from rankcast.fusion.trials import Trials

BANDWIDTH_GRID = np.geomspace(0.02, 2, 21)
"""The candidate bandwidths, in standard deviations of each matcher's scores."""
UNSAMPLED_PAIR_COUNT = 500
"""This many pairs, the farthest from the mean, each get a kernel. The others are subsampled."""
_MAX_TRAINING_PAIRS, _MAX_LEAVE_ONE_OUT_PAIRS = 2**21, 600
_GRID_MARGIN, _NODES_PER_BANDWIDTH, _MAX_GRID_NODES = 0.25, 4, 2048
_MIN_BANDWIDTH = 1e-4


@dataclass(frozen=True)
class ParzenDensity:
    """A kernel density estimate with one Gaussian kernel at each distinct training pair.

    Attributes
    ----------
    centers : ndarray of shape (kernel_count, matcher_count)
    counts : ndarray of shape (kernel_count,)
        Number of training pairs that each kernel represents.
    bandwidths : ndarray of shape (matcher_count,)
        The kernels' standard deviations.
    """

    centers: Annotated[FloatArray, JsonKey("centres")]
    counts: Annotated[FloatArray, JsonKey("counts")]
    bandwidths: Annotated[FloatArray, JsonKey("widths")]

    @classmethod
    def fit(cls, pairs: FloatArray, resolutions: FloatArray) -> Self:
        """Select the bandwidths with the highest leave-one-out likelihood (section 4.3).

        Tied pairs make that likelihood unbounded at zero bandwidth, so they are left out together.

        Parameters
        ----------
        pairs : ndarray of shape (matcher_count, pair_count)
            Scaled training scores.
        resolutions : ndarray of shape (matcher_count,)
            The spacing of each matcher's distinct scores. A bandwidth is at least half of it.
        """
        stds = pairs.std(axis=1) + _MIN_BANDWIDTH
        sample, sample_counts = _subsample_pairs(pairs, stds)
        centers, inverse = np.unique(sample.T, axis=0, return_inverse=True)
        counts = np.bincount(inverse.ravel(), sample_counts).astype(float)
        density = cls(np.ascontiguousarray(centers), counts, stds)
        min_bandwidths = np.maximum(resolutions / 2, _MIN_BANDWIDTH)
        candidates = [
            replace(density, bandwidths=np.maximum(factor * stds, min_bandwidths))
            for factor in BANDWIDTH_GRID
        ]
        if len(centers) == 1:
            return candidates[-1]
        return max(candidates, key=cls.compute_leave_one_out_likelihood)

    def compute_leave_one_out_likelihood(self) -> float:
        """Return the mean log density of up to 600 centres, each without its own kernel."""
        stride = -(-len(self.counts) // _MAX_LEAVE_ONE_OUT_PAIRS)
        indices = np.arange(0, len(self.counts), stride)
        values = kernel_sums.compute_log_densities(self._kernels, self.centers[indices], indices)
        remaining_mass = 1 - self.counts[indices] / self.counts.sum()
        return float(np.average(values - np.log(remaining_mass), weights=self.counts[indices]))

    def compute_log_density(self, pairs: FloatArray) -> FloatArray:
        """Return the log density at each column of `pairs`: for two matchers, to about 1%."""
        rows = np.ascontiguousarray(pairs.T)
        if len(self.bandwidths) == 2:
            node_counts = (1 + 2 * _GRID_MARGIN) * _NODES_PER_BANDWIDTH / self.bandwidths
            grid = np.full(node_counts.clip(64, _MAX_GRID_NODES).astype(int) + 2, np.nan)
            return kernel_sums.interpolate_log_densities(self._kernels, rows, grid, _GRID_MARGIN)
        return kernel_sums.compute_log_densities(self._kernels, rows, np.full(len(rows), -1))

    @cached_property
    def _kernels(self) -> kernel_sums.Kernels:
        weights = self.counts / self.counts.sum() / np.prod(np.sqrt(2 * np.pi) * self.bandwidths)
        centers = (self.centers / self.bandwidths).T.astype(np.float32, order="C")
        return centers, np.log(weights).astype(np.float32), self.bandwidths


def _subsample_pairs(pairs: FloatArray, stds: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a subsample of the columns of `pairs`, and their inverse sampling rates.

    Rank-1 errors depend on the non-mated tail. So pairs are ranked by distance from the mean, the
    farthest are all kept, and the sampling rate of the others is inversely proportional to rank.
    """
    z_scores = (pairs - pairs.mean(axis=1, keepdims=True)) / stds[:, None]
    order = np.argsort(-np.square(z_scores).sum(axis=0))
    count = len(order)
    log_ratios = np.arange(0, np.log(count / UNSAMPLED_PAIR_COUNT), 1 / UNSAMPLED_PAIR_COUNT)
    sampled_ranks = (UNSAMPLED_PAIR_COUNT * np.exp(log_ratios)).astype(int)
    ranks = np.union1d(np.arange(min(count, UNSAMPLED_PAIR_COUNT)), sampled_ranks)
    return pairs[:, order[ranks]], np.diff(ranks, append=count).astype(float)


def _estimate_resolution(scores: FloatArray) -> float:
    """Return the median spacing of a matcher's distinct scores."""
    spacings = np.diff(np.unique(scores))
    return float(np.median(spacings)) if len(spacings) else 0.0


@dataclass(frozen=True)
class ParzenLikelihoodRatio(PairCombiner):
    """The log of the mated density over the non-mated density."""

    mated_density: Annotated[ParzenDensity, JsonKey("genuine")]
    non_mated_density: Annotated[ParzenDensity, JsonKey("impostor")]

    @classmethod
    def fit(cls, trials: Trials, seed: int) -> Self:
        trials = select_complete_trials(trials)
        scaler, indices = MinMaxScaler.fit(trials), np.flatnonzero(find_non_mated_pairs(trials))
        if len(indices) > _MAX_TRAINING_PAIRS:
            uniform_draws = np.random.default_rng(seed).random(len(indices))
            indices = indices[uniform_draws < _MAX_TRAINING_PAIRS / len(indices)]
        all_pairs = trials.scores.reshape(trials.matcher_count, -1)
        non_mated_pairs = scaler.transform(all_pairs.take(indices, axis=1))
        resolutions = np.array([_estimate_resolution(scores) for scores in non_mated_pairs])
        return cls(
            scaler,
            ParzenDensity.fit(scaler.transform(trials.mated_scores), resolutions),
            ParzenDensity.fit(non_mated_pairs, resolutions),
        )

    def combine_pairs(self, pairs: FloatArray) -> FloatArray:
        mated = self.mated_density.compute_log_density(pairs)
        return mated - self.non_mated_density.compute_log_density(pairs)
