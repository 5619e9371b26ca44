"""The base of the paper's five methods: eq. 1, on scores scaled to [0, 1] (section 4.1).

Each method scores a candidate from its own scores alone: its "score pair", for any number of
matchers. A candidate with a missing score has no pair, and so no fused score.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from rankcast._typing import BoolArray, FloatArray
from rankcast.errors import InputError
from rankcast.fusion.codec import INLINE, JsonKey
from rankcast.fusion.combiner import Combiner
from rankcast.fusion.trials import Trials


@dataclass(frozen=True)
class MinMaxScaler:
    """Each matcher's minimum training score, and the range of its training scores."""

    minimums: Annotated[FloatArray, JsonKey("low")]
    ranges: Annotated[FloatArray, JsonKey("span")]

    @classmethod
    def fit(cls, trials: Trials) -> Self:
        """Fit to the non-missing scores of `trials`."""
        minimums = trials.scores.min(axis=(1, 2), where=trials.scores > -np.inf, initial=np.inf)
        ranges = trials.scores.max(axis=(1, 2)) - minimums
        return cls(minimums, np.where(ranges > 0, ranges, 1))

    def transform(self, scores: FloatArray) -> FloatArray:
        """Scale an array whose first axis is the matcher."""
        shape = (-1,) + (1,) * (scores.ndim - 1)
        return (scores - self.minimums.reshape(shape)) / self.ranges.reshape(shape)


@dataclass(frozen=True)
class PairCombiner(Combiner):
    """A function of one candidate's scaled scores."""

    scaler: Annotated[MinMaxScaler, INLINE]

    @abstractmethod
    def combine_pairs(self, pairs: FloatArray) -> FloatArray:
        """Return f of eq. 1 for scaled scores of shape (matcher_count, candidate_count)."""

    def fuse_scores(self, scores: FloatArray) -> FloatArray:
        is_complete = scores.min(axis=0) > -np.inf
        fused = np.full(is_complete.shape, -np.inf)
        pairs = scores.reshape(len(scores), -1).compress(is_complete.ravel(), axis=1)
        fused[is_complete] = self.combine_pairs(self.scaler.transform(pairs))
        return fused


def find_non_mated_pairs(trials: Trials) -> BoolArray:
    """Return a (probe, subject) mask of the non-mated candidates that every matcher scored."""
    is_complete = trials.scores.min(axis=0) > -np.inf
    mated_rows = np.flatnonzero(trials.mate_indices >= 0)
    is_complete[mated_rows, trials.mate_indices[mated_rows]] = False
    return is_complete


def select_complete_trials(trials: Trials) -> Trials:
    """Return the trials with a mated pair and a non-mated pair, or raise if there are too few."""
    has_mated_pair = (trials.mated_scores > -np.inf).all(axis=0)
    is_usable = has_mated_pair & find_non_mated_pairs(trials).any(axis=1)
    if (subject_count := len(np.unique(trials.subject_indices[is_usable]))) < 2:
        raise InputError(
            "This method trains on trials in which every matcher scored the mate and a non-mated "
            f'candidate. It needs 2 such subjects, and there are {subject_count}. The "context" '
            "method can use a comparison that only some matchers made."
        )
    return trials if is_usable.all() else trials.take(np.flatnonzero(is_usable))
