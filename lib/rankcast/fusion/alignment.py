"""Align several matchers' scores by probe id and subject id."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Self

import numpy as np

from rankcast._typing import FloatArray, IntArray, StringArray
from rankcast.errors import InputError
from rankcast.fusion.candidates import CandidateLists, MergedCandidates
from rankcast.fusion.trials import Trials
from rankcast.scores import ScoreSet, require_scores
from rankcast.scores.ids import ANONYMOUS_ID, find_indices

MAX_MATCHERS = 10
MAX_SCORES_PER_MATCHER, MAX_TOTAL_SCORES = 10**7, 5 * 10**7


@dataclass(frozen=True)
class AlignedScores:
    """Score sets with the same subjects, and with their probes in the first set's order.

    Each matcher scores a subject by its own best template, so templates need not correspond.
    Anonymous probes and subjects are paired in order. Candidate lists may name different subjects.

    Attributes
    ----------
    score_sets : tuple of ScoreSet
        One for each matcher.
    """

    score_sets: tuple[ScoreSet, ...]

    @classmethod
    def from_matchers(cls, matchers: Sequence[ScoreSet], role: str = "matcher") -> Self:
        """Align `matchers`, or raise `InputError` with a message that calls each one a `role`."""
        score_sets = validate_matchers(matchers, role)
        has_lists = any(scores.top_k for scores in score_sets)
        score_sets = [_number_anonymous_ids(scores, not has_lists) for scores in score_sets]
        first = score_sets[0]
        for number, other in enumerate(score_sets[1:], 2):
            labels = f"{role} 1 ({first.name})", f"{role} {number} ({other.name})"
            if not has_lists:
                check_same_ids("gallery subject", first.gallery_ids, other.gallery_ids, labels)
                _check_all_against_all_agrees(first, other, labels)
            rows = _match_probe_rows(first, other, labels)
            if not np.array_equal(rows, np.arange(len(rows))):
                score_sets[number - 1] = other.take(rows)
        return cls(tuple(score_sets))

    @property
    def first_set(self) -> ScoreSet:
        return self.score_sets[0]

    @property
    def has_lists(self) -> bool:
        """Whether any matcher gives candidate lists instead of complete rows."""
        return any(scores.top_k for scores in self.score_sets)

    @property
    def subject_orders(self) -> list[IntArray]:
        """For each matcher, the permutation that sorts its subjects by id."""
        return [scores.enrolment.sort_order for scores in self.score_sets]

    @cached_property
    def subject_columns(self) -> IntArray:
        """For each subject of the first matcher, its column in `get_block`."""
        return np.argsort(self.subject_orders[0])

    def merge_lists(self) -> tuple[ScoreSet, MergedCandidates]:
        """Return the first set with every listed subject enrolled, and the merged lists."""
        lists = [CandidateLists.from_scores(scores) for scores in self.score_sets]
        gallery = self.first_set
        for number, scores in enumerate(self.score_sets[1:], 2):
            indices = lists[number - 1].subject_indices
            if scores.enrolment is not gallery.enrolment:
                gallery, indices = _map_subject_indices(gallery, scores, indices, number)
            lists[number - 1] = replace(lists[number - 1], subject_indices=indices)
        return gallery, MergedCandidates.from_lists(lists)

    def with_common_gallery(self) -> Self:
        """Return candidate lists that all enrol the same subjects, and so have the same mates."""
        subjects = np.unique(np.concatenate([scores.subjects for scores in self.score_sets]))
        pairs = ((scores, np.setdiff1d(subjects, scores.subjects)) for scores in self.score_sets)
        return type(self)(tuple(_enrol_subjects(*pair) for pair in pairs))

    def get_block(self, rows: slice) -> FloatArray:
        """Return similarities as (matcher, probe, subject in id order), with `-inf` if missing."""
        row_count = len(range(self.first_set.probe_count)[rows])
        block = np.empty((len(self.score_sets), row_count, self.first_set.gallery_size))
        for matrix, scores, order in zip(block, self.score_sets, self.subject_orders, strict=True):
            matrix[:] = scores.to_similarities(rows).take(order, axis=1)
        return block

    def take(self, probes: IntArray | slice, subjects: StringArray | None = None) -> Self:
        """Return the rows `probes` against the ids `subjects`. Lists keep their whole gallery."""
        subjects = None if self.has_lists else subjects
        score_sets = tuple(
            scores.take(
                probes, slice(None) if subjects is None else np.isin(scores.gallery_ids, subjects)
            )
            for scores in self.score_sets
        )
        return type(self)(score_sets)

    def shuffle_subjects(self, seed: int) -> StringArray:
        """Return every subject id in random order, with the mated subjects first."""
        first = self.first_set
        mated = first.shuffle_subjects(seed)
        non_mated = np.setdiff1d(np.union1d(first.probe_ids, first.subjects), mated)
        return np.concatenate([mated, np.random.default_rng(seed).permutation(non_mated)])

    def select_subjects(self, subjects: StringArray) -> Self:
        """Return the probes of `subjects` against the templates of `subjects`."""
        return self.take(np.flatnonzero(np.isin(self.first_set.probe_ids, subjects)), subjects)

    def subsample(self, seed: int, max_distractor_scores: int = MAX_SCORES_PER_MATCHER) -> Self:
        """Sample subjects down to the limits on each matcher's score count.

        Distractors are dropped first, and are kept only up to `max_distractor_scores` in all.
        """
        max_scores = min(MAX_SCORES_PER_MATCHER, MAX_TOTAL_SCORES // len(self.score_sets))
        first, max_distractor_scores = self.first_set, min(max_scores, max_distractor_scores)
        if self.has_lists or first.probe_count * first.gallery_size <= max_distractor_scores:
            return self
        order = self.shuffle_subjects(seed)
        probe_counts = np.bincount(find_indices(first.probe_ids, order), minlength=len(order))
        score_counts = np.cumsum(probe_counts) * np.cumsum(
            first.enrolment.find_subjects(order) >= 0
        )
        limits = np.full(len(order), max_scores)
        limits[len(first.mated_subjects) :] = max_distractor_scores
        return self.select_subjects(order[: max(2, np.count_nonzero(score_counts <= limits))])

    def to_trials(self) -> Trials:
        """Load every score into memory, in an order that is independent of the input's."""
        first = self.first_set
        scores = self.get_block(slice(None))
        mate_indices = np.where(first.is_mated, self.subject_columns[first.mate_indices], -1)
        keys = [first.probe_subject_indices]
        if first.probe_subject_indices.max() + 1 < first.probe_count:
            # One subject's probes may be unnamed, so a hash of their scores orders them.
            keys.insert(0, np.array([zlib.crc32(row.tobytes()) for row in scores.swapaxes(0, 1)]))
        order = np.lexsort(keys)
        for matrix in scores:
            matrix[:] = matrix[order]
        scores.flags.writeable = False
        return Trials(scores, mate_indices[order], first.probe_subject_indices[order])

    def with_directions(self, signs: Sequence[int]) -> Self:
        """Return the same scores with explicit directions: 1 for similarity, -1 for distance."""
        pairs = zip(self.score_sets, signs, strict=True)
        return replace(
            self, score_sets=tuple(scores.with_direction(sign > 0) for scores, sign in pairs)
        )


