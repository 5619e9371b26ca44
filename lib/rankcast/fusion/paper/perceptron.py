"""The 2-8-9-1 perceptron of section 4.3, compiled: forward pass, backpropagation and one epoch.

The weights are one matrix with a row for each unit: 8 in the first layer, 9 in the second, then
the output. Column j weights unit j of the previous layer, and the last column is the bias.
"""

import math
from typing import TypeAlias

import numpy as np
from numba import njit

from rankcast._typing import FloatArray, IntArray
from rankcast.fusion.paper.exponential import FASTMATH_FLAGS, exp32, f32

FIRST_LAYER_SIZE, SECOND_LAYER_SIZE = 8, 9
OUTPUT_ROW = FIRST_LAYER_SIZE + SECOND_LAYER_SIZE
BIAS_COLUMN = 10
WEIGHTS_SHAPE = (OUTPUT_ROW + 1, BIAS_COLUMN + 1)
CHUNK_SIZE = 32
RANDOM_IMPOSTOR, BEST_IMPOSTOR, MIXED = range(3)

TrialArrays: TypeAlias = tuple[FloatArray, FloatArray, IntArray, FloatArray]
"""The fields of `TrainingTrials` as a tuple, so that Numba's cache does not name that class."""

_compile = njit(cache=True, fastmath=FASTMATH_FLAGS, error_model="numpy")
_inline = njit(inline="always")


@_inline
def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


@_compile
def compute_logit(weights: FloatArray, pair: FloatArray, activations: FloatArray) -> float:
    """Return the output's logit for one pair, and write the hidden units to `activations`.

    The logit ranks candidates as the output does, but does not saturate into ties.
    """
    for unit in range(FIRST_LAYER_SIZE):
        total = weights[unit, BIAS_COLUMN]
        for j in range(len(pair)):
            total += weights[unit, j] * pair[j]
        activations[unit] = _sigmoid(total)
    logit = weights[OUTPUT_ROW, BIAS_COLUMN]
    for unit in range(FIRST_LAYER_SIZE, OUTPUT_ROW):
        total = weights[unit, BIAS_COLUMN]
        for j in range(FIRST_LAYER_SIZE):
            total += weights[unit, j] * activations[j]
        activations[unit] = _sigmoid(total)
        logit += weights[OUTPUT_ROW, unit - FIRST_LAYER_SIZE] * activations[unit]
    return logit


@_compile
def compute_logits(weights: FloatArray, pairs: FloatArray) -> FloatArray:
    """Return `compute_logit` of each row of `pairs`."""
    logits, activations = np.empty(len(pairs)), np.empty(OUTPUT_ROW)
    for i in range(len(pairs)):
        logits[i] = compute_logit(weights, pairs[i], activations)
    return logits


@_compile
def update_weights(
    weights: FloatArray,
    pair: FloatArray,
    target: float,
    learning_rate: float,
    use_squared_loss: bool,
    buffer: FloatArray,
) -> None:
    """Backpropagate one pair, and apply `weights -= learning_rate * gradient` in place.

    With d = target - output, the squared loss is d^2 / 2. The other loss is FANN's default,
    (1 + d) log(1 + d) + (1 - d) log(1 - d), whose derivative is log((1 + d) / (1 - d)).
    `buffer` holds two values for each hidden unit: its activation, then its error.
    """
    output = _sigmoid(compute_logit(weights, pair, buffer))
    residual = target - output
    if not use_squared_loss:
        residual = min(max(residual, -1 + 1e-7), 1 - 1e-7)
        residual = math.log((1 + residual) / (1 - residual))
    output_delta = learning_rate * residual * output * (1 - output)
    for j in range(FIRST_LAYER_SIZE):
        buffer[OUTPUT_ROW + j] = 0
    for unit in range(FIRST_LAYER_SIZE, OUTPUT_ROW):
        column = unit - FIRST_LAYER_SIZE
        delta = output_delta * weights[OUTPUT_ROW, column] * buffer[unit] * (1 - buffer[unit])
        weights[OUTPUT_ROW, column] += output_delta * buffer[unit]
        for j in range(FIRST_LAYER_SIZE):
            buffer[OUTPUT_ROW + j] += delta * weights[unit, j]
            weights[unit, j] += delta * buffer[j]
        weights[unit, BIAS_COLUMN] += delta
    weights[OUTPUT_ROW, BIAS_COLUMN] += output_delta
    for unit in range(FIRST_LAYER_SIZE):
        delta = buffer[OUTPUT_ROW + unit] * buffer[unit] * (1 - buffer[unit])
        for j in range(len(pair)):
            weights[unit, j] += delta * pair[j]
        weights[unit, BIAS_COLUMN] += delta


