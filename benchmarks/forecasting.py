"""Forecasts, with their intervals. No other package extrapolates, so they have no peer."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import RANKCAST_COMMAND, BenchmarkResult, measure_process, report_results, time_call
from scipy.special import ndtri

import rankcast as rc

GALLERY_SIZE, LIST_COUNT, LIST_LENGTH = 1_000_000, 10_000, 100
JOBS = {
    "Rate": partial(rc.forecast, gallery_sizes=GALLERY_SIZE),
    "Threshold and FNIR": partial(rc.forecast_threshold, gallery_sizes=GALLERY_SIZE, fpir=0.01),
    "Largest gallery": partial(rc.largest_gallery, rate=0.5),
    "Pilot plan": partial(rc.pilot_plan, gallery_size=GALLERY_SIZE),
}


def time_job(job, subject_count):
    """Time `job` on new pilots, so that no fitted model is reused."""
    pilots = [rc.simulate.correlated(subject_count, seed=seed) for seed in range(3)]
    seconds, _ = time_call(lambda: JOBS[job](pilots.pop()), repeats=3)
    return BenchmarkResult(job, f"{subject_count:,} by {subject_count:,}", seconds)


def write_candidate_lists(path):
    """Write Gaussian top-100 lists in a gallery of a million, each with its mate."""
    rng = np.random.default_rng(0)
    gaps = rng.standard_exponential((LIST_COUNT, LIST_LENGTH)) / GALLERY_SIZE
    scores = -ndtri(gaps.cumsum(axis=1))
    scores[:, -1] = 6.5 + rng.standard_normal(LIST_COUNT)
    candidates = np.array([rng.choice(GALLERY_SIZE, LIST_LENGTH, replace=False) for _ in scores])
    probes = np.repeat(candidates[:, -1], LIST_LENGTH)
    columns = {"probe_subject": probes, "gallery_subject": candidates.ravel()}
    columns |= {"probe": np.repeat(np.arange(LIST_COUNT), LIST_LENGTH), "score": scores.ravel()}
    pl.DataFrame(columns).write_csv(path, float_precision=6)


def time_command(job, size, *arguments):
    """Time one whole `rankcast` process."""
    run = measure_process(*RANKCAST_COMMAND, *map(str, arguments))
    return BenchmarkResult(job, size, run.seconds, "Command", run.peak_mb)


if __name__ == "__main__":
    results = [time_job(job, subject_count) for job in JOBS for subject_count in (300, 3000)]
    with tempfile.TemporaryDirectory() as directory:
        matrix_path, lists_path = Path(directory, "pilot.csv"), Path(directory, "lists.csv")
        rc.write_scores(rc.simulate.correlated(300), matrix_path)
        write_candidate_lists(lists_path)
        job, options = "Read, rate and threshold", ["--fpir", "0.01", "--gallery-size", 10**7]
        lists = [lists_path, "--coverage", "candidates", "--enrolled-count", GALLERY_SIZE]
        size = "10,000 top-100 lists in 1,000,000"
        results += [
            time_command(job, "300 by 300", "forecast", matrix_path, *options),
            time_command(job, size, "forecast", *lists, *options),
            time_command("Read and evaluate", size, "evaluate", *lists),
        ]
    report_results(results)