def validate_matchers(matchers: Sequence[ScoreSet], role: str = "matcher") -> list[ScoreSet]:
    """Return `matchers` as a list, or raise unless it holds 1 to 10 sets of searches."""
    is_single = isinstance(matchers, ScoreSet | str | PathLike)
    score_sets: list = [matchers] if is_single else list(matchers)
    if not 1 <= len(score_sets) <= MAX_MATCHERS:
        raise InputError(f"Fusion takes 1 to {MAX_MATCHERS} matchers, but got {len(score_sets)}.")
    for number, scores in enumerate(score_sets, 1):
        require_scores(scores, f"{role} {number}")
        scores.require_identification("Fusion")
    return score_sets


def check_same_ids(
    id_type: str, first_ids: StringArray, second_ids: StringArray, labels: tuple[str, str]
) -> None:
    """Raise `InputError` naming the first id that is in only one of the two arrays."""
    if np.array_equal(first_ids, second_ids):
        return
    for ids, other_ids, (label, other_label) in (
        (first_ids, second_ids, labels),
        (second_ids, first_ids, labels[::-1]),
    ):
        absent = np.flatnonzero(~np.isin(ids, other_ids))
        if not len(absent):
            continue
        position = f"{'column' if id_type.startswith('gallery') else 'row'} {absent[0] + 1}"
        remainder = f", nor are {len(absent) - 1:,} more" if len(absent) > 1 else ""
        unmatched = np.setdiff1d(other_ids, ids)
        advice = (
            f'That one has "{unmatched[0]}" instead. Spell the ids identically in both.'
            if len(unmatched)
            else "Remove it, or give it empty scores where the matcher failed."
        )
        raise InputError(
            f'The ids do not match: {id_type} "{ids[absent[0]]}", in {position} of {label}, is '
            f"not in {other_label}{remainder}. {advice}"
        )


