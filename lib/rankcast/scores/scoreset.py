"""The container that readers, simulators and fusion produce, and that everything else takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import BoolArray, FloatArray, IntArray, StringArray
from rankcast._validation import validate_positive_integer
from rankcast.errors import InputError
from rankcast.parallel import map_jobs
from rankcast.scores import direction
from rankcast.scores.assembly import ScoreSetOptions, assemble_score_set
from rankcast.scores.axis_ids import get_frame_ids, resolve_axis_ids
from rankcast.scores.blocks import Block, Outcomes, select_top_listed, select_top_non_mated
from rankcast.scores.coverage import Truncation, compute_censoring_bounds, infer_sign_from_cut
from rankcast.scores.extension import append_samples, extend_score_set
from rankcast.scores.failures import MissingValue
from rankcast.scores.ids import ANONYMOUS_ID, Enrolment, to_id_array
from rankcast.scores.pairs import (
    build_candidate_pairs,
    build_pairs,
    reduce_pairs_to_subjects,
    to_score_vector,
)
from rankcast.scores.sources import (
    Embeddings,
    Matrix,
    Pairs,
    Source,
    split_cache_blocks,
    split_row_blocks,
)
from rankcast.scores.statistics import EMPTY_COLUMN, MatrixStatistics, mask_values

Result = TypeVar("Result")
Selection: TypeAlias = slice | Sequence[int] | IntArray | BoolArray

MAX_CELLS_IN_MEMORY = 10**9
_SAMPLE_FIELDS = {"probe_names": 0, "probe_cameras": 0, "gallery_names": 1, "gallery_cameras": 1}


@dataclass(frozen=True, eq=False, repr=False)
class ScoreSet:
    """Scores of probes (rows) against gallery templates (columns). Equal subject ids are mated.

    Build one with a `from_...` constructor or with `rankcast.read_scores`.

    Attributes
    ----------
    probe_ids, gallery_ids : ndarray of str
        The subject of each row and each column. An empty id is anonymous: a subject of its own
        that has no mate.
    probe_names, gallery_names : ndarray of str or None
        The samples' names, where they have names apart from their subjects.
    probe_cameras, gallery_cameras : ndarray of str or None
        The samples' cameras. A mated pair from one camera is excluded.
    higher_is_better : bool or None
        The direction, if it was given. `sign` infers it otherwise.
    coverage : {"full", "candidates", "sampled"}
        Whether absent comparisons failed, were cut from candidate lists, or were not sampled.
    top_k : int or None
        For candidate lists, the largest rank that they determine.
    has_ids : bool
        False for a set from `from_verification_scores`.
    name : str
        The name in messages and tables.
    origin : {"real", "simulated", "user-supplied"}
        Where the scores came from.
    notes : tuple of str
        What was inferred while reading, for the user to check.
    """

    source: Source
    probe_ids: StringArray
    gallery_ids: StringArray
    statistics: MatrixStatistics
    self_columns: IntArray  # for each probe, the column that is the same sample, or -1
    higher_is_better: bool | None = None
    probe_names: StringArray | None = None
    gallery_names: StringArray | None = None
    probe_cameras: StringArray | None = None
    gallery_cameras: StringArray | None = None
    coverage: str = "full"
    top_k: int | None = None
    truncation: Truncation | None = None
    unlisted_subject_count: int = 0  # enrolled subjects that have no column
    is_gallery_size_known: bool = True  # False if only candidate lists name the subjects
    has_ids: bool = True
    name: str = "scores"
    origin: str = "real"
    notes: tuple[str, ...] = ()
    parent: "ScoreSet | None" = None  # the set that decides the direction of a subset

    @classmethod
    def from_matrix(
        cls,
        matrix: ArrayLike,
        probe_ids: ArrayLike | None = None,
        gallery_ids: ArrayLike | None = None,
        **options: Unpack[ScoreSetOptions],
    ) -> "ScoreSet":
        """Build a set from a matrix. The keyword arguments apply to every constructor.

        Parameters
        ----------
        matrix : array_like or DataFrame
            Probes by gallery templates, with NaN or a mask for a missing comparison.
        probe_ids, gallery_ids : array_like, optional
            The subject of each row and each column. One list serves both axes of a square
            matrix. The default is a DataFrame's labels, or else mates on the diagonal.
        higher_is_better : bool, optional
            True for similarities and False for distances. Inferred from the mates by default.
        all_against_all : bool, optional
            Whether each probe is also in the gallery, so that its comparison with itself is left
            out. Inferred from sample names or symmetry by default.
        coverage : {"full", "candidates", "sampled"}, optional
            Whether absent comparisons failed, were cut from candidate lists, or were not sampled.
        top_k : int, optional
            The length at which candidate lists were cut, or 0 if nothing was cut.
        enrolled_count : int, optional
            The gallery's number of subjects, if candidate lists do not name them all.
        closed_set : bool, optional
            Whether a probe's subject that `gallery_ids` lacks is enrolled (candidate lists only).
        missing_value : float, list of float or "none", optional
            The values that mark a failed comparison. Detected by default.
        placeholder_id : str or list of str, optional
            Ids, such as "unknown", that label distractors and non-mated probes.
        probe_names, gallery_names, probe_cameras, gallery_cameras : array_like, optional
            Each sample's name and camera. Cameras select the Market-1501 protocol.
        validate : bool, default True
            Whether to raise for input that is probably misread.
        name, origin, notes : optional
            The attributes of the same names.

        Returns
        -------
        ScoreSet
        """
        source = Matrix.from_array(matrix)
        if probe_ids is None and gallery_ids is None and hasattr(matrix, "axes"):
            probe_ids, gallery_ids = get_frame_ids(matrix)
        ids = resolve_axis_ids(source.shape, probe_ids, gallery_ids)
        return assemble_score_set(cls, source, ids, options)

    @classmethod
    def from_embeddings(
        cls,
        probes: ArrayLike,
        gallery: ArrayLike | None = None,
        probe_ids: ArrayLike | None = None,
        gallery_ids: ArrayLike | None = None,
        metric: str = "cosine",
        **options: Unpack[ScoreSetOptions],
    ) -> "ScoreSet":
        """Build a set whose scores are computed in blocks from vectors.

        Parameters
        ----------
        probes, gallery : array_like
            One vector a row. Without `gallery`, every probe is compared with every other.
        probe_ids, gallery_ids : array_like, optional
            The subject of each vector.
        metric : {"cosine", "euclidean", "dot"}
            The comparison, which also sets the direction.
        **options
            As for `from_matrix`.

        Returns
        -------
        ScoreSet
        """
        if gallery is None:
            gallery, options["all_against_all"] = probes, True
        source = Embeddings.from_vectors(probes, gallery, metric)
        ids = resolve_axis_ids(source.shape, probe_ids, gallery_ids)
        options["higher_is_better"] = metric != "euclidean"
        if options.get("top_k") or options.get("coverage") not in (None, "full"):
            raise InputError("Embeddings give every score, so `top_k` and `coverage` do not apply.")
        return assemble_score_set(cls, source, ids, options)

    @classmethod
    def from_candidates(
        cls,
        candidate_scores: ArrayLike,
        candidate_indices: ArrayLike,
        probe_ids: ArrayLike,
        gallery_ids: ArrayLike,
        **options: Unpack[ScoreSetOptions],
    ) -> "ScoreSet":
        """Build a set from each probe's best candidates, such as FAISS's `D` and `I`.

        Time and memory follow the number of listed scores, not the gallery's size.

        Parameters
        ----------
        candidate_scores : array_like of shape (probe_count, K)
            The scores, in any order within a row. NaN is padding.
        candidate_indices : array_like of int, of shape (probe_count, K)
            Indices into `gallery_ids`. -1 is padding.
        probe_ids : array_like
            The subject of each probe.
        gallery_ids : array_like
            The subject of every enrolled template, listed or not.
        **options
            As for `from_matrix`.

        Returns
        -------
        ScoreSet
        """
        gallery_ids = _to_ids(gallery_ids, "gallery ids")
        pairs = build_candidate_pairs(candidate_scores, candidate_indices, len(gallery_ids))
        ids = to_id_array(probe_ids, pairs.shape[0], "probe ids"), gallery_ids
        options["coverage"] = "candidates"
        if options.get("closed_set") is None and not options.get("enrolled_count"):
            options["closed_set"] = False
        return assemble_score_set(cls, pairs, ids, options)

    @classmethod
    def from_pairs(
        cls,
        scores: ArrayLike,
        probe_indices: ArrayLike,
        gallery_indices: ArrayLike,
        probe_ids: ArrayLike,
        gallery_ids: ArrayLike,
        **options: Unpack[ScoreSetOptions],
    ) -> "ScoreSet":
        """Build a set from a list of comparisons, at a cost that follows their number.

        Parameters
        ----------
        scores : array_like
            One score for each comparison, or NaN if it failed.
        probe_indices, gallery_indices : array_like of int
            Each comparison's indices into `probe_ids` and `gallery_ids`. A gallery index of -1
            is padding, and a probe with nothing else is a failed search.
        probe_ids, gallery_ids : array_like
            The subject of each probe sample and each gallery template.
        **options
            As for `from_matrix`.

        Returns
        -------
        ScoreSet
        """
        ids = _to_ids(probe_ids, "probe ids"), _to_ids(gallery_ids, "gallery ids")
        vector, shape = to_score_vector(scores, "scores"), (len(ids[0]), len(ids[1]))
        pairs, failed_searches = build_pairs(vector, probe_indices, gallery_indices, shape)
        is_complete = len(pairs.scores) == shape[0] * shape[1]
        source = Matrix(pairs.rows(slice(None))) if is_complete else pairs
        result = assemble_score_set(cls, source, ids, options, failed_searches)
        is_known = result.top_k is None or options.get("enrolled_count") is not None
        return result.evolve(is_gallery_size_known=is_known)

    @classmethod
    def from_verification_scores(
        cls,
        mated_scores: ArrayLike,
        non_mated_scores: ArrayLike,
        **options: Unpack[ScoreSetOptions],
    ) -> "ScoreSet":
        """Build a set from scores without ids. It gives verification metrics only.

        Parameters
        ----------
        mated_scores, non_mated_scores : array_like
            One score for each comparison, or NaN if it failed.
        **options
            As for `from_matrix`.

        Returns
        -------
        ScoreSet
        """
        mated = to_score_vector(mated_scores, "mated_scores")
        scores = np.r_[mated, to_score_vector(non_mated_scores, "non_mated_scores")]
        # Each comparison is a probe of one subject, against that subject or an anonymous one.
        rows = np.arange(len(scores))
        pairs = Pairs((len(scores), 2), rows, (rows >= len(mated)).astype(np.intp), scores)
        ids = np.full(len(scores), "0"), np.array(["0", ANONYMOUS_ID])
        options.update({"coverage": "sampled", "all_against_all": False})
        return assemble_score_set(cls, pairs, ids, options).evolve(has_ids=False)

    def __post_init__(self) -> None:
        for field, axis in _SAMPLE_FIELDS.items():
            if (values := getattr(self, field)) is not None:
                object.__setattr__(self, field, to_id_array(values, self.shape[axis], field))

    def __repr__(self) -> str:
        size = f"{self.probe_count:,} probes, {self.gallery_size:,} subjects"
        return f"<ScoreSet {self.name!r}: {size if self.has_ids else f'{self.shape[0]:,} scores'}>"

    def evolve(self, **changes: Any) -> "ScoreSet":
        """Return `dataclasses.replace(self, **changes)`, without sorting unchanged ids again."""
        changed = replace(self, **changes)
        if "gallery_ids" not in changes:
            vars(changed)["enrolment"] = self.enrolment
        return changed

    # Subjects

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of probes and of gallery templates."""
        return self.source.shape

    @property
    def probe_count(self) -> int:
        """The number of probes."""
        return self.shape[0]

    @cached_property
    def enrolment(self) -> Enrolment:
        """The index from gallery templates to subjects."""
        return Enrolment.from_gallery_ids(self.gallery_ids)

    @property
    def subjects(self) -> StringArray:
        """The enrolled subjects, in the order of the columns of `to_similarities`."""
        return self.enrolment.subjects

    @property
    def gallery_size(self) -> int:
        """The number of enrolled subjects, however many templates they have."""
        return len(self.subjects) + self.unlisted_subject_count

    @cached_property
    def enrolled_indices(self) -> IntArray:
        """Each probe's subject as an index in `subjects`, or -1 if it is not enrolled."""
        return self.enrolment.find_subjects(self.probe_ids)

    @cached_property
    def excluded_pairs(self) -> tuple[IntArray, IntArray]:
        """The rows and columns of self-comparisons and same-camera mates, sorted by row."""
        rows = np.flatnonzero(self.self_columns >= 0)
        cells = rows * self.shape[1] + self.self_columns[rows]
        if self.probe_cameras is not None:
            pairs = self.enrolment.list_mated_pairs(self.enrolled_indices)
            mated_cells = pairs[0] * self.shape[1] + pairs[1]
            cells = np.union1d(cells, mated_cells[self.is_excluded(*pairs)])
        return np.divmod(cells, self.shape[1])

    @cached_property
    def mate_indices(self) -> IntArray:
        """Each probe's mate as an index in `subjects`, or -1 if it has no usable template."""
        excluded_counts = np.bincount(self.excluded_pairs[0], minlength=self.probe_count)
        has_template = self.enrolment.template_counts[self.enrolled_indices] > excluded_counts
        return np.where(has_template, self.enrolled_indices, -1)

    @property
    def is_mated(self) -> BoolArray:
        """Which probes have a mate in the gallery."""
        return self.mate_indices >= 0

    @cached_property
    def probe_subject_indices(self) -> IntArray:
        """Each probe's subject as a number, for resampling. Anonymous probes are all distinct."""
        is_anonymous = (self.probe_ids == ANONYMOUS_ID) | (not self.has_ids)
        indices = np.empty(self.probe_count, dtype=np.intp)
        ids, indices[~is_anonymous] = np.unique(self.probe_ids[~is_anonymous], return_inverse=True)
        indices[is_anonymous] = len(ids) + np.arange(is_anonymous.sum())
        return indices

    @property
    def mated_subjects(self) -> StringArray:
        """The subjects that have both a probe and a template, sorted."""
        return np.unique(self.probe_ids[self.is_mated])

    def is_mated_pair(self, rows: IntArray, columns: IntArray) -> BoolArray:
        """Return which pairs of a probe and a gallery column have the same subject."""
        return self.enrolled_indices[rows] == self.enrolment.subject_indices[columns]

    def is_excluded(self, rows: IntArray, columns: IntArray) -> BoolArray:
        """Return which pairs are self-comparisons, or mates from one camera."""
        is_excluded = self.self_columns[rows] == columns
        if self.probe_cameras is not None and self.gallery_cameras is not None:
            is_same_camera = self.probe_cameras[rows] == self.gallery_cameras[columns]
            is_excluded |= is_same_camera & self.is_mated_pair(rows, columns)
        return is_excluded

    def is_usable(self, rows: IntArray, columns: IntArray, scores: FloatArray) -> BoolArray:
        """Return which pairs have a score that is neither missing nor excluded."""
        is_missing = np.isnan(mask_values(scores.copy(), self.missing_values))
        return ~is_missing & ~self.is_excluded(rows, columns)

    # Direction and failures

    @cached_property
    def sign(self) -> int:
        """+1 for similarities and -1 for distances. Multiply by it to convert either way."""
        if self.higher_is_better is not None:
            return 1 if self.higher_is_better else -1
        if self.parent is not None:
            return self.parent.sign
        self.require_mates()
        if self.coverage == "sampled":  # a probe need not have comparisons of both kinds
            probability = direction.compute_pooled_win_probability(
                *self._as_similarities.pool_scores(by_subject=False)
            )
        else:
            outcomes = self._as_similarities.outcomes
            if self.top_k and not outcomes.non_mated_counts[outcomes.has_mated_score].any():
                raise InputError(
                    f"{self.name}: no candidate list has both a mate and a non-mate, so the "
                    "direction of the scores cannot be inferred. Pass `higher_is_better`."
                )
            probability = direction.compute_mate_win_probability(outcomes)
        if (
            self.top_k is not None
            and self._as_similarities.outcomes.has_mated_score[self.is_mated].all()
        ):
            # Mates that were appended from beyond the cut come last, whichever the direction.
            cut_sign = infer_sign_from_cut(self, self._as_similarities.listed_similarities)
            if cut_sign and cut_sign != direction.infer_sign(probability):
                raise InputError(
                    f"{self.name}: every mate is listed, but many come last, so the direction of "
                    "the scores is unclear. Pass `higher_is_better`."
                )
        return direction.require_sign(probability, self.name, self.notes)

    @cached_property
    def _as_similarities(self) -> "ScoreSet":
        """This set with higher scores taken as better."""
        return self.evolve(higher_is_better=True)

    @property
    def direction(self) -> str:
        """Either "similarity" or "distance"."""
        return "similarity" if self.sign > 0 else "distance"

    def with_direction(self, higher_is_better: bool) -> "ScoreSet":
        """Return this set with its direction given."""
        return self.evolve(higher_is_better=higher_is_better, parent=None)

    @property
    def missing_values(self) -> tuple[float, ...]:
        """The declared or detected values that mark a failed comparison, in the user's units."""
        return self.statistics.missing_values

    @property
    def failed_enrolments(self) -> BoolArray:
        """Which gallery columns are empty, or hold one constant worse than all other scores."""
        return (self.statistics.outlying == -self.sign) | (self.statistics.outlying == EMPTY_COLUMN)

    # Scores

    def to_matrix(self) -> FloatArray:
        """Return the scores as they were given.

        Returns
        -------
        ndarray
            A new array of probes by gallery templates, in the order and the units given.
        """
        self._check_memory_limit()
        return self.source.rows(slice(None))

    def read_rows(self, rows: slice) -> FloatArray:
        """Return these probes' scores in the user's units, with NaN if missing or excluded."""
        scores = mask_values(self.source.rows(rows), self.missing_values)
        start, stop, _ = rows.indices(self.probe_count)
        excluded_rows, excluded_columns = self.excluded_pairs
        inside = slice(*np.searchsorted(excluded_rows, [start, stop]))
        scores[excluded_rows[inside] - start, excluded_columns[inside]] = np.nan
        return scores

    def list_pairs(self) -> tuple[IntArray, IntArray, FloatArray]:
        """Return each comparison's row, column and score (the user's units, NaN if it failed)."""
        pairs = Pairs.from_source(self.source)
        pairs = pairs.filter(~self.is_excluded(pairs.row_indices, pairs.column_indices))
        scores = mask_values(pairs.scores, self.missing_values)
        return pairs.row_indices, pairs.column_indices, scores

    @property
    def is_listed(self) -> bool:
        """Whether the scores are stored as a list, for which dense blocks are wasteful."""
        return isinstance(self.source, Pairs)

    @cached_property
    def listed_similarities(self) -> Pairs:
        """The comparisons that have a score, by template, in which higher is better."""
        rows, columns, scores = self.list_pairs()
        return Pairs(self.shape, rows, columns, self.sign * scores).filter(~np.isnan(scores))

    def to_similarities(self, rows: slice = slice(None), *, by_subject: bool = True) -> FloatArray:
        """Return a new array in which higher is better and missing is `-inf`.

        Its columns are `subjects`, or the gallery templates as given if `by_subject` is false.
        """
        if rows == slice(None):
            self._check_memory_limit()
        scores = self.read_rows(rows)
        if self.sign < 0:
            np.negative(scores, out=scores)
        if self.source.may_be_missing or self.missing_values or len(self.excluded_pairs[0]):
            np.fmax(scores, -np.inf, out=scores)
        scores[:, np.flatnonzero(self.failed_enrolments)] = -np.inf
        return self.enrolment.reduce_templates(scores) if by_subject else scores

    def get_block(self, rows: slice = slice(None), *, by_subject: bool = True) -> Block:
        """Return these probes' similarities with the indices of their mates."""
        scores = self.to_similarities(rows, by_subject=by_subject)
        return Block(rows, scores, self.mate_indices[rows])

    def map_blocks(
        self,
        job: Callable[[Block], Result],
        label: str = "Scores",
        *,
        small: bool = False,
        by_subject: bool = True,
    ) -> Iterator[Result]:
        """Yield `job(block)` for each dense block of probes, in order and in bounded memory.

        `small` blocks are faster for a job that makes only a few passes over the scores.
        """
        _ = self.sign, self.mate_indices  # computed once here, not in every worker
        blocks = split_cache_blocks(self.source) if small else split_row_blocks(self.shape)
        return map_jobs(partial(_run_on_block, self, job, by_subject), blocks, label)

    @cached_property
    def outcomes(self) -> Outcomes:
        """How each probe's mate ranks among the non-mated subjects."""
        if self.higher_is_better is None and self.sign > 0:
            return self._as_similarities.outcomes
        if self.is_listed:
            pairs = reduce_pairs_to_subjects(self.listed_similarities, self.enrolment)
            return Outcomes.from_pairs(pairs, self.mate_indices)
        parts = self.map_blocks(Outcomes.from_block, "Ranking", small=True)
        return Outcomes.concatenate(list(parts))

    @cached_property
    def mated_comparisons(self) -> Pairs:
        """Every mated comparison's similarity, by template, with `-inf` if it failed."""
        if self.is_listed:
            rows, columns, scores = self.list_pairs()
            pairs = Pairs(self.shape, rows, columns, np.fmax(self.sign * scores, -np.inf))
            return pairs.filter(self.is_mated_pair(rows, columns))
        rows, columns = self.enrolment.list_mated_pairs(self.enrolled_indices)
        if self.enrolment.has_multiple_templates:
            job = partial(_read_mated_scores, self.enrolment, self.enrolled_indices)
            scores = np.concatenate(list(self.map_blocks(job, small=True, by_subject=False)))
        else:
            scores = self.outcomes.mated_scores[rows]
        return Pairs(self.shape, rows, columns, scores).filter(~self.is_excluded(rows, columns))

    def find_top_non_mated(self, count: int) -> tuple[FloatArray, IntArray]:
        """Find each probe's best non-mated subjects, each scored by its best template.

        Parameters
        ----------
        count : int
            How many subjects to return for each probe.

        Returns
        -------
        scores : ndarray of shape (probe_count, count)
            Similarities, best first, padded with `-inf`.
        subject_indices : ndarray of int, of shape (probe_count, count)
            Indices in `subjects`, padded with -1. The choice among tied subjects is arbitrary.
        """
        count = validate_positive_integer(count, "count")
        if self.is_listed:
            pairs = reduce_pairs_to_subjects(self.listed_similarities, self.enrolment)
            is_non_mated = pairs.column_indices != self.mate_indices[pairs.row_indices]
            return select_top_listed(pairs.filter(is_non_mated), count)
        parts = self.map_blocks(partial(select_top_non_mated, count), "Top scores", small=True)
        scores, subject_indices = map(np.concatenate, zip(*parts, strict=True))
        return scores, subject_indices

    @cached_property
    def censoring_bounds(self) -> FloatArray:
        """The similarity at or below which each probe's unlisted scores lie.

        It is `-inf` for a complete row or a failed search.
        """
        if self.truncation is None:
            return np.full(self.probe_count, -np.inf)
        return compute_censoring_bounds(self, self.truncation)

    def pool_scores(self, *, by_subject: bool = True) -> tuple[FloatArray, FloatArray]:
        """Return all mated and all non-mated similarities, per subject or per comparison."""
        pairs = self.listed_similarities if self.is_listed else None
        if pairs is None:
            scores = self.to_similarities(by_subject=by_subject)
            subjects = np.arange(scores.shape[1]) if by_subject else self.enrolment.subject_indices
            is_mated = self.enrolled_indices[:, None] == subjects
        else:
            pairs = reduce_pairs_to_subjects(pairs, self.enrolment) if by_subject else pairs
            columns = pairs.column_indices
            subjects = columns if by_subject else self.enrolment.subject_indices[columns]
            scores, is_mated = pairs.scores, self.enrolled_indices[pairs.row_indices] == subjects
        is_present = scores > -np.inf
        return scores[is_mated & is_present], scores[~is_mated & is_present]

    # Subsets and extensions

    def take(self, probes: Selection = slice(None), gallery: Selection = slice(None)) -> "ScoreSet":
        """Select rows and columns. The direction and the failure markers carry over.

        Parameters
        ----------
        probes, gallery : slice, array of int or array of bool
            The rows and the columns to keep. Candidate lists must keep every column.

        Returns
        -------
        ScoreSet
        """
        indices = np.arange(self.shape[0])[probes], np.arange(self.shape[1])[gallery]
        rows, columns = indices
        if not len(rows) or not len(columns):
            raise InputError(f"{self.name}: the selection leaves no probes or no gallery.")
        new_columns = np.full(self.shape[1] + 1, -1)  # the last entry maps -1 to -1
        new_columns[columns] = np.arange(len(columns))
        if self.top_k is not None and np.any(new_columns[:-1] < 0):
            self.require_complete("Selecting part of the gallery")
        higher_is_better = self.sign > 0 if "sign" in vars(self) else self.higher_is_better
        changes = {
            field: values[indices[axis]]
            for field, axis in _SAMPLE_FIELDS.items()
            if (values := getattr(self, field)) is not None
        }
        if not np.array_equal(columns, np.arange(self.shape[1])):
            changes["gallery_ids"] = self.gallery_ids[columns]
        return self.evolve(
            source=self.source.take(rows, columns),
            probe_ids=self.probe_ids[rows],
            statistics=self.statistics.take(columns),
            self_columns=new_columns[self.self_columns[rows]],
            truncation=self.truncation and self.truncation.take(rows),
            higher_is_better=higher_is_better,
            parent=self if higher_is_better is None else None,
            **changes,
        )

    def select(self, subjects: ArrayLike, gallery: ArrayLike | None = None) -> "ScoreSet":
        """Select some subjects' probes and templates.

        Parameters
        ----------
        subjects : array_like
            The subjects whose probes to keep.
        gallery : array_like, optional
            The subjects whose templates to keep. The default is `subjects`, or the whole gallery
            for candidate lists.

        Returns
        -------
        ScoreSet
        """
        is_probe = np.isin(self.probe_ids, _to_ids(subjects, "subjects"))
        if gallery is None and self.top_k is not None:
            return self.take(is_probe)
        enrolled_ids = _to_ids(subjects if gallery is None else gallery, "subjects")
        return self.take(is_probe, np.isin(self.gallery_ids, enrolled_ids))

    def shuffle_subjects(self, seed: int = 0) -> StringArray:
        """Return the mated subjects in a random order that is independent of rows and columns."""
        self.require_mates()
        return np.random.default_rng(seed).permutation(self.mated_subjects)

    def sample(self, subjects: int, seed: int = 0) -> "ScoreSet":
        """Draw a pilot: random subjects, with all their probes and templates.

        Parameters
        ----------
        subjects : int
            How many subjects to draw from those that have both a probe and a template.
        seed : int
            The random seed.

        Returns
        -------
        ScoreSet
        """
        if self.top_k is not None:
            self.require_complete("Drawing a pilot")
        candidates = self.shuffle_subjects(seed)
        if not 1 <= subjects <= len(candidates):
            raise InputError(
                f"{self.name}: cannot draw {subjects:,} subjects from the {len(candidates):,} "
                "that have both a probe and a gallery template."
            )
        return self.select(candidates[:subjects])

    def split(self, parts: int | Sequence[float] = 2, seed: int = 0) -> "list[ScoreSet]":
        """Split the mated subjects at random into disjoint sets.

        Parameters
        ----------
        parts : int or sequence of float
            The number of equal sets, or the sets' proportions.
        seed : int
            The random seed.

        Returns
        -------
        list of ScoreSet
        """
        if self.top_k is not None:
            self.require_complete("Splitting the gallery")
        cumulative = np.cumsum([1.0] * parts if isinstance(parts, int) else parts)
        subjects = self.shuffle_subjects(seed)
        boundaries = (cumulative[:-1] / cumulative[-1] * len(subjects)).astype(int)
        return [self.select(part) for part in np.split(subjects, boundaries)]

    def with_scores(
        self, matrix: ArrayLike, *, name: str, higher_is_better: bool = True
    ) -> "ScoreSet":
        """Return other scores for the same probes and templates. Only NaN marks a failure."""
        source = Matrix.from_array(matrix)
        if source.shape != self.shape:
            raise InputError(f"Expected scores of shape {self.shape}, but got {source.shape}.")
        if self.top_k is not None:
            self.require_complete("Replacing the scores")
        return self.with_direction(higher_is_better).evolve(
            source=source if self.coverage == "full" else Pairs.from_source(source),
            statistics=MatrixStatistics.create_unadjusted(self.shape[1]),
            name=name,
            notes=(),
        )

    def with_distractors(
        self,
        distractors: "ScoreSet | ArrayLike | None" = None,
        *,
        embeddings: ArrayLike | None = None,
        missing_value: MissingValue = None,
    ) -> "ScoreSet":
        """Enrol more subjects, each with one template and no id, that are no probe's mate.

        Parameters
        ----------
        distractors : array_like or ScoreSet, optional
            Scores of this set's probes (rows) against the distractors, in this set's units.
        embeddings : array_like, optional
            The distractors' vectors instead, if this set came from embeddings.
        missing_value : optional
            As for `from_matrix`, for the added scores.

        Returns
        -------
        ScoreSet
        """
        return extend_score_set(self, distractors, embeddings, missing_value, axis=1)

    def with_non_mated_probes(
        self,
        non_mated: "ScoreSet | ArrayLike | None" = None,
        *,
        embeddings: ArrayLike | None = None,
        missing_value: MissingValue = None,
    ) -> "ScoreSet":
        """Add probes, with no ids, whose subjects are not enrolled.

        Parameters
        ----------
        non_mated : array_like or ScoreSet, optional
            Scores of the new probes (rows) against this set's gallery, in this set's units.
            Candidate lists take a `ScoreSet` of candidate lists.
        embeddings : array_like, optional
            The probes' vectors instead, if this set came from embeddings.
        missing_value : optional
            As for `from_matrix`, for the added scores.

        Returns
        -------
        ScoreSet
        """
        return extend_score_set(self, non_mated, embeddings, missing_value, axis=0)

    def append_columns(self, ids: StringArray) -> "ScoreSet":
        """Return a listed set with one more empty gallery column for each of `ids`."""
        shape = self.probe_count, self.shape[1] + len(ids)
        return append_samples(self, replace(Pairs.from_source(self.source), shape=shape), ids, 1)

    # Preconditions

    def require_mates(self) -> None:
        """Raise `InputError` if no probe has a mate in the gallery."""
        if not self.is_mated.any():
            raise InputError(
                f"{self.name}: no probe has a mate in the gallery. Probe subjects look like "
                f'"{self.probe_ids[0]}" and gallery subjects like "{self.gallery_ids[0]}". '
                "Mates need equal ids, or a `truth` file. Scores with no mates need "
                "`higher_is_better`, and give false positive rates only."
            )

    def require_identification(self, task: str) -> None:
        """Raise `InputError` unless probes searched the whole gallery. `task` opens a sentence."""
        if not self.has_ids:
            raise InputError(
                f"{self.name} has no subject ids, so it gives verification metrics only. {task} "
                "needs each probe's scores against a gallery."
            )
        if self.coverage == "sampled":
            raise InputError(
                f"{self.name} holds sampled pairs, so it gives verification metrics only. {task} "
                "needs each probe's scores against the whole gallery, or its best candidates. If "
                'the absent comparisons failed, pass `coverage="full"`.'
            )

    def require_known_gallery(self, task: str) -> None:
        """Raise `InputError` unless probes searched a whole gallery of known size."""
        self.require_identification(task)
        if not self.is_gallery_size_known:
            raise InputError(
                f"{self.name} lists only each probe's best candidates. {task} needs the size of "
                "the gallery that was searched: pass `enrolled_count` or `gallery_labels`."
            )

    def require_complete(self, task: str) -> None:
        """Raise `InputError` for sampled pairs or candidate lists. `task` opens a sentence."""
        self.require_identification(task)
        if self.top_k is not None:
            raise InputError(
                f"{self.name} lists only each probe's top {self.top_k}. {task} needs the scores "
                "that were cut off. Export every probe's score against the whole gallery."
            )

    def _check_memory_limit(self) -> None:
        """Raise `InputError` if the dense matrix would exceed `MAX_CELLS_IN_MEMORY`."""
        if self.shape[0] * self.shape[1] > MAX_CELLS_IN_MEMORY:
            raise InputError(
                f"{self.name}: this needs all {self.shape[0]:,} by {self.shape[1]:,} scores in "
                f"memory, and the limit is {MAX_CELLS_IN_MEMORY:,}. Use a sample of the subjects."
            )


def require_scores(value: object, parameter_name: str = "scores") -> None:
    """Raise `InputError` if `value`, such as an array or a path, is not a `ScoreSet`."""
    if not isinstance(value, ScoreSet):
        raise InputError(
            f"Expected a ScoreSet as {parameter_name}, but got a value of type "
            f"{type(value).__name__}. Use rankcast.read_scores for a file, or "
            "rankcast.ScoreSet.from_matrix for an array."
        )


def _to_ids(values: ArrayLike, parameter_name: str) -> StringArray:
    """Convert any number of ids to a 1-D array of strings."""
    ids = np.atleast_1d(np.asarray(values))
    return to_id_array(ids, len(ids), parameter_name) if ids.size else np.array([], dtype=str)


def _run_on_block(
    scores: ScoreSet, job: Callable[[Block], Result], by_subject: bool, rows: slice
) -> Result:
    """Return `job` applied to the block of these rows."""
    return job(scores.get_block(rows, by_subject=by_subject))


def _read_mated_scores(enrolment: Enrolment, subject_indices: IntArray, block: Block) -> FloatArray:
    """Return the scores of every mated pair in a block whose columns are templates."""
    return block.scores[enrolment.list_mated_pairs(subject_indices[block.rows])]
