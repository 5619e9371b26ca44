"""Every feature through Python, the command line and a notebook, at two sizes ten times apart.

Each is a whole process on fresh simulated scores. The Python time leaves out start-up and reading.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import RANKCAST_COMMAND, BenchmarkResult, measure_process, report_results

import rankcast as rc

SUBJECT_COUNTS = (517, 1635)  # the second has ten times the scores
SIZE_FLAG = "--gallery-size=100000"
FIRST_FILE, SECOND_FILE = "a.csv", "b.csv"
TIMING_SCRIPT = """
import time
import rankcast as rc
for prefix in ("warm", ""):  # the first round loads the libraries
    a, b = rc.read_scores(prefix + "a.csv"), rc.read_scores(prefix + "b.csv")
    start = time.perf_counter()
    {}
print(time.perf_counter() - start)
"""
# Python, command line and chapter. None where a feature has no such interface.
FEATURES = {
    "Evaluate": ("rc.cmc(a), rc.equal_error_rate(a)", ["evaluate", FIRST_FILE], "scores-and-ranks"),
    "Forecast": ("rc.forecast(a, [10**5])", ["forecast", FIRST_FILE, SIZE_FLAG], "forecasts"),
    "Threshold": (
        "rc.forecast_threshold(a, [10**5])",
        ["forecast", FIRST_FILE, SIZE_FLAG, "--fpir=0.05"],
        "thresholds",
    ),
    "Pilot size": ("rc.pilot_plan(a, 10**5)", ["size", FIRST_FILE, SIZE_FLAG], "gallery-sizing"),
    "Wang and Bhanu's model": (
        "rc.forecast(a, [10**5], method='wang-bhanu')",
        ["forecast", FIRST_FILE, SIZE_FLAG, "--method=wang-bhanu"],
        "prediction-model",
    ),
    "EM": ("rc.prediction.fit_model(a)", None, "em"),
    "Learning loop": ("rc.prediction.run_learning_loop(a)", None, "learning-loop"),
    "Back-test": ("rc.backtest(a)", None, None),
    "Fusion, default": (
        "rc.fit_fusion([a, b]).apply([a, b])",
        ["fuse", FIRST_FILE, SECOND_FILE],
        "fusion-context",
    ),
    "Fusion, mixed training": (
        "rc.fit_fusion([a, b], method='mixed').apply([a, b])",
        None,
        "fusion-training",
    ),
    "Report": (None, ["report", FIRST_FILE, SECOND_FILE, SIZE_FLAG], None),
}


def write_pair(directory, prefix, subject_count):
    """Write two matchers' simulated scores to `directory`, with `prefix` on the file names."""
    seed = np.random.default_rng().integers(2**31)
    for name, scores in zip(
        (FIRST_FILE, SECOND_FILE), rc.simulate.two_matchers(subject_count, seed=seed), strict=True
    ):
        rounded = scores.with_scores(scores.to_matrix().round(5), name=name)
        rc.write_scores(rounded, Path(directory, prefix + name))


def measure_features(directory, size):
    """Yield a result for each feature and interface, on the files in `directory`."""
    for job, (call, command, chapter) in FEATURES.items():
        if call:
            measurement = measure_process(
                sys.executable, "-c", TIMING_SCRIPT.format(call), cwd=directory
            )
            yield BenchmarkResult(
                job, size, float(measurement.stdout), "Python", measurement.peak_mb
            )
        dataset = f"{FIRST_FILE},{SECOND_FILE}" if job.startswith("Fusion") else FIRST_FILE
        rerun = chapter and ["rerun", chapter, "-p", "dataset", dataset]
        for interface, arguments in (("command line", command), ("notebook", rerun)):
            if arguments:
                measurement = measure_process(*RANKCAST_COMMAND, *arguments, cwd=directory)
                yield BenchmarkResult(
                    job, size, measurement.seconds, interface, measurement.peak_mb
                )


if __name__ == "__main__":
    measurement = measure_process(*RANKCAST_COMMAND, "--help")
    rows = [
        BenchmarkResult(
            "rankcast --help", "", measurement.seconds, "command line", measurement.peak_mb
        )
    ]
    for subject_count in SUBJECT_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            write_pair(directory, "warm", 200)
            write_pair(directory, "", subject_count)
            rows += measure_features(directory, f"{subject_count:,} by {subject_count:,}")
    report_results(rows)
