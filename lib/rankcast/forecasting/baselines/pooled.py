"""The binomial model of Grother and Phillips (2004), on the pooled empirical score distribution."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import FloatArray, IntArray
from rankcast.prediction.binomial import compute_rank_probability
from rankcast.scores import Block, ScoreSet


def _count_higher_and_tied(mated_scores: FloatArray, block: Block) -> IntArray:
    """Count the block's non-mated scores above (first row) and equal to each mated score."""
    block.pop_mated_scores()
    pool = np.sort(block.scores, axis=None)
    left, right = (np.searchsorted(pool, mated_scores, side) for side in ("left", "right"))
    return np.array([len(pool) - right, right - left])


def _integrate_rank_probability(exceedances: FloatArray, size: int, rank: int) -> FloatArray:
    """Integrate `compute_rank_probability` from zero: E[min(rank, higher scores)] / `size`."""
    below_rank = compute_rank_probability(exceedances, size, rank - 1) if rank > 1 else 0
    at_least_rank = 1 - compute_rank_probability(exceedances, size + 1, rank)
    return exceedances * below_rank + rank / size * at_least_rank


def predict_pooled_rates(
    scores: ScoreSet, gallery_sizes: ArrayLike, rank: int = 1, seed: int = 0
) -> FloatArray:
    """Rank each mated score against the non-mated scores of all probes."""
    mated_scores = scores.outcomes.mated_scores[scores.outcomes.has_mated_score]
    mated_count = scores.is_mated.sum()
    job = partial(_count_higher_and_tied, mated_scores)
    counts = np.sum(list(scores.map_blocks(job, "Pooling")), axis=0)
    higher, tied = counts / max(scores.probe_count * scores.gallery_size - mated_count, 1)

    def predict_rate(size: int) -> float:
        # A tied mate's exceedance probability is uniform over the range that its ties span.
        probabilities = compute_rank_probability(higher, size, rank)
        upper = _integrate_rank_probability(np.minimum(higher + tied, 1), size, rank)
        lower = _integrate_rank_probability(higher, size, rank)
        np.divide(upper - lower, tied, out=probabilities, where=tied > 0)
        return probabilities.sum() / mated_count

    return np.array([predict_rate(size) for size in np.atleast_1d(gallery_sizes)]).clip(0, 1)
