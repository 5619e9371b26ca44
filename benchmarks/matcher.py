"""`rankcast match` as a whole command, against NIST's Bozorth3 (nbis-py) on the same prints.

Bozorth3 would need most of an hour for SD4, so it is timed on a sample of the fingers and its
time is scaled to all the comparisons. Without SD4, simulated prints of the same size stand in.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import (
    BENCHMARK_DIRECTORY,
    RANKCAST_COMMAND,
    BenchmarkResult,
    measure_process,
    prepare_peer_python,
    report_results,
)

import rankcast as rc
from rankcast.datasets import DataUnavailableError, sd4
from rankcast.fingerprints.matcher import split_gallery_and_probes

COLUMNS = ["x", "y", "angle", "minutia_type", "quality"]


def stack_minutiae(finger):
    """Return a row of `COLUMNS` for each minutia."""
    return np.column_stack([getattr(finger, column) for column in COLUMNS])


def write_minutiae_table(prints, path):
    """Write `prints` as a CSV file at `path`, and return `path`."""
    frames = [
        pd.DataFrame(stack_minutiae(finger), columns=COLUMNS).assign(
            subject=finger.subject,
            impression=finger.impression,
            minutia_type=np.where(finger.minutia_type > 0, 1, 2),
        )
        for finger in prints
    ]
    pd.concat(frames).to_csv(path, index=False)
    return path


def benchmark_matcher(label, prints, table_path, sample_size, directory):
    """Time the command on `table_path`, and Bozorth3 on `sample_size` fingers of `prints`."""
    measurement = measure_process(
        *RANKCAST_COMMAND, "match", table_path, "--out", directory / "scores.npz"
    )
    scores = rc.read_scores(directory / "scores.npz")
    gallery, probes = (
        group[:: len(group) // sample_size] for group in split_gallery_and_probes(prints)
    )
    sample = [[stack_minutiae(finger).tolist() for finger in group] for group in (probes, gallery)]
    (directory / "sample.json").write_text(json.dumps(sample))
    peer = measure_process(
        prepare_peer_python(), BENCHMARK_DIRECTORY / "bozorth3.py", directory / "sample.json"
    )
    seconds, cpu_seconds, peer_scores = json.loads(peer.stdout)
    scale = np.prod(scores.shape) / np.size(peer_scores)
    rate = rc.cmc(scores.select([finger.subject for finger in gallery]))[1]
    peer_rate = rc.cmc(rc.ScoreSet.from_matrix(peer_scores, higher_is_better=True))[1]
    print(
        f"{label}: rank-1 {rate:.1%} against {peer_rate:.1%} on the sample, and "
        f"{scale * cpu_seconds / measurement.cpu_seconds:.0f} times less processor time."
    )
    return BenchmarkResult(
        "Match fingerprints",
        f"{scores.probe_count:,} by {scores.gallery_size:,}, {label}",
        measurement.seconds,
        "command",
        measurement.peak_mb,
        "Bozorth3 (scaled from a sample)",
        scale * seconds,
        rate >= peer_rate,
    )


def main():
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        try:
            label, prints, table_path = "SD4", sd4.load_prints(), sd4.get_path()
        except DataUnavailableError:
            label, prints = "simulated", rc.fingerprints.synthetic_prints(2000)
            table_path = write_minutiae_table(prints, directory / "small.csv")
        rc.fingerprints.match(prints[:4])  # compiles and caches the kernels
        rows = [benchmark_matcher(label, prints, table_path, 80, directory)]
        whole_prints = rc.fingerprints.synthetic_prints(200, image=(480, 512), minutiae=120)
        table_path = write_minutiae_table(whole_prints, directory / "whole.csv")
        rows.append(
            benchmark_matcher("simulated whole prints", whole_prints, table_path, 10, directory)
        )
    report_results(rows)


if __name__ == "__main__":
    main()
