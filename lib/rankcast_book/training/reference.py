"""Forecasts of a few fixed pilots, which tie the stored weights to the code that reads them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import rankcast as rc

REFERENCE_PATH = Path(__file__).with_name("reference_predictions.csv")


def compute_reference_predictions() -> pd.DataFrame:
    """Forecast pilots that between them exercise every feature: ties, bounds and distractors."""
    matrix = rc.simulate.correlated(400, separation=4).to_matrix()
    duplicated = rc.simulate.independent(200, separation=7).to_matrix()
    duplicated[0, 1] = 7
    pilots = {
        "gaussian": rc.ScoreSet.from_matrix(matrix),
        "distractors": rc.ScoreSet.from_matrix(matrix[:60], np.arange(60), np.arange(400)),
        "non-mated probes": rc.ScoreSet.from_matrix(matrix[:, :60], np.arange(400), np.arange(60)),
        "confidences": rc.ScoreSet.from_matrix(expit(3 * matrix - 9).round(2)),
        "duplicate": rc.ScoreSet.from_matrix(duplicated),
        "spelling": rc.load_dataset("spelling/jaro-winkler", 300),
    }
    sizes = [5000, 10**6]
    tables = {
        name: rc.forecast(pilot, sizes).table.merge(rc.forecast_threshold(pilot, sizes).table)
        for name, pilot in pilots.items()
    }
    return pd.concat(tables, names=["pilot"]).reset_index("pilot").reset_index(drop=True)


def write_reference_predictions() -> None:
    """Store the current predictions."""
    compute_reference_predictions().to_csv(REFERENCE_PATH, index=False, float_format="%.6g")
