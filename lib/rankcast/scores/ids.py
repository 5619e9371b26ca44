"""Subject ids as strings, and the index from gallery templates to enrolled subjects."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import FloatArray, IntArray, StringArray
from rankcast.errors import InputError

ANONYMOUS_ID = ""
"""The id of a distractor or non-mated probe that has none. Each is a subject of its own."""


def to_id_array(values: ArrayLike, count: int, parameter_name: str) -> StringArray:
    """Convert `count` ids to strings. Integral floats drop `.0`, so 7.0 and 7 are one subject."""
    ids = np.asarray(values)
    if ids.shape != (count,):
        raise InputError(
            f"Expected {count:,} {parameter_name}, but got an array of shape {ids.shape}."
        )
    if ids.dtype.kind in "fO":
        absent = [i for i, value in enumerate(ids.tolist()) if value is None or value != value]
        if absent:
            raise InputError(
                f"Entry {absent[0] + 1} of the {parameter_name} is empty. Each needs a value."
            )
    if ids.dtype.kind == "f" and np.all((ids == np.round(ids)) & (np.abs(ids) < 2.0**63)):
        ids = ids.astype(np.int64)
    if ids.dtype.kind in "iu":
        return ids.astype(f"U{max(len(str(ids.min())), len(str(ids.max())))}")
    return np.char.decode(ids, "utf-8") if ids.dtype.kind == "S" else ids.astype(str)


def find_indices(ids: StringArray, distinct_ids: StringArray) -> IntArray:
    """Return the index of each of `ids` in `distinct_ids`, or -1. Anonymous ids match nothing."""
    order = np.argsort(distinct_ids, kind="stable")
    return _search_ids(ids, distinct_ids, order)


def _search_ids(ids: StringArray, targets: StringArray, order: IntArray) -> IntArray:
    """Return the index of each of `ids` in `targets`, which `order` sorts, or -1."""
    indices = order[np.minimum(np.searchsorted(targets, ids, sorter=order), len(targets) - 1)]
    return np.where((targets[indices] == ids) & (ids != ANONYMOUS_ID), indices, -1)


def concatenate_ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Return `arange(start, start + length)` for each pair, concatenated."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


@dataclass(frozen=True)
class Enrolment:
    """The gallery's subjects, in order of first appearance, and their templates.

    Attributes
    ----------
    subjects : ndarray of str
        The id of each subject.
    subject_indices : ndarray of int
        Each gallery column's index in `subjects`.
    columns_by_subject : ndarray of int
        The gallery columns, sorted by subject index.
    template_counts : ndarray of int
        The number of columns of each subject.
    sort_order : ndarray of int
        The indices that sort `subjects`.
    """

    subjects: StringArray
    subject_indices: IntArray
    columns_by_subject: IntArray
    template_counts: IntArray
    sort_order: IntArray

    @classmethod
    def from_gallery_ids(cls, gallery_ids: StringArray) -> "Enrolment":
        """Group the gallery's columns by subject id, with one sort of the ids."""
        order = np.argsort(gallery_ids, kind="stable")
        sorted_ids = gallery_ids[order]
        is_first = np.r_[True, sorted_ids[1:] != sorted_ids[:-1]] | (sorted_ids == ANONYMOUS_ID)
        is_first_column = np.zeros(len(order), dtype=bool)
        is_first_column[order[is_first]] = True
        sort_order = (np.cumsum(is_first_column) - 1)[order[is_first]]
        subject_indices = np.empty_like(order)
        subject_indices[order] = sort_order[np.cumsum(is_first) - 1]
        return cls(
            gallery_ids[is_first_column],
            subject_indices,
            np.argsort(subject_indices, kind="stable"),
            np.bincount(subject_indices),
            sort_order,
        )

    @property
    def has_multiple_templates(self) -> bool:
        """Whether any subject has more than one template."""
        return len(self.subjects) < len(self.subject_indices)

    def find_subjects(self, ids: StringArray) -> IntArray:
        """Return the index of each id in `subjects`, or -1 if it is not enrolled."""
        return _search_ids(ids, self.subjects, self.sort_order)

    def list_mated_pairs(self, subject_indices: IntArray) -> tuple[IntArray, IntArray]:
        """Return the row and column of every template of each row's subject (-1 for none)."""
        counts = np.where(subject_indices >= 0, self.template_counts[subject_indices], 0)
        starts = (np.cumsum(self.template_counts) - self.template_counts)[subject_indices]
        columns = self.columns_by_subject[concatenate_ranges(starts, counts)]
        return np.repeat(np.arange(len(counts)), counts), columns

    def reduce_templates(self, scores: FloatArray) -> FloatArray:
        """Reduce probes by templates to probes by subjects, keeping each subject's maximum."""
        if not self.has_multiple_templates:
            return scores
        starts = np.cumsum(self.template_counts) - self.template_counts
        return np.maximum.reduceat(scores.take(self.columns_by_subject, axis=1), starts, axis=1)
