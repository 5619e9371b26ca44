"""One-to-one error rates over every comparison: the DET curve and the equal error rate.

A score at the threshold is accepted. As in ISO/IEC 19795-1, FMR and FNMR count the comparisons
that have a score. `count_comparisons` reports the failures to acquire apart.
"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.metrics.resampling import Estimate, compute_central_interval, resample_rates
from rankcast.scores import Block, ScoreSet, require_scores
from rankcast.scores.ids import Enrolment
from rankcast.scores.sources import Pairs

if TYPE_CHECKING:
    import pandas as pd

_INTERVAL_THRESHOLD_COUNT = 65
_MAX_RESAMPLED_GROUPS = 10_000


class ComparisonCounts(NamedTuple):
    """The numbers behind the verification rates.

    Attributes
    ----------
    mated, non_mated : int
        Comparisons that have a score.
    failed_mated : int
        Mated comparisons that have none: the failures to acquire or to enrol.
    """

    mated: int
    non_mated: int
    failed_mated: int

    @property
    def failure_to_acquire_rate(self) -> float:
        """The fraction of mated comparisons that have no score."""
        return self.failed_mated / max(self.mated + self.failed_mated, 1)


@dataclass(frozen=True)
class _ErrorCurve:
    """Both rates at each distinct mated score and just above it. Between, only the FMR changes."""

    thresholds: FloatArray
    fmr: FloatArray
    fnmr: FloatArray


def _get_non_mated_pairs(scores: ScoreSet) -> Pairs:
    """Return the non-mated similarities of a listed set."""
    pairs = scores.listed_similarities
    return pairs.filter(~scores.is_mated_pair(pairs.row_indices, pairs.column_indices))


def _mask_mated(enrolment: Enrolment, subject_indices: IntArray, block: Block) -> FloatArray:
    """Return a block's scores, whose columns are templates, with the mated ones at `-inf`."""
    block.scores[enrolment.list_mated_pairs(subject_indices[block.rows])] = -np.inf
    return block.scores


def _count_pooled(thresholds: FloatArray, scores: FloatArray) -> IntArray:
    """Return how many `scores` are finite, then how many reach each of the sorted `thresholds`."""
    pooled = scores.reshape(-1)
    finite_count = np.count_nonzero(pooled > -np.inf)
    if not len(thresholds):
        return np.array([finite_count])
    # A good matcher puts most non-mated scores below every threshold, and those need no sorting.
    if np.count_nonzero(is_high := pooled >= thresholds[0]) < len(pooled) // 8:
        pooled = pooled[is_high]
    pooled.sort()
    return np.r_[finite_count, len(pooled) - np.searchsorted(pooled, thresholds)]


def _count_by_row(thresholds: FloatArray, scores: FloatArray) -> IntArray:
    """Return `_count_pooled` for each row of `scores`."""
    scores.sort(axis=1)
    bounds = np.r_[np.finfo(scores.dtype).min, thresholds].astype(scores.dtype)
    return np.array([len(row) - row.searchsorted(bounds) for row in scores])


def _count_in_block(
    enrolment: Enrolment, subjects: IntArray, thresholds: FloatArray, by_row: bool, block: Block
) -> IntArray:
    """Return the counts of a block's non-mated scores, pooled or by row."""
    count = _count_by_row if by_row else _count_pooled
    return count(thresholds, _mask_mated(enrolment, subjects, block))


def _count_non_mated(scores: ScoreSet, thresholds: FloatArray, by_row: bool) -> list[IntArray]:
    """Return `_count_in_block` for each block of a dense set."""
    job = partial(_count_in_block, scores.enrolment, scores.enrolled_indices, thresholds, by_row)
    return list(scores.map_blocks(job, "Error rates", small=True, by_subject=False))


def _count_false_matches(scores: ScoreSet, thresholds: FloatArray) -> IntArray:
    """Return the number of non-mated scores, then how many reach each threshold."""
    if scores.is_listed:
        return _count_pooled(thresholds, _get_non_mated_pairs(scores).scores)
    return np.sum(_count_non_mated(scores, thresholds, by_row=False), axis=0)


def _count_by_group(pairs: Pairs, groups: IntArray, thresholds: FloatArray) -> IntArray:
    """Return `_count_pooled` of the finite scores of `pairs`, for each group of probes."""
    pairs, width = pairs.filter(pairs.scores > -np.inf), len(thresholds) + 1
    cells = groups[pairs.row_indices] * width + np.searchsorted(thresholds, pairs.scores, "right")
    counts = np.bincount(cells, minlength=(groups.max() + 1) * width).reshape(-1, width)
    return np.cumsum(counts[:, ::-1], axis=1)[:, ::-1]


def count_comparisons(scores: ScoreSet) -> ComparisonCounts:
    """Count the comparisons behind FMR and FNMR, and the failures to acquire.

    Parameters
    ----------
    scores : ScoreSet
        As for `det`.

    Returns
    -------
    ComparisonCounts
    """
    require_scores(scores)
    is_scored = scores.mated_comparisons.scores > -np.inf
    if scores.enrolment.has_multiple_templates:
        non_mated_count = _count_false_matches(scores, np.empty(0))[0]
    else:
        non_mated_count = scores.outcomes.non_mated_counts.sum()
    return ComparisonCounts(int(is_scored.sum()), int(non_mated_count), int(np.sum(~is_scored)))