def _number_anonymous_ids(scores: ScoreSet, includes_gallery: bool) -> ScoreSet:
    """Return `scores` with a distinct id for each anonymous probe, and subject if requested."""
    for field in ("probe_ids", "gallery_ids")[: 1 + includes_gallery]:
        ids = getattr(scores, field)
        if (is_anonymous := ids == ANONYMOUS_ID).any():
            numbered = np.strings.add(f"anonymous {field} ", is_anonymous.cumsum().astype("U10"))
            scores = scores.evolve(**{field: np.where(is_anonymous, numbered, ids)})
    return scores


def _enrol_subjects(scores: ScoreSet, ids: StringArray) -> ScoreSet:
    """Return candidate lists in which `ids` name subjects that were enrolled but not listed."""
    if not len(ids):
        return scores
    unlisted_count = max(0, scores.unlisted_subject_count - len(ids))
    return scores.append_columns(ids).evolve(unlisted_subject_count=unlisted_count)


def _map_subject_indices(
    gallery: ScoreSet, other: ScoreSet, indices: IntArray, number: int
) -> tuple[ScoreSet, IntArray]:
    """Return `gallery` with the subjects that `other` lists, and their `indices` in it."""
    is_listed = indices >= 0
    ids, mapped = other.subjects[indices[is_listed]], indices.copy()
    if np.any(ids == ANONYMOUS_ID):
        raise InputError(f"{other.name}: candidate lists are merged by id, but one has no id.")
    found = gallery.enrolment.find_subjects(ids)
    if len(new_ids := np.unique(ids[found < 0])):
        if np.all(found < 0) and other.probe_count > 1:
            raise InputError(
                f"The ids do not match: matcher {number} ({other.name}) lists subjects such as "
                f'"{ids[0]}", and matcher 1 ({gallery.name}) has none of them, but such as '
                f'"{gallery.subjects[0]}". Spell the ids identically in both.'
            )
        gallery = _enrol_subjects(gallery, new_ids)
        found = gallery.enrolment.find_subjects(ids)
    mapped[is_listed] = found
    return gallery, mapped


def _check_all_against_all_agrees(
    first: ScoreSet, second: ScoreSet, labels: tuple[str, str]
) -> None:
    """Raise if only one set excludes self-comparisons, which would then count as mated scores."""
    for scores, other, (label, other_label) in (
        (first, second, labels),
        (second, first, labels[::-1]),
    ):
        is_square = np.array_equal(other.probe_ids, other.gallery_ids)
        is_unmarked = is_square and not (other.self_columns >= 0).any()
        if is_unmarked and other.shape == scores.shape and (scores.self_columns >= 0).any():
            raise InputError(
                f"The scores of {label} are all-against-all, and those of {other_label} are not "
                "marked so, though they have the same samples. Pass `all_against_all=True` for "
                "both."
            )


def _match_probe_rows(first: ScoreSet, other: ScoreSet, labels: tuple[str, str]) -> IntArray:
    """Return, for each probe of `first`, its row index in `other`."""
    check_same_ids("probe", first.probe_ids, other.probe_ids, labels)
    first_counts, other_counts = (Counter(scores.probe_ids.tolist()) for scores in (first, other))
    for subject, count in first_counts.items():
        if count != other_counts[subject]:
            raise InputError(
                f'The ids do not match: subject "{subject}" has {count} probes in {labels[0]} '
                f"and {other_counts[subject]} in {labels[1]}. Every matcher needs a row for every "
                "probe, with empty scores where it failed."
            )
    if len(first_counts) == first.probe_count:
        return find_indices(first.probe_ids, other.probe_ids)
    first_keys, other_keys = _build_probe_keys(first), _build_probe_keys(other)
    if first_keys is not None and other_keys is not None and np.isin(first_keys, other_keys).any():
        check_same_ids("probe", first_keys, other_keys, labels)
        return find_indices(first_keys, other_keys)
    mismatches = np.flatnonzero(first.probe_ids != other.probe_ids)
    if len(mismatches):
        row = mismatches[0]
        raise InputError(
            f"The probes cannot be paired: subjects have several, and row {row + 1} is "
            f'"{first.probe_ids[row]}" in {labels[0]} but "{other.probe_ids[row]}" in {labels[1]}. '
            "List the probes in one order, or give each the same sample name in both."
        )
    return np.arange(first.probe_count)


def _build_probe_keys(scores: ScoreSet) -> StringArray | None:
    """Return "subject/sample" for each probe, or None unless those strings are unique."""
    if scores.probe_names is None:
        return None
    keys = np.strings.add(np.strings.add(scores.probe_ids, "/"), scores.probe_names)
    return keys if len(np.unique(keys)) == len(keys) else None
