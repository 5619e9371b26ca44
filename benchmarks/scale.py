"""Exact ranks from embeddings, against a blocked matrix product and argmax."""

import json
import sys

from harness import BenchmarkResult, measure_process, report_results

SETUP = """
import json, sys, time
import numpy as np
probes, subjects, metric = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
rng = np.random.default_rng(int(sys.argv[4]))
gallery = rng.standard_normal((subjects, 128), dtype=np.float32)
gallery /= np.sqrt(np.einsum("ij,ij->i", gallery, gallery))[:, None]
mate_indices = rng.integers(subjects, size=probes)
queries = gallery[mate_indices] + 0.2 * rng.standard_normal((probes, 128), dtype=np.float32)
start = time.perf_counter()
"""
RANKCAST_CODE = """
import rankcast as rc
scores = rc.ScoreSet.from_embeddings(queries, gallery, mate_indices, np.arange(subjects), metric)
rate = rc.cmc(scores)[1]
"""
BASELINE_CODE = """
best = [(queries[i : i + 256] @ gallery.T).argmax(axis=1) for i in range(0, probes, 256)]
rate = np.mean(np.concatenate(best) == mate_indices)
"""
END = "print(json.dumps([time.perf_counter() - start, float(rate)]))"


def measure_ranking(probes, subjects, metric, seed):
    result, baseline = (
        measure_process(sys.executable, "-c", SETUP + code + END, probes, subjects, metric, seed)
        for code in (RANKCAST_CODE, BASELINE_CODE)
    )
    (seconds, rate), (baseline_seconds, baseline_rate) = (
        json.loads(result.stdout),
        json.loads(baseline.stdout),
    )
    return BenchmarkResult(
        f"Rank embeddings ({metric})",
        f"{probes:,} by {subjects:,}",
        seconds,
        peak_mb=result.peak_mb,
        peer="bare product and argmax",
        peer_seconds=baseline_seconds,
        agrees=abs(rate - baseline_rate) < 2 / probes,
    )


if __name__ == "__main__":
    cases = [(30_000, 10**5, "cosine"), (30_000, 10**5, "euclidean"), (30_000, 10**6, "cosine")]
    report_results([measure_ranking(*case, seed=1) for case in cases])
