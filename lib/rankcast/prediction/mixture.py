"""A univariate Gaussian mixture (Wang and Bhanu, eq. 9 to 11)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rankcast._typing import FloatArray

_SQRT_TWO_PI = np.sqrt(2 * np.pi)


@dataclass(frozen=True, eq=False)
class Mixture:
    """A univariate Gaussian mixture. `len` gives its number of components.

    Attributes
    ----------
    weights, means, stds : ndarray of shape (component_count,)
        Mixing weight, mean and standard deviation of each component.
    """

    weights: FloatArray
    means: FloatArray
    stds: FloatArray

    @classmethod
    def from_components(cls, weights: ArrayLike, means: ArrayLike, stds: ArrayLike) -> Self:
        """Return the mixture with components sorted by mean and `weights` normalised to sum 1."""
        rows = np.array(np.broadcast_arrays(weights, means, stds), dtype=float).reshape(3, -1)
        rows = rows[:, np.argsort(rows[1], kind="stable")]
        return cls(rows[0] / rows[0].sum(), rows[1], rows[2])

    @classmethod
    def from_mixtures(cls, mixtures: Sequence[Self], weights: ArrayLike) -> Self:
        """Return the mixture of `mixtures`, each chosen in proportion to its entry in `weights`."""
        pairs = zip(mixtures, np.asarray(weights), strict=True)
        return cls.from_components(
            np.concatenate([weight * mixture.weights for mixture, weight in pairs]),
            np.concatenate([mixture.means for mixture in mixtures]),
            np.concatenate([mixture.stds for mixture in mixtures]),
        )

    def __len__(self) -> int:
        return len(self.weights)

    def _compute_z_scores(self, scores: ArrayLike) -> FloatArray:
        """Return `scores` standardised by each component, along a new last axis."""
        return (np.asarray(scores, dtype=float)[..., None] - self.means) / self.stds

    def compute_component_densities(self, scores: ArrayLike) -> FloatArray:
        """Return each weighted term of eq. 9 at `scores`, along a new last axis."""
        z_scores = self._compute_z_scores(scores)
        return self.weights / self.stds * np.exp(-(z_scores**2) / 2) / _SQRT_TWO_PI

    def compute_density(self, scores: ArrayLike) -> FloatArray:
        """Return the probability density at `scores` (eq. 9)."""
        return self.compute_component_densities(scores).sum(axis=-1)

    def compute_log_density(self, scores: ArrayLike) -> FloatArray:
        """Return the natural logarithm of the density at `scores`, without underflow."""
        peak_densities = self.weights / self.stds / _SQRT_TWO_PI
        exponents = -(self._compute_z_scores(scores) ** 2) / 2
        return special.logsumexp(exponents, b=peak_densities, axis=-1)

    def compute_survival(self, scores: ArrayLike) -> FloatArray:
        """Return the probability of exceeding `scores`: NS(x) of eq. 2 for non-mated scores."""
        return np.minimum(special.ndtr(-self._compute_z_scores(scores)) @ self.weights, 1)

    def sample(self, shape: int | tuple[int, ...], seed: int = 0) -> FloatArray:
        """Return an array of `shape` with independent draws from the mixture."""
        rng = np.random.default_rng(seed)
        component_indices = rng.choice(len(self), shape, p=self.weights)
        return rng.normal(self.means[component_indices], self.stds[component_indices])