@_compile
def _compute_logit_bound(weights: FloatArray, box: FloatArray, buffer: FloatArray) -> float:
    """Return an upper bound on the logit between corners `box[0]` and `box[1]`, by intervals."""
    for unit in range(FIRST_LAYER_SIZE):
        low = high = weights[unit, BIAS_COLUMN]
        for j in range(box.shape[1]):
            at_lower, at_upper = weights[unit, j] * box[0, j], weights[unit, j] * box[1, j]
            low, high = low + min(at_lower, at_upper), high + max(at_lower, at_upper)
        buffer[unit], buffer[FIRST_LAYER_SIZE + unit] = _sigmoid(low), _sigmoid(high)
    upper_bound = weights[OUTPUT_ROW, BIAS_COLUMN]
    for unit in range(FIRST_LAYER_SIZE, OUTPUT_ROW):
        output_weight = weights[OUTPUT_ROW, unit - FIRST_LAYER_SIZE]
        total = weights[unit, BIAS_COLUMN]
        for j in range(FIRST_LAYER_SIZE):
            is_increasing = weights[unit, j] * output_weight > 0
            total += weights[unit, j] * buffer[j + FIRST_LAYER_SIZE * is_increasing]
        upper_bound += output_weight * _sigmoid(total)
    return upper_bound


@_compile
def _compute_chunk_logits(weights: FloatArray, pairs: FloatArray, units: FloatArray) -> None:
    """Write the single-precision logits of a (matcher, pair) chunk to the end of `units`."""
    for unit in range(FIRST_LAYER_SIZE):
        bias = f32(weights[unit, BIAS_COLUMN])
        for k in range(CHUNK_SIZE):
            units[unit * CHUNK_SIZE + k] = bias
        for j in range(len(pairs)):
            weight = f32(weights[unit, j])
            for k in range(CHUNK_SIZE):
                units[unit * CHUNK_SIZE + k] += weight * pairs[j, k]
    for k in range(FIRST_LAYER_SIZE * CHUNK_SIZE):
        units[k] = f32(1) / (f32(1) + exp32(-units[k]))
    for unit in range(FIRST_LAYER_SIZE, OUTPUT_ROW):
        for k in range(CHUNK_SIZE):
            total = f32(weights[unit, BIAS_COLUMN])
            for j in range(FIRST_LAYER_SIZE):
                total += f32(weights[unit, j]) * units[j * CHUNK_SIZE + k]
            units[unit * CHUNK_SIZE + k] = total
    for k in range(FIRST_LAYER_SIZE * CHUNK_SIZE, OUTPUT_ROW * CHUNK_SIZE):
        units[k] = f32(1) / (f32(1) + exp32(-units[k]))
    for k in range(CHUNK_SIZE):
        total = f32(weights[OUTPUT_ROW, BIAS_COLUMN])
        for j in range(SECOND_LAYER_SIZE):
            total += f32(weights[OUTPUT_ROW, j]) * units[(FIRST_LAYER_SIZE + j) * CHUNK_SIZE + k]
        units[OUTPUT_ROW * CHUNK_SIZE + k] = total


