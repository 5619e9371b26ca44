"""What a score set holds, and which probes rank worst."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rankcast.scores import ScoreSet, require_scores

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ScoreSummary:
    """Counts to check before trusting any rate. The field names are keys of `--json` output.

    Attributes
    ----------
    probes, mated_probes : int
        All probes, and those whose subject is enrolled.
    gallery_size, gallery_templates : int
        The enrolled subjects, and their templates.
    direction : {"similarity", "distance"}
        Whether higher or lower scores are better.
    tied_probes : int
        Probes whose mate ties with a non-mated subject.
    missing_scores : int
        Pairs of a probe and a subject with no score, including those cut from candidate lists.
        For sampled pairs, the listed comparisons that failed.
    missing_mates : int
        The mated ones among `missing_scores`.
    failed_enrolments : int
        Gallery templates that have no usable score.
    all_against_all : bool
        Whether self-comparisons were left out.
    top_k : int or None
        For candidate lists, the largest rank that they determine.
    coverage : {"full", "candidates", "sampled"}
        Why comparisons are absent.
    """

    probes: int
    mated_probes: int
    gallery_size: int
    gallery_templates: int
    direction: str
    tied_probes: int
    missing_scores: int
    missing_mates: int
    failed_enrolments: int
    all_against_all: bool
    top_k: int | None
    coverage: str


def summarize_scores(scores: ScoreSet) -> ScoreSummary:
    """Count a set's probes, subjects, ties, and missing and failed scores.

    Parameters
    ----------
    scores : ScoreSet
        A set whose direction is given or can be inferred.

    Returns
    -------
    ScoreSummary
    """
    require_scores(scores)
    outcomes = scores.outcomes
    if scores.coverage == "sampled":
        missing_count = np.isnan(scores.list_pairs()[2]).sum()
        missing_mate_count = np.isinf(scores.mated_comparisons.scores).sum()
    else:
        excluded_count = np.sum((scores.enrolled_indices >= 0) & ~scores.is_mated)
        scored_count = outcomes.non_mated_counts.sum() + outcomes.has_mated_score.sum()
        missing_count = scores.probe_count * scores.gallery_size - excluded_count - scored_count
        missing_mate_count = np.sum(scores.is_mated & ~outcomes.has_mated_score)
    mated_count = scores.is_mated.sum() if scores.has_ids else len(scores.mated_comparisons.scores)
    return ScoreSummary(
        probes=scores.probe_count,
        mated_probes=int(mated_count),
        gallery_size=scores.gallery_size * scores.has_ids,
        gallery_templates=(scores.shape[1] + scores.unlisted_subject_count) * scores.has_ids,
        direction=scores.direction,
        tied_probes=int(np.sum(outcomes.has_mated_score & (outcomes.tied_counts > 0))),
        missing_scores=int(missing_count),
        missing_mates=int(missing_mate_count),
        failed_enrolments=int(scores.failed_enrolments.sum()),
        all_against_all=bool(np.any(scores.self_columns >= 0)),
        top_k=scores.top_k,
        coverage=scores.coverage,
    )


def format_score_summary(scores: ScoreSet) -> str:
    """Return `summarize_scores` and the set's notes as a few lines for a terminal."""
    summary = summarize_scores(scores)
    missing = _format_count(
        summary.missing_scores, "unlisted score" if summary.top_k else "missing score"
    )
    counts = [missing + f" ({summary.missing_mates:,} of mates)" * bool(summary.missing_scores)]
    if summary.coverage != "sampled":
        counts.insert(0, f"{_format_count(summary.tied_probes, 'probe')} with a tied mate")
        counts.append(_format_count(summary.failed_enrolments, "failed enrolment"))
    better = "higher" if scores.sign > 0 else "lower"
    inferred = " (inferred from the mates)" * (scores.higher_is_better is None)
    lines = [
        f"{scores.name}: {_format_size(scores, summary)}.",
        f"Scores: {better} is better{inferred}.",
        f"{', '.join(counts)}.",
        *scores.notes,
    ]
    return "\n  ".join(lines)


def _format_size(scores: ScoreSet, summary: ScoreSummary) -> str:
    """Return a phrase that says what was compared with what."""
    if not scores.has_ids:
        return f"{_format_count(summary.probes, 'score')} with no ids"
    non_mated_count = summary.probes - summary.mated_probes
    size = _format_count(summary.probes, "probe")
    if summary.coverage == "sampled":
        return f"{_format_count(len(scores.list_pairs()[0]), 'sampled pair')} of {size}"
    size += f" ({non_mated_count:,} non-mated)" * bool(non_mated_count)
    size += " against" + " at least" * (not scores.is_gallery_size_known)
    size += f" {_format_count(summary.gallery_size, 'subject')}"
    if summary.gallery_templates != summary.gallery_size:
        size += f" with {summary.gallery_templates:,} templates"
    size += ", all against all" * summary.all_against_all
    size += ", same-camera mates excluded" * (scores.probe_cameras is not None)
    if scores.truncation and scores.truncation.is_cut_at_score.any():
        cutoff = scores.sign * scores.truncation.get_score_cutoff(scores.sign)
        return f"{size}, lists of up to {summary.top_k} that end at a score of {cutoff:g}"
    return size + f", top {summary.top_k} only" * bool(summary.top_k)


def _format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def find_hardest_probes(scores: ScoreSet, count: int = 10) -> "pd.DataFrame":
    """Find the mated probes with the worst ranks.

    Parameters
    ----------
    scores : ScoreSet
        A matrix, embeddings or candidate lists.
    count : int
        How many probes to return.

    Returns
    -------
    pandas.DataFrame
        The columns `probe`, `subject`, `rank`, `mate_score`, and the best non-mated subject's
        `best_non_mate` and `non_mate_score`. Scores are in your units.
    """
    import pandas as pd

    require_scores(scores)
    scores.require_identification("A probe's rank")
    scores.require_mates()
    outcomes = scores.outcomes
    ranks = 1 + outcomes.higher_ranked_counts + outcomes.tied_counts / 2
    ranks[~outcomes.has_mated_score] = np.inf
    order = np.lexsort((scores.probe_ids, outcomes.mated_scores, -ranks))
    rows = order[scores.is_mated[order]][:count]
    block = scores.take(rows).get_block()
    block.pop_mated_scores()
    maxima = outcomes.best_non_mate[rows]
    best_ids = [min(scores.subjects[row == row.max()]) or "(distractor)" for row in block.scores]
    names = scores.probe_ids if scores.probe_names is None else scores.probe_names
    table = {
        "probe": names[rows],
        "subject": scores.probe_ids[rows],
        "rank": ranks[rows],
        "mate_score": scores.sign * outcomes.mated_scores[rows],
        "best_non_mate": np.where(maxima > -np.inf, best_ids, ""),
        "non_mate_score": scores.sign * maxima,
    }
    return pd.DataFrame(table).replace([np.inf, -np.inf], np.nan)
