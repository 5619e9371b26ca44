"""Merge candidate lists that differ between matchers, treating an unlisted score as censored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.fusion.normalization import ScoreNormalizer
from rankcast.scores import ScoreSet
from rankcast.scores.blocks import Block, select_top_listed
from rankcast.scores.pairs import reduce_pairs_to_subjects
from rankcast.scores.sources import to_numeric_matrix

MAX_LIST_LENGTH = 500
_LOG_RATIO_SLOPE = 3.0
"""The slope of a matcher's log-likelihood ratio per standard deviation, below a list's end."""
_CORRELATION_GRID = np.linspace(0, 0.95, 20)


@dataclass(frozen=True)
class CandidateLists:
    """One matcher's best subjects for each probe.

    Attributes
    ----------
    scores : ndarray of shape (probe_count, list_length)
        Similarities, best first, padded with `-inf`.
    subject_indices : ndarray of shape (probe_count, list_length)
        Padded with -1.
    bounds : ndarray of shape (probe_count,)
        The similarity at or below which the unlisted scores lie, or `-inf` if they are missing.
    """

    scores: FloatArray
    subject_indices: IntArray
    bounds: FloatArray

    @classmethod
    def from_matrix(cls, scores: FloatArray, length: int) -> Self:
        """Return the best `length` columns of each row of similarities."""
        length = min(length, scores.shape[1])
        columns = scores.argpartition(-length)[:, -length:]
        columns = np.take_along_axis(columns, np.take_along_axis(-scores, columns, 1).argsort(), 1)
        top = np.take_along_axis(scores, columns, 1).astype(float)
        return cls(top, np.where(top > -np.inf, columns, -1), top[:, -1])

    @classmethod
    def from_arrays(
        cls,
        scores: ArrayLike,
        indices: ArrayLike,
        sign: int = 1,
        failure_values: Sequence[float] = (),
    ) -> Self:
        """Return a search engine's lists as sorted similarities. Index -1 is padding."""
        similarities = sign * to_numeric_matrix(scores, "`candidate_scores`").astype(float)
        subjects = to_numeric_matrix(indices, "`candidate_indices`")
        if similarities.shape != subjects.shape or subjects.dtype.kind not in "iu":
            raise InputError(
                "Each array of `candidate_indices` must hold integers and have its scores' shape "
                f"{similarities.shape}; got {subjects.dtype} and {subjects.shape}."
            )
        is_listed = (
            (subjects >= 0) & np.isfinite(similarities) & ~np.isin(similarities, failure_values)
        )
        similarities[~is_listed] = -np.inf
        order = np.argsort(-similarities, axis=1, kind="stable")
        subjects = np.where(is_listed, subjects.astype(np.int64), -1)
        bounds = similarities.min(axis=1, where=is_listed, initial=np.inf)
        return cls(
            np.take_along_axis(similarities, order, 1),
            np.take_along_axis(subjects, order, 1),
            np.where(is_listed.any(axis=1), bounds, -np.inf),
        )

    @classmethod
    def from_scores(cls, scores: ScoreSet) -> Self:
        """Return the lists of `scores`, or of complete rows, cut at `MAX_LIST_LENGTH` subjects."""
        if scores.truncation is None or scores.top_k is None:
            parts = scores.map_blocks(_list_block_candidates, "Listing", small=True)
            return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))
        pairs = reduce_pairs_to_subjects(scores.listed_similarities, scores.enrolment)
        lengths = np.bincount(pairs.row_indices, minlength=scores.probe_count)
        # An entry beyond `top_k` is a mate that was appended, which no live search would return.
        max_length = lengths.max() if scores.enrolment.has_multiple_templates else scores.top_k
        top, subject_indices = select_top_listed(
            pairs, int(np.clip(max_length, 1, MAX_LIST_LENGTH))
        )
        last_scores = top[np.arange(len(top)), lengths.clip(1, top.shape[1]) - 1]
        truncation = scores.truncation
        bounds = np.where(
            truncation.is_cut_at_score, truncation.get_score_cutoff(scores.sign), -np.inf
        )
        is_cut = truncation.is_cut_at_length | (lengths > top.shape[1])
        return cls(top.astype(float), subject_indices, np.where(is_cut, last_scores, bounds))


def _list_block_candidates(block: Block) -> CandidateLists:
    """Return the best `MAX_LIST_LENGTH` subjects of each probe of `block`."""
    return CandidateLists.from_matrix(block.scores, MAX_LIST_LENGTH)


