"""What the readers find in a file, before it becomes a `ScoreSet`."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rankcast._typing import FloatArray, IntArray, StringArray
from rankcast.errors import InputError
from rankcast.formats.tables import EncodedStrings, quote_value


@dataclass(frozen=True)
class Samples:
    """The probes or the gallery's templates: their subjects, and any names and cameras."""

    subjects: StringArray
    names: StringArray | None = None
    cameras: StringArray | None = None

    def __len__(self) -> int:
        return len(self.subjects)

    @property
    def labels(self) -> StringArray:
        """The ids that a truth file would use."""
        return self.subjects if self.names is None else self.names

    def take(self, indices: Any) -> "Samples":
        """Return the samples at `indices`, which may be a mask or a slice."""
        arrays = (self.subjects, self.names, self.cameras)
        return Samples(*(None if a is None else a[indices] for a in arrays))  # type: ignore[arg-type]

    def append(self, subjects: StringArray) -> "Samples":
        """Return the samples followed by one uncompared sample of each of `subjects`."""
        arrays = (self.subjects, self.names, self.cameras)
        return Samples(*(None if a is None else np.r_[a, subjects] for a in arrays))  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class Contents:
    """A file's `name`, the `notes` on how it was read, and the read options that it `declares`."""

    name: str
    notes: tuple[str, ...] = ()
    declares: dict[str, Any] = field(default_factory=dict)
    origin: str = "real"

    def add_notes(self, *notes: str) -> Self:
        """Return the contents with `notes` appended."""
        return replace(self, notes=(*self.notes, *notes))


@dataclass(frozen=True)
class ScoreMatrix(Contents):
    """A matrix with probes in rows. An axis that has no ids is None.

    With `candidate_indices`, each row holds the scores of those gallery templates only.
    """

    values: np.ndarray
    probes: Samples | None = None
    gallery: Samples | None = None
    candidate_indices: np.ndarray | None = None

    def transpose(self) -> "ScoreMatrix":
        """Return the matrix with its probes and its gallery exchanged."""
        return replace(self, values=self.values.T, probes=self.gallery, gallery=self.probes)

    def to_list(self, rows: IntArray, columns: IntArray, scores: FloatArray) -> "Comparisons":
        """Return these comparisons between the matrix's probes and its gallery."""
        assert self.probes and self.gallery
        details = {option.name: getattr(self, option.name) for option in fields(Contents)}
        pairs = Comparisons(self.probes, self.gallery, rows, columns, scores, **details)
        return replace(pairs, locate_row=lambda index: f"{self.name}, row {rows[index] + 1}")


@dataclass(frozen=True)
class Embeddings(Contents):
    """One set of vectors, or the probes' and the gallery's, each with its samples if known."""

    axes: list[tuple[np.ndarray, Samples | None]]


@dataclass(frozen=True)
class VerificationScores(Contents):
    """Scores with no ids. `non_mated` is None if a second file has to supply them."""

    mated: FloatArray
    non_mated: FloatArray | None = None


