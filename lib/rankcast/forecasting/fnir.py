"""FNIR: the fraction of mated probes whose mate is below the threshold or outside the rank."""

from collections.abc import Sequence

import numpy as np

from rankcast._typing import BoolArray
from rankcast.forecasting.intervals import RateEstimate
from rankcast.forecasting.rank_probability import compute_scenario_probabilities
from rankcast.scores import ScoreSet


def estimate_fnir(
    scores: ScoreSet,
    gallery_size: float,
    thresholds: Sequence[float],
    rank: int,
    level: float,
    is_included: BoolArray | None = None,
) -> RateEstimate | None:
    """Estimate FNIR, given a similarity threshold for the light, median and heavy scenario.

    `is_included` selects the probes to average over. The default is every mated probe. Returns
    None if no mated probe is selected.
    """
    is_included = scores.is_mated if is_included is None else is_included & scores.is_mated
    if not is_included.any():
        return None
    mated_scores = scores.outcomes.mated_scores[is_included].astype(float)
    light, median, heavy = (
        1 - probabilities[is_included[scores.is_mated]] * (mated_scores >= threshold)
        for probabilities, threshold in zip(
            compute_scenario_probabilities(scores, gallery_size, rank, level),
            thresholds,
            strict=True,
        )
    )
    subject_indices = scores.probe_subject_indices[is_included]
    return RateEstimate(median, subject_indices, light.mean(), heavy.mean())


def compute_fnir_columns(estimate: RateEstimate | None, level: float) -> dict[str, float]:
    """Return a table row's three FNIR columns, which are NaN if there is no mated probe."""
    values = estimate.compute_interval(level) if estimate else (np.nan,) * 3
    return dict(zip(("fnir", "fnir_lower", "fnir_upper"), values, strict=True))