def _compute_error_curve(scores: ScoreSet) -> _ErrorCurve:
    """Return FMR and FNMR at every threshold where the FNMR changes."""
    require_scores(scores)
    if scores.top_k is not None:
        scores.require_complete("A false match rate")
    scores.require_mates()
    mated_scores = scores.mated_comparisons.scores
    mated_scores = np.sort(mated_scores[mated_scores > -np.inf])
    distinct = np.unique(mated_scores)
    thresholds = np.column_stack([distinct, np.nextafter(distinct, np.inf)]).reshape(-1)
    counts = _count_false_matches(scores, thresholds)
    if not counts[0] or not len(distinct):
        raise InputError(f"{scores.name}: error rates need both mated and non-mated scores.")
    fnmr = np.searchsorted(mated_scores, thresholds) / len(mated_scores)
    return _ErrorCurve(thresholds, counts[1:] / counts[0], fnmr)


def _find_crossings(fmr: FloatArray, fnmr: FloatArray) -> FloatArray:
    """Return the rate at which each pair of curves meets. A row is a curve, by rising threshold."""
    fmr = np.pad(np.atleast_2d(fmr), ((0, 0), (1, 1)), constant_values=(1, 0))
    fnmr = np.pad(np.atleast_2d(fnmr), ((0, 0), (1, 1)), constant_values=1)
    fnmr[:, 0] = fnmr[:, 1]
    indices = np.argmax(fnmr >= fmr, axis=1).clip(min=1)[:, None] + np.array([-1, 0])
    fmr, fnmr = (np.take_along_axis(rates, indices, axis=1) for rates in (fmr, fnmr))
    means, gaps = (fmr + fnmr) / 2, np.abs(fnmr - fmr)
    closest = np.where(gaps[:, 0] <= gaps[:, 1], means[:, 0], means[:, 1])
    return np.where(fnmr[:, 0] == fnmr[:, 1], fnmr[:, 0], closest)


def det(scores: ScoreSet) -> "pd.DataFrame":
    """Compute the detection error trade-off over every comparison that has a score.

    Parameters
    ----------
    scores : ScoreSet
        A matrix, embeddings, sampled pairs or scores without ids; not candidate lists.

    Returns
    -------
    pandas.DataFrame
        A row for each distinct mated score: `threshold` (in your units), `fmr` and `fnmr`.
    """
    import pandas as pd

    curve = _compute_error_curve(scores)
    columns = {"threshold": scores.sign * curve.thresholds, "fmr": curve.fmr, "fnmr": curve.fnmr}
    return pd.DataFrame({name: values[::2] for name, values in columns.items()})


def equal_error_rate(scores: ScoreSet) -> float:
    """Compute the rate at which FMR equals FNMR.

    Parameters
    ----------
    scores : ScoreSet
        As for `det`.

    Returns
    -------
    float
        The rate. Where the two rates jump past each other, their mean on the closer side.
    """
    curve = _compute_error_curve(scores)
    return float(_find_crossings(curve.fmr, curve.fnmr)[0])


def equal_error_interval(scores: ScoreSet, level: float = 0.9, seed: int = 0) -> Estimate:
    """Compute the equal error rate, with an interval that resamples the probes' subjects.

    Parameters
    ----------
    scores : ScoreSet
        As for `det`. Scores without ids are resampled as if they were independent.
    level : float
        The interval's confidence level.
    seed : int
        The random seed.

    Returns
    -------
    Estimate
    """
    curve = _compute_error_curve(scores)
    value = float(_find_crossings(curve.fmr, curve.fnmr)[0])
    # A resampled curve crosses near this one, so the thresholds are densest at the crossing.
    middle, count = np.searchsorted(curve.fnmr - curve.fmr, 0), len(curve.thresholds)
    offsets = np.geomspace(1, count, _INTERVAL_THRESHOLD_COUNT // 2).round().astype(int)
    indices = np.clip(np.r_[middle - offsets, middle, middle + offsets], 0, count - 1)
    thresholds = curve.thresholds[np.unique(indices)]
    groups = scores.probe_subject_indices
    if scores.is_listed:
        if groups.max() >= _MAX_RESAMPLED_GROUPS:  # random batches of subjects are independent too
            groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
            groups %= _MAX_RESAMPLED_GROUPS
        non_mated = _count_by_group(_get_non_mated_pairs(scores), groups, thresholds)
    else:
        non_mated = np.zeros((groups.max() + 1, len(thresholds) + 1), dtype=np.int64)
        np.add.at(non_mated, groups, np.vstack(_count_non_mated(scores, thresholds, by_row=True)))
    mated = _count_by_group(scores.mated_comparisons, groups, thresholds)
    errors = np.hstack([non_mated[:, 1:], mated[:, :1] - mated[:, 1:]]).astype(float)
    trials = np.column_stack([non_mated[:, 0], mated[:, 0]]).repeat(len(thresholds), axis=1)
    draws = resample_rates(errors, trials.astype(float), np.arange(len(errors)), seed)
    fmr, fnmr = np.hsplit(draws, 2)
    lower, upper = compute_central_interval(_find_crossings(fmr, fnmr), level)
    return Estimate(value, min(float(lower), value), max(float(upper), value))
