"""The definition of an experiment, and the readers of its recorded table and metadata."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from rankcast_book.paths import get_project_root


@dataclass(frozen=True)
class Experiment:
    """A table that is computed in independent parts.

    Attributes
    ----------
    name : str
        The stem of its files in `data/results/`.
    description : str
    parts : sequence of str
        The parts' names, which become the column `part`.
    run : callable
        Takes a part's name and the seed, and returns that part's rows.
    inputs : callable
        Returns the files that the result depends on, such as data and model weights. A change in
        any of their checksums makes the record stale.
    origin : str
        Whether the data is "real" or "simulated", for captions.
    seed : int
    tolerance : float
        Relative difference allowed between a recomputed number and the recorded one.
    column_tolerances : mapping of str to float
        Additional absolute difference allowed in columns that vary between processors.
    checked_parts : sequence of str, optional
        The parts that `rankcast record --check` recomputes. The default is the first.
    """

    name: str
    description: str
    parts: Sequence[str]
    run: Callable[[str, int], pd.DataFrame]
    inputs: Callable[[], Iterable[Path]] = tuple
    origin: str = "real"
    seed: int = 0
    tolerance: float = 1e-4
    column_tolerances: Mapping[str, float] = field(default_factory=dict)
    checked_parts: Sequence[str] | None = None


def get_results_directory() -> Path:
    """Return the directory of the recorded tables."""
    return get_project_root() / "data" / "results"


def read_table(source: Path | TextIO) -> pd.DataFrame:
    """Parse a recorded table's CSV, in which only an empty cell is missing."""
    return pd.read_csv(source, dtype={"part": str}, keep_default_na=False, na_values=[""])


def load_recorded_result(name: str) -> pd.DataFrame:
    """Return the recorded table of the experiment `name`."""
    return read_table(get_results_directory() / f"{name}.csv")


def load_metadata(name: str) -> dict[str, Any]:
    """Return the command, seed and checksums recorded for the experiment `name`."""
    return json.loads((get_results_directory() / f"{name}.json").read_text("utf-8"))


def describe_provenance(name: str) -> str:
    """Return a sentence for the caption of anything drawn from the recorded table `name`."""
    metadata = load_metadata(name)
    return (
        f"Recorded on {metadata['origin']} data ({metadata['command']}, seed {metadata['seed']})."
    )
