"""ClassExReg, the forecast of Zheng, Achanta and Benjamini (2018).

The rate in a gallery of N is the mean of F(mated score)^(N - 1) over probes. The method models the
probit of F with Gaussian basis functions, and fits their weights to the pilot's exact curve.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from rankcast._typing import FloatArray, IntArray
from rankcast.metrics import subgallery_rate
from rankcast.prediction.binomial import compute_rank_probability
from rankcast.scores import ScoreSet

_BANDWIDTHS = np.arange(1, 11) / 10
_SUBSAMPLE_COUNT = 20
_FITTED_SIZE_COUNT = 50
_PROBIT_GRID = np.linspace(-12, 12, 601)


@lru_cache(maxsize=64)
def _build_basis(bandwidth: float, comparison_count: int) -> FloatArray:
    """Return each basis function's mass on `_PROBIT_GRID` as a column. The last is for F = 1."""
    max_center = -special.ndtri(1 / comparison_count)
    centers = np.linspace(-max_center, max_center, 2 * int(np.ceil(max_center / bandwidth)) - 1)
    densities = np.exp(-0.5 * ((_PROBIT_GRID[:, None] - centers) / bandwidth) ** 2)
    return np.column_stack([densities / densities.sum(axis=0), np.eye(len(_PROBIT_GRID))[-1]])


def _compute_grid_rank_probabilities(sizes: IntArray, rank: int = 1) -> FloatArray:
    """Return the rank probability for each size (rows) and each point of `_PROBIT_GRID`."""
    return compute_rank_probability(special.ndtr(-_PROBIT_GRID), sizes[:, None], rank)


def _fit_weights(design: FloatArray, curve: FloatArray) -> FloatArray:
    """Return the non-negative least-squares weights of the columns of `design`."""
    return optimize.nnls(design, curve, maxiter=100 * design.shape[1])[0]


def _subsample_half(scores: ScoreSet, rng: np.random.Generator) -> ScoreSet:
    """Return a random half of the mated subjects, with a random half of the distractors."""
    groups = scores.mated_subjects, np.setdiff1d(scores.subjects, scores.mated_subjects)
    halves = [rng.permutation(group)[: (len(group) + 1) // 2] for group in groups]
    return scores.select(np.concatenate(halves))


def predict_classexreg_rates(
    scores: ScoreSet, gallery_sizes: ArrayLike, rank: int = 1, seed: int = 0
) -> FloatArray:
    """Fit the basis at the bandwidth that best extrapolates from halves to the whole pilot."""
    pilot_size, rng = scores.gallery_size, np.random.default_rng(seed)
    grid = np.linspace(0, pilot_size, _FITTED_SIZE_COUNT + 1)[1:]
    sizes = np.unique(grid.round().clip(min=1).astype(int))
    curve, probabilities = subgallery_rate(scores, sizes), _compute_grid_rank_probabilities(sizes)
    half_sizes = sizes[sizes <= (pilot_size + 1) // 2]
    half_curves = [
        subgallery_rate(_subsample_half(scores, rng), half_sizes) for _ in range(_SUBSAMPLE_COUNT)
    ]

    def compute_validation_error(basis: FloatArray) -> float:
        design = probabilities @ basis
        rates = [design[-1] @ _fit_weights(design[: len(half_sizes)], c) for c in half_curves]
        return np.mean((np.array(rates) - curve[-1]) ** 2)

    comparison_count = max(int(scores.is_mated.sum()) * pilot_size, 4)
    bases = (_build_basis(bandwidth, comparison_count) for bandwidth in _BANDWIDTHS)
    basis = min(bases, key=compute_validation_error)
    mixture = basis @ _fit_weights(probabilities @ basis, curve)
    rates = _compute_grid_rank_probabilities(np.atleast_1d(gallery_sizes), rank) @ mixture
    return rates.clip(0, 1)
