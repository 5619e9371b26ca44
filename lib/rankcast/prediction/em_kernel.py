"""The compiled inner loop of component-wise EM (Wang and Bhanu, eq. 12 to 16).

`bins` has three rows: each bin's count, mean and variance. A component with weight 0 is
annihilated.
"""

import numpy as np
from numba import njit

from rankcast._typing import FloatArray

_PARAMETER_COUNT = 2  # of one component: a mean and a variance
_MAX_ITERATION_COUNT = 300
_TOLERANCE_NATS = 0.01


@njit(cache=True)
def _compute_message_length(
    weights: FloatArray, score_count: float, log_likelihood: float
) -> float:
    """Return Figueiredo and Jain's message length in nats, the negated criterion of eq. 16."""
    active_weights = weights[weights > 0]
    component_cost = (np.log(score_count / 12) + _PARAMETER_COUNT + 1) / 2
    length = len(active_weights) * component_cost - log_likelihood
    for weight in active_weights:
        length += _PARAMETER_COUNT / 2 * np.log(score_count * weight / 12)
    return length


@njit(cache=True, error_model="numpy")
def _fill_log_densities(bins: FloatArray, mean: float, variance: float, out: FloatArray) -> None:
    """Set `out` to one component's log density, averaged over the scores of each bin."""
    log_peak = -np.log(2 * np.pi * variance) / 2
    for j in range(len(out)):
        out[j] = log_peak - ((bins[1, j] - mean) ** 2 + bins[2, j]) / (2 * variance)


@njit(cache=True, error_model="numpy")
def _update_totals(
    weights: FloatArray,
    log_densities: FloatArray,
    densities: FloatArray,
    log_scales: FloatArray,
    totals: FloatArray,
) -> None:
    """Set `totals` to the denominator of eq. 13, rescaling any bin that would underflow.

    `densities` is `exp(log_densities - log_scales)`, of shape (component_count, bin_count).
    """
    totals[:] = 0
    for i in range(len(weights)):
        if weights[i] > 0:
            for j in range(len(totals)):
                totals[j] += weights[i] * densities[i, j]
    for j in range(len(totals)):
        if not 1e-100 < totals[j] < 1e100:
            log_scales[j], totals[j] = -np.inf, 0
            for i in range(len(weights)):
                if weights[i] > 0:
                    log_scales[j] = max(log_scales[j], log_densities[i, j])
            for i in range(len(weights)):
                densities[i, j] = np.exp(log_densities[i, j] - log_scales[j])
                totals[j] += weights[i] * densities[i, j] if weights[i] > 0 else 0


@njit(cache=True, error_model="numpy")
def run_em(
    bins: FloatArray,
    min_variance: float,
    weights: FloatArray,
    means: FloatArray,
    variances: FloatArray,
) -> float:
    """Update `weights`, `means` and `variances` in place until convergence.

    Returns the message length of the converged mixture.
    """
    score_count, bin_count = bins[0].sum(), bins.shape[1]
    log_densities = np.zeros((len(weights), bin_count))
    densities = np.zeros((len(weights), bin_count))
    log_scales, totals = np.zeros(bin_count), np.zeros(bin_count)
    expected_counts = np.zeros(bin_count)
    for i in range(len(weights)):
        _fill_log_densities(bins, means[i], variances[i], log_densities[i])
    _update_totals(weights, log_densities, densities, log_scales, totals)
    length = np.inf
    for _ in range(_MAX_ITERATION_COUNT):
        previous_active_count = np.count_nonzero(weights)
        for i in range(len(weights)):
            if weights[i] == 0:
                continue
            support, score_sum, squared_deviation_sum = 0.0, 0.0, 0.0
            for j in range(bin_count):
                expected_counts[j] = bins[0, j] * weights[i] * densities[i, j] / totals[j]  # eq. 13
                support += expected_counts[j]
                score_sum += expected_counts[j] * bins[1, j]
            # Eq. 15, with the message length's penalty of half a score for each parameter.
            active_count = np.count_nonzero(weights)
            total_support = max(score_count - active_count * _PARAMETER_COUNT / 2, 1)
            penalized_support = max(support - _PARAMETER_COUNT / 2, 0)
            weights[i] = penalized_support / total_support if active_count > 1 else 1
            weights /= weights.sum()
            if weights[i] > 0:
                means[i] = score_sum / support
                for j in range(bin_count):
                    squared_deviation = (bins[1, j] - means[i]) ** 2 + bins[2, j]
                    squared_deviation_sum += expected_counts[j] * squared_deviation
                variances[i] = max(squared_deviation_sum / support, min_variance)
                _fill_log_densities(bins, means[i], variances[i], log_densities[i])
                for j in range(bin_count):
                    densities[i, j] = np.exp(log_densities[i, j] - log_scales[j])
            _update_totals(weights, log_densities, densities, log_scales, totals)
        log_likelihood = 0.0
        for j in range(bin_count):
            log_likelihood += bins[0, j] * (np.log(totals[j]) + log_scales[j])
        previous_length = length
        length = _compute_message_length(weights, score_count, log_likelihood)
        is_converged = abs(previous_length - length) < _TOLERANCE_NATS
        if is_converged and np.count_nonzero(weights) == previous_active_count:
            break
    return length
