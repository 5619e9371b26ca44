"""The values that a matcher's scores can take: a lattice if rounded, a bound if saturated."""

from dataclasses import dataclass

import numpy as np

from rankcast._typing import FloatArray, IntArray

_LATTICE_TOLERANCE = 0.02
"""How far a score may lie from a lattice point, in steps."""
_SATURATION_COUNT = 3
"""The highest score is an upper bound if this many probes reach it exactly."""


@dataclass(frozen=True)
class ScoreScale:
    """The attainable similarities.

    Attributes
    ----------
    observed_scores : ndarray
        The distinct scores in the pilot's summary, in ascending order.
    origin, step : float
        Scores lie at `origin + k * step` for integers k. Continuous scores have step 0.
    upper_bound : float
        The highest possible score, or infinity if the pilot shows none.
    """

    observed_scores: FloatArray
    origin: float
    step: float
    upper_bound: float

    def round_up(self, scores: FloatArray) -> FloatArray:
        """Return the lowest lattice point at or above each score. Continuous scores are kept."""
        if not self.step:
            return scores
        return self.origin + self.step * np.ceil((scores - self.origin) / self.step - 1e-4)

    def to_threshold(self, score: float) -> float:
        """Return the attainable threshold that accepts the same scores as `score` does.

        It is an observed score where one is near, so that rounding errors cannot reject that score.
        """
        score = min(float(self.round_up(np.asarray(score))), self.upper_bound)
        if not self.step:
            return score
        is_near = np.abs(self.observed_scores - score) < _LATTICE_TOLERANCE * self.step
        if is_near.any():
            return float(self.observed_scores[is_near][0])
        unit = 10.0 ** (4 - np.floor(np.log10(self.step)))
        return float(np.floor(score * unit + 0.3) / unit)


def _find_lattice(values: FloatArray, counts: IntArray) -> tuple[float, float]:
    """Return the origin and step of the lattice that holds nine tenths of the scores, or step 0."""
    repeated_values = values[counts > 1]
    if len(repeated_values) < 2:
        return 0.0, 0.0
    origin, extent = repeated_values[-1], repeated_values[-1] - repeated_values[0]
    step = extent / np.round(extent / np.diff(repeated_values).min())
    # The lowest value is left out, because it is often a filler for all scores below a cutoff.
    positions = (values[1:] - origin) / step
    is_on_lattice = np.abs(positions - np.round(positions)) < _LATTICE_TOLERANCE
    if extent > 1e6 * step or np.average(is_on_lattice, weights=counts[1:]) < 0.9:
        return 0.0, 0.0
    return float(origin), float(step)


def find_score_scale(scores: FloatArray) -> ScoreScale:
    """Infer the scale from `scores`, which has a row for each probe."""
    values, counts = np.unique(scores, return_counts=True)
    is_saturated = np.count_nonzero(scores.max(axis=1) == values[-1]) >= _SATURATION_COUNT
    upper_bound = float(values[-1]) if is_saturated else np.inf
    return ScoreScale(values, *_find_lattice(values, counts), upper_bound)
