"""Normalise a matcher's scores by its non-mated training distribution."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated, Self

import numpy as np

from rankcast._typing import FloatArray
from rankcast.fusion.codec import JsonKey

STANDARD_NORMAL = NormalDist()
_QUANTILE_LEVELS = np.array([STANDARD_NORMAL.cdf(z) for z in np.arange(-2.5, 3.1, 0.25)])
_TAIL_KNOT_COUNT = 12


@dataclass(frozen=True)
class ScoreNormalizer:
    """Quantiles of the non-mated training scores, and the matching standard normal quantiles."""

    quantiles: Annotated[FloatArray, JsonKey("quantiles")]
    normal_values: Annotated[FloatArray, JsonKey("normal_values")]

    @classmethod
    def fit(
        cls, non_mated_scores: FloatArray, mated_scores: FloatArray, censored_count: int = 0
    ) -> Self:
        """Estimate the quantiles. `mated_scores` set the scale if the others are constant.

        `censored_count` further non-mated scores were cut from candidate lists, and count as lower
        than every listed one. The quantiles then describe the upper half of the listed scores.
        """
        ordered = np.sort(non_mated_scores)
        if len(ordered) and ordered[0] < ordered[-1]:
            levels = _QUANTILE_LEVELS
            if censored_count:
                levels = 1 - np.geomspace(0.5, min(0.1, 10 / len(ordered)), _TAIL_KNOT_COUNT)
            quantiles = np.unique(ordered[(levels * len(ordered)).astype(int)])
            if len(quantiles) == 1:  # nearly all tie, as in a sparse matrix
                quantiles = np.unique([ordered[0], quantiles[0], ordered[-1]])
            # Tied scores get their mean rank.
            ranks = (ordered.searchsorted(quantiles) + ordered.searchsorted(quantiles, "right")) / 2
            levels = (ranks + censored_count) / (len(ordered) + censored_count)
            return cls(quantiles, np.array([STANDARD_NORMAL.inv_cdf(level) for level in levels]))
        scores = np.concatenate([ordered[:1], mated_scores])
        low, high = (scores.min(), scores.max()) if len(scores) else (0.0, 1.0)
        return cls(np.array([low, high if high > low else low + 1 + abs(low)]), np.array([0, 3.0]))

    def transform_normal(self, scores: FloatArray) -> FloatArray:
        """Return the standard normal value with the same non-mated quantile level as each score."""
        knots, values = self.quantiles, self.normal_values
        result = np.interp(scores, knots, values)
        for sign, end in (1, -1), (-1, 0):
            is_outside = scores > knots[end] if sign > 0 else scores < knots[end]
            excess = (scores[is_outside] - knots[end]) / self._compute_tail_scale(sign, end)
            result[is_outside] += compress_tails(excess, 2)
        return result

    def inverse_transform_normal(self, normal: FloatArray) -> FloatArray:
        """Return the scores that `transform_normal` maps to the values `normal`."""
        result = np.interp(normal, self.normal_values, self.quantiles)
        for sign, end in (1, -1), (-1, 0):
            excess = sign * (sign * (normal - self.normal_values[end])).clip(min=0)
            result += 2 * np.sinh(excess / 2) * self._compute_tail_scale(sign, end)
        return result

    def compute_normal_offsets(self, scores: FloatArray, expected: FloatArray) -> FloatArray:
        """Return the normal values of `scores` minus `expected`, less the extrapolation's error.

        Beyond the last knot a normal value is uncertain, by about its distance from that knot.
        """
        offsets = self.transform_normal(scores) - expected
        errors = np.abs(expected - expected.clip(*self.normal_values[[0, -1]]))
        return np.sign(offsets) * (np.abs(offsets) - errors).clip(min=0)

    def _compute_tail_scale(self, sign: int, end: int) -> float:
        """Return the score range of the last standard deviation before the knot `end`."""
        knots, values = self.quantiles, self.normal_values
        inner_score = np.interp(values[end] - sign, values, knots)
        return float((knots[end] - inner_score) * sign / min(1, values[-1] - values[0]))

    def transform_linear(self, scores: FloatArray) -> FloatArray:
        """Return robust z-scores (non-mated median 0, scale 1), with outliers compressed."""
        knots, values = self.quantiles, self.normal_values
        scale = (knots[-1] - knots[0]) / (values[-1] - values[0])
        return compress_tails((scores - np.interp(0, values, knots)) / scale, 6)


def compress_tails(values: FloatArray, linear_range: float) -> FloatArray:
    """Apply an arcsinh that is nearly linear within `linear_range` and logarithmic beyond it."""
    return linear_range * np.arcsinh(values / linear_range)
