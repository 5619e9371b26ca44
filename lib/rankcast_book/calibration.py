"""Fit the intervals' constants on the validation families, and store reference predictions.

Run `python -m rankcast_book.calibration` after each training run.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations, cycle
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankcast.forecasting.backtesting import draw_pilot
from rankcast.forecasting.fpir import FpirCurve
from rankcast.forecasting.intervals import (
    CALIBRATION_PATH,
    Calibration,
    RateEstimate,
    load_calibration,
)
from rankcast.forecasting.network import SCENARIO_LEVEL
from rankcast.forecasting.planning import anticipate_rate_errors
from rankcast.forecasting.rank_probability import compute_rank_probabilities, estimate_rate
from rankcast.scores import ScoreSet
from rankcast_book.benchmark_datasets import VALIDATION
from rankcast_book.chapters.forecasts.experiments import (
    DESIGNS,
    FPIR_TARGETS,
    LIST_LENGTH,
    Truth,
    list_parts,
    load_benchmark,
    truncate_to_candidates,
)
from rankcast_book.training.reference import write_reference_predictions

SCALES = np.arange(0.5, 3.01, 0.05).round(2)
TARGET_COVERAGE = 0.92
"""Above the nominal 90%, because the validation families also guided the design."""
REPEAT_COUNT = 5
SEED = 1
"""Differs from the back-test's seed, so that the two draw different pilots."""


class ValidationPilot(NamedTuple):
    """A pilot of one data set. Pilots with one `key` share their subjects within a family."""

    dataset: str
    key: str
    scores: ScoreSet
    truth: Truth
    own_rate: float

    @property
    def family(self) -> str:
        """The family of the data set."""
        return self.dataset.split("/")[0]


def _find_covering_rate_scale(pilot: ScoreSet, truth: Truth) -> float:
    """Return the smallest of `SCALES` at which the rate's interval holds the true rate."""
    subject_indices = pilot.probe_subject_indices[pilot.is_mated]
    values = compute_rank_probabilities(pilot, truth.gallery_size, 1)
    for scale in SCALES:
        bounds = (
            compute_rank_probabilities(pilot, truth.gallery_size, 1, side * scale).mean()
            for side in (1, -1)
        )
        _, lower, upper = RateEstimate(values, subject_indices, *bounds).compute_interval(
            SCENARIO_LEVEL
        )
        if lower <= truth.rank_one_probabilities.mean() <= upper:
            break
    return float(scale)


def _find_covering_fpir_scale(curve: FpirCurve, truth: Truth, target_fpir: float) -> float:
    """Return the smallest of `SCALES` at which FPIR's interval holds at the true threshold."""
    threshold = truth.find_threshold(target_fpir)
    true_fpir = truth.compute_fpir(threshold)
    for scale in SCALES:
        columns = replace(curve, deviation_scale=scale).compute_columns(threshold, SCENARIO_LEVEL)
        if columns["fpir_lower"] <= true_fpir <= columns["fpir_upper"]:
            break
    return float(scale)


def _find_exact_scenario(curve: FpirCurve, truth: Truth, target_fpir: float) -> float:
    """Return the scenario in which FPIR is exact at the true threshold, within the `SCALES`."""
    threshold = truth.find_threshold(target_fpir)
    scenarios = np.linspace(-SCALES[-1], SCALES[-1], 61)
    rates = np.maximum.accumulate([curve.predict(threshold, scenario) for scenario in scenarios])
    return float(np.interp(truth.compute_fpir(threshold), rates, scenarios))


def draw_validation_pilots() -> list[ValidationPilot]:
    """Draw pilots of every design from every validation set, as candidate lists."""
    pilots = []
    for part in list_parts(VALIDATION):
        name, design_name = part.split()
        design, (scores, truth) = DESIGNS[design_name], load_benchmark(name)
        for repeat in range(REPEAT_COUNT):
            pilot = draw_pilot(scores, design.pilot_size, repeat, SEED, design.distractor_count)
            own_rate = truth.rank_one_probabilities[
                np.isin(scores.probe_ids, pilot.probe_ids)
            ].mean()
            lists = truncate_to_candidates(pilot, LIST_LENGTH)
            pilots.append(ValidationPilot(name, f"{design_name} {repeat}", lists, truth, own_rate))
    return pilots


