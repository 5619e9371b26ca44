"""The scores at which tails are tabulated, and interpolation between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankcast._typing import FloatArray


@dataclass(frozen=True)
class ScoreGrid:
    """Ascending scores. Interpolation is linear near `origin`, and logarithmic far from it.

    Attributes
    ----------
    scores : ndarray of shape (grid_size,)
    origin, scale : float
        Interpolation is linear in `arcsinh((score - origin) / scale)`.
    """

    scores: FloatArray
    origin: float
    scale: float

    @cached_property
    def _coordinates(self) -> FloatArray:
        return np.arcsinh((self.scores - self.origin) / self.scale)

    def to_positions(self, scores: float | FloatArray) -> FloatArray:
        """Return the fractional index of each score, clipped to the grid's range."""
        coordinates = np.arcsinh((scores - self.origin) / self.scale)
        return np.asarray(np.interp(coordinates, self._coordinates, np.arange(len(self.scores))))

    def to_score(self, position: float) -> float:
        """Return the score at a fractional index."""
        coordinate = np.interp(position, np.arange(len(self.scores)), self._coordinates)
        return float(self.origin + self.scale * np.sinh(coordinate))
