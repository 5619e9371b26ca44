"""Why comparisons are absent: they failed, were cut from candidate lists, or were not sampled."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.scores.blocks import compute_row_positions, sort_within_rows
from rankcast.scores.sources import Pairs

if TYPE_CHECKING:
    from rankcast.scores.scoreset import ScoreSet

COVERAGES = ("full", "candidates", "sampled")
COVERAGE_NOTES = {
    "candidates": "Read as each probe's best candidates, so an unlisted mate is a false negative.",
    "sampled": "Read as sampled pairs, because the listed scores are not each probe's best.",
}
EMPTY_LISTS_NOTE = (
    "The lists are cut at a score, and none is empty. If some probes had no candidate, the rates "
    "omit those searches: add a row for each, with an empty candidate and score."
)
MAX_FAILED_FRACTION = 0.1  # up to this, absent comparisons are failures whichever they are
_MIN_ABSENT_CELLS = 50  # a matrix with fewer empty cells is too small to show a pattern
_MIN_Z_SCORE = 3.0


@dataclass(frozen=True)
class Truncation:
    """How each probe's candidate list ends.

    Attributes
    ----------
    is_cut_at_length : ndarray of bool
        Lists that have the full length, so that unlisted scores are no better than their last.
    is_cut_at_score : ndarray of bool
        Shorter lists, whose unlisted scores are no better than the worst score of any list.
    score_range : tuple of float
        The minimum and maximum listed score of the whole set, in the user's units.
    """

    is_cut_at_length: BoolArray
    is_cut_at_score: BoolArray
    score_range: tuple[float, float]

    @classmethod
    def from_pairs(cls, pairs: Pairs, length: int, is_failed: BoolArray) -> "Truncation":
        """Classify the lists of `pairs`, given the full `length` and the failed searches."""
        lengths = np.bincount(pairs.row_indices, minlength=pairs.shape[0])
        is_short = (lengths < length) & ~is_failed
        # Among lists of one length, an empty list is a failed search.
        is_short &= np.any(lengths[is_short] > 0)
        score_range = float(np.nanmin(pairs.scores)), float(np.nanmax(pairs.scores))
        return cls((lengths >= length) & ~is_failed, is_short, score_range)

    def take(self, probes: IntArray) -> "Truncation":
        """Return the truncation of these probes' lists."""
        return replace(
            self,
            is_cut_at_length=self.is_cut_at_length[probes],
            is_cut_at_score=self.is_cut_at_score[probes],
        )

    def concatenate(self, other: "Truncation") -> "Truncation":
        """Return the truncation of these lists followed by those of `other`."""
        extremes = *self.score_range, *other.score_range
        return Truncation(
            np.r_[self.is_cut_at_length, other.is_cut_at_length],
            np.r_[self.is_cut_at_score, other.is_cut_at_score],
            (min(extremes), max(extremes)),
        )

    def get_score_cutoff(self, sign: int) -> float:
        """Return the worst listed score as a similarity."""
        return min(sign * score for score in self.score_range)


def compute_censoring_bounds(scores: "ScoreSet", truncation: Truncation) -> FloatArray:
    """Return the similarity at or below which each probe's unlisted scores lie."""
    pairs = scores.listed_similarities
    # A mate may be appended to its list from any rank, so only non-mated scores bound the rest.
    non_mated = pairs.filter(~scores.is_mated_pair(pairs.row_indices, pairs.column_indices))
    bounds = np.full(scores.probe_count, np.inf, pairs.scores.dtype)
    np.minimum.at(bounds, non_mated.row_indices, non_mated.scores)
    bounds = np.where(bounds < np.inf, bounds, scores.outcomes.mated_scores)
    bounds[~truncation.is_cut_at_length] = -np.inf
    bounds[truncation.is_cut_at_score] = truncation.get_score_cutoff(scores.sign)
    listed_counts = scores.outcomes.non_mated_counts + scores.outcomes.has_mated_score
    bounds[listed_counts >= scores.gallery_size] = -np.inf
    return bounds


def get_list_length(pairs: Pairs) -> int:
    """Return the length that most non-empty lists have, or else the maximum length."""
    lengths = np.bincount(pairs.row_indices)
    frequencies = np.bincount(lengths)[1:]
    is_modal = 2 * frequencies.max() > frequencies.sum()
    modal_length = int(frequencies.argmax()) + 1
    # One entry more is an appended mate. Longer lists than that show a cut at a score.
    return modal_length if is_modal and lengths.max() <= modal_length + 1 else int(lengths.max())


