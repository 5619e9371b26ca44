"""The Numba settings and the vector type that the matcher's compiled loops share."""

from typing import TypeAlias

import numpy as np
from numba import njit

Vector: TypeAlias = complex | np.complex64
"""A position, a direction or a rotation in the plane."""

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@kernel
def squared_norm(vector: Vector) -> float:
    """Return the squared length of `vector`."""
    return vector.real * vector.real + vector.imag * vector.imag  # type: ignore[return-value]
