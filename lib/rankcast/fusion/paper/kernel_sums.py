"""Compiled sums of Gaussian kernels, in log space."""

import math
from typing import TypeAlias

import numpy as np
from numba import njit

from rankcast._typing import FloatArray, IntArray
from rankcast.fusion.paper.exponential import exp32, f32

Kernels: TypeAlias = tuple[FloatArray, FloatArray, FloatArray]
"""Centres over bandwidths as (matcher, kernel), normalised log weights, and the bandwidths."""
_MAX_DISTANCE = 1e15  # in bandwidths; its square still fits single precision

_compile = njit(cache=True, fastmath=True, error_model="numpy")


@_compile
def _compute_log_density(
    kernels: Kernels, pair: FloatArray, excluded_index: int, buffer: FloatArray
) -> float:
    """Return the log density at `pair` without kernel `excluded_index`, by log-sum-exp."""
    centers, log_weights, bandwidths = kernels
    count = len(log_weights)
    for k in range(count):
        buffer[k] = -log_weights[k]
    for j in range(len(pair)):
        x = f32(min(max(pair[j] / bandwidths[j], -_MAX_DISTANCE), _MAX_DISTANCE))
        for k in range(count):
            buffer[k] += f32(0.5) * (x - centers[j, k]) * (x - centers[j, k])
    if excluded_index >= 0:
        buffer[excluded_index] = 1e38
    # Flipping a negative float's lower bits makes integers sort as the floats do, and the
    # compiler vectorises a minimum of integers.
    bits, min_key = buffer.view(np.int32), np.int32(2**31 - 1)
    for k in range(count):
        min_key = min(min_key, np.int32(bits[k] ^ ((bits[k] >> 31) & 0x7FFFFFFF)))
    minimum = np.int32(min_key ^ ((min_key >> 31) & 0x7FFFFFFF)).view(np.float32)
    total = f32(0)
    for k in range(count):
        total += exp32(minimum - buffer[k])
    return math.log(total) - float(minimum)


@_compile
def compute_log_densities(
    kernels: Kernels, pairs: FloatArray, excluded_indices: IntArray
) -> FloatArray:
    """Return the log density at each row of `pairs`, excluding one kernel each (-1 for none)."""
    result, buffer = np.empty(len(pairs)), np.empty(len(kernels[1]), np.float32)
    for i in range(len(pairs)):
        result[i] = _compute_log_density(kernels, pairs[i], excluded_indices[i], buffer)
    return result


@njit(cache=True, error_model="numpy")
def interpolate_log_densities(
    kernels: Kernels, pairs: FloatArray, grid: FloatArray, margin: float
) -> FloatArray:
    """Return bilinear log densities for two matchers, on a `grid` over [-margin, 1 + margin]^2.

    A node of `grid` is NaN until a pair first needs it. Pairs outside the grid are exact.
    """
    result, buffer = np.empty(len(pairs)), np.empty(len(kernels[1]), np.float32)
    steps = (1 + 2 * margin) / (np.array(grid.shape) - 1)
    node = np.empty(2)
    for i in range(len(pairs)):
        x, y = (pairs[i, 0] + margin) / steps[0], (pairs[i, 1] + margin) / steps[1]
        if not (0 <= x < grid.shape[0] - 1 and 0 <= y < grid.shape[1] - 1):
            result[i] = _compute_log_density(kernels, pairs[i], -1, buffer)
            continue
        result[i] = 0
        for row in range(int(x), int(x) + 2):
            for column in range(int(y), int(y) + 2):
                if math.isnan(grid[row, column]):
                    node[0], node[1] = row * steps[0] - margin, column * steps[1] - margin
                    grid[row, column] = _compute_log_density(kernels, node, -1, buffer)
                result[i] += (1 - abs(x - row)) * (1 - abs(y - column)) * grid[row, column]
    return result