def count_exact_ranks(scores: "ScoreSet", pairs: Pairs, length: int) -> int:
    """Return the largest subject rank that lists of `length` templates determine."""
    rows, subjects = pairs.row_indices, scores.enrolment.subject_indices[pairs.column_indices]
    is_mated = scores.is_mated_pair(rows, pairs.column_indices)
    is_unresolved = scores.is_mated & (np.bincount(rows, minlength=scores.probe_count) >= length)
    is_unresolved[rows[is_mated]] = False
    if not is_unresolved.any() and length > 2:
        # Every mate is listed. Mates that were appended from beyond the cut pile up at one end.
        ordered = sort_within_rows(pairs)
        is_mated = scores.is_mated_pair(ordered.row_indices, ordered.column_indices)
        counts = np.bincount(compute_row_positions(ordered.row_indices)[is_mated], minlength=length)
        sign = (
            infer_sign_from_cut(scores, pairs) if scores.higher_is_better is None else scores.sign
        )
        counts = counts[:length][:: sign or (1 if counts[0] >= counts[length - 1] else -1)]
        return length - int(counts[-1] > 2 * counts[-2] + 2)
    if not scores.enrolment.has_multiple_templates:
        return length
    cells = np.unique(rows.astype(np.int64) * scores.shape[1] + subjects)
    subject_counts = np.bincount(cells // scores.shape[1], minlength=scores.probe_count)
    return int(subject_counts[is_unresolved].min(initial=length))


def compute_absent_fraction(scores: "ScoreSet", pairs: Pairs) -> float:
    """Return the fraction of unlisted pairs among the rows and columns that list any."""
    is_listed_row = np.bincount(pairs.row_indices, minlength=scores.probe_count) > 0
    cell_count = int(is_listed_row.sum()) * np.count_nonzero(np.bincount(pairs.column_indices))
    self_count = np.sum(is_listed_row & (scores.self_columns >= 0))
    listed_count = np.sum(pairs.column_indices != scores.self_columns[pairs.row_indices])
    return float(1 - listed_count / max(cell_count - self_count, 1))


def infer_coverage(scores: "ScoreSet", pairs: Pairs, is_list: bool) -> str:
    """Return the coverage that the listed `pairs` show, or raise `InputError` if it is ambiguous.

    `is_list` says that the pairs came as a list, in file order, and not as a matrix's cells.
    """
    absent_fraction = compute_absent_fraction(scores, pairs)
    lengths = np.bincount(pairs.row_indices, minlength=scores.probe_count)
    is_full_length = lengths == get_list_length(pairs)
    has_one_length = 2 * is_full_length.sum() > np.count_nonzero(lengths)
    is_mated = scores.is_mated_pair(pairs.row_indices, pairs.column_indices)
    lacks_mate = lengths > 0
    lacks_mate[pairs.row_indices[is_mated]] = False
    # Failures affect mated and non-mated comparisons alike. A cut or a protocol keeps the mates.
    expected_count = absent_fraction * np.sum(scores.is_mated & (lengths > 0))
    keeps_mates = np.sum(lacks_mate & scores.is_mated) < min(expected_count / 2, expected_count - 5)
    is_suspect = absent_fraction > 0.5 or (absent_fraction > MAX_FAILED_FRACTION and keeps_mates)
    is_suspect &= is_list or bool(np.prod(pairs.shape) - len(pairs.scores) >= _MIN_ABSENT_CELLS)
    is_top_k = np.all(is_full_length[lengths > 0]) and lengths.max() > (not is_list)
    is_top_k &= absent_fraction > MAX_FAILED_FRACTION if is_list else absent_fraction >= 0.5
    if not (is_suspect or is_top_k):
        return "full"
    if np.all(_compare_end_gaps(scores, pairs)[:2] > _MIN_Z_SCORE):
        return "sampled" if is_list or absent_fraction > 0.5 else "full"
    is_ranked = is_list and _is_sorted_by_score(pairs)
    if is_ranked or (has_one_length and np.any(lacks_mate & is_full_length)):
        return "candidates"
    if not is_suspect:
        return "full"
    raise InputError(
        f"{absent_fraction:.0%} of the comparisons are absent, and the rates depend on why. Pass "
        '`coverage="candidates"` if only each probe\'s best scores were kept (a top k, or a cut '
        'at a score), `coverage="sampled"` if the pairs were chosen without regard to their '
        'scores (verification trials), or `coverage="full"` if the absent comparisons failed.'
    )


def _is_sorted_by_score(pairs: Pairs) -> bool:
    """Return whether all lists run in one direction of score, too consistently to be random."""
    steps = np.diff(pairs.scores)[np.diff(pairs.row_indices) == 0]
    counts = np.sum(steps > 0), np.sum(steps < 0)
    return bool(min(counts) == 0 and max(counts) >= 10)


def _compare_end_gaps(scores: "ScoreSet", pairs: Pairs) -> FloatArray:
    """Return sign-test z-scores for the gaps between each row's sorted non-mated scores.

    They compare the highest gap with the middle one, the lowest with the middle one, and the
    highest with the lowest. A complete sample is sparse at both ends, and a truncated one is
    dense at the cut.
    """
    is_mated = scores.is_mated_pair(pairs.row_indices, pairs.column_indices)
    non_mated = sort_within_rows(pairs.filter(~is_mated & ~np.isnan(pairs.scores)))
    lengths = np.bincount(non_mated.row_indices)
    starts, lengths = (np.cumsum(lengths) - lengths)[lengths >= 4], lengths[lengths >= 4]
    gaps = -np.diff(non_mated.scores)
    highest, middle, lowest = (gaps[starts + i] for i in (0, (lengths - 1) // 2, lengths - 2))
    signs = np.sign([highest - middle, lowest - middle, highest - lowest])
    return signs.sum(axis=1) / np.sqrt(np.abs(signs).sum(axis=1).clip(min=1))


def infer_sign_from_cut(scores: "ScoreSet", pairs: Pairs) -> int:
    """Return +1 if candidate lists are cut at their low end, -1 at their high end, or 0."""
    z_score = _compare_end_gaps(scores, pairs)[2]
    return int(np.sign(z_score)) if abs(z_score) > _MIN_Z_SCORE else 0
