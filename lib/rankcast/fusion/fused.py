"""Build the fused `ScoreSet`: complete rows a block of probes at a time, or candidate lists."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.fusion.alignment import AlignedScores
from rankcast.fusion.combiner import Combiner
from rankcast.parallel import generate_batches, map_jobs
from rankcast.scores import ScoreSet
from rankcast.scores.coverage import Truncation
from rankcast.scores.sources import Matrix, Pairs
from rankcast.scores.statistics import MatrixStatistics

MAX_STORED_SCORES = 10**8
_BLOCK_SCORES = 2**16
_MIN_COHORT_BLOCK_ROWS, _MAX_COHORT_BLOCK_SCORES = 32, 2**21


@dataclass(frozen=True)
class FusedScores:
    """A source of scores for a `ScoreSet`. A subject's templates share its fused score."""

    matchers: AlignedScores
    combiner: Combiner
    has_cohort: bool
    selected_columns: IntArray | None = None
    """The gallery columns that remain after `take`. A probe's context is still all of them."""
    may_be_missing: ClassVar[bool] = True

    @property
    def shape(self) -> tuple[int, int]:
        probe_count, column_count = self.matchers.first_set.shape
        selected = self.selected_columns
        return probe_count, column_count if selected is None else len(selected)

    def rows(self, rows: slice) -> FloatArray:
        """Return these probes' fused scores, with NaN where there is none."""
        start, stop, _ = rows.indices(self.shape[0])
        subject_count = self.matchers.first_set.gallery_size
        # Small blocks stay in the CPU cache, but matrix products need several rows.
        row_count = _BLOCK_SCORES // subject_count
        if self.has_cohort or not isinstance(self.matchers.first_set.source, Matrix):
            max_rows = _MAX_COHORT_BLOCK_SCORES // subject_count
            row_count = max(row_count, min(_MIN_COHORT_BLOCK_ROWS, max_rows))
        batches = generate_batches(stop - start, row_count)
        blocks = [slice(start + batch.start, start + batch.stop) for batch in batches]
        fused = np.empty((stop - start, self.shape[1]))
        for batch, block in zip(batches, map_jobs(self._fuse_block, blocks, "Fusing"), strict=True):
            fused[batch] = block
        return fused

    def take(self, probes: IntArray, gallery: IntArray) -> Self:
        """Return the source restricted to these row and column indices."""
        selected = gallery if self.selected_columns is None else self.selected_columns[gallery]
        return replace(self, matchers=self.matchers.take(probes), selected_columns=selected)

    def to_source(self) -> "Matrix | FusedScores":
        """Return the scores computed now if they fit in memory, and otherwise this lazy source."""
        is_small = self.shape[0] * self.shape[1] <= MAX_STORED_SCORES
        return Matrix(self.rows(slice(None))) if is_small else self

    def _fuse_block(self, rows: slice) -> FloatArray:
        """Return the fused scores of `rows`, in the first matcher's column order."""
        scores, first = self.matchers.get_block(rows), self.matchers.first_set
        fused = self.combiner.fuse_scores(scores)
        fused = np.where((scores.max(axis=0) > -np.inf) & (fused > -np.inf), fused, np.nan)
        fused = fused.take(self.matchers.subject_columns[first.enrolment.subject_indices], axis=1)
        excluded_rows, excluded_columns = first.excluded_pairs
        is_inside = (excluded_rows >= rows.start) & (excluded_rows < rows.stop)
        fused[excluded_rows[is_inside] - rows.start, excluded_columns[is_inside]] = np.nan
        return fused if self.selected_columns is None else fused[:, self.selected_columns]


def derive_fused_set(
    template: ScoreSet, inputs: AlignedScores, name: str, **changes: object
) -> ScoreSet:
    """Return similarities with the ids of `template`, the origin of `inputs`, and `changes`."""
    origins = {scores.origin for scores in inputs.score_sets}
    origin = next(
        (origin for origin in ("simulated", "user-supplied") if origin in origins), "real"
    )
    return template.evolve(
        higher_is_better=True,
        parent=None,
        statistics=MatrixStatistics.create_unadjusted(template.shape[1]),
        name=name,
        origin=origin,
        notes=(),
        **changes,
    )


def build_fused_lists(
    template: ScoreSet,
    inputs: AlignedScores,
    fused: FloatArray,
    subject_indices: IntArray,
    name: str,
) -> ScoreSet:
    """Return fused scores as a `ScoreSet` of candidate lists, with the ids of `template`.

    `fused` and `subject_indices` have shape (probe_count, candidate_count): each candidate's score,
    or `-inf` for padding, and its index in `template.subjects`.
    `inputs` give the result's origin and `top_k`.
    """
    rows, positions = np.nonzero(fused > -np.inf)
    scores, columns = fused[rows, positions], subject_indices[rows, positions]
    if template.enrolment.has_multiple_templates:
        entries, columns = template.enrolment.list_mated_pairs(columns)
        rows, scores = rows[entries], scores[entries]
    has_list = np.bincount(rows, minlength=len(fused)) > 0
    score_range = (float(scores.min()), float(scores.max())) if len(scores) else (0.0, 0.0)
    return derive_fused_set(
        template,
        inputs,
        name,
        source=Pairs(template.shape, rows, columns, scores),
        coverage="candidates",
        top_k=min(matcher.top_k or fused.shape[1] for matcher in inputs.score_sets),
        truncation=Truncation(has_list, np.zeros_like(has_list), score_range),
    )
