"""Compare a recomputed table with the recorded one, cell by cell."""

import numpy as np
import pandas as pd

from rankcast._typing import BoolArray
from rankcast_book.recording.experiment import Experiment

_ROUNDING_TOLERANCE = 1e-9  # absolute, for values that are zero up to rounding


def compare_tables(
    experiment: Experiment, recomputed: pd.DataFrame, recorded: pd.DataFrame
) -> list[str]:
    """Return a message for each column that differs by more than the experiment's tolerances."""
    # A column that only other parts fill is empty in these rows.
    recomputed, recorded = (table.dropna(axis=1, how="all") for table in (recomputed, recorded))
    if len(recomputed) != len(recorded):
        return [f"recomputed {len(recomputed)} rows, but {len(recorded)} are recorded"]
    if unmatched := sorted(set(recomputed.columns) ^ set(recorded.columns)):
        return [f"columns in only one of the two tables: {', '.join(unmatched)}"]
    messages = []
    for column in recorded.columns:
        rows = np.flatnonzero(~_compare_values(experiment, recomputed[column], recorded[column]))
        if len(rows):
            messages.append(
                f'column "{column}" differs in {len(rows)} of {len(recorded)} rows; in part '
                f'"{recorded["part"].iloc[rows[0]]}", recomputed '
                f"{recomputed[column].iloc[rows[0]]}, recorded {recorded[column].iloc[rows[0]]}"
            )
    return messages


def _compare_values(experiment: Experiment, actual: pd.Series, expected: pd.Series) -> BoolArray:
    """Return whether each pair of cells agrees: numbers within tolerance, and text exactly."""
    # A column with text in any part is parsed as text, so each cell is converted separately.
    actual_numbers, expected_numbers = (
        pd.to_numeric(values, errors="coerce").to_numpy(float) for values in (actual, expected)
    )
    absolute_tolerance = experiment.column_tolerances.get(str(expected.name), _ROUNDING_TOLERANCE)
    is_close = np.isclose(
        actual_numbers, expected_numbers, rtol=experiment.tolerance, atol=absolute_tolerance
    )
    return is_close | (np.asarray(actual, str) == np.asarray(expected, str))
