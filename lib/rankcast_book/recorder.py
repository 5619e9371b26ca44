"""Run experiments and record their tables, or check the records against the current code."""

import hashlib
import io
import json
import pkgutil
from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd

from rankcast._files import compute_checksum, write_atomically
from rankcast._validation import check_choice
from rankcast.errors import InputError
from rankcast.parallel import map_jobs
from rankcast_book import chapters
from rankcast_book.recording.comparison import compare_tables
from rankcast_book.recording.experiment import (
    Experiment,
    get_results_directory,
    load_metadata,
    load_recorded_result,
    read_table,
)


def find_experiments(names: Sequence[str] = ()) -> list[Experiment]:
    """Return the experiments called `names`, or all of them."""
    experiments = {experiment.name: experiment for experiment in _discover_experiments()}
    if unknown := [name for name in names if name not in experiments]:
        raise InputError(f'Unknown experiment "{unknown[0]}". Valid: {", ".join(experiments)}.')
    return [experiments[name] for name in names or experiments]


def record_experiment(
    experiment: Experiment, output_directory: Path | None = None, parts: Sequence[str] = ()
) -> Path:
    """Write NAME.csv, and NAME.json with the command, the seed and the checksums.

    Parameters
    ----------
    experiment : Experiment
    output_directory : Path, optional
        The default is `data/results/`.
    parts : sequence of str
        Recompute only these parts. The directory's other rows are kept if they were recorded with
        the same seed and inputs.

    Returns
    -------
    Path
        The CSV file.
    """
    for part in parts:
        check_choice(part, experiment.parts, "parts")
    table_path = (output_directory or get_results_directory()) / f"{experiment.name}.csv"
    metadata_path = table_path.with_suffix(".json")
    metadata = {
        "about": experiment.description,
        "origin": experiment.origin,
        "command": f"rankcast record {experiment.name}",
        "seed": experiment.seed,
        "inputs": _compute_input_checksums(experiment),
    }
    tables = _compute_parts(experiment, parts or experiment.parts)
    if parts and metadata_path.exists():
        previous = json.loads(metadata_path.read_text("utf-8"))
        if all(previous[key] == metadata[key] for key in ("seed", "inputs")):
            for part, rows in read_table(table_path).groupby("part"):
                tables.setdefault(str(part), rows.dropna(axis=1, how="all"))
    text = _format_csv([tables[part] for part in experiment.parts if part in tables])
    metadata["table_sha256"] = _hash_text(text)
    with write_atomically(table_path) as table_file, write_atomically(metadata_path) as json_file:
        table_file.write_text(text, "utf-8")
        json_file.write_text(json.dumps(metadata, indent=2) + "\n", "utf-8")
    return table_path


def check_metadata(experiment: Experiment) -> list[str]:
    """Return the reasons why a record is incomplete or was edited. This needs no input data."""
    table_path = get_results_directory() / f"{experiment.name}.csv"
    if not (table_path.exists() and table_path.with_suffix(".json").exists()):
        return ["it has no recorded table and metadata"]
    metadata, messages = load_metadata(experiment.name), []
    if metadata.get("table_sha256") != _hash_text(table_path.read_text("utf-8")):
        messages.append("the table does not match its recorded checksum")
    if metadata["seed"] != experiment.seed:
        messages.append(f"the seed is {experiment.seed}, but the record's is {metadata['seed']}")
    recorded_parts = list(read_table(table_path)["part"].unique())
    if recorded_parts != list(experiment.parts):
        unmatched = sorted(set(recorded_parts) ^ set(experiment.parts))
        messages.append(f"the recorded parts differ: {', '.join(unmatched) or 'in order'}")
    return messages


def check_experiment(experiment: Experiment, all_parts: bool = False) -> list[str]:
    """Check a record's metadata and input checksums, and then recompute some of its parts.

    Parameters
    ----------
    experiment : Experiment
    all_parts : bool
        Recompute every part, instead of `experiment.checked_parts`.

    Returns
    -------
    list of str
        One message for each difference. It is empty if the record is current.
    """
    if messages := check_metadata(experiment):
        return messages
    recorded_inputs = load_metadata(experiment.name)["inputs"]
    if changed := recorded_inputs.items() ^ _compute_input_checksums(experiment).items():
        return [f"inputs changed since the record: {', '.join(sorted(dict(changed)))}"]
    recorded = load_recorded_result(experiment.name)
    for part, rows in _compute_parts(experiment, select_parts(experiment, all_parts)).items():
        recomputed = read_table(io.StringIO(_format_csv([rows])))
        messages += compare_tables(experiment, recomputed, recorded[recorded["part"] == part])
    return messages


def select_parts(experiment: Experiment, all_parts: bool = False) -> Sequence[str]:
    """Return the parts that `check_experiment` recomputes."""
    return experiment.parts if all_parts else experiment.checked_parts or experiment.parts[:1]


def _discover_experiments() -> Iterator[Experiment]:
    """Yield the `EXPERIMENTS` of every chapter module."""
    for module in pkgutil.walk_packages(chapters.__path__, f"{chapters.__name__}."):
        yield from getattr(import_module(module.name), "EXPERIMENTS", ())


def _compute_parts(experiment: Experiment, parts: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Return the rows of each of `parts`, computed in parallel where that is configured."""
    tables = map_jobs(partial(_compute_part, experiment), parts, experiment.name)
    return dict(zip(parts, tables, strict=True))


def _compute_part(experiment: Experiment, part: str) -> pd.DataFrame:
    """Return the rows of one part, with `part` as the first column."""
    rows = experiment.run(part, experiment.seed)
    return rows.assign(part=part)[["part", *rows.columns.drop("part", errors="ignore")]]


def _compute_input_checksums(experiment: Experiment) -> dict[str, str]:
    """Return the SHA-256 of each input file, by file name."""
    return {Path(path).name: compute_checksum(path) for path in experiment.inputs()}


def _format_csv(tables: list[pd.DataFrame]) -> str:
    """Return the concatenated tables as CSV, with six significant digits."""
    return pd.concat(tables).to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _hash_text(text: str) -> str:
    """Return the SHA-256 of `text`, which unlike a file's does not depend on line endings."""
    return hashlib.sha256(text.encode()).hexdigest()
