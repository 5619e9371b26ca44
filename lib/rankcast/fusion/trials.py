"""Identification trials as arrays: the training data of a combiner."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.fusion.normalization import ScoreNormalizer


@dataclass(frozen=True)
class Trials:
    """One trial for each probe, with rows and columns sorted by id.

    Attributes
    ----------
    scores : ndarray of shape (matcher_count, probe_count, subject_count)
        Similarities. A missing score is `-inf`.
    mate_indices : ndarray of shape (probe_count,)
        The column of each probe's mate, or -1 for a non-mated probe.
    subject_indices : ndarray of shape (probe_count,)
        Each probe's subject. A split keeps the probes of one subject together.
    cohort : ndarray of shape (matcher_count, cohort_size, subject_count), optional
        Similarities of cohort probes against the same subjects.
    gallery_cohort : ndarray of shape (matcher_count, cohort_size, subject_count), optional
        Similarities of the gallery's own references against the other subjects.
    normalizers : tuple of ScoreNormalizer
        Each matcher's non-mated quantiles, which `fit_fusion` provides.
    enrolled_count : int, optional
        The gallery size, if each row holds one probe's candidates instead of every subject.
    """

    scores: FloatArray
    mate_indices: IntArray
    subject_indices: IntArray
    cohort: FloatArray | None = None
    gallery_cohort: FloatArray | None = None
    normalizers: tuple[ScoreNormalizer, ...] = ()
    enrolled_count: int | None = None

    @property
    def matcher_count(self) -> int:
        return len(self.scores)

    @property
    def gallery_size(self) -> int:
        return self.enrolled_count or self.scores.shape[2]

    @property
    def is_mated_pair(self) -> BoolArray:
        """Shape (probe_count, subject_count), and true in the column of each probe's mate."""
        return self.mate_indices[:, None] == np.arange(self.scores.shape[2])

    @cached_property
    def mated_scores(self) -> FloatArray:
        """Shape (matcher_count, probe_count), with `-inf` where there is no mated score."""
        scores = self.scores[:, np.arange(len(self.mate_indices)), self.mate_indices]
        return np.where(self.mate_indices >= 0, scores, -np.inf)

    @property
    def mated_subject_count(self) -> int:
        """The number of subjects for which some matcher has a mated score."""
        return len(np.unique(self.subject_indices[(self.mated_scores > -np.inf).any(axis=0)]))

    def take(self, probes: IntArray | BoolArray | slice) -> "Trials":
        """Return the trials of `probes` (indices, a mask or a slice), with the whole gallery."""
        rows = np.arange(len(self.mate_indices))[probes]
        return replace(
            self,
            scores=self.scores.take(rows, axis=1),
            mate_indices=self.mate_indices[rows],
            subject_indices=self.subject_indices[rows],
        )

    def split_subjects(self, seed: int) -> BoolArray:
        """Return a mask of the probes of a random half of the mated subjects and of the others."""
        subjects = np.unique(self.subject_indices, return_inverse=True)[1]
        is_mated = np.bincount(subjects, (self.mated_scores > -np.inf).any(axis=0)) > 0
        order = np.lexsort([np.random.default_rng(seed).permutation(len(is_mated)), is_mated])
        return np.argsort(order)[subjects] % 2 == 0

    def select_mated(self) -> "Trials":
        """Return the trials in which at least one matcher has a mated score."""
        has_mated_score = (self.mated_scores > -np.inf).any(axis=0)
        return self if has_mated_score.all() else self.take(np.flatnonzero(has_mated_score))