@_compile
def find_best_impostor(
    weights: FloatArray,
    chunks: FloatArray,
    pair_count: int,
    boxes: FloatArray,
    buffer: FloatArray,
    chunk_buffer: FloatArray,
) -> int:
    """Return the index of one trial's non-mated pair with the highest logit, by branch and bound.

    After 1, 2, 4, ... chunks, the next of `boxes` contains all remaining pairs. The search stops
    when that box's bound does not exceed the current maximum, so it is exact.
    """
    max_logit, best_index, level = -np.inf, 0, 0
    for chunk in range((pair_count + CHUNK_SIZE - 1) // CHUNK_SIZE):
        if chunk == 1 << level:
            if _compute_logit_bound(weights, boxes[level], buffer) <= max_logit:
                break
            level += 1
        _compute_chunk_logits(weights, chunks[chunk], chunk_buffer)
        for k in range(min(CHUNK_SIZE, pair_count - chunk * CHUNK_SIZE)):
            logit = chunk_buffer[OUTPUT_ROW * CHUNK_SIZE + k]
            if logit > max_logit:
                max_logit, best_index = logit, chunk * CHUNK_SIZE + k
    return best_index


@_inline
def _allocate_buffers(matcher_count: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return arrays for one pair, for `update_weights` and for `_compute_chunk_logits`."""
    chunk_buffer = np.empty((OUTPUT_ROW + 1) * CHUNK_SIZE, np.float32)
    return np.empty(matcher_count), np.empty(2 * OUTPUT_ROW), chunk_buffer


@_compile
def train_epoch(
    weights: FloatArray,
    trials: TrialArrays,
    order: IntArray,
    uniform_draws: FloatArray,
    rule: int,
    learning_rate: float,
    use_squared_loss: bool,
) -> int:
    """Run steps 2 to 4 of section 3.2 on the trials in `order`, and return the update count.

    `weights` is updated in place. `rule` is `RANDOM_IMPOSTOR`, `BEST_IMPOSTOR` or `MIXED`, and the
    first selects each trial's non-mated pair by its entry of `uniform_draws`.
    """
    mated_pairs, chunks, counts, boxes = trials
    non_mated_pair, buffer, chunk_buffer = _allocate_buffers(mated_pairs.shape[1])
    update_count = 0
    for trial, draw in zip(order, uniform_draws):  # noqa: B905 (Numba has no strict zip)
        if rule == RANDOM_IMPOSTOR:
            index = int(draw * counts[trial])
        else:
            index = find_best_impostor(
                weights, chunks[trial], counts[trial], boxes[trial], buffer, chunk_buffer
            )
        any_correct = any_incorrect = False
        for j in range(len(non_mated_pair)):
            non_mated_pair[j] = chunks[trial, index // CHUNK_SIZE, j, index % CHUNK_SIZE]
            any_correct = any_correct or mated_pairs[trial, j] > non_mated_pair[j]
            any_incorrect = any_incorrect or mated_pairs[trial, j] < non_mated_pair[j]
        if rule != MIXED or (any_correct and any_incorrect):
            update_weights(
                weights, mated_pairs[trial], 1.0, learning_rate, use_squared_loss, buffer
            )
            update_weights(weights, non_mated_pair, 0.0, learning_rate, use_squared_loss, buffer)
            update_count += 1
    return update_count


@_compile
def count_correct(weights: FloatArray, trials: TrialArrays, trial_indices: IntArray) -> float:
    """Return how many of `trial_indices` have the mate at rank 1. A tie counts one half."""
    mated_pairs, chunks, counts, boxes = trials
    non_mated_pair, buffer, chunk_buffer = _allocate_buffers(mated_pairs.shape[1])
    correct_count = 0.0
    for trial in trial_indices:
        index = find_best_impostor(
            weights, chunks[trial], counts[trial], boxes[trial], buffer, chunk_buffer
        )
        for j in range(len(non_mated_pair)):
            non_mated_pair[j] = chunks[trial, index // CHUNK_SIZE, j, index % CHUNK_SIZE]
        mated_logit = compute_logit(weights, mated_pairs[trial], buffer)
        non_mated_logit = compute_logit(weights, non_mated_pair, buffer)
        correct_count += (mated_logit > non_mated_logit) + (mated_logit == non_mated_logit) / 2
    return correct_count
