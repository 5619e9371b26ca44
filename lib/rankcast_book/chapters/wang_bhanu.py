"""Inputs of the four chapters on Wang and Bhanu's paper: its values, and the real data sets."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from rankcast._typing import BoolArray
from rankcast.datasets import biometric, bssr1, load_dataset, sd4, spelling
from rankcast.metrics import subgallery_rate
from rankcast.scores import ScoreSet
from rankcast_book.paths import get_project_root

SD4 = "sd4/two-quality"
BSSR1_FINGER = "bssr1/finger-left"
REAL_DATASETS = (
    BSSR1_FINGER,
    "bssr1/finger-right",
    "bssr1/face-C",
    "bssr1/face-G",
    SD4,
    "lfw/dlib",
    "ptbxl/ecg",
    "spelling/levenshtein",
)
MAX_SUBJECT_COUNT = 2000
"""The size of the paper's population."""


def load_published_table(name: str) -> pd.DataFrame:
    """Load the paper's "table-1", "table-2" or "section-4"."""
    return pd.read_csv(get_project_root() / "data" / "papers" / f"wang-bhanu-{name}.csv")


def load_published_values() -> dict[str, float]:
    """Load the values that the text of section 4 gives, by name."""
    return dict(load_published_table("section-4").itertuples(index=False))


@lru_cache(maxsize=1)
def load_real_scores(name: str) -> tuple[ScoreSet, BoolArray | None]:
    """Load one of `REAL_DATASETS` and, for SD4 only, the mask of its distorted probes."""
    return (
        sd4.load_two_quality_scores()
        if name == SD4
        else (load_dataset(name, MAX_SUBJECT_COUNT), None)
    )


def load_population(name: str) -> ScoreSet:
    """Load one of `REAL_DATASETS` without distractors: the paper's subjects are all mated."""
    scores, _ = load_real_scores(name)
    return scores.select(scores.mated_subjects)


def list_input_paths(names: Sequence[str] = REAL_DATASETS) -> list[Path]:
    """Return the source file of each data set in `names`."""
    return [_get_input_path(name) for name in names]


def _get_input_path(name: str) -> Path:
    """Return the source file of one of `REAL_DATASETS`."""
    match name.split("/"):
        case ["spelling", _]:
            return spelling.get_path()
        case ["sd4", _]:
            return sd4.get_path()
        case ["bssr1", matcher]:
            return bssr1.get_path(matcher)
    return biometric.get_path(name)


def measure_rate_curve(scores: ScoreSet, max_size_ratio: float = 1) -> pd.Series:
    """Return rank-1 rates by gallery size, NaN from the set's size to `max_size_ratio` times it."""
    full_size = scores.gallery_size
    grid = np.geomspace(2, full_size * max_size_ratio, 40).round()
    sizes = np.unique(np.r_[grid, full_size]).astype(int)
    rates = np.where(sizes <= full_size, subgallery_rate(scores, sizes.clip(max=full_size)), np.nan)
    return pd.Series(rates, pd.Index(sizes, name="gallery_size"), name="measured")
