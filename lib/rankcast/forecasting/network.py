"""Step 4 of the pipeline: the network from a pilot's features to each probe's non-mated tail.

The functions take NumPy arrays in use and PyTorch tensors in training, with `xp` set to the
matching module. Every array has two leading axes: ensemble member, and pilot.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rankcast._typing import FloatArray
from rankcast.forecasting.features import Features

Array: TypeAlias = Any
"""A NumPy array or a PyTorch tensor. The library cannot name the second type."""
Weights: TypeAlias = Mapping[str, Array]

WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
BLOCK_COUNT = 2
COMPONENT_WEIGHTS = (0.3, 0.5, 0.17, 0.03)
"""Probabilities of a probe's four possible tails, from the lightest to the heaviest."""
SCENARIO_LEVEL = 0.9
"""The level of the interval between the light and the heavy scenario, as trained."""


class Encoding(NamedTuple):
    """Hidden states of the probes and the grid points, and two logits for each probe."""

    probes: Array
    grid: Array
    tie_logits: Array
    duplicate_logits: Array


@cache
def load_weights(path: Path = WEIGHTS_PATH) -> dict[str, FloatArray]:
    """Read the ensemble's weights, in single precision."""
    with np.load(path) as arrays:
        return {name: values.astype(np.float32) for name, values in arrays.items()}


def _rectify(values: Array) -> Array:
    return values.clip(min=0) if isinstance(values, np.ndarray) else values.relu()


def _apply_linear(weights: Weights, name: str, inputs: Array) -> Array:
    rows = inputs.reshape(len(inputs), -1, inputs.shape[-1])
    outputs = rows @ weights[f"{name}.weight"] + weights[f"{name}.bias"]
    return outputs.reshape(len(outputs), *inputs.shape[1:-1], -1)


def _apply_perceptron(weights: Weights, name: str, inputs: Array) -> Array:
    hidden = _rectify(_apply_linear(weights, f"{name}.hidden", inputs))
    return _apply_linear(weights, f"{name}.output", hidden)


def _normalize_layer(states: Array) -> Array:
    return states / ((states * states).mean(-1)[..., None] + 1e-3) ** 0.5


def _modulate(weights: Weights, name: str, states: Array, pilot: Array) -> Array:
    """Scale and shift normalized `states` by linear functions of the pilot's state."""
    parameters, width = _apply_linear(weights, name, pilot)[:, :, None], states.shape[-1]
    return states * (1 + parameters[..., :width]) + parameters[..., width:]


def encode_pilot(weights: Weights, features: Features, xp: ModuleType = np) -> Encoding:
    """Alternate between a state for each probe and a state for the pilot, pooled by attention."""
    probes = _apply_perceptron(weights, "probes", features.probes)
    pilot = _apply_perceptron(weights, "pilot", features.pilot)
    for index in range(BLOCK_COUNT):
        normalized = _normalize_layer(probes)
        attention = xp.exp(6 * xp.tanh(_apply_linear(weights, f"attention{index}", normalized) / 6))
        pooled = (attention / attention.sum(2)[:, :, None]).swapaxes(2, 3) @ normalized
        parts = [_normalize_layer(pilot), normalized.mean(2), pooled.reshape(*pilot.shape[:2], -1)]
        pilot = pilot + _apply_perceptron(weights, f"pilot{index}", xp.concatenate(parts, axis=-1))
        modulated = _modulate(weights, f"modulation{index}", normalized, _normalize_layer(pilot))
        probes = probes + _apply_perceptron(weights, f"probes{index}", modulated)
    grid = _apply_perceptron(weights, "grid", features.grid)
    grid = _modulate(weights, "grid_modulation", grid, _normalize_layer(pilot))
    probes = _normalize_layer(probes)
    logits = _apply_perceptron(weights, "logits", probes)
    return Encoding(
        _apply_linear(weights, "probe_projection", probes),
        _apply_perceptron(weights, "grid_projection", grid),
        tie_logits=3 * logits[..., 0] - 3,
        duplicate_logits=3 * logits[..., 1] - 6,
    )


def decode_tails(
    weights: Weights,
    probes: Array,
    probe_scores: Array,
    grid: Array,
    grid_scores: Array,
    xp: ModuleType = np,
) -> tuple[Array, Array]:
    """Evaluate the tails of some probes at some grid points.

    Parameters
    ----------
    weights : mapping of str to array
    probes, probe_scores : array of shape (member or 1, pilot, probe, width)
        Rows of `Encoding.probes` and `Features.probe_scores`.
    grid : array of shape (member, pilot, probe or 1, grid point, width)
        Rows of `Encoding.grid`, for each probe or shared by all.
    grid_scores : array of shape (1, pilot, probe or 1, grid point)
    xp : module

    Returns
    -------
    log_exceedances : array of shape (member, pilot, probe, grid point, 4)
        For each component, the log of the expected number of non-mated scores at or above the grid
        point, in another gallery of the pilot's size.
    deviations : array of shape (member, pilot, probe, grid point, 2)
        How far `log_exceedances` falls in the light scenario and rises in the heavy one.
    """
    probes, probe_scores = probes[..., None, :], probe_scores[..., None, :]
    distances = grid_scores[..., None] - probe_scores[..., :3]
    pair_features = xp.asinh(distances / probe_scores[..., 3:]) / 2
    width = grid.shape[-1]
    hidden = _apply_linear(weights, "pairs", pair_features) + probes[..., :width]
    hidden = _rectify(hidden + grid * (1 + probes[..., width:]))
    outputs = _apply_perceptron(weights, "tails", hidden)
    spacings = xp.log1p(xp.exp(outputs[..., 1:].clip(max=15)))
    middle = 4 * outputs[..., 0] - 3 * xp.asinh(grid_scores)
    heavy = middle + spacings[..., 1]
    components = [middle - spacings[..., 0], middle, heavy, heavy + spacings[..., 2]]
    return xp.stack(components, axis=-1), spacings[..., 3:]
