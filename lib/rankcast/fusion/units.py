"""Detect scores in other units, or another matcher's, from the stored non-mated distribution.

Each probe's row gives a location, in standard deviations, and a log scale. An input is rejected if
the median of either differs from training by more than a fixed tolerance, which allows for another
population, plus the sampling error of its probes.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from rankcast._typing import FloatArray
from rankcast.fusion.candidates import CandidateLists
from rankcast.fusion.codec import INLINE, JsonKey
from rankcast.fusion.normalization import STANDARD_NORMAL, ScoreNormalizer
from rankcast.scores import ScoreSet
from rankcast.scores.sampling import select_evenly

_TOLERANCES = np.array([2.0, np.log(1.5)])  # of the location and the log scale
_MIN_ROW_LENGTH, _RANK_COUNT = 10, 200
_MAX_ROWS, _MAX_SCORES_READ = 200, 4 * 10**6
_OUTLIER_DEVIATIONS = 12


@dataclass(frozen=True)
class NonMatedDistribution:
    """A matcher's non-mated training scores: their quantiles, and how rows vary.

    Attributes
    ----------
    normalizer : ScoreNormalizer
        The pooled quantiles.
    row_medians, row_deviations : ndarray of shape (2,)
        The median and the largest deviation from it of the rows' location and log scale. NaN if
        training had no complete rows.
    """

    normalizer: Annotated[ScoreNormalizer, INLINE]
    row_medians: Annotated[FloatArray, JsonKey("row_medians")]
    row_deviations: Annotated[FloatArray, JsonKey("row_deviations")]

    @classmethod
    def from_scores(cls, scores: ScoreSet, normalizer: ScoreNormalizer) -> Self:
        """Measure the rows of the training `scores`."""
        medians, deviations = np.full((2, 2), np.nan)
        if scores.top_k is None:
            for index, values in enumerate(_measure_rows(scores, normalizer)[:2]):
                if len(values := values[~np.isnan(values)]):
                    medians[index] = np.median(values)
                    deviations[index] = np.abs(values - medians[index]).max()
        return cls(normalizer, medians, deviations)

    def describe_mismatch(self, scores: ScoreSet, tolerance_factor: float) -> str | None:
        """Return how `scores` differ from training, or None if they are consistent with it."""
        tolerances = tolerance_factor * _TOLERANCES
        if scores.top_k is not None or np.isnan(self.row_medians[0]):
            offsets = _measure_list_offsets(scores, self.normalizer)
            deviation = np.nan_to_num(self.row_deviations[0], nan=2)
            return _describe_location(_find_offset(offsets, tolerances[0], deviation))
        locations, log_scales, skews = _measure_rows(scores, self.normalizer)
        locations, log_scales = locations - self.row_medians[0], log_scales - self.row_medians[1]
        if log_ratio := _find_offset(log_scales, tolerances[1], self.row_deviations[1]):
            return f"their non-mated scores have {np.exp(log_ratio):.3g} times the spread"
        # Mates and hard non-mated scores lengthen the upper tail, unless the direction is reversed.
        low, middle, high = self.normalizer.inverse_transform_normal(np.array([-2.5, 0, 2.5]))
        if high - middle > 0.8 * (middle - low) and _find_offset(skews, 0.25, 1) < 0:
            tolerances[0] /= 4
        return _describe_location(_find_offset(locations, tolerances[0], self.row_deviations[0]))


def has_reversed_mates(scores: ScoreSet) -> bool:
    """Return whether the mates rank significantly below the middle of their complete rows."""
    if scores.top_k is not None or not scores.is_mated.any():
        return False
    outcomes = _sample_probes(scores).outcomes
    is_ranked = outcomes.has_mated_score & (outcomes.non_mated_counts > 0)
    losses = (outcomes.higher_ranked_counts + outcomes.tied_counts / 2)[is_ranked]
    fractions = losses / outcomes.non_mated_counts[is_ranked]
    # A random rank has mean 1/2 and a standard deviation near 0.3.
    return len(fractions) > 0 and fractions.mean() > max(0.75, 0.5 + 1.5 / len(fractions) ** 0.5)


def _sample_probes(scores: ScoreSet) -> ScoreSet:
    """Return evenly spaced probes of `scores`, few enough to read quickly."""
    max_rows = _MAX_ROWS if scores.top_k else min(_MAX_ROWS, _MAX_SCORES_READ // scores.shape[1])
    if scores.probe_count <= max(max_rows, 8):
        return scores
    return scores.take(select_evenly(scores.probe_count, max(max_rows, 8)))


def _measure_rows(scores: ScoreSet, normalizer: ScoreNormalizer) -> FloatArray:
    """Return the location, log scale and log tail ratio of sampled rows, or NaN if undefined."""
    block = _sample_probes(scores).to_similarities(by_subject=False)
    ordered, counts = np.sort(-block, axis=1), (block > -np.inf).sum(axis=1)
    is_usable = (counts >= _MIN_ROW_LENGTH) & (
        ordered[np.arange(len(block)), counts - 1] > ordered[:, 0]
    )
    ordered, counts = -ordered[is_usable], counts[is_usable, None]
    high, median, low = np.take_along_axis(ordered, (counts - 1) * np.arange(3) // 2, 1).T
    # Evenly spaced ranks, without either end, which may be the mate.
    ranks = 1 + (counts - 2) * np.linspace(0, 1, 2 * _RANK_COUNT + 1)[1::2]
    body = np.take_along_axis(ordered, ranks.astype(int), 1).astype(float)
    deviations = np.abs(body - median[:, None])
    # Ties with the median are left out, so that a sparse row has the same scale at any length.
    untied_fractions = (deviations > 0).mean(axis=1)
    has_spread = untied_fractions * counts[:, 0].clip(max=_RANK_COUNT) >= _MIN_ROW_LENGTH / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        log_scales = np.where(
            has_spread, np.log(deviations.mean(axis=1) / untied_fractions), np.nan
        )
        log_tail_ratios = np.log(high - median) - np.log(median - low)
    return np.array([normalizer.transform_normal(body).mean(axis=1), log_scales, log_tail_ratios])


def _measure_list_offsets(scores: ScoreSet, normalizer: ScoreNormalizer) -> FloatArray:
    """Return how far the middle of each candidate list is from the quantile of its rank."""
    if not scores.is_gallery_size_known:
        return np.empty(0)
    lists = CandidateLists.from_scores(_sample_probes(scores))
    lengths = (lists.scores > -np.inf).sum(axis=1)
    rows = np.flatnonzero(lengths >= 4)
    ranks = lengths[rows] // 2
    expected = [STANDARD_NORMAL.inv_cdf(1 - rank / scores.gallery_size) for rank in ranks]
    return normalizer.compute_normal_offsets(lists.scores[rows, ranks], np.array(expected))


def _find_offset(offsets: FloatArray, tolerance: float, max_deviation: float) -> float:
    """Return the median of the rows' `offsets` if it exceeds the tolerance, and otherwise 0.

    It is also 0 if a row is within `tolerance` and far from the other rows: that probe is in the
    training units, and the others must not decide its result.
    """
    if not len(offsets := offsets[np.isfinite(offsets)]):
        return 0
    median = float(np.median(offsets))
    # One row may be as extreme as any in training, but the median of many rows is robust.
    if not abs(median) > tolerance + 2 * max_deviation / len(offsets) ** 0.75:
        return 0
    distances = np.abs(offsets - median)
    is_outlier = distances > max(_OUTLIER_DEVIATIONS * np.median(distances), 3 * tolerance)
    return 0 if np.any(is_outlier & (np.abs(offsets) < tolerance)) else median


def _describe_location(offset: float) -> str | None:
    """Return the message for a location `offset` in standard deviations, or None if it is 0."""
    direction = "better" if offset > 0 else "worse"
    message = f"their non-mated scores are {abs(offset):.1f} standard deviations {direction}"
    return message if offset else None
