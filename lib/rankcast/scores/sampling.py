"""A bounded sample of a set's scores, so that validation costs the same for a set of any size."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.scores.direction import compute_pooled_win_probability, infer_sign
from rankcast.scores.sources import Pairs

if TYPE_CHECKING:
    from rankcast.scores.scoreset import ScoreSet

MAX_SAMPLE_ROWS = 200
_MAX_SAMPLE_COLUMNS = 400
_MAX_SAMPLE_PAIRS = 100_000


def select_evenly(count: int, max_count: int) -> IntArray:
    """Return at most `max_count` evenly spaced indices from `range(count)`."""
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(np.intp)


@dataclass(frozen=True)
class ScoreSample:
    """Some probes' scores against their mates and against other templates, none missing.

    Attributes
    ----------
    rows, columns : ndarray of int
        The indices of each comparison in the whole set, sorted by row.
    scores : ndarray
        The scores, in the user's units.
    is_mated : ndarray of bool
        Which comparisons are between samples of one subject.
    higher_is_better : bool or None
        The direction, if it was given.
    """

    rows: IntArray
    columns: IntArray
    scores: FloatArray
    is_mated: BoolArray
    higher_is_better: bool | None

    @classmethod
    def from_scores(cls, scores: "ScoreSet") -> "ScoreSample":
        """Sample evenly spaced probes, without missing values and excluded pairs."""
        source, enrolment = scores.source, scores.enrolment
        if isinstance(source, Pairs):
            row_count = scores.probe_count * _MAX_SAMPLE_PAIRS // len(source.scores)
            rows = select_evenly(scores.probe_count, max(row_count, 1))
            columns = np.arange(scores.shape[1])
        else:
            rows = select_evenly(scores.probe_count, MAX_SAMPLE_ROWS)
            mated_columns = enrolment.list_mated_pairs(scores.enrolled_indices[rows])[1]
            columns = np.union1d(select_evenly(scores.shape[1], _MAX_SAMPLE_COLUMNS), mated_columns)
        pairs = Pairs.from_source(source.take(rows, columns))
        rows, columns = rows[pairs.row_indices], columns[pairs.column_indices]
        is_kept = scores.is_usable(rows, columns, pairs.scores)
        rows, columns = rows[is_kept], columns[is_kept]
        is_mated = scores.enrolled_indices[rows] == enrolment.subject_indices[columns]
        return cls(rows, columns, pairs.scores[is_kept], is_mated, scores.higher_is_better)

    @cached_property
    def sign(self) -> int:
        """+1 for similarities, -1 for distances, or 0 if the sample cannot tell."""
        if self.higher_is_better is not None:
            return 1 if self.higher_is_better else -1
        mated, non_mated = self.scores[self.is_mated], self.scores[~self.is_mated]
        return infer_sign(compute_pooled_win_probability(mated, non_mated))
