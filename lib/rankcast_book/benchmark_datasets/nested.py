"""Scores against a large gallery, reduced to each probe's top scores in nested sub-galleries."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rankcast._typing import FloatArray, IntArray

TOP_COUNT = 16
_FIRST_SEGMENT_SIZE = 32
_COLUMN_BATCH_SIZE = 8192


@dataclass(frozen=True)
class NestedScores:
    """Similarities against a gallery in random order, where probe i's mate is column i.

    Attributes
    ----------
    segment_bounds : ndarray of shape (segment_count,)
        32, 64, 128 and so on, with the gallery size last. Segment j ends before column
        `segment_bounds[j]`, and starts where the previous segment ends.
    segment_top_scores : ndarray of shape (probe_count, segment_count, 16)
        The best non-mated scores in each segment, best first, padded with -inf.
    mated_scores : ndarray of shape (probe_count,)
        -inf where the score is missing.
    higher_ranked_counts, tied_counts : ndarray of shape (probe_count, segment_count)
        The numbers of non-mated scores in each segment above and equal to the mated score.
    """

    segment_bounds: IntArray
    segment_top_scores: FloatArray
    mated_scores: FloatArray
    higher_ranked_counts: IntArray
    tied_counts: IntArray

    @property
    def gallery_size(self) -> int:
        """The number of enrolled subjects."""
        return int(self.segment_bounds[-1])

    @property
    def max_non_mated_scores(self) -> FloatArray:
        """Each probe's best non-mated score in the whole gallery."""
        return self.segment_top_scores[:, :, 0].max(axis=1)

    @property
    def rank_one_probabilities(self) -> FloatArray:
        """Each probe's probability of rank 1 in the whole gallery, with ties broken at random."""
        is_unbeaten = (self.higher_ranked_counts.sum(axis=1) == 0) & (self.mated_scores > -np.inf)
        return is_unbeaten / (1.0 + self.tied_counts.sum(axis=1))


def summarize_segments(
    compute_columns: Callable[[slice], FloatArray], mated_scores: FloatArray, gallery_size: int
) -> NestedScores:
    """Reduce a gallery in batches. `compute_columns` returns a new array of similarities."""
    doublings = _FIRST_SEGMENT_SIZE * 2 ** np.arange(32)
    bounds = np.r_[doublings[doublings < gallery_size], gallery_size]
    shape = (len(mated_scores), len(bounds))
    top_scores = np.full((*shape, TOP_COUNT), -np.inf, dtype=np.float32)
    higher_counts, tied_counts = np.zeros((2, *shape), dtype=np.int32)
    for segment, (first, last) in enumerate(pairwise([0, *bounds])):
        for start in range(first, last, _COLUMN_BATCH_SIZE):
            scores = compute_columns(slice(start, stop := min(start + _COLUMN_BATCH_SIZE, last)))
            mates = np.arange(start, min(stop, len(mated_scores)))
            scores[mates, mates - start] = -np.inf
            # Only scores above the current 16th best, or as high as the mate's, change the summary.
            for probe, row in enumerate(scores):
                top, mated_score = top_scores[probe, segment], mated_scores[probe]
                relevant = row[row >= min(top[-1], mated_score)]
                higher_counts[probe, segment] += np.count_nonzero(relevant > mated_score)
                tied_counts[probe, segment] += np.count_nonzero(relevant == mated_score)
                top[:] = np.sort(np.concatenate([top, relevant]))[: -TOP_COUNT - 1 : -1]
    return NestedScores(bounds, top_scores, mated_scores, higher_counts, tied_counts)
