"""The peer's side of `fusion_context.py`. It runs in the peers' environment.

Given a file of pairs of matrices, it prints the weights that `optimize_fusion` finds for each, and
its mean time once warm. Building ranx's inputs is not timed.
"""

import json
import sys
import time

import numpy as np
from ranx import Qrels, Run, optimize_fusion


def build_inputs(matrices):
    """Return ranx's relevance labels, and a run for each matrix."""
    ids = [str(number) for number in range(matrices.shape[1])]
    runs = [
        Run({probe: dict(zip(ids, row, strict=True)) for probe, row in zip(ids, rows, strict=True)})
        for rows in matrices.tolist()
    ]
    return Qrels({probe: {probe: 1} for probe in ids}), runs


def search_weights(truth, runs):
    """Return the weights of ranx's best weighted sum."""
    options = {"norm": "min-max", "method": "wsum", "metric": "hit_rate@1", "show_progress": False}
    return optimize_fusion(truth, runs, **options)["weights"]


pairs = np.load(sys.argv[1])
search_weights(*build_inputs(pairs[0, :, :20, :20]))
weights, times = [], []
for pair in pairs:
    prepared, start = build_inputs(pair), np.array([time.perf_counter(), time.process_time()])
    weights.append(search_weights(*prepared))
    times.append([time.perf_counter(), time.process_time()] - start)
print(json.dumps([weights, *np.mean(times, axis=0)]))
