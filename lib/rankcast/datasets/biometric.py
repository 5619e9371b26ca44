"""Face and ECG scores with distractors. `data/README.md` gives their origins."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from rankcast.datasets.locations import get_data_path
from rankcast.formats import read_scores
from rankcast.scores import ScoreSet


def get_path(name: str) -> Path:
    """Return the file of "lfw/dlib" or "ptbxl/ecg" under `RANKCAST_DATA`."""
    return get_data_path(f"biometric/{name.replace('/', '-')}.npz")


def load_scores(name: str) -> ScoreSet:
    """Load the similarities of "lfw/dlib" or "ptbxl/ecg"."""
    scores = read_scores(get_path(name)).with_direction(higher_is_better=True)
    return replace(scores, name=name, notes=())


def load_lfw_sex_labels() -> pd.Series:
    """Load "female" or "male" for each LFW subject id that has a label."""
    metadata = pd.read_csv(get_data_path("biometric/lfw-metadata.csv"), dtype=str)
    return metadata.set_index("subject")["sex"].dropna()
