"""Score storage: a matrix (perhaps memory-mapped), two sets of embeddings, or listed pairs."""

import mmap
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankcast._typing import FloatArray, IntArray
from rankcast._validation import check_choice
from rankcast.errors import InputError
from rankcast.parallel import generate_batches
from rankcast.scores.ids import concatenate_ranges

BLOCK_CELLS = 2**24
CACHE_CELLS = 2**18
METRICS = ("cosine", "euclidean", "dot")


class Source(Protocol):
    """Scores in the user's units, with NaN for a missing comparison."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of probes and of gallery templates."""

    @property
    def may_be_missing(self) -> bool:
        """False only if no score is NaN."""

    def rows(self, rows: slice) -> FloatArray:
        """Return a new array with these probes' scores."""

    def take(self, probes: IntArray, gallery: IntArray) -> "Source":
        """Return the source restricted to these row and column indices."""


def split_row_blocks(shape: tuple[int, int]) -> list[slice]:
    """Return row slices that fit in memory, yet are tall enough for a fast matrix product."""
    row_count, column_count = shape
    height = max(BLOCK_CELLS // column_count, min(128, 8 * BLOCK_CELLS // column_count))
    return generate_batches(row_count, height)


def split_cache_blocks(source: Source) -> list[slice]:
    """Return row slices that fit in the CPU cache, if `source` can read a few rows cheaply."""
    if not isinstance(source, Matrix):
        return split_row_blocks(source.shape)
    row_count, column_count = source.shape
    return generate_batches(row_count, max(CACHE_CELLS // column_count, 8))


def to_numeric_matrix(values: ArrayLike, description: str) -> NDArray[Any]:
    """Return `values` as a non-empty 2-D numeric array, without a copy if it is one already."""
    try:
        if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "biuf":
            values = np.ma.filled(values.astype(get_float_dtype(values)), np.nan)
        matrix = values if isinstance(values, np.memmap) else np.asarray(values)
        if matrix.dtype.kind == "O":
            matrix = matrix.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {description} must be a table of numbers: {error}") from None
    if matrix.dtype.kind not in "biuf":
        raise InputError(
            f"The {description} must be real numbers, but their dtype is {matrix.dtype}."
        )
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(
            f"The {description} must have rows and columns, but the shape is {matrix.shape}."
        )
    return matrix


def get_float_dtype(*arrays: NDArray[Any]) -> type:
    """Return float32 if no array has more than single precision, and otherwise float64."""
    is_single = all(array.dtype.kind == "f" and array.itemsize <= 4 for array in arrays)
    return np.float32 if is_single else np.float64


@dataclass(frozen=True)
class Matrix:
    """A stored matrix. A subset of a memory-mapped one is a pair of index arrays, not a copy."""

    values: NDArray[Any]
    subset: tuple[IntArray, IntArray] | None = None
    may_be_missing: bool = True

    @classmethod
    def from_array(cls, matrix: ArrayLike) -> "Matrix":
        """Wrap `matrix`, copying it unless it is read-only or mapped, as results are cached."""
        values = to_numeric_matrix(matrix, "scores")
        if values.flags.writeable and not isinstance(values, np.memmap):
            values = values.copy()
        return cls(values)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a mapped file by its path, not its contents."""
        values = self.values
        is_mapped = isinstance(values, np.memmap) and isinstance(values.base, mmap.mmap)
        if is_mapped and isinstance(values, np.memmap) and values.mode != "c":
            order = "C" if values.flags.c_contiguous else "F"
            arguments = (values.filename, values.dtype, "r", values.offset, values.shape, order)
            return _reopen_matrix, (arguments, self.subset, self.may_be_missing)
        return Matrix, (values, self.subset, self.may_be_missing)

    @property
    def shape(self) -> tuple[int, int]:
        if self.subset is None:
            return self.values.shape[0], self.values.shape[1]
        return len(self.subset[0]), len(self.subset[1])

    def rows(self, rows: slice) -> FloatArray:
        """Return a new array with these probes' scores."""
        index = rows if self.subset is None else np.ix_(self.subset[0][rows], self.subset[1])
        block: FloatArray = np.array(self.values[index], get_float_dtype(self.values), order="C")
        mapping = getattr(self.values, "_mmap", None)
        is_shared = mapping is not None and getattr(self.values, "mode", "c") != "c"
        if mapping is not None and is_shared and hasattr(mmap, "MADV_DONTNEED"):
            mapping.madvise(mmap.MADV_DONTNEED)  # pages stay resident until they are released
        return block

    def take(self, probes: IntArray, gallery: IntArray) -> "Matrix":
        """Return the matrix restricted to these row and column indices."""
        if self.subset is not None:
            probes, gallery = self.subset[0][probes], self.subset[1][gallery]
        if isinstance(self.values, np.memmap):
            return replace(self, subset=(probes, gallery))
        return replace(self, values=self.values[np.ix_(probes, gallery)])


def _reopen_matrix(
    arguments: tuple[Any, ...], subset: tuple[IntArray, IntArray] | None, may_be_missing: bool
) -> Matrix:
    """Unpickle a mapped `Matrix` from the arguments of `numpy.memmap`."""
    return Matrix(np.memmap(*arguments), subset, may_be_missing)


@dataclass(frozen=True)
class Embeddings:
    """Vectors prepared so that a block of scores is one matrix product."""

    probes: FloatArray
    gallery: FloatArray
    metric: str
    centre: FloatArray | None
    """The point subtracted from every vector under the Euclidean metric."""
    may_be_missing: bool

    @classmethod
    def from_vectors(cls, probes: ArrayLike, gallery: ArrayLike, metric: str) -> "Embeddings":
        """Prepare two arrays with one vector a row for `metric`."""
        check_choice(metric, METRICS, "metric")
        probes, gallery = _validate_vectors(probes, "probe"), _validate_vectors(gallery, "gallery")
        _check_dimensions(probes.shape[1], gallery.shape[1])
        dtype, centre = get_float_dtype(probes, gallery), None
        if metric == "euclidean":
            # Far from the origin, the squared norms would cancel catastrophically. The mid-range
            # is independent of row order and keeps integers exact, so ties remain ties.
            centre = (np.fmin.reduce(gallery).astype(dtype) + np.fmax.reduce(gallery)) / 2
        empty = np.empty((0, probes.shape[1] + 2 * (centre is not None)), dtype)
        return cls(empty, empty, metric, centre, False)._append_vectors(probes, gallery)

    def extend(self, vectors: ArrayLike, axis: int) -> "Embeddings":
        """Return the source with `vectors` added as probes (`axis` 0) or to the gallery (1)."""
        added = _validate_vectors(vectors, "added")
        _check_dimensions(self.probes.shape[1] - 2 * (self.centre is not None), added.shape[1])
        return self._append_vectors(*((added, added[:0]) if axis == 0 else (added[:0], added)))

    def _append_vectors(self, probes: NDArray[Any], gallery: NDArray[Any]) -> "Embeddings":
        """Return the source with these raw vectors prepared and appended to each axis."""
        left, right = (np.array(vectors, self.probes.dtype) for vectors in (probes, gallery))
        if self.metric == "cosine":
            with np.errstate(invalid="ignore"):  # a zero vector has no direction: it is missing
                left /= np.sqrt(_compute_squared_norms(left))
                right /= np.sqrt(_compute_squared_norms(right))
        elif self.centre is not None:  # two more columns make the product a squared distance
            left -= self.centre
            right -= self.centre
            left = np.hstack([-2 * left, _compute_squared_norms(left), np.ones_like(left[:, :1])])
            right = np.hstack([right, np.ones_like(right[:, :1]), _compute_squared_norms(right)])
        return replace(
            self,
            probes=np.vstack([self.probes, left]) if len(self.probes) else left,
            gallery=np.vstack([self.gallery, right]) if len(self.gallery) else right,
            may_be_missing=bool(
                self.may_be_missing or np.isnan(left).any() or np.isnan(right).any()
            ),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probes), len(self.gallery)

    def rows(self, rows: slice) -> FloatArray:
        """Return a new array with these probes' scores."""
        block = self.probes[rows] @ self.gallery.T
        if self.metric == "euclidean":
            for row in block:
                np.sqrt(np.abs(row, out=row), out=row)  # rounding can make a zero negative
        return block

    def take(self, probes: IntArray, gallery: IntArray) -> "Embeddings":
        """Return the source restricted to these row and column indices."""
        return replace(self, probes=self.probes[probes], gallery=self.gallery[gallery])


def _validate_vectors(vectors: ArrayLike, role: str) -> NDArray[Any]:
    """Return `vectors` as a numeric matrix with no infinite entry. `role` names it in errors."""
    matrix = to_numeric_matrix(vectors, f"{role} embeddings")
    if len(infinite_rows := np.flatnonzero(np.isinf(matrix).any(axis=1))):
        raise InputError(
            f"Row {infinite_rows[0] + 1} of the {role} embeddings holds an infinity. "
            "Use NaN for a sample that could not be embedded."
        )
    return matrix


def _check_dimensions(first: int, second: int) -> None:
    """Raise `InputError` unless two sets of embeddings have the same number of dimensions."""
    if first != second:
        raise InputError(
            f"One set of embeddings has {first} dimensions and the other has {second}. "
            "Give one row for each sample, from the same model."
        )


def _compute_squared_norms(vectors: FloatArray) -> FloatArray:
    """Return each row's squared Euclidean norm, as a column."""
    return np.einsum("ij,ij->i", vectors, vectors)[:, None]


@dataclass(frozen=True)
class Pairs:
    """Listed comparisons, sorted by row. Memory follows their number, not `shape`.

    A listed NaN is a failed comparison. An unlisted pair also reads as NaN.
    """

    shape: tuple[int, int]
    row_indices: IntArray
    column_indices: IntArray
    scores: FloatArray
    may_be_missing: bool = True

    @classmethod
    def from_triples(
        cls, shape: tuple[int, int], rows: IntArray, columns: IntArray, scores: FloatArray
    ) -> "Pairs":
        """Sort comparisons by row, keeping their order within each row."""
        order = np.argsort(rows, kind="stable")
        return cls(shape, rows[order], columns[order], scores[order])

    @classmethod
    def from_source(cls, source: Source) -> "Pairs":
        """List the scores of any source that are not NaN. A `Pairs` is returned as it is."""
        if isinstance(source, Pairs):
            return source
        parts = []
        for rows in split_row_blocks(source.shape):
            block = source.rows(rows)
            row_indices, column_indices = np.nonzero(~np.isnan(block))
            scores = block[row_indices, column_indices]
            parts.append((row_indices + rows.start, column_indices, scores))
        row_indices, column_indices, scores = map(np.concatenate, zip(*parts, strict=True))
        return cls(source.shape, row_indices, column_indices, scores)

    @property
    def cells(self) -> IntArray:
        """Each pair's index in the flattened matrix."""
        return self.row_indices.astype(np.int64) * self.shape[1] + self.column_indices

    def filter(self, selection: NDArray[Any]) -> "Pairs":
        """Return the pairs that a mask or an increasing index array selects."""
        rows, columns = self.row_indices[selection], self.column_indices[selection]
        return Pairs(self.shape, rows, columns, self.scores[selection])

    def rows(self, rows: slice) -> FloatArray:
        """Return a new dense array with these probes' scores."""
        start, stop, _ = rows.indices(self.shape[0])
        listed = slice(*np.searchsorted(self.row_indices, [start, stop]))
        block = np.full((stop - start, self.shape[1]), np.nan, self.scores.dtype)
        block[self.row_indices[listed] - start, self.column_indices[listed]] = self.scores[listed]
        return block

    def take(self, probes: IntArray, gallery: IntArray) -> "Pairs":
        """Return the pairs in these rows and columns, either of which may repeat."""
        rows, entries = _join_indices(probes, self.row_indices)
        order = np.argsort(gallery, kind="stable")
        kept, positions = _join_indices(self.column_indices[entries], gallery[order])
        shape = len(probes), len(gallery)
        return Pairs(shape, rows[kept], order[positions], self.scores[entries[kept]])


def _join_indices(keys: IntArray, sorted_keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return the index pairs (i, j) at which `keys[i] == sorted_keys[j]`, sorted by i."""
    counts = np.bincount(sorted_keys, minlength=keys.max(initial=0) + 1)
    starts = np.cumsum(counts) - counts
    matches = concatenate_ranges(starts[keys], counts[keys])
    return np.repeat(np.arange(len(keys)), counts[keys]), matches
