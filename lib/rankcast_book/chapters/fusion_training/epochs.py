"""Inspect the network's training, epoch by epoch."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from rankcast._typing import FloatArray
from rankcast.fusion import AlignedScores, Split, Trials
from rankcast.fusion.methods import get_combiner_class
from rankcast.fusion.paper import network, perceptron
from rankcast.fusion.paper.pairs import MinMaxScaler, select_complete_trials
from rankcast.fusion.paper.training_trials import TrainingTrials


def run_library_epoch(
    layers: Sequence[FloatArray],
    trials: Trials,
    rule: int = perceptron.BEST_IMPOSTOR,
    use_squared_loss: bool = False,
) -> tuple[FloatArray, ...]:
    """Return `layers` after one epoch of the library over already scaled `trials`, in order."""
    identity = MinMaxScaler(np.zeros(trials.matcher_count), np.ones(trials.matcher_count))
    arrays = TrainingTrials.from_trials(trials, identity)[:]
    weights, order = network.pack_layers(layers), np.arange(len(trials.mate_indices))
    perceptron.train_epoch(
        weights, arrays, order, np.zeros(len(order)), rule, network.LEARNING_RATE, use_squared_loss
    )
    return network.unpack_layers(weights, trials.matcher_count)


def compute_epoch_curves(
    split: Split,
    method: str,
    seed: int = 0,
    epochs: int = network.DEFAULT_EPOCHS,
    warm_up: int = network.DEFAULT_WARM_UP_EPOCHS,
) -> pd.DataFrame:
    """Train one of `NETWORK_METHODS`, and return its rank-1 rates after each epoch.

    The columns are `validation`, `test` and `is_selected`, which marks the epoch that `fit_fusion`
    keeps. A tie with the best impostor counts one half, and a rejected mate is an error.
    """
    training_trials, test_trials = (
        AlignedScores.from_matchers(matchers).to_trials() for matchers in (split.train, split.test)
    )
    network_class = cast(type[network.Network], get_combiner_class(method))
    fitted = network_class.fit(training_trials, seed, epochs, warm_up)
    history = cast(network.TrainingHistory, fitted.history)
    arrays = TrainingTrials.from_trials(select_complete_trials(test_trials), fitted.scaler)[:]
    indices = np.arange(len(arrays[0]))
    # A trial with a mated pair and no non-mated pair is correct under any weights.
    trivial_count = (test_trials.mated_scores > -np.inf).all(axis=0).sum() - len(indices)
    correct_counts = trivial_count + np.array(
        [perceptron.count_correct(weights, arrays, indices) for weights in history.weights]
    )
    columns = {
        "validation": history.validation_rates,
        "test": correct_counts / np.count_nonzero(test_trials.mate_indices >= 0),
        "is_selected": np.arange(epochs) == history.selected_index,
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, epochs + 1, name="epoch"))
