"""`forecast_threshold`: the threshold for a target FPIR, and FNIR at that threshold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankcast._validation import check_level, validate_fractions, validate_positive_integers
from rankcast.errors import InputError
from rankcast.forecasting.fnir import compute_fnir_columns, estimate_fnir
from rankcast.forecasting.fpir import FpirCurve
from rankcast.forecasting.group_labels import POOLED_LABEL
from rankcast.forecasting.groups import GroupModel
from rankcast.forecasting.intervals import RateEstimate
from rankcast.forecasting.notes import (
    generate_duplicate_notes,
    generate_fpir_notes,
    generate_range_notes,
)
from rankcast.forecasting.results import ThresholdForecast, format_fpir
from rankcast.forecasting.summary import check_pilot
from rankcast.scores import ScoreSet

MIN_FPIR = 1e-9
_MIX_ITERATION_COUNT = 4
_FPIR_TOLERANCE = 0.1
"""An attainable FPIR within this relative distance of its target needs no note."""


@dataclass(frozen=True)
class OperatingPoint:
    """The threshold for one target FPIR in one gallery size.

    Attributes
    ----------
    curve : FpirCurve
    target_fpir : float
    thresholds : tuple of float
        The lower bound, the estimate and the upper bound, as similarities.
    fpir : float
        The rate expected at the estimated threshold.
    """

    curve: FpirCurve
    target_fpir: float
    thresholds: tuple[float, float, float]
    fpir: float

    def estimate_fnir(self, level: float, rank: int = 1) -> RateEstimate | None:
        """Estimate FNIR at the true threshold for the target. Return None without mated probes."""
        return estimate_fnir(
            self.curve.scores, self.curve.gallery_size, self.thresholds, rank, level
        )

    def generate_notes(self) -> Iterator[str]:
        """Say why the target cannot be met, or is of no use."""
        scale, scores = self.curve.model.score_scale, self.curve.scores
        prefix = f"In a gallery of {self.curve.gallery_size:,}, "
        target, fpir = format_fpir(self.target_fpir), format_fpir(self.fpir)
        if abs(self.fpir / self.target_fpir - 1) > _FPIR_TOLERANCE:
            if self.thresholds[1] >= scale.upper_bound and self.fpir > self.target_fpir:
                yield (
                    f"{prefix}{target} FPIR cannot be met: the scores saturate, and even the best "
                    f"score gives about {fpir}."
                )
            else:
                yield (
                    f"{prefix}no threshold gives {target} FPIR, because the scores are discrete. "
                    f"The nearest gives about {fpir}."
                )
        if scores.is_mated.any() and scores.outcomes.mated_scores.max() < self.thresholds[1]:
            yield f"{prefix}the threshold for {target} FPIR rejects every mate in the pilot."


def find_operating_point(
    scores: ScoreSet, gallery_size: int, target_fpir: float, level: float
) -> OperatingPoint:
    """Find the threshold for `target_fpir` in `gallery_size`, with its interval at `level`."""
    if target_fpir < MIN_FPIR:
        raise InputError(f"`fpir` must be at least {MIN_FPIR:g}, but got {target_fpir:g}.")
    curve = FpirCurve.from_scores(scores, gallery_size)
    lower, threshold, upper = (
        curve.find_threshold(target_fpir, side, level) for side in (-1, 0, 1)
    )
    curve.check_lists_reach(threshold)
    fpir = curve.predict(threshold)
    fpir = target_fpir if np.isclose(fpir, target_fpir, rtol=1e-4, atol=0) else fpir
    thresholds = min(lower, threshold), threshold, max(upper, threshold)
    return OperatingPoint(curve, target_fpir, thresholds, fpir)


def _to_row(point: OperatingPoint, level: float) -> dict[str, float]:
    # Adding zero turns a negative zero into zero.
    lower, threshold, upper = point.curve.scores.sign * np.array(point.thresholds) + 0.0
    return {
        "gallery_size": point.curve.gallery_size,
        "threshold": threshold,
        "threshold_lower": min(lower, upper),
        "threshold_upper": max(lower, upper),
        "fpir": point.fpir,
        **compute_fnir_columns(point.estimate_fnir(level), level),
        "target_fpir": point.target_fpir,
    }


def _adjust_to_mix(point: OperatingPoint, model: GroupModel, level: float) -> OperatingPoint:
    """Move `point` by fixed-point iteration, until FPIR meets its target in the mix."""
    curve, target_fpir = point.curve, point.target_fpir
    for iteration in range(_MIX_ITERATION_COUNT + 1):
        fpir = model.compute_rows(curve, point.thresholds[1], 1, level)[POOLED_LABEL]["fpir"]
        if iteration < _MIX_ITERATION_COUNT:
            pooled_fpir = float(np.clip(point.fpir * target_fpir / fpir, MIN_FPIR, 0.999))
            point = find_operating_point(curve.scores, int(curve.gallery_size), pooled_fpir, level)
    return replace(point, target_fpir=target_fpir, fpir=fpir)


def _compute_mix_fnir(point: OperatingPoint, model: GroupModel, level: float) -> dict[str, float]:
    """Return the mix's FNIR, with each bound taken at the matching bound of the threshold."""
    return {
        name: model.compute_rows(point.curve, threshold, 1, level)[POOLED_LABEL][name]
        for name, threshold in zip(
            ("fnir_lower", "fnir", "fnir_upper"), point.thresholds, strict=True
        )
    }


