"""The weighted sum that maximises the training rank-1 rate (eq. 4, section 3.1)."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.fusion.codec import JsonKey
from rankcast.fusion.paper.pairs import (
    MinMaxScaler,
    PairCombiner,
    find_non_mated_pairs,
    select_complete_trials,
)
from rankcast.fusion.trials import Trials

# The grid excludes 0 and 1, so an uninformative matcher still breaks the other's ties. The
# logarithmic part serves a heavy-tailed matcher, whose scaled scores are nearly all close to 0.
_UNIFORM_GRID, _LOG_GRID = (np.arange(1000) + 0.5) / 1000, 10.0 ** np.arange(-14, -3)
WEIGHT_GRID = np.concatenate([_LOG_GRID, _UNIFORM_GRID, 1 - _LOG_GRID[::-1]])
_MAX_SWEEPS = 10


@dataclass(frozen=True)
class WeightedSum(PairCombiner):
    """Weights from the paper's grid search for two matchers, and coordinate ascent for more."""

    weights: Annotated[FloatArray, JsonKey("weights")]

    @classmethod
    def fit(cls, trials: Trials, seed: int) -> Self:
        trials = select_complete_trials(trials)
        scaler, matcher_count = MinMaxScaler.fit(trials), trials.matcher_count
        margins, trial_indices = _compute_margins(trials, scaler)
        weights, max_correct = np.full(matcher_count, 1 / matcher_count), -np.inf
        for _ in range(_MAX_SWEEPS if matcher_count > 2 else 1):
            previous_max = max_correct
            for index in range(matcher_count if matcher_count > 2 else matcher_count - 1):
                is_searched = np.arange(matcher_count) == index
                other_weights = np.where(is_searched, 0, weights)
                other_weights /= other_weights.sum()
                correct_counts = _count_correct_by_weight(
                    margins[index], other_weights @ margins, trial_indices, len(trials.mate_indices)
                )
                if correct_counts.max() >= max_correct:
                    max_correct = correct_counts.max()
                    weight = _select_median_weight(WEIGHT_GRID[correct_counts == max_correct])
                    weights = np.where(is_searched, weight, other_weights * (1 - weight))
            if max_correct == previous_max:
                break
        return cls(scaler, weights)

    def combine_pairs(self, pairs: FloatArray) -> FloatArray:
        return (self.weights[:, None] * pairs).sum(axis=0)


def _select_median_weight(optimal_weights: FloatArray) -> float:
    """Return the median of tied weights, among those on the uniform grid if there are any."""
    uniform_weights = np.intersect1d(optimal_weights, _UNIFORM_GRID)
    candidates = uniform_weights if len(uniform_weights) else optimal_weights
    return candidates[len(candidates) // 2]


def _compute_margins(trials: Trials, scaler: MinMaxScaler) -> tuple[FloatArray, IntArray]:
    """Return mated minus non-mated scaled scores as (matcher, pair), and each pair's trial.

    Pairs that are below the mate on every matcher are omitted, since no weight lets them win.
    """
    mated = trials.mated_scores
    can_outrank = (trials.scores >= mated[:, :, None]).any(axis=0)
    rows, columns = np.nonzero(find_non_mated_pairs(trials) & can_outrank)
    return (mated[:, rows] - trials.scores[:, rows, columns]) / scaler.ranges[:, None], rows


def _count_correct_by_weight(
    first: FloatArray, second: FloatArray, trial_indices: IntArray, trial_count: int
) -> FloatArray:
    """Return the number of rank-1 trials at each w of `WEIGHT_GRID`, from two matchers' margins.

    A margin `w * first + (1 - w) * second` changes sign at most once. So a trial is correct on one
    interval of w, and one pass over the pairs gives the same result as brute force.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        roots = second / (second - first)
    increasing, decreasing = first > second, first < second
    lower, upper = np.zeros(trial_count), np.ones(trial_count)
    np.maximum.at(lower, trial_indices[increasing], roots[increasing])
    np.minimum.at(upper, trial_indices[decreasing], roots[decreasing])
    upper[trial_indices[(first == second) & (first < 0)]] = 0
    tie_counts = np.bincount(trial_indices[(first == 0) & (second == 0)], minlength=trial_count)
    credits, edge_count = 1 / (1 + tie_counts), len(WEIGHT_GRID) + 1
    start = np.searchsorted(WEIGHT_GRID, lower, side="right")
    stop = np.maximum(np.searchsorted(WEIGHT_GRID, upper), start)
    increments = np.bincount(start, credits, edge_count) - np.bincount(stop, credits, edge_count)
    return np.cumsum(increments)[:-1].round(6)
