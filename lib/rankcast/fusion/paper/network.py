"""The paper's network, with its three training rules (sections 3.2 and 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast._validation import check_choice
from rankcast.errors import InputError
from rankcast.fusion.codec import JsonKey
from rankcast.fusion.paper import perceptron
from rankcast.fusion.paper.pairs import MinMaxScaler, PairCombiner, select_complete_trials
from rankcast.fusion.paper.perceptron import (
    BIAS_COLUMN,
    FIRST_LAYER_SIZE,
    OUTPUT_ROW,
    SECOND_LAYER_SIZE,
    WEIGHTS_SHAPE,
)
from rankcast.fusion.paper.training_trials import TrainingTrials
from rankcast.fusion.trials import Trials

DEFAULT_EPOCHS = 300
MAX_EPOCHS = 100_000
DEFAULT_WARM_UP_EPOCHS = 5
VALIDATION_FRACTION = 0.25
# FANN's defaults, which the paper kept.
LEARNING_RATE = 0.7
MAX_INITIAL_WEIGHT = 0.1
LOSSES = ("fann", "squared")


@dataclass(frozen=True)
class TrainingHistory:
    """The state of a training run after each epoch.

    Attributes
    ----------
    weights : ndarray of shape (epoch_count, *WEIGHTS_SHAPE)
    update_counts : ndarray of shape (epoch_count,)
        Number of trials that led to an update.
    validation_rates : ndarray of shape (epoch_count,)
        Rank-1 rate of the validation subjects.
    """

    weights: FloatArray
    update_counts: IntArray
    validation_rates: FloatArray

    @property
    def selected_index(self) -> int:
        """The index of the last epoch with the highest validation rate."""
        return int(np.flatnonzero(self.validation_rates == self.validation_rates.max())[-1])


@dataclass(frozen=True)
class Network(PairCombiner):
    """The perceptron at the epoch with the highest validation rate.

    Attributes
    ----------
    layers : tuple of ndarray
        Each layer's weights, with a row for each unit and the bias in the last column.
    epoch : int
        The selected epoch, counted from 1.
    history : TrainingHistory, optional
        Every epoch of the run. A saved model does not store it.
    """

    layers: Annotated[tuple[FloatArray, ...], JsonKey("layers")]
    epoch: Annotated[int, JsonKey("epoch")]
    history: TrainingHistory | None = None
    rule: ClassVar[int]

    @classmethod
    def fit(
        cls,
        trials: Trials,
        seed: int,
        epochs: int = DEFAULT_EPOCHS,
        warm_up: int = DEFAULT_WARM_UP_EPOCHS,
        loss: str = "fann",
    ) -> Self:
        """Train by stochastic gradient descent, holding out a quarter of the subjects.

        Parameters
        ----------
        trials : Trials
        seed : int
            Seed of the validation split, the initial weights and the order of trials.
        epochs : int
            Number of epochs under the class's rule.
        warm_up : int
            Number of traditional epochs before those. The paper has none, and without them mixed
            training can stop updating at a rank-1 rate near zero.
        loss : {"fann", "squared"}
            See `perceptron.update_weights`.
        """
        _check_options(epochs, warm_up, loss)
        trials = select_complete_trials(trials)
        scaler, rng = MinMaxScaler.fit(trials), np.random.default_rng(seed)
        arrays = TrainingTrials.from_trials(trials, scaler)[:]
        subjects = rng.permutation(np.unique(trials.subject_indices))
        validation_size = max(1, int(VALIDATION_FRACTION * len(subjects)))
        is_held_out = np.isin(trials.subject_indices, subjects[:validation_size])
        training, validation = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        weights = initialize_weights(trials.matcher_count, rng)

        def run_epoch(rule: int) -> int:
            order, uniform_draws = rng.permutation(training), rng.random(len(training))
            return perceptron.train_epoch(
                weights, arrays, order, uniform_draws, rule, LEARNING_RATE, loss == "squared"
            )

        for _ in range(int(warm_up)):
            run_epoch(perceptron.RANDOM_IMPOSTOR)
        states: list[tuple[FloatArray, int, float]] = []
        while len(states) < epochs:
            update_count = run_epoch(cls.rule)
            rate = perceptron.count_correct(weights, arrays, validation) / len(validation)
            # After an epoch with no update, every later one is identical.
            repeat_count = 1 if update_count else int(epochs) - len(states)
            states += [(weights.copy(), update_count, rate)] * repeat_count
        history = TrainingHistory(*map(np.array, zip(*states, strict=True)))
        layers = unpack_layers(history.weights[history.selected_index], trials.matcher_count)
        return cls(scaler, layers, history.selected_index + 1, history)

    def combine_pairs(self, pairs: FloatArray) -> FloatArray:
        return perceptron.compute_logits(pack_layers(self.layers), np.ascontiguousarray(pairs.T))


class TraditionalNetwork(Network):
    """Trained on each mated pair and a random non-mated pair of its trial."""

    rule = perceptron.RANDOM_IMPOSTOR


class BestImpostorNetwork(Network):
    """Trained on each mated pair and the non-mated pair with the highest current output."""

    rule = perceptron.BEST_IMPOSTOR


class MixedNetwork(Network):
    """Like `BestImpostorNetwork`, but updated only when the matchers order the two differently."""

    rule = perceptron.MIXED


def initialize_weights(matcher_count: int, rng: np.random.Generator) -> FloatArray:
    """Return a weight matrix drawn uniformly from FANN's default range."""
    layers = unpack_layers(np.zeros(WEIGHTS_SHAPE), matcher_count)
    return pack_layers(
        [rng.uniform(-MAX_INITIAL_WEIGHT, MAX_INITIAL_WEIGHT, layer.shape) for layer in layers]
    )


def unpack_layers(weights: FloatArray, matcher_count: int) -> tuple[FloatArray, ...]:
    """Return the three layers of a weight matrix: a row for each unit, with the bias last."""
    return tuple(weights[index] for index in _get_layer_indices(matcher_count))


def pack_layers(layers: Sequence[FloatArray]) -> FloatArray:
    """Return the weight matrix of `perceptron`. This is the inverse of `unpack_layers`."""
    weights = np.zeros(WEIGHTS_SHAPE)
    for index, layer in zip(_get_layer_indices(layers[0].shape[1] - 1), layers, strict=True):
        weights[index] = layer
    return weights


def _get_layer_indices(matcher_count: int) -> list[tuple[slice, list[int]]]:
    """Return each layer's rows and columns in the weight matrix."""
    return [
        (slice(0, FIRST_LAYER_SIZE), [*range(matcher_count), BIAS_COLUMN]),
        (slice(FIRST_LAYER_SIZE, OUTPUT_ROW), [*range(FIRST_LAYER_SIZE), BIAS_COLUMN]),
        (slice(OUTPUT_ROW, OUTPUT_ROW + 1), [*range(SECOND_LAYER_SIZE), BIAS_COLUMN]),
    ]


def _check_options(epochs: int, warm_up: int, loss: str) -> None:
    """Raise `InputError` for an option of `Network.fit` that is out of range."""
    check_choice(loss, LOSSES, "loss")
    for name, count, minimum in ("epochs", epochs, 1), ("warm_up", warm_up, 0):
        if count not in range(minimum, MAX_EPOCHS + 1):
            raise InputError(
                f"`{name}` must be an integer in [{minimum}, {MAX_EPOCHS}]; got {count!r}."
            )
