"""Subjects that seem to be enrolled twice under different ids."""

import numpy as np
import pandas as pd

from rankcast._typing import IntArray, StringArray
from rankcast.forecasting.summary import check_pilot
from rankcast.forecasting.tail_model import fit_tail_model
from rankcast.scores import ScoreSet

MIN_LISTED_PROBABILITY = 0.4


def _label_subjects(ids: StringArray, indices: IntArray, axis_name: str) -> list[str]:
    """Return the id at each index or, for a subject that has none, its position from 1."""
    return [str(ids[index]) or f"({axis_name} {index + 1})" for index in indices]


def find_suspected_duplicates(scores: ScoreSet) -> pd.DataFrame:
    """List the non-mated pairs that score like mates, far outside the other non-mated scores.

    FPIR and thresholds discount these pairs. The identification rate counts them as measured.

    Parameters
    ----------
    scores : ScoreSet
        The pilot.

    Returns
    -------
    DataFrame
        A row for each pair, the most probable first: `subject` (the probe's), `other_subject`,
        `score` (in the scores' own units) and `probability`.
    """
    check_pilot(scores)
    model = fit_tail_model(scores)
    rows = np.flatnonzero(
        (model.duplicate_probabilities >= MIN_LISTED_PROBABILITY)
        & (model.top_subject_indices[:, 0] >= 0)
    )
    probe_indices, subject_indices = model.probe_indices[rows], model.top_subject_indices[rows, 0]
    table = pd.DataFrame(
        {
            "subject": _label_subjects(scores.probe_ids, probe_indices, "row"),
            "other_subject": _label_subjects(scores.subjects, subject_indices, "column"),
            "score": scores.sign * model.summary.top_scores[rows, 0],
            "probability": model.duplicate_probabilities[rows].astype(float),
        }
    ).sort_values(["probability", "subject"], ascending=[False, True])
    pairs = pd.DataFrame(np.sort(table[["subject", "other_subject"]].to_numpy(str), axis=1))
    return table[~pairs.duplicated().to_numpy()].reset_index(drop=True)
