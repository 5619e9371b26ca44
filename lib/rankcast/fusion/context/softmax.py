"""Fit a linear score by softmax regression over trials, so that it is a log-likelihood ratio.

In a gallery of N, candidate j has odds exp(score_j) / N, and the "not enrolled" class has odds 1.
Each trial enters the loss twice: as it is, and with its mate removed, when "not enrolled" is the
correct class. The second term calibrates scores across probes, which a softmax over the gallery
alone does not.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rankcast._typing import BoolArray, FloatArray, IntArray

INTERCEPT_PRECISION = 0.01
"""The precision of an intercept's prior, which is nearly flat."""
_TOP_CANDIDATE_COUNT, _STRATUM_COUNT = 20, 11
_MAX_ITERATIONS = 50


@dataclass(frozen=True)
class CandidateSample:
    """A stratified sample of each trial's candidates: the mate, then non-mated ones by rank.

    The top non-mated candidates are all kept. The remaining ranks form strata of geometrically
    increasing size, each represented by its median candidate.

    Attributes
    ----------
    columns : ndarray of shape (probe_count, sample_size)
        The sampled candidates' column indices.
    log_weights : ndarray of shape (probe_count, sample_size)
        Log of the fraction of the trial that a candidate represents, or `-inf` if it is absent.
    """

    columns: IntArray
    log_weights: FloatArray

    @classmethod
    def from_scores(
        cls,
        scores: FloatArray,
        present: BoolArray,
        mate_indices: IntArray,
        gallery_size: int | None = None,
    ) -> Self:
        """Sample each row of `scores` among the candidates that are `present`.

        `gallery_size` is given where the rows are candidate lists from a larger gallery.
        """
        rows = np.arange(len(mate_indices))
        has_mated_score = (mate_indices >= 0) & present[rows, mate_indices]
        keys = np.where(present, -scores, np.inf)
        keys[rows[has_mated_score], mate_indices[has_mated_score]] = np.inf
        score_counts = present.sum(axis=1, keepdims=True)
        non_mated_counts = score_counts - has_mated_score[:, None]
        exponents = np.linspace(0, 1, _STRATUM_COUNT + 1)
        ratios = (non_mated_counts / _TOP_CANDIDATE_COUNT).clip(min=1) ** exponents
        top_edges = np.tile(np.arange(_TOP_CANDIDATE_COUNT), (len(rows), 1))
        edges = np.hstack([top_edges, _TOP_CANDIDATE_COUNT * ratios])
        edges = np.minimum(edges.round().astype(int), non_mated_counts)
        median_ranks = ((edges[:, :-1] + edges[:, 1:] - 1) // 2).clip(min=0)
        non_mated_columns = np.take_along_axis(keys.argsort(axis=1), median_ranks, 1)
        weights = np.column_stack([has_mated_score, np.diff(edges)])
        weights = weights / (gallery_size or score_counts.clip(1))
        with np.errstate(divide="ignore"):
            return cls(np.column_stack([mate_indices, non_mated_columns]), np.log(weights))

    def gather(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the sampled entries of an array that broadcasts to (probe, subject)."""
        if values.shape[1] == 1:
            return np.broadcast_to(values, self.columns.shape)
        return values[np.arange(len(values))[:, None], self.columns]


@dataclass(frozen=True)
class Prior:
    """A weight's Gaussian prior, truncated at `lower_bound`."""

    mean: float
    precision: float
    lower_bound: float = -np.inf


def fit_weights(
    features: Iterable[FloatArray],
    log_weights: FloatArray,
    priors: Iterable[Prior],
    non_mated_weight: float = 1,
) -> FloatArray:
    """Find the maximum a posteriori weights by Newton's method. The loss is convex.

    Parameters
    ----------
    features : iterable of ndarray
        Each feature's values, broadcastable to `log_weights`, with the mate in column 0.
    log_weights : ndarray of shape (probe_count, sample_size)
        `CandidateSample.log_weights`.
    priors : iterable of Prior
        One for each feature.
    non_mated_weight : float
        The odds of "not enrolled", and the weight of the trials with their mates removed.

    Returns
    -------
    ndarray of shape (feature_count,)
    """
    design = np.array(np.broadcast_arrays(*features), float)
    # Each feature's values are contiguous, which makes the products below faster.
    flat_design, design = design.reshape(len(design), -1), design.transpose(1, 2, 0)
    offsets = log_weights - np.log(non_mated_weight)
    mean, precision, lower_bounds = np.array(
        [(prior.mean, prior.precision, prior.lower_bound) for prior in priors]
    ).T
    has_mated_score = log_weights[:, 0] > -np.inf
    mated_feature_sum = design[has_mated_score, 0].sum(axis=0)

    def evaluate_loss(weights: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """Return the loss, and the candidates' posteriors with and without the mate."""
        logits = (weights @ flat_design).reshape(offsets.shape) + offsets
        max_logit = logits[:, 1:].max(axis=1, keepdims=True).clip(min=0)
        odds = np.exp(logits[:, 1:] - max_logit)
        total_odds = np.exp(-max_logit) + odds.sum(axis=1, keepdims=True)
        non_mated_log_sum, mated_logit = max_logit + np.log(total_odds), logits[:, :1]
        log_sum = np.logaddexp(non_mated_log_sum, mated_logit)
        loss = (
            non_mated_weight * non_mated_log_sum.sum()
            + (log_sum - mated_logit)[has_mated_score].sum()
            + precision @ (weights - mean) ** 2 / 2
        )
        without_mate = np.hstack([np.zeros_like(mated_logit), odds / total_odds])
        with_mate = without_mate * np.exp(non_mated_log_sum - log_sum) * has_mated_score[:, None]
        with_mate[:, :1] = np.exp(mated_logit - log_sum)
        return loss, with_mate, without_mate

    weights, trial_weights = mean, np.tile([1, non_mated_weight], len(design))
    loss, with_mate, without_mate = evaluate_loss(weights)
    for _ in range(_MAX_ITERATIONS):
        posteriors = np.stack([with_mate, without_mate], axis=1)
        expectations = (posteriors @ design).reshape(-1, len(mean))
        root_weights = np.sqrt(with_mate + non_mated_weight * without_mate)
        weighted_design = flat_design * root_weights.ravel()
        gradient = trial_weights @ expectations - mated_feature_sum + precision * (weights - mean)
        hessian = (
            weighted_design @ weighted_design.T
            - (expectations.T * trial_weights) @ expectations
            + np.diag(precision)
        )
        step = _solve_newton_step(hessian, gradient, lower_bounds - weights)
        if -gradient @ step < 0.02:
            return weights + step
        while (result := evaluate_loss(weights + step))[0] > loss and np.abs(step).max() > 1e-9:
            step /= 2
        weights, (loss, with_mate, without_mate) = weights + step, result
    return weights


def _solve_newton_step(
    hessian: FloatArray, gradient: FloatArray, lower_bounds: FloatArray
) -> FloatArray:
    """Return the step of at least `lower_bounds` that minimises the quadratic model."""
    step = -np.linalg.solve(hessian, gradient)
    if np.all(step >= lower_bounds):
        return step
    from scipy.optimize import nnls  # slow to import, and applying a model does not need it

    # With the unbounded weights first, the triangular factor's last rows hold only bounded ones.
    order = np.argsort(lower_bounds > -np.inf, kind="stable")
    free_count, origin = np.isinf(lower_bounds).sum(), np.nan_to_num(lower_bounds, neginf=0)[order]
    factor = np.linalg.cholesky(hessian[np.ix_(order, order)]).T
    target = factor @ (step[order] - origin)
    bounded = slice(free_count, None)
    target[bounded] = factor[bounded, bounded] @ nnls(factor[bounded, bounded], target[bounded])[0]
    step[order] = origin + np.linalg.solve(factor, target)
    return np.maximum(step, lower_bounds)
