"""What vendors do to scores before reporting them: normalize, transform, truncate and round."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logsumexp, ndtr

from rankcast._typing import FloatArray

ScoreMap: TypeAlias = Callable[[FloatArray], FloatArray]

_MAP_PROBABILITIES = {
    "identity": 0.6,
    "piecewise": 0.08,
    "convex": 0.06,
    "concave": 0.04,
    "confidence": 0.12,
    "percentile": 0.05,
    "row_standardized": 0.025,
    "row_softmax": 0.025,
}


class ScoreTransform(NamedTuple):
    """A monotone map of each probe's scores.

    Attributes
    ----------
    apply : callable
        From raw to reported scores. If it depends on the pilot, it takes only the pilot's scores.
    depends_on_pilot : bool
        Whether the map was fitted on the pilot. A larger gallery would refit it, so its ranks are
        those of the raw scores, and its thresholds are undefined.
    """

    apply: ScoreMap
    depends_on_pilot: bool = False


def draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a value between `low` and `high` whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _draw_monotone_map(rng: Generator, name: str) -> ScoreMap:
    """Draw an increasing map of standardized scores."""
    if name == "piecewise":
        knots = np.array([-50, -2, -1, 0, 1, 2, 3.5, 5, 8, 1e4])
        log_slopes = np.cumsum(rng.normal(0, rng.uniform(0.05, 0.4), len(knots)))
        values = np.cumsum(np.diff(knots, prepend=knots[0]) * np.exp(log_slopes - log_slopes[3]))
        return lambda scores: np.interp(scores, knots, values)
    if name == "convex":
        rate = draw_log_uniform(rng, 0.15, 5)
        return lambda scores: np.exp((rate * scores).clip(-60, 60)) / rate
    if name == "concave":
        rate = draw_log_uniform(rng, 0.1, 1.5)
        return lambda scores: -np.exp((-rate * scores).clip(-60, 60)) / rate
    if name == "confidence":
        link, slope = (expit, draw_log_uniform(rng, 0.7, 6))
        if rng.random() < 0.2:
            link, slope = ndtr, draw_log_uniform(rng, 0.5, 1.5)
        midpoint, decimals = rng.uniform(-3, 3), rng.choice([2, 2, 2, 3, 4, 6, 15, 15, 15, 15])
        return lambda scores: link(slope * (scores - midpoint)).round(decimals)
    return lambda scores: scores


def _draw_quantizer(rng: Generator, pilot_scores: FloatArray) -> ScoreMap:
    """Draw rounding, saturation and a cutoff, each with a small probability."""
    non_mated_scores = pilot_scores[:, 1:]
    scale = np.median(non_mated_scores[:, 0] - non_mated_scores[:, -1])
    step = draw_log_uniform(rng, 0.02, 0.9) * scale * (rng.random() < 0.1)
    phase, upper_bound, cutoff, filler = rng.random(), np.inf, -np.inf, -np.inf
    if rng.random() < 0.03:
        upper_bound = float(np.quantile(pilot_scores[:, 0], rng.uniform(0.1, 0.9)))
    if rng.random() < 0.07:
        cutoff = float(np.quantile(non_mated_scores, 1 - draw_log_uniform(rng, 1e-3, 0.9)))
        filler = cutoff - scale * rng.choice([0, draw_log_uniform(rng, 0.3, 20)], p=[0.4, 0.6])

    def quantize(scores: FloatArray) -> FloatArray:
        scores = np.where(scores < cutoff, filler, scores.clip(max=max(upper_bound, cutoff)))
        return np.round(scores / step + phase) if step > 0 else scores

    return quantize


def draw_transform(rng: Generator, pilot_scores: FloatArray) -> ScoreTransform:
    """Draw a transform to suit `pilot_scores`: each probe's mated and top non-mated scores."""
    mated_level, center, base = np.median(pilot_scores[:, [0, 1, -1]], axis=0)
    # For Gaussian scores, this unit is about one standard deviation.
    unit = 0.6 * (center - base) + 0.12 * abs(mated_level - center) + 0.1 * pilot_scores.std()
    unit = unit or 1.0
    name = rng.choice(list(_MAP_PROBABILITIES), p=list(_MAP_PROBABILITIES.values()))
    if name == "percentile":
        values = np.sort(pilot_scores[:, int(rng.random() < 0.25) :], axis=None)
        values, counts = np.unique(values, return_counts=True)
        ranks = np.cumsum(counts) - counts / 2
        return ScoreTransform(lambda scores: np.interp(scores, values, ranks), True)
    if name == "row_softmax":
        rate = draw_log_uniform(rng, 1, 6) / unit
        log_totals = logsumexp(rate * pilot_scores, axis=1, keepdims=True)
        return ScoreTransform(
            lambda scores: np.exp((rate * scores - log_totals).clip(max=60)), True
        )
    if name == "row_standardized":
        means = pilot_scores[:, 1:].mean(axis=1, keepdims=True)
        stds = pilot_scores[:, 1:].std(axis=1, keepdims=True) + rng.uniform(0.1, 1) * unit
        return ScoreTransform(lambda scores: (scores - means) / stds, True)
    monotone_map = _draw_monotone_map(rng, name)
    quantize = _draw_quantizer(rng, monotone_map((pilot_scores - center) / unit))
    return ScoreTransform(lambda scores: quantize(monotone_map((scores - center) / unit)))
