"""CleaneX, the forecast of Slavutsky and Benjamini (2021), with a smaller network.

A network maps each probe's mated score and sorted non-mated scores to the probability u that one
non-mated score exceeds the mated score. It is trained on the pilot alone, so that the mean of
(1 - u)^(N - 1) matches the pilot's exact sub-gallery curve.

The authors feed every score to hidden layers of 512 and 128 units, and take 10,000 Adam steps of
size 1e-4. That costs minutes a pilot, and grows with the number of distractors. The defaults here
feed at most 32 order statistics to a narrower network, and take fewer, larger steps.
"""

from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rankcast._typing import FloatArray, IntArray
from rankcast.metrics import subgallery_rate
from rankcast.prediction.binomial import compute_rank_probability
from rankcast.scores import Block, ScoreSet

_FITTED_SIZE_COUNT = 20
_WARMUP_STEP_COUNT = 500  # large first steps can drive every u to 0, where the gradient vanishes
_MAX_LOG_EXPONENT = 50  # avoids subnormal float32 numbers, which are slow


def _select_order_statistics(ranks: IntArray, block: Block) -> FloatArray:
    """Return each scored mate's score, followed by its probe's non-mated scores at `ranks`."""
    mated_scores = block.pop_mated_scores()
    block.scores.sort(axis=1)
    return np.column_stack([mated_scores, block.scores[:, -ranks]])[mated_scores > -np.inf]


def _extract_inputs(scores: ScoreSet, order_statistic_count: int) -> FloatArray:
    """Return the network's standardized inputs, with the lowest score for a missing one."""
    ranks = np.geomspace(1, max(scores.gallery_size - 1, 1), order_statistic_count)
    job = partial(_select_order_statistics, np.unique(ranks.round().astype(int)))
    inputs = np.concatenate(list(scores.map_blocks(job, "Sorting"))).astype(float)
    inputs = np.maximum(inputs, inputs[inputs > -np.inf].min())
    inputs = inputs[np.lexsort(inputs.T)]  # rounding errors must not depend on the row order
    return ((inputs - inputs.mean()) / (inputs.std() or 1)).astype(np.float32)


def _run_network(inputs: FloatArray, parameters: list[FloatArray]) -> list[FloatArray]:
    """Return each layer's input, then the logits of u. A parameter's last row is its bias."""
    activations = [inputs]
    for layer, weights in enumerate(parameters, 1):
        outputs = activations[-1] @ weights[:-1] + weights[-1]
        activations.append(np.maximum(outputs, 0) if layer < len(parameters) else outputs)
    return activations


def compute_gradients(
    inputs: FloatArray, parameters: list[FloatArray], exponents: FloatArray, curve: FloatArray
) -> list[FloatArray]:
    """Backpropagate the mean squared difference between mean((1 - u)^exponents) and `curve`."""
    *activations, logits = _run_network(inputs, parameters)
    powers = np.exp(-np.minimum(np.logaddexp(0, logits) * exponents, _MAX_LOG_EXPONENT))
    residuals = powers.mean(axis=0) - curve
    deltas = -2 / powers.size * special.expit(logits) * (powers @ (residuals * exponents))[:, None]
    gradients = []
    for layer_inputs, weights in zip(activations[::-1], parameters[::-1], strict=True):
        gradients.append(np.vstack([layer_inputs.T @ deltas, deltas.sum(axis=0)]))
        deltas = deltas @ weights[:-1].T * (layer_inputs > 0)
    return gradients[::-1]


def predict_cleanex_rates(
    scores: ScoreSet,
    gallery_sizes: ArrayLike,
    rank: int = 1,
    seed: int = 0,
    *,
    order_statistic_count: int = 32,
    hidden_sizes: tuple[int, ...] = (32, 16),
    step_count: int = 1500,
    learning_rate: float = 0.015,
) -> FloatArray:
    """Train the network with Adam on the pilot, and average the rank probability over probes."""
    target_sizes = np.atleast_1d(gallery_sizes)
    scored_fraction = scores.outcomes.has_mated_score.sum() / scores.is_mated.sum()
    if scored_fraction == 0:
        return np.zeros(len(target_sizes))
    inputs = _extract_inputs(scores, order_statistic_count)
    sizes = np.unique(np.linspace(1, scores.gallery_size, _FITTED_SIZE_COUNT).round())
    curve = (subgallery_rate(scores, sizes) / scored_fraction).astype(np.float32)
    rng = np.random.default_rng(seed)
    parameters = [
        (rng.uniform(-1, 1, (rows + 1, columns)) * np.sqrt(6 / (rows + columns))).astype(np.float32)
        for rows, columns in pairwise([inputs.shape[1], *hidden_sizes, 1])
    ]
    parameters[-1][-1] = -np.log(scores.gallery_size)  # near u = 1/2, the gradient vanishes
    moments = [np.zeros((2, *weights.shape), np.float32) for weights in parameters]
    for step in range(1, step_count + 1):
        gradients = compute_gradients(inputs, parameters, (sizes - 1).astype(np.float32), curve)
        step_size = learning_rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        step_size *= min(step / _WARMUP_STEP_COUNT, 1)
        for weights, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            weights -= step_size * mean / (np.sqrt(square) + 1e-8)
    exceedances = special.expit(_run_network(inputs, parameters)[-1].astype(float))
    return scored_fraction * compute_rank_probability(exceedances, target_sizes, rank).mean(axis=0)
