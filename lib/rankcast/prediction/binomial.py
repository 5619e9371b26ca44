"""The identification rate at any gallery size, from two score distributions (eq. 3 to 8)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rankcast._typing import FloatArray
from rankcast._validation import validate_positive_integer, validate_positive_integers
from rankcast.parallel import generate_batches
from rankcast.prediction.mixture import Mixture

_QUADRATURE_NODES, _QUADRATURE_WEIGHTS = np.polynomial.legendre.leggauss(6)
_BREAKPOINT_Z_SCORES = np.arange(-8.0, 10.0)
_BISECTION_COUNT = 30
_GALLERY_SIZE_BATCH_SIZE = 256
_MAX_GALLERY_SIZE = 10**15  # integers are still exact in double precision


def compute_exact_rank_probability(
    exceedance: ArrayLike, gallery_size: ArrayLike, rank: ArrayLike = 1
) -> FloatArray:
    """Compute the probability that the mate has exactly `rank` (Wang and Bhanu, eq. 3).

    Logarithms keep the result accurate for a gallery of 10^9 and an exceedance of 10^-9.

    Parameters
    ----------
    exceedance : array_like
        Probability that one non-mated score exceeds the mated score, NS(x).
    gallery_size : array_like
        Number of enrolled subjects, including the mate.
    rank : array_like
        Rank of the mate, from 1.

    Returns
    -------
    ndarray
        Binomial probabilities, in the broadcast shape of the arguments.
    """
    exceedance, gallery_size, rank = map(np.asarray, (exceedance, gallery_size, rank))
    higher_count, lower_count = rank - 1, gallery_size - rank
    log_binomial = -np.log(gallery_size) - special.betaln(higher_count + 1, lower_count + 1)
    return np.exp(
        log_binomial
        + special.xlog1py(lower_count, -exceedance)
        + special.xlogy(higher_count, exceedance)
    )


def compute_rank_probability(
    exceedance: ArrayLike, gallery_size: ArrayLike, rank: int = 1
) -> FloatArray:
    """Compute the probability that the mate is within `rank` (eq. 3, summed over ranks).

    Parameters
    ----------
    exceedance : array_like
        Probability that one non-mated score exceeds the mated score, NS(x).
    gallery_size : array_like
        Number of enrolled subjects, including the mate.
    rank : int
        Largest rank that counts as an identification.

    Returns
    -------
    ndarray
        Values of the binomial distribution function, in the broadcast shape of the arguments.
    """
    if rank == 1:
        return compute_exact_rank_probability(exceedance, gallery_size)
    lower_count = np.asarray(gallery_size) - rank
    probabilities = special.betaincc(rank, np.maximum(lower_count, 1), exceedance)
    return np.where(lower_count > 0, probabilities, 1.0)


def _compute_density_breakpoints(mixture: Mixture) -> FloatArray:
    """Return the sorted scores at integer z-scores of each component of `mixture`."""
    return np.sort(mixture.means + mixture.stds * _BREAKPOINT_Z_SCORES[:, None], axis=None)


def _compute_rank_breakpoints(
    non_mated: Mixture, gallery_sizes: FloatArray, rank: int, scored_fraction: float
) -> FloatArray:
    """Return scores that subdivide the range where the rank probability rises from 0 to 1."""
    lower_counts = gallery_sizes[gallery_sizes > rank, None] - rank
    quantile_levels = special.ndtr(np.arange(-6, 6.5, 0.5))
    # The exceedance of the `rank`-th highest non-mated score has a beta distribution.
    logits = special.logit(special.betaincinv(rank, lower_counts, quantile_levels))
    # Rounding lets similar gallery sizes share breakpoints.
    logit_step = 0.5 / np.sqrt(np.minimum(rank, lower_counts))
    exceedances = special.expit(np.unique((logits / logit_step).round() * logit_step))
    grid = _compute_density_breakpoints(non_mated)
    grid_exceedances = scored_fraction * non_mated.compute_survival(grid)
    upper_indices = np.searchsorted(-grid_exceedances, -exceedances).clip(1, len(grid) - 1)
    lower, upper = grid[upper_indices - 1], grid[upper_indices]
    for _ in range(_BISECTION_COUNT):
        middle = (lower + upper) / 2
        is_below_root = scored_fraction * non_mated.compute_survival(middle) > exceedances
        lower = np.where(is_below_root, middle, lower)
        upper = np.where(is_below_root, upper, middle)
    return lower


def predict_rates(
    mated: Mixture,
    non_mated: Mixture,
    gallery_sizes: ArrayLike,
    rank: int = 1,
    threshold: float = -np.inf,
    scored_fraction: float = 1.0,
) -> FloatArray:
    """Compute the probability that the mate is within `rank` and above `threshold` (eq. 6 to 8).

    The integral uses composite Gauss-Legendre quadrature, with narrow panels wherever the
    integrand changes quickly.

    Parameters
    ----------
    mated, non_mated : Mixture
        Distributions of the mated and non-mated scores. Higher is better.
    gallery_sizes : array_like of int
        Numbers of enrolled subjects.
    rank : int
        Largest rank that counts as an identification.
    threshold : float
        Lowest mated score that counts as an identification.
    scored_fraction : float
        Fraction of non-mated comparisons that have a score. The rest never outrank the mate.

    Returns
    -------
    ndarray of shape (len(gallery_sizes),)
        The identification rate at each gallery size.
    """
    sizes = validate_positive_integers(gallery_sizes, "gallery_sizes", _MAX_GALLERY_SIZE) * 1.0
    rank = validate_positive_integer(rank, "rank")
    mated_breakpoints = _compute_density_breakpoints(mated)
    lower_limit, upper_limit = mated_breakpoints[[0, -1]]
    edges = np.r_[
        mated_breakpoints,
        _compute_density_breakpoints(non_mated),
        _compute_rank_breakpoints(non_mated, sizes, rank, scored_fraction),
    ]
    edges = np.unique(edges.clip(np.clip(threshold, lower_limit, upper_limit), upper_limit))
    half_widths = np.diff(edges)[:, None] / 2
    nodes = (edges[:-1, None] + half_widths * (1 + _QUADRATURE_NODES)).ravel()
    masses = (half_widths * _QUADRATURE_WEIGHTS).ravel() * mated.compute_density(nodes)
    exceedances = scored_fraction * non_mated.compute_survival(nodes)
    rates = [
        compute_rank_probability(exceedances, sizes[batch, None], rank) @ masses
        for batch in generate_batches(len(sizes), _GALLERY_SIZE_BATCH_SIZE)
    ]
    return np.concatenate(rates).clip(max=1)
