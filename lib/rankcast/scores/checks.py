"""The validation stage: checks that raise, never repair, and name the option that settles them."""

from typing import TYPE_CHECKING

import numpy as np

from rankcast.errors import InputError
from rankcast.scores.direction import compute_pooled_win_probability
from rankcast.scores.failures import MIN_DISTINCT_SCORES
from rankcast.scores.ids import ANONYMOUS_ID
from rankcast.scores.sampling import ScoreSample, select_evenly
from rankcast.scores.self_comparisons import compute_asymmetry
from rankcast.scores.sources import Matrix

if TYPE_CHECKING:
    from rankcast.scores.scoreset import ScoreSet

_MIN_PROBES = 10
_COLUMN_CHECK_ROWS = 50
_MIN_TEMPLATE_RATIO = 10
_MIN_IDENTICAL_FRACTION = 0.95


def check_template_counts(scores: "ScoreSet", sample: ScoreSample) -> None:
    """Raise `InputError` if one id has far more templates than the rest, and they do not match."""
    counts = scores.enrolment.template_counts
    subject = int(counts.argmax())
    if len(counts) < 5 or counts[subject] < _MIN_TEMPLATE_RATIO * np.partition(counts, -3)[-3]:
        return
    is_subject = scores.enrolled_indices[sample.rows] == subject
    mated_scores = sample.sign * sample.scores[sample.is_mated & is_subject]
    non_mated_scores = sample.sign * sample.scores[~sample.is_mated]
    is_testable = len(mated_scores) and len(non_mated_scores)
    if is_testable and np.median(mated_scores) > np.quantile(non_mated_scores, 0.75):
        return  # its probes match its templates, so it is a real subject
    subject_id = scores.subjects[subject]
    raise InputError(
        f'The id "{subject_id}" has {counts[subject]:,} templates, and a typical id has '
        f"{np.median(counts):,.0f}. If it labels distractors or non-mated probes, pass "
        f'`placeholder_id="{subject_id}"`. If it is one subject, pass `validate=False`.'
    )


def check_mated_pair_counts(scores: "ScoreSet", sample: ScoreSample) -> None:
    """Raise `InputError` if one id has far more mated pairs than the rest, with random scores."""
    template_counts, subjects = scores.enrolment.template_counts, scores.enrolled_indices
    probe_counts = np.bincount(subjects[subjects >= 0], minlength=len(template_counts))
    pair_counts = probe_counts * template_counts
    subject = int(pair_counts.argmax())
    if np.count_nonzero(pair_counts) < 5:
        return
    if pair_counts[subject] < _MIN_TEMPLATE_RATIO * np.partition(pair_counts, -3)[-3]:
        return
    is_subject, non_mated = subjects[sample.rows] == subject, sample.scores[~sample.is_mated]
    if np.sum(sample.is_mated & is_subject) < _MIN_PROBES:
        return
    subject_separation, other_separation = (
        abs(compute_pooled_win_probability(sample.scores[sample.is_mated & mask], non_mated) - 0.5)
        for mask in (is_subject, ~is_subject)
    )
    if 3 * subject_separation < other_separation:
        subject_id = scores.subjects[subject]
        raise InputError(
            f'The id "{subject_id}" has {pair_counts[subject]:,} mated pairs, far more than other '
            "ids, and they score like non-mated pairs. If it labels distractors or non-mated "
            f'probes, pass `placeholder_id="{subject_id}"`. If it is one subject, pass '
            "`validate=False`."
        )


