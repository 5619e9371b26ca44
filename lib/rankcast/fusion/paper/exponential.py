"""An exponential that the compiler can vectorise. A call to the C library's prevents that."""

import numpy as np
from numba import njit

# Everything that `fastmath` allows, except assuming that no value is NaN or infinite.
FASTMATH_FLAGS = {"contract", "reassoc", "arcp", "nsz"}
f32 = np.float32


@njit(inline="always")
def exp32(x: np.float32) -> np.float32:
    """Return exp(x) in single precision, for x clipped to [-60, 60], as 2^integer * 2^fraction."""
    power = min(max(x, f32(-60)), f32(60)) * f32(1.4426950408889634)
    integer_part = np.floor(power + f32(0.5))
    t = (power - integer_part) * f32(0.6931471805599453)
    series = f32(1 / 24) + t * (f32(1 / 120) + t * f32(1 / 720))
    series = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * series)))
    return series * np.int32((np.int32(integer_part) + 127) << 23).view(np.float32)
