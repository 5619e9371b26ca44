"""Baseline fusion rules.

All but reciprocal rank fusion impute a missing score with the mean non-mated score.
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.fusion.codec import INLINE, JsonKey
from rankcast.fusion.combiner import Combiner
from rankcast.fusion.cross_fitting import PROBE_COHORT
from rankcast.fusion.paper.weighted_sum import WeightedSum
from rankcast.fusion.trials import Trials

_MAX_NON_MATED_SAMPLES = 10**5


@dataclass(frozen=True)
class ZScoreSum(Combiner):
    """The sum of z-scores, standardised by each matcher's non-mated training scores."""

    means: Annotated[FloatArray, JsonKey("means")]
    stds: Annotated[FloatArray, JsonKey("spreads")]
    weights: Annotated[FloatArray, JsonKey("weights")]

    @classmethod
    def fit(cls, trials: Trials, seed: int) -> Self:
        means, stds = map(np.ravel, _compute_moments(_mask_mated_scores(trials), (1, 2)))
        return cls(means, np.where(stds > 0, stds, 1), np.ones(trials.matcher_count))

    def fuse_scores(self, scores: FloatArray) -> FloatArray:
        z_scores = _standardize(scores, self.means[:, None, None], self.stds[:, None, None])
        return (self.weights[:, None, None] * z_scores).sum(axis=0)


class LogisticFusion(ZScoreSum):
    """Z-scores weighted by L2-regularised logistic regression, with balanced classes."""

    @classmethod
    def fit(cls, trials: Trials, seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        z_sum = super().fit(trials, seed)
        mated = trials.select_mated().mated_scores
        indices = np.flatnonzero((_mask_mated_scores(trials) > -np.inf).any(axis=0))
        if not len(indices):  # one class alone does not identify the weights
            return z_sum
        if len(indices) > _MAX_NON_MATED_SAMPLES:
            rng = np.random.default_rng(seed)
            indices = rng.choice(indices, _MAX_NON_MATED_SAMPLES, replace=False)
        samples = np.hstack([mated, trials.scores.reshape(trials.matcher_count, -1)[:, indices]])
        z_scores = _standardize(samples, z_sum.means[:, None], z_sum.stds[:, None])
        is_mated = np.arange(samples.shape[1]) < mated.shape[1]
        sample_weights = np.where(is_mated, 1, mated.shape[1] / len(indices))
        regression = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        regression.fit(z_scores.T, is_mated, sample_weights)
        return replace(z_sum, weights=regression.coef_[0])


@dataclass(frozen=True)
class ReciprocalRankFusion(Combiner):
    """The sum of 1 / (offset + rank) (Cormack, Clarke and Büttcher). Ties get their mean rank."""

    offset: Annotated[float, JsonKey("offset")] = 60

    @classmethod
    def fit(cls, trials: Trials, seed: int) -> Self:
        return cls()

    def fuse_scores(self, scores: FloatArray) -> FloatArray:
        reciprocals = np.empty(scores.shape)
        for index in np.ndindex(scores.shape[:2]):
            _, inverse, counts = np.unique(-scores[index], return_inverse=True, return_counts=True)
            reciprocals[index] = (1 / (self.offset + np.cumsum(counts) - (counts - 1) / 2))[inverse]
        return (reciprocals * (scores > -np.inf)).sum(axis=0)


@dataclass(frozen=True)
class ZNormSum(Combiner):
    """The weighted sum after Z-norm, which standardises each subject's scores by a cohort's."""

    accepts_cohort: ClassVar[bool] = True
    requires_cohort: ClassVar[bool] = True

    weighted_sum: Annotated[WeightedSum, INLINE]
    column_moments: tuple[FloatArray, ...] = ()

    @classmethod
    def fit(cls, trials: Trials, seed: int) -> Self:
        """Train on `trials`. Without a cohort, each column's non-mated scores serve as one."""
        cohort = _mask_mated_scores(trials) if trials.cohort is None else trials.cohort
        scores = _apply_z_norm(trials.scores, *_compute_column_moments(cohort))
        return cls(WeightedSum.fit(replace(trials, scores=scores), seed))

    def with_cohort(self, cohort: FloatArray, mode: str = PROBE_COHORT) -> Self:
        return replace(self, column_moments=_compute_column_moments(cohort))

    def fuse_scores(self, scores: FloatArray) -> FloatArray:
        return self.weighted_sum.fuse_scores(_apply_z_norm(scores, *self.column_moments))

    def fuse_candidates(self, scores: FloatArray, subject_columns: IntArray) -> FloatArray:
        moments = (moment[:, 0, subject_columns] for moment in self.column_moments)
        return self.weighted_sum.fuse_scores(_apply_z_norm(scores, *moments))


def _mask_mated_scores(trials: Trials) -> FloatArray:
    """Return `trials.scores` with `-inf` for each mated score."""
    return np.where(trials.is_mated_pair, -np.inf, trials.scores)


def _compute_moments(
    scores: FloatArray, axis: int | tuple[int, int]
) -> tuple[FloatArray, FloatArray]:
    """Return the mean and standard deviation of the non-missing scores, or zeros if none."""
    present = scores > -np.inf
    count = present.sum(axis, keepdims=True).clip(min=1)
    mean = scores.sum(axis, keepdims=True, where=present) / count
    return mean, np.sqrt(((scores - mean) ** 2).sum(axis, keepdims=True, where=present) / count)


def _compute_column_moments(cohort: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each column's mean and standard deviation, or the pooled ones if undefined."""
    mean, std = _compute_moments(cohort, 1)
    pooled_mean, pooled_std = _compute_moments(cohort, (1, 2))
    mean = np.where(cohort.max(axis=1, keepdims=True) > -np.inf, mean, pooled_mean)
    default_std = np.where(pooled_std > 0, pooled_std, 1)
    return mean, np.where(std > 1e-9 * default_std, std, default_std)


def _standardize(scores: FloatArray, means: FloatArray, stds: FloatArray) -> FloatArray:
    """Return z-scores, with zero for a missing score."""
    return np.where(scores > -np.inf, (scores - means) / stds, 0)


def _apply_z_norm(scores: FloatArray, means: FloatArray, stds: FloatArray) -> FloatArray:
    """Return z-scores, with `-inf` where every matcher's score is missing."""
    return np.where(scores.max(axis=0) > -np.inf, _standardize(scores, means, stds), -np.inf)
