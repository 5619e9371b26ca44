"""Run benchmarks and rewrite the manual's tables: `python benchmarks/run.py [NAME...]`."""

import compileall
import os
import subprocess
import sys
import tempfile

import pandas as pd
from harness import BENCHMARK_DIRECTORY

TIMINGS_DIRECTORY = BENCHMARK_DIRECTORY.parent / "book" / "manual" / "timings"
COLUMNS = {
    "job": ("Job", "{}"),
    "size": ("Size", "{}"),
    "interface": ("Through", "{}"),
    "seconds": ("Seconds", "{:.3g}"),
    "peak_mb": ("Peak MB", "{:,.0f}"),
    "peer": ("Peer", "{}"),
    "speed_up": ("Times faster", "{:,.1f}"),
    "agrees": ("Agrees", "{}"),
}


def format_timing_table(rows):
    """Return a script's results with the manual's headers and number formats."""
    rows = rows.assign(agrees=rows["agrees"].map({True: "yes", False: "no"}))
    rows = rows.dropna(axis=1, how="all").sort_values(
        "job", key=lambda jobs: pd.factorize(jobs)[0], kind="stable"
    )
    return pd.DataFrame(
        {
            header: rows[name].map(pattern.format, na_action="ignore")
            for name, (header, pattern) in COLUMNS.items()
            if name in rows
        }
    )


if __name__ == "__main__":
    scripts = [
        path.stem
        for path in BENCHMARK_DIRECTORY.glob("*.py")
        if "from harness import" in path.read_text("utf-8")
    ]
    compileall.compile_dir(BENCHMARK_DIRECTORY.parent / "lib", quiet=1)  # as an install would
    mismatch_count = 0
    for name in sys.argv[1:] or sorted(set(scripts) - {"run"}):
        with tempfile.NamedTemporaryFile() as file:
            environment = os.environ | {"RANKCAST_BENCHMARK_ROWS": file.name}
            subprocess.run(
                [sys.executable, BENCHMARK_DIRECTORY / f"{name}.py"], check=True, env=environment
            )
            rows = pd.read_csv(file.name)
        TIMINGS_DIRECTORY.mkdir(exist_ok=True)
        format_timing_table(rows).to_csv(TIMINGS_DIRECTORY / f"{name}.csv", index=False)
        mismatch_count += rows["agrees"].eq(False).sum()
    sys.exit(f"{mismatch_count} results differ from their peers." if mismatch_count else 0)