@dataclass(frozen=True)
class MergedCandidates:
    """The union of the matchers' lists for each probe.

    Attributes
    ----------
    scores : ndarray of shape (matcher_count, probe_count, candidate_count)
        Similarities, with `-inf` where a matcher has none.
    subject_indices : ndarray of shape (probe_count, candidate_count)
        In increasing order, padded with -1.
    bounds : ndarray of shape (matcher_count, probe_count)
    """

    scores: FloatArray
    subject_indices: IntArray
    bounds: FloatArray

    @classmethod
    def from_lists(cls, lists: Sequence[CandidateLists]) -> Self:
        """Merge `lists`, whose subject indices refer to one gallery."""
        probe_count = len(lists[0].bounds)
        if any(len(matcher.bounds) != probe_count for matcher in lists):
            raise InputError("Every matcher needs a candidate list for each probe.")
        stride = max(int(matcher.subject_indices.max()) for matcher in lists) + 2
        positions = [np.nonzero(matcher.subject_indices >= 0) for matcher in lists]
        keys = [p[0] * stride + m.subject_indices[p] for m, p in zip(lists, positions, strict=True)]
        union = np.unique(np.concatenate(keys))
        rows, subjects = np.divmod(union, stride)
        columns = np.arange(len(union)) - np.searchsorted(rows, rows)
        subject_indices = np.full((probe_count, columns.max(initial=0) + 1), -1)
        subject_indices[rows, columns] = subjects
        scores = np.full((len(lists), *subject_indices.shape), -np.inf)
        for matrix, matcher, position, key in zip(scores, lists, positions, keys, strict=True):
            cells = position[0], columns[np.searchsorted(union, key)]
            np.maximum.at(matrix, cells, matcher.scores[position])  # a subject's best template
        return cls(scores, subject_indices, np.array([matcher.bounds for matcher in lists]))

    @property
    def is_listed(self) -> BoolArray:
        return self.scores > -np.inf

    def estimate_correlations(self, gallery_size: int) -> FloatArray:
        """Return the Gaussian copula's correlations that explain how much the lists overlap."""
        from scipy.special import ndtr, ndtri

        correlations, is_listed = np.eye(len(self.scores)), self.is_listed
        fractions = (is_listed.sum(axis=2).mean(axis=1) / gallery_size).clip(1e-12, 0.999)
        grid = _CORRELATION_GRID[:, None]
        for first, second in combinations(range(len(correlations)), 2):
            normal = -ndtri(fractions[first] * np.linspace(0.005, 0.995, 100))
            expected = ndtr((grid * normal + ndtri(fractions[second])) / np.sqrt(1 - grid**2))
            # One entry of each overlap is usually the mate.
            overlaps = ((is_listed[first] & is_listed[second]).sum(axis=1) - 1).clip(min=0)
            observed = overlaps.sum() / max(1, is_listed[first].sum())
            correlation = np.interp(observed, expected.mean(axis=1), _CORRELATION_GRID)
            correlations[first, second] = correlations[second, first] = correlation
        return correlations

    def impute_censored(
        self, normalizers: Sequence[ScoreNormalizer], correlations: FloatArray
    ) -> Self:
        """Replace each censored score by the score that has the same likelihood ratio.

        Given the other matchers' scores, a non-mated normal value z is Gaussian. With a log ratio
        a z, the event z < bound has the log ratio log E[exp(a z) | z < bound], which has a closed
        form. It is near the bound for correlated matchers, and far below it for independent ones.
        """
        from scipy.special import log_ndtr

        is_listed, imputed, slope = self.is_listed, self.scores.copy(), _LOG_RATIO_SLOPE
        pairs = zip(normalizers, self.scores, strict=True)
        normal = np.where(is_listed, [n.transform_normal(scores) for n, scores in pairs], 0)
        for index, normalizer in enumerate(normalizers):
            is_censored = ~is_listed[index] & (self.bounds[index, :, None] > -np.inf)
            rows, columns = np.nonzero(is_censored & (self.subject_indices >= 0))
            # The most correlated matcher that lists the candidate predicts it.
            weights = np.where(is_listed[:, rows, columns], correlations[index, :, None], -1)
            correlation = weights.max(axis=0)
            means = correlation * normal[weights.argmax(axis=0), rows, columns]
            stds = np.sqrt(1 - correlation**2)
            margins = (normalizer.transform_normal(self.bounds[index, rows]) - means) / stds
            truncation = log_ndtr(margins - slope * stds) - log_ndtr(margins)
            scores = normalizer.inverse_transform_normal(
                means + slope * stds**2 / 2 + truncation / slope
            )
            imputed[index, rows, columns] = np.minimum(scores, self.bounds[index, rows])
        return replace(self, scores=imputed)
