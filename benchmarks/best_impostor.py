"""Best-impostor epochs at the paper's size, against FANN. Needs a C compiler and libfann-dev.

Both start from the same weights and take the trials in the same order. FANN is timed with its
exact sigmoid and with its stepwise one, and the faster counts. After one epoch the weights must
agree with those from the exact sigmoid, and after several the rank-1 rates.
"""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import BENCHMARK_DIRECTORY, BenchmarkResult, measure_process, report_results, time_call

import rankcast as rc
from rankcast.fusion import Trials
from rankcast.fusion.paper import perceptron
from rankcast.fusion.paper.network import (
    LEARNING_RATE,
    initialize_weights,
    pack_layers,
    unpack_layers,
)
from rankcast.fusion.paper.pairs import MinMaxScaler
from rankcast.fusion.paper.training_trials import TrainingTrials

TRIAL_COUNT, SUBJECT_COUNT, EPOCHS = 2991, 2997, 5
SIZE = f"{TRIAL_COUNT:,} by {SUBJECT_COUNT:,}"
FIT_SCRIPT = f"""
import rankcast as rc
pair = [scores.take(slice({TRIAL_COUNT})) for scores in rc.simulate.two_matchers({SUBJECT_COUNT})]
rc.fit_fusion(pair, "best-impostor", cross_fit=False)
"""

scores = np.stack([s.to_matrix()[:TRIAL_COUNT] for s in rc.simulate.two_matchers(SUBJECT_COUNT)])
trial_indices = np.arange(TRIAL_COUNT)
trials = Trials(scores, trial_indices, trial_indices)
scaler, initial_weights = MinMaxScaler.fit(trials), initialize_weights(2, np.random.default_rng(0))
pairs = np.moveaxis(scaler.transform(scores), 0, 2).astype(np.float32, order="C")
arrays = tuple(TrainingTrials.from_trials(trials, scaler))

with tempfile.TemporaryDirectory() as directory:
    library = Path(directory, "fann_epochs.so")
    build = [
        "cc",
        "-O2",
        "-shared",
        "-fPIC",
        BENCHMARK_DIRECTORY / "fann_epochs.c",
        "-lfloatfann",
        "-o",
        library,
    ]
    subprocess.run(build, check=True)
    fann = ctypes.CDLL(str(library))


def train_with_rankcast(epochs, arrays):
    weights, rule = initial_weights.copy(), perceptron.BEST_IMPOSTOR
    for _ in range(epochs):
        perceptron.train_epoch(
            weights, arrays, trial_indices, np.zeros(TRIAL_COUNT), rule, LEARNING_RATE, False
        )
    return weights


def train_with_fann(epochs, stepwise):
    flat = np.concatenate(
        [np.ravel(layer) for layer in unpack_layers(initial_weights, 2)], dtype=np.float32
    )
    fann.train(flat.ctypes, pairs.ctypes, TRIAL_COUNT, SUBJECT_COUNT, epochs, stepwise)
    first, second, last = np.split(flat, [8 * 3, 8 * 3 + 9 * 9])
    return pack_layers([first.reshape(8, 3), second.reshape(9, 9), last])


def have_equal_rates(first_weights, second_weights):
    rates = [
        perceptron.count_correct(weights, arrays, trial_indices) / TRIAL_COUNT
        for weights in (first_weights, second_weights)
    ]
    return abs(rates[0] - rates[1]) < 0.005


train_with_rankcast(1, arrays)
peer_runs = [
    time_call(lambda stepwise=stepwise: train_with_fann(1, stepwise)) for stepwise in (0, 1)
]
stepwise = int(peer_runs[1][0] < peer_runs[0][0])
epoch_seconds, weights = time_call(lambda: train_with_rankcast(1, arrays), repeats=3)
total_seconds, final_weights = time_call(
    lambda: train_with_rankcast(EPOCHS, tuple(TrainingTrials.from_trials(trials, scaler))),
    repeats=2,
)
peer_total_seconds, peer_final_weights = time_call(lambda: train_with_fann(EPOCHS, stepwise))
full_fit = measure_process(sys.executable, "-c", FIT_SCRIPT)
report_results(
    [
        BenchmarkResult(
            "Best-impostor epoch",
            SIZE,
            epoch_seconds,
            peer="FANN",
            peer_seconds=peer_runs[stepwise][0],
            agrees=np.allclose(weights, peer_runs[0][1], atol=1e-3),
        ),
        BenchmarkResult(
            f"{EPOCHS} best-impostor epochs, with sorting",
            SIZE,
            total_seconds,
            peer="FANN",
            peer_seconds=peer_total_seconds,
            agrees=have_equal_rates(final_weights, peer_final_weights),
        ),
        BenchmarkResult(
            "300 best-impostor epochs, whole process",
            SIZE,
            full_fit.seconds,
            peak_mb=full_fit.peak_mb,
        ),
    ]
)