def forecast_threshold(
    scores: ScoreSet,
    gallery_sizes: ArrayLike,
    fpir: ArrayLike = 0.05,
    level: float = 0.9,
    seed: int = 0,
    groups: "pd.Series | Mapping[Any, Any] | None" = None,
    group_weights: Mapping[Any, float] | None = None,
) -> ThresholdForecast:
    """Forecast the threshold at which a fraction `fpir` of non-mated searches return a candidate.

    A score at the threshold is accepted. FNIR is the fraction of mated probes whose mate is below
    the threshold or not at rank 1. Every probe serves as a non-mated search, without its mate if
    it has one. Rates that the pilot can measure are exact, and the rest are extrapolated.

    Parameters
    ----------
    scores : ScoreSet
        The pilot: a matrix, embeddings or candidate lists. Without mated probes, FNIR is NaN.
    gallery_sizes : int or list of int
        Numbers of enrolled subjects, from 1 to 10^9.
    fpir : float or list of float, default 0.05
        Target false positive identification rates, from 10^-9 to below 1.
    level : float, default 0.9
        Confidence level of the intervals.
    seed : int, default 0
        Has no effect, because the forecast has no random step.
    groups, group_weights : optional
        As in `forecast_error_rates`. With both, the threshold, FPIR and FNIR are those of a
        deployment with that mix of groups.

    Returns
    -------
    ThresholdForecast
    """
    sizes = validate_positive_integers(gallery_sizes, "gallery_sizes").tolist()
    targets = validate_fractions(fpir, "fpir").tolist()
    check_level(level)
    check_pilot(scores)
    points = [
        find_operating_point(scores, size, target, level) for target in targets for size in sizes
    ]
    if group_weights is None:
        rows = [_to_row(point, level) for point in points]
    else:
        group_model = GroupModel.fit(scores, groups, group_weights)
        points = [_adjust_to_mix(point, group_model, level) for point in points]
        rows = [_to_row(p, level) | _compute_mix_fnir(p, group_model, level) for p in points]
    # For each target, only the last gallery size that has any notes gives them.
    target_notes = {
        point.target_fpir: notes for point in points if (notes := list(point.generate_notes()))
    }
    notes = [
        *generate_duplicate_notes(scores),
        *chain.from_iterable(target_notes.values()),
        *generate_range_notes(scores, max(sizes)),
        *generate_fpir_notes(scores, max(sizes), min(targets)),
    ]
    return ThresholdForecast(
        pd.DataFrame(rows),
        scores.gallery_size,
        level,
        tuple(notes),
        targets[0] if len(targets) == 1 else tuple(targets),
        scores.direction,
    )
