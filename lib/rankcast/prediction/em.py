"""Fit a Gaussian mixture by EM, and select its number of components (eq. 12 to 16).

The method is Figueiredo and Jain's: start with many components, update one at a time, annihilate
those without support, and keep the mixture of minimum message length. After each convergence they
remove the component of least weight. That can remove a true component while two others cover one
mode, so the search also merges the closest two, and continues from the better result.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import FloatArray
from rankcast._validation import validate_positive_integer
from rankcast.errors import InputError
from rankcast.prediction.binning import QUANTILE_EDGE_COUNT, BinnedScores
from rankcast.prediction.em_kernel import run_em
from rankcast.prediction.mixture import Mixture

MAX_COMPONENT_COUNT = 10

_MIN_RELATIVE_STEP = 1e-10
_MAX_SUBDIVISION_COUNT = 6


@dataclass(frozen=True)
class MixtureCandidate:
    """A mixture at which EM converged.

    Attributes
    ----------
    mixture : Mixture
        The fitted mixture, in the units of the scores.
    message_length : float
        Its message length in nats. Lower is better.
    """

    mixture: Mixture
    message_length: float


def _bin_finite_scores(scores: ArrayLike) -> BinnedScores:
    """Bin the finite values of `scores`."""
    values = np.asarray(scores, dtype=float)
    if not (is_finite := np.isfinite(values)).any():
        raise InputError("`scores` must contain at least one finite score, but has none.")
    return BinnedScores.from_scores(values[is_finite])


def _draw_initial_partition(binned: BinnedScores, component_count: int, seed: int) -> BinnedScores:
    """Merge the bins into `component_count` runs with random boundaries."""
    jitter = np.random.default_rng(seed).uniform(-0.4, 0.4, component_count - 1)
    boundaries = (np.arange(1, component_count) + jitter) / component_count * len(binned.counts)
    return binned.merge_bins(np.unique(np.r_[0, boundaries].astype(int)))


def _standardize_bins(
    binned: BinnedScores, center: float, scale: float, step: float, subdivision_count: int
) -> FloatArray:
    """Return rows of counts, means and variances of `(score - center) / scale`.

    Each score is uniform over a standardised interval of width `step`, in `subdivision_count` bins.
    """
    positions = np.arange(subdivision_count)[:, None] - (subdivision_count - 1) / 2
    means = (binned.means - center) / scale + step * positions / subdivision_count
    variances = (binned.stds / scale) ** 2 + (step / subdivision_count) ** 2 / 12
    counts = binned.counts / subdivision_count
    return np.array(np.broadcast_arrays(counts, means, variances)).reshape(3, -1)


def _remove_smallest_component(components: FloatArray) -> FloatArray:
    """Return `components` (rows of weights, means, variances) without the one of least weight."""
    remaining = np.delete(components, components[0].argmin(), axis=1).copy()
    remaining[0] /= remaining[0].sum()
    return remaining


def _merge_closest_components(components: FloatArray) -> FloatArray:
    """Return `components` with the pair merged whose moment matching loses least likelihood."""
    pairs = np.array(np.triu_indices(components.shape[1], 1))
    weights, means, variances = components[:, pairs]
    weight = weights.sum(axis=0)
    mean = (weights * means).sum(axis=0) / weight
    variance = (weights * (variances + (means - mean) ** 2)).sum(axis=0) / weight
    best = (weights * np.log(variance / variances)).sum(axis=0).argmin()
    remaining = np.delete(components, pairs[:, best], axis=1)
    return np.column_stack([remaining, [weight[best], mean[best], variance[best]]]).copy()


def search_mixtures(
    scores: ArrayLike | BinnedScores,
    max_components: int = MAX_COMPONENT_COUNT,
    step: float | None = None,
    seed: int = 0,
) -> list[MixtureCandidate]:
    """Run EM to convergence with successively fewer components.

    Parameters
    ----------
    scores : array_like or BinnedScores
        Scores to fit. Values that are not finite are ignored.
    max_components : int
        Initial number of components.
    step : float, optional
        Quantisation step of the scores, by default the median gap between distinct scores. Every
        variance is at least `step**2 / 12`, so tied scores cannot collapse a component.
    seed : int
        Seed of the initial partition.

    Returns
    -------
    list of MixtureCandidate
        The converged mixtures, from the most components down to one.
    """
    binned = scores if isinstance(scores, BinnedScores) else _bin_finite_scores(scores)
    max_components = validate_positive_integer(max_components, "max_components")
    step = binned.step if step is None else step
    center = binned.means[np.searchsorted(np.cumsum(binned.counts), binned.score_count / 2)]
    step = step if np.isfinite(step) else abs(center) * 1e-6 or 1.0
    scale = max(float(np.ptp(binned.means)), step)
    relative_step = max(step / scale, _MIN_RELATIVE_STEP)

    # A bin has one responsibility for each component, so wide steps are subdivided.
    subdivision_count = int(np.clip(relative_step * QUANTILE_EDGE_COUNT, 1, _MAX_SUBDIVISION_COUNT))
    bins = _standardize_bins(binned, center, scale, relative_step, subdivision_count)
    partition = _draw_initial_partition(binned, max_components, seed)
    counts, means, variances = _standardize_bins(partition, center, scale, relative_step, 1)
    # The initial variances are inflated so that neighbouring components overlap.
    proposals = [np.array([counts / binned.score_count, means, 4 * variances])]
    candidates = []
    while True:
        lengths = [run_em(bins, relative_step**2 / 12, *proposal) for proposal in proposals]
        best = proposals[np.argmin(lengths)]
        weights, means, variances = best = best[:, best[0] > 0]
        mixture = Mixture.from_components(weights, center + scale * means, scale * variances**0.5)
        length = min(lengths) + binned.score_count * np.log(scale)
        candidates.append(MixtureCandidate(mixture, length))
        if len(mixture) == 1:
            return candidates
        proposals = [_remove_smallest_component(best), _merge_closest_components(best)]


def fit_mixture(
    scores: ArrayLike | BinnedScores,
    max_components: int = MAX_COMPONENT_COUNT,
    step: float | None = None,
    seed: int = 0,
) -> Mixture:
    """Fit the Gaussian mixture of minimum message length (eq. 16).

    Parameters
    ----------
    scores, max_components, step, seed
        As for `search_mixtures`.

    Returns
    -------
    Mixture
        The candidate of `search_mixtures` with the lowest message length.
    """
    candidates = search_mixtures(scores, max_components, step, seed)
    return min(candidates, key=lambda candidate: candidate.message_length).mixture
