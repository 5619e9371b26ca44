"""Whole processes on nine million scores in a text file, against the faster of pyeer and bob.

Each peer reads the layout that suits it, through its library, with no plots or reports. The peers
run once, as they take many seconds. Our time is the best of three.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import (
    RANKCAST_COMMAND,
    BenchmarkResult,
    measure_process,
    prepare_peer_python,
    report_results,
)

SUBJECTS = int(sys.argv[1]) if sys.argv[1:] else 3000
RANKS = 20

PEERS = {
    "CMC": {
        "pyeer": f"""
from pyeer.cmc_stats import get_cmc_curve, load_scores_from_file
print(get_cmc_curve(load_scores_from_file("two.txt", "pairs.txt"), {RANKS}))""",
        "bob": f"""
import bob.measure
from bob.bio.base.score.load import cmc
print(bob.measure.cmc(cmc("bob.txt", ncolumns=4))[:{RANKS}].tolist())""",
    },
    "Equal error rate": {
        "pyeer": """
from pyeer.eer_info import get_eer_stats
scores = [[float(line) for line in open(name)] for name in ("mates.txt", "non-mates.txt")]
print([float(get_eer_stats(*scores).eer)])""",
        "bob": """
import bob.measure
from bob.bio.base.score.load import split
print([float(bob.measure.eer(*split("bob.txt", ncolumns=4)))])""",
    },
}
CALLS = {
    "CMC": f"rc.cmc(scores).iloc[:{RANKS}].tolist()",
    "Equal error rate": "[rc.equal_error_rate(scores)]",
}
LAYOUTS = {"two files": ["two.txt", "pairs.txt"], "bob": ["bob.txt"], "matrix": ["matrix.csv"]}


def write_files(directory):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(SUBJECTS, SUBJECTS)) + 3.5 * np.eye(SUBJECTS)
    probes, subjects = (pl.Series([f"{side}{i:05}" for i in range(SUBJECTS)]) for side in "ps")
    rows, columns = np.divmod(np.arange(scores.size), SUBJECTS)
    long = pl.DataFrame(
        {
            "gallery": subjects.gather(columns),
            "subject": subjects.gather(rows),
            "probe": probes.gather(rows),
            "score": scores.reshape(-1),
        }
    )
    tables = {
        "bob.txt": long,
        "two.txt": long.select("probe", "gallery", "score"),
        "pairs.txt": pl.DataFrame({"probe": probes, "gallery": subjects}),
        "mates.txt": long.filter(rows == columns).select("score"),
        "non-mates.txt": long.filter(rows != columns).select("score"),
    }
    for name, table in tables.items():
        table.write_csv(directory / name, separator=" ", include_header=False, float_precision=6)
    matrix = pl.DataFrame(scores, schema=subjects.to_list()).insert_column(0, subjects.alias("id"))
    matrix.write_csv(directory / "matrix.csv", float_precision=6)


def measure_fastest(repeats, *command, cwd):
    return min(
        (measure_process(*command, cwd=cwd) for _ in range(repeats)), key=lambda run: run.seconds
    )


def measure_rankcast(job, files, directory):
    """Yield the interface, the run and its answer."""
    options = ["--truth", files[1]] if files[1:] else []
    run = measure_fastest(
        3, *RANKCAST_COMMAND, "evaluate", files[0], *options, "--json", cwd=directory
    )
    result = json.loads(run.stdout)
    rates = list(result["cmc"].values())[:RANKS]
    yield "Command line", run, rates if job == "CMC" else [result["eer"]]
    code = f"import rankcast as rc; scores = rc.read_scores(*{files}); print({CALLS[job]})"
    run = measure_fastest(3, sys.executable, "-c", code, cwd=directory)
    yield "Python", run, json.loads(run.stdout)


def measure_all(directory):
    python = prepare_peer_python()
    for job, scripts in PEERS.items():
        peers = {
            n: measure_process(python, "-Wignore", "-c", s, cwd=directory)
            for n, s in scripts.items()
        }
        name = min(peers, key=lambda name: peers[name].seconds)
        answers = [json.loads(run.stdout) for run in peers.values()]
        for peer, run in peers.items():
            print(f"{job}, {peer}: {run.seconds:.2f} s, {run.cpu_seconds:.2f} s of CPU")
        for layout, files in LAYOUTS.items():
            for interface, run, answer in measure_rankcast(job, files, directory):
                print(f"{job}, {layout}, {interface}: {run.cpu_seconds:.2f} s of CPU")
                # Within one probe: the tools resolve a tie, or a step of the curve, differently.
                agrees = all(np.allclose(answer, a, rtol=0, atol=1 / SUBJECTS) for a in answers)
                yield BenchmarkResult(
                    f"{job}, text file ({layout})",
                    f"{SUBJECTS**2:,} scores",
                    run.seconds,
                    interface,
                    run.peak_mb,
                    name,
                    peers[name].seconds,
                    agrees,
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_files(Path(temporary_directory))
        report_results(list(measure_all(Path(temporary_directory))))