def check_dominant_column(scores: "ScoreSet", sample: ScoreSample) -> None:
    """Raise `InputError` if a column that is no probe's mate outranks most non-mated scores."""
    is_unmated = ~np.isin(scores.enrolment.subject_indices, scores.enrolled_indices)
    is_unmated &= scores.gallery_ids != ANONYMOUS_ID
    is_testable = sample.sign and min(scores.shape) >= _MIN_PROBES and is_unmated.any()
    if not is_testable or not isinstance(scores.source, Matrix):
        return
    row_count = max(_MIN_PROBES, min(_COLUMN_CHECK_ROWS, 2**23 // scores.shape[1]))
    rows = select_evenly(scores.probe_count, row_count)
    part = scores.with_direction(sample.sign > 0).take(rows)
    similarities = part.to_similarities(by_subject=False)
    unmated = similarities[:, is_unmated]
    similarities[scores.enrolment.list_mated_pairs(part.enrolled_indices)] = -np.inf
    # Allow for a few such columns, and for any position in the top 2% of the row.
    rank = min(max(4, scores.shape[1] // 50), scores.shape[1] // 4)
    bounds = np.partition(similarities, -rank - 1, axis=1)[:, -rank - 1, None]
    mated_scores = np.where(part.is_mated, part.outcomes.mated_scores, np.inf)[:, None]
    is_high = np.mean(unmated > bounds, axis=0) >= 0.75
    win_counts = np.sum(unmated >= mated_scores, axis=0) * is_high
    if win_counts.max() > max(0.1 * part.is_mated.sum(), 1) and is_high.sum() <= 5:
        column_id = scores.gallery_ids[is_unmated][win_counts.argmax()]
        raise InputError(
            f'The column "{column_id}" is no probe\'s mate, but it is among the best scores of '
            "nearly every row and outranks mates. If it does not hold scores, remove it or pass "
            f'`ignore_columns="{column_id}"` to the reader. If it is a subject, pass '
            "`validate=False`."
        )


def check_self_comparisons(scores: "ScoreSet", sample: ScoreSample) -> None:
    """Raise `InputError` if probes appear to be compared with themselves as if with a mate."""
    if not sample.sign or np.any(scores.self_columns >= 0) or not sample.is_mated.any():
        return
    similarities = sample.sign * sample.scores
    order = np.flatnonzero(sample.is_mated)
    order = order[np.lexsort((-similarities[order], sample.rows[order]))]
    is_best = np.r_[True, np.diff(sample.rows[order]) > 0]
    best, others = similarities[order[is_best]], similarities[order[~is_best]]
    non_mated = similarities[~sample.is_mated]
    if len(best) < 4 or len(np.unique(non_mated)) < MIN_DISTINCT_SCORES:
        return
    evidence = None
    # A cosine of 1 or a distance of 0, well clear of all other scores, is an identical sample.
    identity = float(sample.sign > 0)
    # The worst value may be a filler far outside the range of the scores.
    tolerance = np.ptp(similarities[similarities > similarities.min()]) / 1000
    is_identical = np.abs(best - identity) <= tolerance
    rest = similarities[np.abs(similarities - identity) > tolerance]
    # Saturation also gives many 1s, but with other mated scores just short of them.
    is_isolated = len(rest) and identity - rest.max() > 50 * tolerance
    is_separated = len(others) >= _MIN_PROBES and np.quantile(best, 0.1) > max(
        np.quantile(others, 0.99), np.quantile(non_mated, 0.999)
    )
    is_saturated = 2 * np.sum(np.abs(non_mated - identity) <= tolerance) > is_identical.sum()
    # A text probe often equals its subject's only template, so that counts only if nearly all do.
    has_other_mates = np.isin(sample.rows[order[is_best]], sample.rows[order[~is_best]])
    is_suspect = is_identical & (has_other_mates | (is_identical.mean() >= _MIN_IDENTICAL_FRACTION))
    if is_isolated and not is_saturated and is_suspect.sum() >= max(_MIN_PROBES, 0.1 * len(best)):
        evidence = f"{is_identical.mean():.0%} of the probes have a mated score of {identity:g}"
    elif is_separated and len(best) >= _MIN_PROBES:
        evidence = "each probe has one mated score that is far better than its other mated scores"
    elif np.array_equal(scores.probe_ids, scores.gallery_ids) and best.min() >= non_mated.max():
        is_constant = best.std() < non_mated.std() / 5
        if is_constant and compute_asymmetry(scores, np.arange(scores.probe_count)) < 0.01:
            evidence = "the scores are symmetric around a constant diagonal"
    if evidence:
        raise InputError(
            f"Samples seem to be compared with themselves: {evidence}. If every probe is also in "
            "the gallery, give subject ids and pass `all_against_all=True`, which leaves those "
            "comparisons out. If they are real mates, pass `all_against_all=False`."
        )
