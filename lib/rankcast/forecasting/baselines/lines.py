"""Straight lines through the pilot's exact sub-gallery curve, over its last decade of sizes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rankcast._typing import FloatArray
from rankcast.metrics import subgallery_rate
from rankcast.scores import ScoreSet

_FITTED_SIZE_COUNT = 20
_MIN_PROBABILITY = 1e-12  # keeps the logarithm and the probit finite

Transform = Callable[[FloatArray], FloatArray]


def _extrapolate_line(
    scores: ScoreSet,
    gallery_sizes: ArrayLike,
    rank: int,
    transform_size: Transform,
    transform_error_rate: Transform,
) -> FloatArray:
    """Fit the transformed error rate against the transformed size, and evaluate the line."""
    pilot_size = scores.gallery_size
    min_size = min(max(pilot_size / 10, rank + 1), pilot_size)
    sizes = np.unique(np.geomspace(min_size, pilot_size, _FITTED_SIZE_COUNT).round())
    x = transform_size(sizes)
    y = transform_error_rate(_clip_probability(1 - subgallery_rate(scores, sizes, rank)))
    slope = np.linalg.lstsq((x - x.mean())[:, None], y - y.mean())[0]
    return y.mean() + slope * (transform_size(np.array(gallery_sizes, float, ndmin=1)) - x.mean())


def _clip_probability(probabilities: FloatArray) -> FloatArray:
    """Move probabilities into the open interval (0, 1)."""
    return probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)


def predict_log_linear_rates(
    scores: ScoreSet, gallery_sizes: ArrayLike, rank: int = 1, seed: int = 0
) -> FloatArray:
    """Extrapolate the rate linearly in ln N (Friedman et al. 2022)."""
    return (1 - _extrapolate_line(scores, gallery_sizes, rank, np.log, np.asarray)).clip(0, 1)


def predict_probit_line_rates(
    scores: ScoreSet, gallery_sizes: ArrayLike, rank: int = 1, seed: int = 0
) -> FloatArray:
    """Extrapolate the probit of the error rate linearly in the probit of rank / (N + 1)."""

    def transform_size(sizes: FloatArray) -> FloatArray:
        return special.ndtri(_clip_probability(rank / (sizes + 1)))

    probits = _extrapolate_line(scores, gallery_sizes, rank, transform_size, special.ndtri)
    return special.ndtr(-probits)


def predict_power_law_rates(
    scores: ScoreSet, gallery_sizes: ArrayLike, rank: int = 1, seed: int = 0
) -> FloatArray:
    """Extrapolate the logarithm of the error rate linearly in ln N (NISTIR 8271)."""
    log_error_rates = _extrapolate_line(scores, gallery_sizes, rank, np.log, np.log)
    return 1 - np.exp(log_error_rates.clip(max=0))
