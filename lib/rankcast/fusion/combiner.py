"""The interface of a fusion method. `FusionModel` handles ids, directions and files."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.fusion.cross_fitting import (
    NO_COHORT,
    PROBE_COHORT,
    CrossFittedScores,
    combine_fold_scores,
    select_summary_columns,
)
from rankcast.fusion.trials import Trials


class Combiner(ABC):
    """A fitted function from several matchers' scores to one fused score.

    Every score array has shape (matcher_count, probe_count, subject_count), is read-only and is in
    double precision. It keeps each matcher's units, except that higher is better and a missing
    score is `-inf`. A subclass is a dataclass whose stored fields have a `codec.JsonKey`.
    """

    accepts_cohort: ClassVar[bool] = False
    requires_cohort: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def fit(cls, trials: Trials, seed: int) -> Self:
        """Train on `trials`. Further keyword arguments are the method's options."""

    @classmethod
    def cross_fit(cls, trials: Trials, seed: int, **options: Any) -> tuple[Self, CrossFittedScores]:
        """Train on `trials`, and score each half of the probes with a fit to the other half."""
        half = trials.split_subjects(seed)
        fits = [
            cls.fit(t, seed, **options) for t in (trials, trials.take(half), trials.take(~half))
        ]
        fused = fits[0]._fuse_training_scores(trials)
        columns, is_scored = select_summary_columns(fused, trials.mate_indices)
        final_scores, *fold_scores = (
            np.where(is_scored, np.take_along_axis(scores, columns, 1), -np.inf)
            for scores in (fused, *(fit._fuse_training_scores(trials) for fit in fits[1:]))
        )
        scores = combine_fold_scores(final_scores, fold_scores, half)
        mated_scores = {PROBE_COHORT if cls.requires_cohort else NO_COHORT: scores[:, 0]}
        return fits[0], CrossFittedScores.from_scores(mated_scores, scores[:, 1:], trials)

    def _fuse_training_scores(self, trials: Trials) -> FloatArray:
        """Return the fused scores of `trials`, whose non-mated scores serve as any cohort."""
        combiner: Combiner = self
        if self.requires_cohort:
            combiner = self.with_cohort(np.where(trials.is_mated_pair, -np.inf, trials.scores))
        has_score = trials.scores.max(axis=0) > -np.inf
        return np.where(has_score, combiner.fuse_scores(trials.scores), -np.inf)

    def with_cohort(self, cohort: FloatArray, mode: str = PROBE_COHORT) -> "Combiner":
        """Return this combiner adapted to the gallery that the `cohort` scores are against."""
        return self

    def fuse_candidates(self, scores: FloatArray, subject_columns: IntArray) -> FloatArray:
        """Like `fuse_scores`, for rows that hold only the subjects at `subject_columns`."""
        return self.fuse_scores(scores)

    @abstractmethod
    def fuse_scores(self, scores: FloatArray) -> FloatArray:
        """Return fused scores of shape (probe_count, subject_count).

        A probe's row depends only on that probe's scores. The caller ignores the value where
        every matcher's score is missing.
        """
