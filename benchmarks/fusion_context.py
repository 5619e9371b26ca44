"""Training the default fusion, against ranx's search for a weighted sum.

Both train on 517 words, for each of the six pairs of spelling matchers, and are tested on 2,000
other words. Our errors are those without a cohort, since ranx can use none. The other rows time
deployment, on simulated scores.
"""

import json
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from harness import (
    BENCHMARK_DIRECTORY,
    RANKCAST_COMMAND,
    BenchmarkResult,
    measure_process,
    prepare_peer_python,
    report_results,
    time_call,
)

import rankcast as rc

JOB = "Fusion with context, trained"
LARGE_TRAINING_SCRIPT = """
import rankcast as rc, time
matchers = rc.simulate.two_matchers(3000)
start = time.perf_counter()
rc.fit_fusion(matchers)
print(time.perf_counter() - start)
"""


def count_errors(scores):
    """Return the number of rank-1 errors, with ties at their expected value."""
    return (1 - rc.metrics.compute_rank_indicators(scores)).sum()


def fuse_like_ranx(pair, weights):
    """Return ranx's min-max sum, so that tied scores count by the same rule for both sides."""
    scores = np.array([matcher.to_similarities() for matcher in pair], float)
    spans = np.ptp(scores, axis=2, keepdims=True).clip(min=1e-9)
    scaled = (scores - scores.min(axis=2, keepdims=True)) / spans
    return pair[0].with_scores(np.tensordot(weights, scaled, 1), name="ranx")


def measure_list_fusion(model):
    """Return the time to fuse one probe's two top-50 lists from a gallery of a million."""
    gallery_ids, rng = np.arange(10**6), np.random.default_rng(0)
    lists = []
    for scores in rng.standard_normal((2, 1, len(gallery_ids))):
        top = np.argsort(-scores)[:, :50]
        lists.append(rc.ScoreSet.from_candidates(scores[0, top], top, [0], gallery_ids))
    seconds = time_call(lambda: model.apply(lists), repeats=20)[0]
    return BenchmarkResult("Fusing one probe's lists", "50 and 50 of 1,000,000", seconds)


def measure_commands(directory):
    """Return the time and memory of `rankcast fuse` on two files of 300 by 200,000 scores."""
    paths, rng = [directory / "a.npz", directory / "b.npz"], np.random.default_rng(0)
    for path in paths:
        matrix = rng.standard_normal((300, 200_000), np.float32)
        matrix[range(300), range(300)] += 4
        rc.write_scores(rc.ScoreSet.from_matrix(matrix, range(300), range(200_000)), path)
    model_path, results = directory / "model.json", []
    for job, options in (
        ("fuse, comparing and training", ["--save", model_path]),
        ("fuse, applying", ["--model", model_path, "--out", directory / "fused.npz"]),
    ):
        run = measure_process(*RANKCAST_COMMAND, "fuse", *paths, *options)
        results.append(
            BenchmarkResult(job, "300 by 200,000", run.seconds, "command line", run.peak_mb)
        )
    return results


matchers = rc.load_matchers("spelling", 2517, seed=517)
train, test = (
    list(combinations([scores.select(words) for scores in matchers], 2))
    for words in np.split(matchers[0].shuffle_subjects(), [517])
)
rc.fit_fusion(train[0])
start = time.process_time()
times, models = zip(*(time_call(lambda p=pair: rc.fit_fusion(p)) for pair in train), strict=True)
cpu_seconds = (time.process_time() - start) / len(train)

with tempfile.TemporaryDirectory() as directory:
    path = Path(directory, "pairs.npy")
    np.save(path, [[scores.to_similarities() for scores in pair] for pair in train])
    peer = measure_process(prepare_peer_python(), BENCHMARK_DIRECTORY / "ranx_fusion.py", path)
    command_results = measure_commands(Path(directory))
weights, peer_seconds, peer_cpu_seconds = json.loads(peer.stdout)
error_count = sum(count_errors(model.apply(pair)) for model, pair in zip(models, test, strict=True))
peer_error_count = sum(map(count_errors, map(fuse_like_ranx, test, weights)))
large = measure_process(sys.executable, "-c", LARGE_TRAINING_SCRIPT)

print(f"Rank-1 errors: {error_count:.1f}, and {peer_error_count:.1f} for ranx.")
print(f"CPU seconds: {cpu_seconds:.2f}, and {peer_cpu_seconds:.2f} for ranx.")
print(f"CPU seconds of the whole process at 3,000 by 3,000: {large.cpu_seconds:.1f}.")
against = {
    "peer": "ranx",
    "peer_seconds": peer_seconds,
    "agrees": bool(error_count < peer_error_count),
}
report_results(
    [
        BenchmarkResult(JOB, "517 by 517", np.mean(times), **against),
        BenchmarkResult(JOB, "3,000 by 3,000", float(large.stdout), peak_mb=large.peak_mb),
        measure_list_fusion(rc.fit_fusion(rc.simulate.two_matchers(300, correlations=(0, 0)))),
        *command_results,
    ]
)
