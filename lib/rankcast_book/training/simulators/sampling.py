"""Random draws that the simulators share."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

Scorer: TypeAlias = Callable[[int, int], Tensor]
"""From a range of gallery columns (start, stop) to the similarities of all probes against them."""


class Matcher(NamedTuple):
    """A simulated matcher on a fixed population.

    Attributes
    ----------
    create_scorer : callable
        From a noise level (about 1 is hard), each probe's subject and a gallery size to a scorer.
    reports_distance : bool
        Whether the scorer's negated squared distances are reported as negated distances.
    """

    create_scorer: Callable[[float, Tensor, int], Scorer]
    reports_distance: bool = False


class Sampler:
    """Seeded scalars from NumPy, and seeded tensors on one device."""

    def __init__(self, seed: int, device: str = "cpu") -> None:
        self.rng = np.random.default_rng(seed)
        self.device = device
        self._generator = torch.Generator(device).manual_seed(seed)

    def draw_log_uniform(self, low: float, high: float) -> float:
        """Draw a value between `low` and `high` whose logarithm is uniform."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def draw_optional(self, probability: float, low: float, high: float) -> float:
        """Draw a uniform value between `low` and `high` with `probability`, and otherwise 0."""
        return float(self.rng.uniform(low, high)) if self.rng.random() < probability else 0.0

    def draw_normal(self, *shape: int) -> Tensor:
        """Draw standard normal values."""
        return torch.randn(shape, generator=self._generator, device=self.device)

    def draw_uniform(self, *shape: int) -> Tensor:
        """Draw values that are uniform between 0 and 1."""
        return torch.rand(shape, generator=self._generator, device=self.device)

    def draw_zipf(self, count: int, power: float, *shape: int) -> Tensor:
        """Draw integers below `count`, where the probability of k falls about as `k ** -power`."""
        exponent = 1 - min(power, 0.97)
        draws = (1 + self.draw_uniform(*shape) * ((count + 1) ** exponent - 1)) ** (1 / exponent)
        return (draws.long() - 1).clip(0, count - 1)

    def draw_originals(self, size: int) -> Tensor:
        """Draw for each of `size` subjects another that it may copy. Some are copied often."""
        popularity_order = self.draw_uniform(size).argsort()
        return popularity_order[self.draw_zipf(size, self.rng.uniform(0, 0.9), size)]

    def create_quality_model(self) -> Callable[[int], Tensor]:
        """Return a function that draws a column of noise multipliers, one for each sample."""
        sigma = self.draw_optional(0.88, 0.05, 0.7)
        unusable_rate = self.draw_optional(0.3, 0, 0.05)
        poor_rate, poor_factor = self.draw_optional(0.3, 0.05, 0.6), self.draw_log_uniform(1.5, 5)
        noiseless_rate = self.draw_optional(0.08, 0, 0.6)

        def draw_multipliers(count: int) -> Tensor:
            levels = self.draw_uniform(count, 1)
            factors = torch.where(levels < poor_rate, poor_factor, 1.0)
            factors = torch.where(levels < unusable_rate, 10.0, factors)
            factors = factors * (levels <= 1 - noiseless_rate)
            return factors * torch.exp(sigma * self.draw_normal(count, 1))

        return draw_multipliers
