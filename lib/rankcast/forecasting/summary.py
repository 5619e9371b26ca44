"""Step 1 of the pipeline: reduce a pilot to each probe's mated score and top non-mated scores."""

from dataclasses import dataclass

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.scores import ScoreSet, require_scores

TOP_SCORE_COUNT = 16
MIN_PILOT_SIZE = 20
MIN_PROBE_SUBJECT_COUNT = 10


@dataclass(frozen=True)
class PilotSummary:
    """All that the tail model reads from a pilot. Scores are similarities.

    Attributes
    ----------
    top_scores : ndarray of shape (probe_count, 16)
        The best non-mated scores in descending order. A short list is padded with its censoring
        bound or, if it has none, with its last score.
    mated_scores : ndarray of shape (probe_count,)
        The mated score, or `-inf` if it is missing or censored, or the probe is non-mated.
    is_mated : ndarray of shape (probe_count,)
        Whether the probe's subject is enrolled.
    gallery_size : int
        Number of enrolled subjects.
    subject_count : int
        Number of distinct subjects among the probes.
    """

    top_scores: FloatArray
    mated_scores: FloatArray
    is_mated: BoolArray
    gallery_size: int
    subject_count: int


def summarize_pilot(
    scores: ScoreSet, top_scores: FloatArray, probe_indices: IntArray
) -> tuple[PilotSummary, IntArray]:
    """Summarize the probes at `probe_indices` that have a non-mated score or a censoring bound.

    Returns the summary and the probe index of each of its rows. The rows are sorted by score, so
    that the order of the pilot's rows cannot change even the rounding of a result.
    """
    top_scores = top_scores[probe_indices].astype(float)
    bounds = scores.censoring_bounds[probe_indices]
    last_scores = np.min(top_scores, axis=1, where=top_scores > -np.inf, initial=np.inf)
    padding = np.where(bounds > -np.inf, np.minimum(bounds, last_scores), last_scores)
    top_scores = np.where(top_scores > -np.inf, top_scores, padding[:, None])
    mated_scores = scores.outcomes.mated_scores[probe_indices].astype(float)
    order = np.lexsort([mated_scores, *top_scores.T])
    order = order[np.isfinite(padding[order])]
    row_indices = probe_indices[order]
    summary = PilotSummary(
        top_scores[order],
        mated_scores[order],
        scores.is_mated[row_indices],
        scores.gallery_size,
        len(np.unique(scores.probe_subject_indices[row_indices])),
    )
    return summary, row_indices


def check_pilot(scores: ScoreSet) -> None:
    """Raise unless `scores` is a ScoreSet of searches, each against the whole gallery."""
    require_scores(scores)
    scores.require_known_gallery("A forecast")


def check_pilot_size(scores: ScoreSet, subject_count: int) -> None:
    """Raise unless the gallery and the `subject_count` probe subjects suffice to extrapolate."""
    if scores.gallery_size < MIN_PILOT_SIZE or subject_count < MIN_PROBE_SUBJECT_COUNT:
        raise InputError(
            f"{scores.name}: the pilot is too small to extrapolate from. It has "
            f"{scores.gallery_size:,} enrolled subjects and usable probes of {subject_count:,} "
            f"subjects, and needs at least {MIN_PILOT_SIZE} and {MIN_PROBE_SUBJECT_COUNT}."
        )


def check_not_normalized_per_probe(summary: PilotSummary, name: str) -> None:
    """Raise if each probe's scores were rescaled by its best score, or replaced by their ranks.

    Such scores depend on the pilot's gallery, so they do not describe a larger one. Scores that
    merely saturate differ from them: a probe whose mate scores lower has a lower best score too.
    """
    best_scores = np.maximum(summary.top_scores[:, 0], summary.mated_scores)
    second_scores = np.where(
        summary.mated_scores >= summary.top_scores[:, 1],
        np.minimum(summary.mated_scores, summary.top_scores[:, 0]),
        summary.top_scores[:, 1],
    )
    is_untied = second_scores < best_scores
    if is_untied.mean() < 0.5:
        return
    tolerance = 1e-5 * np.median((best_scores - second_scores)[is_untied])
    has_constant_best = np.ptp(best_scores[is_untied]) <= tolerance
    has_non_mated_best = np.any(is_untied & (summary.mated_scores < best_scores))
    is_rank_order = np.ptp(second_scores[is_untied]) <= tolerance and np.any(
        summary.top_scores[is_untied, -1] < second_scores[is_untied]
    )
    has_distinct_ranks = np.mean(np.diff(summary.top_scores[:, :3]) < 0) > 0.9
    if has_constant_best and (has_non_mated_best or (is_rank_order and has_distinct_ranks)):
        raise InputError(
            f"{name}: every probe's best score is the same, so the scores were normalized per "
            "probe (min-max, division by the maximum, or ranks). Such scores depend on the "
            "pilot's gallery and cannot be extrapolated. Export the matcher's raw scores."
        )