def _compute_weighted_quantile(
    pilots: list[ValidationPilot], values: list[list[float]], quantile_level: float
) -> float:
    """Return a quantile of the pilots' `values`, with equal weight for each family."""
    families = pd.Series([pilot.family for pilot in pilots])
    weights = 1 / families.map(families.value_counts()).to_numpy()
    cell_weights = np.broadcast_to(weights[:, None], np.shape(values))
    return round(
        float(np.quantile(values, quantile_level, method="inverted_cdf", weights=cell_weights)), 2
    )


def _measure_targets(
    pilots: list[ValidationPilot], measure: Callable[[FpirCurve, Truth, float], float]
) -> list[list[float]]:
    """Apply `measure` to each pilot, at each target FPIR."""
    curves = (FpirCurve.from_scores(pilot.scores, pilot.truth.gallery_size) for pilot in pilots)
    return [
        [measure(curve, pilot.truth, target) for target in FPIR_TARGETS.values()]
        for pilot, curve in zip(pilots, curves, strict=True)
    ]


def _fit_error_correlation(pilots: list[ValidationPilot]) -> float:
    """Return the mean uncentered correlation of two matchers' standardized errors in the rate."""
    rows = []
    for pilot in pilots:
        estimate = estimate_rate(pilot.scores, pilot.truth.gallery_size, 1, SCENARIO_LEVEL)
        error = (estimate.value - pilot.own_rate) / estimate.model_margins.sum()
        rows.append((pilot.family, pilot.dataset, pilot.key, error))
    correlations = []
    for _, table in pd.DataFrame(rows, columns=["family", "dataset", "key", "error"]).groupby(
        "family"
    ):
        errors = table.pivot(index="dataset", columns="key", values="error").to_numpy()
        errors = errors / np.linalg.norm(errors, axis=1, keepdims=True)
        correlations.append(np.mean([first @ second for first, second in combinations(errors, 2)]))
    return round(float(np.clip(np.mean(correlations), 0, 1)), 2)


def _fit_sharpening_exponent(pilots: list[ValidationPilot]) -> float:
    """Regress the excess of planned over actual model widths on the gain in comparisons."""
    log_gains, log_excesses = [], []
    for dataset in dict.fromkeys(pilot.dataset for pilot in pilots):
        members = [pilot for pilot in pilots if pilot.dataset == dataset]
        for small, large in zip(cycle(members[:REPEAT_COUNT]), members[REPEAT_COUNT:]):
            size, planned_size = small.truth.gallery_size, large.scores.gallery_size
            planned, _ = anticipate_rate_errors(small.scores, size, planned_size, 1, SCENARIO_LEVEL)
            actual = estimate_rate(large.scores, size, 1, SCENARIO_LEVEL).model_margins.sum()
            probe_factor = large.scores.probe_count / small.scores.probe_count
            log_gains.append(np.log(probe_factor * planned_size / small.scores.gallery_size))
            log_excesses.append(np.log(planned / actual))
    return round(float(np.dot(log_gains, log_excesses) / np.dot(log_gains, log_gains)), 2)


def _write_calibration(calibration: Calibration) -> None:
    CALIBRATION_PATH.write_text(json.dumps(calibration._asdict(), indent=2) + "\n", "utf-8")
    load_calibration.cache_clear()


def main() -> None:
    """Fit the median scenario, then the scales around it, and write the reference predictions."""
    pilots = draw_validation_pilots()
    scenarios = np.add(
        _measure_targets(pilots, _find_exact_scenario), load_calibration().median_scenario
    )
    median_scenario = max(_compute_weighted_quantile(pilots, scenarios.tolist(), 0.5), 0)
    _write_calibration(Calibration(median_scenario, 1, 1, 0, 0))
    rate_scales = [[_find_covering_rate_scale(pilot.scores, pilot.truth)] for pilot in pilots]
    fpir_scales = _measure_targets(pilots, _find_covering_fpir_scale)
    calibration = Calibration(
        median_scenario,
        _compute_weighted_quantile(pilots, rate_scales, TARGET_COVERAGE),
        _compute_weighted_quantile(pilots, fpir_scales, TARGET_COVERAGE),
        _fit_error_correlation(pilots),
        _fit_sharpening_exponent(pilots),
    )
    _write_calibration(calibration)
    write_reference_predictions()
    print(calibration)


if __name__ == "__main__":
    main()