@dataclass(frozen=True)
class Comparisons(Contents):
    """A list of scored pairs. The gallery index -1 marks a search that returned no candidate."""

    probes: Samples
    gallery: Samples
    probe_indices: IntArray
    gallery_indices: IntArray
    scores: FloatArray
    locate_row: Callable[[int], str] = str
    has_assigned_subjects: bool = False  # by a truth file or a label column
    is_gallery_complete: bool = False  # a file names every enrolled template

    def compute_keys(self, rows: Any = slice(None)) -> IntArray:
        """Return `encode_pairs` of the comparisons at `rows`."""
        return self.encode_pairs(self.probe_indices[rows], self.gallery_indices[rows])

    def encode_pairs(self, probe_indices: IntArray, gallery_indices: IntArray) -> IntArray:
        """Return a distinct integer for each pair of indices, either of which may be -1."""
        width = len(self.gallery) + 1
        dtype: Any = np.int32 if (len(self.probes) + 1) * width < 2**31 else np.int64
        return probe_indices.astype(dtype, copy=False) * width + gallery_indices

    @cached_property
    def is_row_major(self) -> bool:
        """Whether the list is a whole matrix, row by row."""
        shape = len(self.probes), len(self.gallery)
        return len(self.scores) == shape[0] * shape[1] and bool(
            np.all(self.gallery_indices.reshape(shape) == np.arange(shape[1], dtype=np.int32))
            and np.all(np.arange(shape[0], dtype=np.int32) == self.probe_indices.reshape(shape).T)
        )

    def take(self, rows: IntArray) -> "Comparisons":
        """Return the comparisons at `rows`, without any sample that only other rows have."""
        axes: dict[str, Any] = {}
        for (samples, indices), name in zip(self.get_axes(), ("probes", "gallery"), strict=True):
            is_used = np.bincount(indices[rows] + 1, minlength=len(samples) + 1)[1:] > 0
            axes[name] = samples.take(is_used)
            axes[f"{name.rstrip('s')}_indices"] = np.r_[np.cumsum(is_used) - 1, -1][indices[rows]]
        return replace(
            self, **axes, scores=self.scores[rows], locate_row=lambda i: self.locate_row(rows[i])
        )

    def append_failures(self, probe_indices: IntArray, gallery_indices: IntArray) -> "Comparisons":
        """Return the list with a missing score for each of these pairs."""
        return replace(
            self,
            probe_indices=np.r_[self.probe_indices, probe_indices],
            gallery_indices=np.r_[self.gallery_indices, gallery_indices],
            scores=np.r_[self.scores, np.full(len(probe_indices), np.nan)],
        )

    def get_axes(self) -> list[tuple[Samples, IntArray]]:
        """Return the samples and the indices of the probes, then those of the gallery."""
        return [(self.probes, self.probe_indices), (self.gallery, self.gallery_indices)]

    def to_full_matrix(self) -> FloatArray | None:
        """Return the read-only matrix of a list with no duplicates, or None if a pair is absent."""
        shape = len(self.probes), len(self.gallery)
        if len(self.scores) != shape[0] * shape[1] or self.gallery_indices.min() < 0:
            return None
        values = self.scores.reshape(shape)
        if not self.is_row_major:
            values = np.empty_like(values)
            values[self.probe_indices, self.gallery_indices] = self.scores
        values.flags.writeable = False
        return values

    def describe_pair(self, row: int) -> str:
        """Return a phrase that names the comparison at `row`, for messages."""
        probe, template = (quote_value(s.labels[indices[row]]) for s, indices in self.get_axes())
        return f"probe {probe} against {template}"

    def remove_duplicates(self) -> "Comparisons":
        """Drop repeated rows, and raise if a pair has two different scores."""
        if self.is_row_major or np.diff(np.sort(keys := self.compute_keys())).all():
            return self
        _, first_rows, groups = np.unique(keys, return_index=True, return_inverse=True)
        earlier = self.scores[first_rows[groups]]
        if (differs := ~np.isclose(earlier, self.scores, 0, 0, equal_nan=True)).any():
            row = int(differs.argmax())
            raise InputError(
                f"{self.locate_row(row)}: {self.describe_pair(row)} scores "
                f"{self.scores[row]:.10g}, but {earlier[row]:.10g} on "
                f"{self.locate_row(first_rows[groups[row]]).rpartition(', ')[2]}. Keep one of "
                "them or, if they are different samples, name each sample or pass "
                '`coverage="sampled"` for verification metrics.'
            )
        return self.take(np.sort(first_rows))


def encode_samples(
    subjects: EncodedStrings, *details: EncodedStrings | None
) -> tuple[Samples, IntArray]:
    """Return the distinct samples of a list's columns, and each row's index into them.

    `details` are the names and the cameras. A sample is a combination of all the columns, because
    names may restart in each subject.
    """
    indices, codes = (
        subjects.codes,
        [np.arange(len(subjects.categories))],
    )  # each column's code for each sample
    for column in filter(None, details):
        parents, children = (
            np.zeros(len(column.categories), np.int32),
            np.arange(len(column.categories)),
        )
        parents[column.codes] = indices
        if np.array_equal(parents[column.codes], indices):  # the usual case needs no sort
            indices = column.codes
        else:
            keys, indices = np.unique(indices * np.int64(len(parents)) + column.codes, False, True)
            parents, children = np.divmod(keys, len(parents))
        codes = [*(earlier[parents] for earlier in codes), children]
    arrays = [column and column.categories[codes.pop(0)] for column in (subjects, *details)]
    return Samples(*arrays), indices  # type: ignore[arg-type]
