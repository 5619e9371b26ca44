"""Helpers for the benchmark scripts. A script measures, and then calls `report_results`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
RANKCAST_COMMAND = [Path(sys.executable).with_name("rankcast")]

# A child's peak memory starts from its parent's, so a small intermediate process starts it.
_MEASURING_SCRIPT = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[2:], check=True)
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
with open(sys.argv[1], "w") as file:
    json.dump([seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024], file)
"""


@dataclass
class BenchmarkResult:
    """One row of a timing table in the manual."""

    job: str
    size: str
    seconds: float
    interface: str = "Python"
    peak_mb: float | None = None
    peer: str | None = None
    peer_seconds: float | None = None
    agrees: bool | None = None
    """Whether rankcast's result equals the peer's, or is at least as accurate."""


@dataclass
class ProcessMeasurement:
    """The wall time, CPU time, peak memory and output of one process."""

    seconds: float
    cpu_seconds: float
    peak_mb: float
    stdout: str


def time_call(function, repeats=1):
    """Return the minimum wall time of `repeats` calls, and the last call's result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure_process(*command, cwd=None):
    """Run `command` in a new process, and return its `ProcessMeasurement`."""
    with tempfile.NamedTemporaryFile("r") as file:
        wrapped = [sys.executable, "-c", _MEASURING_SCRIPT, file.name, *map(str, command)]
        completed = subprocess.run(wrapped, stdout=subprocess.PIPE, text=True, check=True, cwd=cwd)
        return ProcessMeasurement(*json.load(file), completed.stdout)


def prepare_peer_python():
    """Create or update the peers' virtual environment, and return its interpreter's path."""
    directory = BENCHMARK_DIRECTORY.parent / ".venv-peers"
    python = directory / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "--python", "3.11", directory], check=True)
    install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", python]
    subprocess.run([*install, "-r", BENCHMARK_DIRECTORY / "peers.txt"], check=True)
    return python


def report_results(results):
    """Print `results`, and write them to a file for `run.py` if it started this script."""
    table = pd.DataFrame(map(asdict, results))
    table["speed_up"] = table["peer_seconds"].astype(float) / table["seconds"]
    print(table.dropna(axis=1, how="all").to_string(index=False, float_format="{:.3g}".format))
    if path := os.environ.get("RANKCAST_BENCHMARK_ROWS"):
        table.to_csv(path, index=False, float_format="%.4g")
