"""Step 2 of the pipeline: remove the pilot's units, and choose the scores to tabulate tails at."""

from dataclasses import dataclass

import numpy as np

from rankcast._typing import BoolArray, FloatArray
from rankcast.forecasting.grid import ScoreGrid
from rankcast.forecasting.score_scale import ScoreScale, find_score_scale
from rankcast.forecasting.summary import PilotSummary

MAX_TRAINING_PROBE_COUNT = 2048
NON_MATED_KNOT_COUNT = 16
MATED_QUANTILE_LEVELS = (0, 0.01, 0.03, 0.07, 0.13, 0.2, 0.3, 0.4, 0.5, 0.62, 0.75, 0.87, 0.96, 1)
TAIL_OFFSETS = (1, 2, 3, 4, 5, 6, 7.5, 9, 11, 13, 16, 20, 26, 36, 60, 150, 600, 5e3, 1e5, 1e7)
"""Grid points above the tail's origin, in units of its scale: about one for each factor of e."""
_LINEAR_RANGE = 20
"""Up to about this offset, interpolation between grid points is linear."""
MAXIMUM_OFFSETS = (0.3, 1.5)
"""Grid points above the pilot's maximum score, in units of the spacing of its highest scores."""


@dataclass(frozen=True)
class PreprocessedPilot:
    """A pilot in standard units: `(score - center) / scale`.

    Attributes
    ----------
    top_scores : ndarray of shape (probe_count, 16)
    mated_scores : ndarray of shape (probe_count,)
        Censored from below at the probe's last top score, as a candidate list would censor them.
        A non-mated probe has its best non-mated score here.
    is_mated : ndarray of shape (probe_count,)
    center, scale : float
        Location and scale of the pooled top scores, in the pilot's units.
    score_scale : ScoreScale
        The values that scores can take, in the pilot's units.
    tail_origin, tail_scale : float
        A high non-mated quantile, and the rise in score that makes non-mated scores e times rarer.
    maximum, maximum_spacing : float
        The highest score, and its distance from the next highest tenth of the probes.
    pooled_scores : ndarray of shape (probe_count * 16,)
        The top scores of all probes, in ascending order.
    knots : ndarray of shape (52,)
        Order statistics of `pooled_scores`, quantiles of the mated scores and extrapolated points.
    """

    top_scores: FloatArray
    mated_scores: FloatArray
    is_mated: BoolArray
    center: float
    scale: float
    score_scale: ScoreScale
    tail_origin: float
    tail_scale: float
    maximum: float
    maximum_spacing: float
    pooled_scores: FloatArray
    knots: FloatArray

    @property
    def step(self) -> float:
        """The spacing of the lattice that the scores lie on, or 0 if there is none."""
        return self.score_scale.step / self.scale

    @property
    def grid(self) -> FloatArray:
        """The knots in ascending order."""
        return np.sort(self.knots)

    def create_grid(self) -> ScoreGrid:
        """Return the grid in the pilot's units."""
        scores = self.center + self.scale * self.grid
        origin = self.center + self.scale * self.tail_origin
        return ScoreGrid(scores, origin, _LINEAR_RANGE * self.scale * self.tail_scale)


def _interpolate_order_statistics(sorted_scores: FloatArray, ranks: FloatArray) -> FloatArray:
    """Return the scores at fractional `ranks`, where rank 1 is the last of `sorted_scores`."""
    count = len(sorted_scores)
    return np.interp(count - ranks, np.arange(count), sorted_scores)


def _find_lower_bound(scores: FloatArray, step: float) -> tuple[float, float]:
    """Return a bound that shortens an empty range above the lowest score, and the gap it leaves."""
    lowest = scores.min()
    higher_scores = scores[scores > lowest]
    if not len(higher_scores):
        return lowest, 0.0
    next_score = higher_scores.min()
    gap = min(next_score - lowest, (np.median(higher_scores) - next_score + step) or np.inf)
    return (lowest if gap == next_score - lowest else next_score - gap), gap


def preprocess_pilot(summary: PilotSummary) -> PreprocessedPilot:
    """Standardize a pilot by order statistics, which are continuous in each score."""
    top_scores, is_mated = summary.top_scores, summary.is_mated
    probe_count = len(top_scores)
    mated_scores = np.where(
        is_mated, np.maximum(summary.mated_scores, top_scores[:, -1]), top_scores[:, 0]
    )
    scores = np.column_stack([mated_scores, top_scores])
    score_scale = find_score_scale(scores)
    step = score_scale.step
    lower_bound, lower_gap = _find_lower_bound(scores, step)
    scores = np.maximum(scores, lower_bound)
    pooled_scores = np.sort(scores[:, 1:], axis=None)

    # A larger pilot than any in training is read at the same quantiles as the largest of those.
    first_rank = max(1, probe_count / MAX_TRAINING_PROBE_COUNT)
    tail_rank = first_rank * (4 + np.sqrt(probe_count / first_rank) / 3)
    ranks = np.array([probe_count / 8, probe_count, 4 * probe_count, tail_rank, 7.4 * tail_rank])
    high, center, low, tail_origin, tail_base = _interpolate_order_statistics(pooled_scores, ranks)
    scale = (high - low + step / 2 + lower_gap * np.mean(pooled_scores == lower_bound)) or 1.0
    tail_scale = (tail_origin - tail_base) / 2 + 0.02 * scale + step / 4
    best_scores = np.sort(scores[:, :2].max(axis=1))
    maximum, high_best = _interpolate_order_statistics(
        best_scores, np.array([first_rank, 2 + probe_count / 10])
    )
    maximum_spacing = maximum - high_best + 1e-7 * (maximum - center + scale) + step

    non_mated_ranks = np.geomspace(first_rank, len(pooled_scores), NON_MATED_KNOT_COUNT)
    reference_scores = scores[is_mated, 0] if is_mated.any() else scores[:, 0]
    knots = np.concatenate(
        [
            _interpolate_order_statistics(pooled_scores, non_mated_ranks),
            np.quantile(reference_scores, MATED_QUANTILE_LEVELS),
            tail_origin + tail_scale * np.array(TAIL_OFFSETS),
            best_scores[-1] + maximum_spacing * np.array(MAXIMUM_OFFSETS),
        ]
    )
    scores = (scores - center) / scale
    return PreprocessedPilot(
        top_scores=scores[:, 1:],
        mated_scores=scores[:, 0],
        is_mated=is_mated,
        center=center,
        scale=scale,
        score_scale=score_scale,
        tail_origin=(tail_origin - center) / scale,
        tail_scale=tail_scale / scale,
        maximum=(maximum - center) / scale,
        maximum_spacing=maximum_spacing / scale,
        pooled_scores=(pooled_scores - center) / scale,
        knots=(score_scale.round_up(knots) - center) / scale,
    )
