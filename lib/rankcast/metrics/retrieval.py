"""Re-identification metrics, which rank every gallery template and not each subject's best."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.scores import Block, ScoreSet, require_scores
from rankcast.scores.ids import Enrolment


class RetrievalRates(NamedTuple):
    """Rates over gallery templates, as the Market-1501 protocol defines them.

    Attributes
    ----------
    mean_average_precision : float
        The mean over mated probes of the average precision at their mated templates.
    template_cmc : ndarray
        The fraction of mated probes with a mated template within each rank, from 1.
    """

    mean_average_precision: float
    template_cmc: FloatArray


def _rank_templates(enrolment: Enrolment, mate_indices: IntArray, block: Block) -> FloatArray:
    """Return each probe's sum of precisions and the rank of its first mated template."""
    results = np.tile([0, np.inf], (len(block.scores), 1))
    rows, columns = enrolment.list_mated_pairs(mate_indices[block.rows])
    starts = np.searchsorted(rows, np.arange(1, len(block.scores)))
    for row, mated_scores in enumerate(np.split(block.scores[rows, columns], starts)):
        mated_scores = np.sort(mated_scores[mated_scores > -np.inf])
        if len(mated_scores):
            ranked = np.sort(block.scores[row, block.scores[row] >= mated_scores[0]])
            ranks = len(ranked) - ranked.searchsorted(mated_scores)
            mated_counts = len(mated_scores) - mated_scores.searchsorted(mated_scores)
            results[row] = np.sum(mated_counts / ranks), ranks[-1] - mated_counts[-1] + 1
    return results


def compute_retrieval_rates(scores: ScoreSet) -> RetrievalRates:
    """Compute the mean average precision (mAP) and the CMC over templates.

    Self-comparisons and mates from the probe's own camera are left out, and so are probes with
    no other mated template. Tied templates share their last rank, as in scikit-learn's
    `average_precision_score`, and a mated template with no score has a precision of 0.

    Parameters
    ----------
    scores : ScoreSet
        Scores against the whole gallery.

    Returns
    -------
    RetrievalRates
    """
    require_scores(scores)
    scores.require_complete("The mean average precision")
    scores.require_mates()
    job = partial(_rank_templates, scores.enrolment, scores.mate_indices)
    results = np.vstack(list(scores.map_blocks(job, "Precision", small=True, by_subject=False)))
    precision_sums, ranks = results[scores.is_mated].T
    mated_counts = np.bincount(scores.mated_comparisons.row_indices, minlength=scores.probe_count)
    precisions = precision_sums / mated_counts[scores.is_mated].clip(min=1)
    rank_counts = np.bincount(ranks[ranks < np.inf].astype(int) - 1, minlength=scores.shape[1])
    return RetrievalRates(float(precisions.mean()), np.cumsum(rank_counts) / len(ranks))
