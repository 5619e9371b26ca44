"""`forecast_error_rates`: FPIR and FNIR at given thresholds, overall or by group."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankcast._validation import check_level, validate_numbers, validate_positive_integers
from rankcast.forecasting.fnir import compute_fnir_columns, estimate_fnir
from rankcast.forecasting.fpir import FpirCurve
from rankcast.forecasting.groups import GroupModel
from rankcast.forecasting.notes import (
    generate_duplicate_notes,
    generate_fpir_notes,
    generate_range_notes,
)
from rankcast.forecasting.results import ErrorRateForecast
from rankcast.forecasting.summary import check_pilot
from rankcast.scores import ScoreSet


def _to_similarity(scores: ScoreSet, threshold: float) -> float:
    """Round `threshold` like the scores, or 0.9 would reject a single-precision 0.9."""
    with np.errstate(over="ignore"):
        return scores.sign * float(scores.outcomes.mated_scores.dtype.type(threshold))


def _compute_pooled_row(
    curve: FpirCurve, threshold: float, rank: int, level: float
) -> dict[str, float]:
    fnir = estimate_fnir(curve.scores, curve.gallery_size, [threshold] * 3, rank, level)
    return curve.compute_columns(threshold, level) | compute_fnir_columns(fnir, level)


def forecast_error_rates(
    scores: ScoreSet,
    gallery_sizes: ArrayLike,
    thresholds: ArrayLike,
    rank: ArrayLike = 1,
    level: float = 0.9,
    seed: int = 0,
    groups: "pd.Series | Mapping[Any, Any] | None" = None,
    group_weights: Mapping[Any, float] | None = None,
) -> ErrorRateForecast:
    """Forecast FPIR and FNIR at given thresholds, such as a vendor's.

    Parameters
    ----------
    scores : ScoreSet
        The pilot: a matrix, embeddings or candidate lists. Without mated probes, FNIR is NaN.
    gallery_sizes : int or list of int
        Numbers of enrolled subjects, from 1 to 10^9.
    thresholds : float or list of float
        In the scores' own units. A score at the threshold is accepted.
    rank : int or list of int, default 1
        A mate outside this rank is a false negative at any threshold.
    level : float, default 0.9
        Confidence level of the intervals.
    seed : int, default 0
        Has no effect, because the forecast has no random step.
    groups : Series or dict, optional
        From subject id to group label, for the probes' subjects and the enrolled ones. The table
        then has a row for the probes of each group, and one named "all".
    group_weights : dict, optional
        From group label to its fraction of the deployment's probes and gallery. The default is
        the pilot's mix.

    Returns
    -------
    ErrorRateForecast
    """
    sizes = validate_positive_integers(gallery_sizes, "gallery_sizes").tolist()
    ranks = validate_positive_integers(rank, "rank").tolist()
    threshold_values = validate_numbers(thresholds, "thresholds").tolist()
    check_level(level)
    check_pilot(scores)
    has_groups = groups is not None or group_weights is not None
    group_model = GroupModel.fit(scores, groups, group_weights) if has_groups else None
    curves = {size: FpirCurve.from_scores(scores, size) for size in sizes}
    rows = []
    for row_rank, threshold, size in product(ranks, threshold_values, sizes):
        similarity, curve = _to_similarity(scores, threshold), curves[size]
        curve.check_lists_reach(similarity)
        labels = {"gallery_size": size, "threshold": threshold, "rank": row_rank}
        if group_model is None:
            rows.append(labels | _compute_pooled_row(curve, similarity, row_rank, level))
        else:
            group_rows = group_model.compute_rows(curve, similarity, row_rank, level)
            rows += [labels | {"group": label} | row for label, row in group_rows.items()]
    table = pd.DataFrame(rows)
    notes = (
        *generate_duplicate_notes(scores),
        *(group_model.notes if group_model else ()),
        *generate_range_notes(scores, max(sizes), max(ranks)),
        *generate_fpir_notes(scores, max(sizes), table.groupby("threshold")["fpir"].max().min()),
    )
    return ErrorRateForecast(table, scores.gallery_size, level, notes)
