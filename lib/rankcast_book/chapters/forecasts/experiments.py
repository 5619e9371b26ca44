"""The recorded back-tests: a row for each pilot, for the default method and for the baselines."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from rankcast import forecasting
from rankcast._typing import FloatArray
from rankcast.forecasting import forecast, forecast_threshold
from rankcast.forecasting.backtesting import draw_pilot
from rankcast.forecasting.baselines.methods import METHODS
from rankcast.metrics import compute_rank_indicators
from rankcast.scores import ScoreSet
from rankcast_book import benchmark_datasets
from rankcast_book.benchmark_datasets import HELD_OUT, VALIDATION
from rankcast_book.recording import Experiment

FPIR_TARGETS = {"10": 0.1, "1": 0.01}
"""Each target by the suffix of its columns."""
LIST_LENGTH = 50
_LIST_REPEAT_COUNT = 2


@dataclass(frozen=True)
class Design:
    """A kind of pilot, on the sets whose galleries are large (100,000 or more) or are not."""

    is_large: bool
    pilot_size: int
    distractor_count: int = 0


DESIGNS = {
    "300": Design(True, 300),
    "300+10000": Design(True, 300, 10_000),
    "1000+10000": Design(True, 1000, 10_000),
    "small-100": Design(False, 100),
    "small-300": Design(False, 300),
}
# Pilots for each set and design, on (small, large) sets.
_REPEAT_COUNTS = {VALIDATION: (4, 3), HELD_OUT: (20, 6)}


@dataclass(frozen=True)
class Truth:
    """Each probe's result in the whole gallery, as similarities.

    Attributes
    ----------
    gallery_size : int
    mated_scores, max_non_mated_scores, rank_one_probabilities : ndarray of shape (probe_count,)
    """

    gallery_size: int
    mated_scores: FloatArray
    max_non_mated_scores: FloatArray
    rank_one_probabilities: FloatArray

    def compute_fpir(self, threshold: float) -> float:
        """Return the fraction of probes with a non-mated score at or above `threshold`."""
        return float(np.mean(self.max_non_mated_scores >= np.float32(threshold)))

    def compute_fnir(self, threshold: float) -> float:
        """Return the fraction of mates that are below `threshold` or not at rank 1."""
        is_accepted = self.mated_scores >= np.float32(threshold)
        return float(1 - np.mean(self.rank_one_probabilities * is_accepted))

    def find_threshold(self, fpir: float) -> float:
        """Return the non-mated score whose FPIR as a threshold is nearest to `fpir` in ratio."""
        thresholds, counts = np.unique(self.max_non_mated_scores, return_counts=True)
        rates = np.cumsum(counts[::-1])[::-1] / counts.sum()
        return float(thresholds[np.abs(np.log(rates / fpir)).argmin()])


@lru_cache(maxsize=1)
def load_benchmark(name: str) -> tuple[ScoreSet, Truth]:
    """Return the scores to draw pilots from, and their probes' results in the whole gallery."""
    scores = benchmark_datasets.load_scores(name)
    if benchmark_datasets.get_family(name).is_large:
        summary = benchmark_datasets.load_gallery_summary(name)
        arrays = summary.mated_scores, summary.max_non_mated_scores, summary.rank_one_probabilities
        return scores, Truth(summary.gallery_size, *arrays)
    return scores, Truth(
        scores.gallery_size,
        scores.outcomes.mated_scores.astype(np.float32),
        scores.outcomes.best_non_mate.astype(np.float32),
        compute_rank_indicators(scores),
    )


def truncate_to_candidates(scores: ScoreSet, list_length: int) -> ScoreSet:
    """Return each probe's best `list_length` subjects as candidate lists of similarities."""
    similarities = scores.to_similarities()
    indices = np.argpartition(similarities, -list_length, axis=1)[:, -list_length:]
    candidate_scores = np.take_along_axis(similarities, indices, axis=1)
    return ScoreSet.from_candidates(
        np.where(candidate_scores > -np.inf, candidate_scores, np.nan),
        indices,
        probe_ids=scores.probe_ids,
        gallery_ids=scores.subjects,
        higher_is_better=True,
    )


def compute_pooled_threshold(pilot: ScoreSet, gallery_size: int, fpir: float) -> float:
    """Return the pooled non-mated score whose FMR solves fpir = 1 - (1 - FMR)^N, in user units."""
    quantile_level = (1 - fpir) ** (1 / gallery_size)
    return pilot.sign * float(np.quantile(pilot.pool_scores()[1], quantile_level, method="nearest"))


def _measure_threshold(pilot: ScoreSet, truth: Truth, fpir: float) -> dict[str, float]:
    """Forecast one threshold, and compare it and its intervals with the whole gallery."""
    row = forecast_threshold(pilot, truth.gallery_size, fpir).table.iloc[0]
    lower, upper = np.sort(pilot.sign * row[["threshold_lower", "threshold_upper"]].to_numpy(float))
    true_threshold = truth.find_threshold(fpir)
    # Thresholds between two adjacent scores are equivalent, so coverage compares their rates.
    is_covered = (
        truth.compute_fpir(upper) <= truth.compute_fpir(true_threshold) <= truth.compute_fpir(lower)
    )
    scale = truth.max_non_mated_scores[truth.max_non_mated_scores > -np.inf].std()
    return {
        "fpir": truth.compute_fpir(pilot.sign * row["threshold"]),
        "attainable_fpir": truth.compute_fpir(true_threshold),
        "threshold_covered": float(is_covered),
        "threshold_width": (upper - lower) / scale,
        **row[["fnir", "fnir_lower", "fnir_upper"]],
        "true_fnir": truth.compute_fnir(true_threshold),
    }


def measure_default(pilot: ScoreSet, truth: Truth, repeat: int) -> dict[str, float]:
    """Return the default method's rate, thresholds and FNIR, and some from top-50 lists too."""
    rates = forecast(pilot, truth.gallery_size).table.iloc[0]
    results = dict(rates[["rate", "lower", "upper"]])
    for suffix, fpir in FPIR_TARGETS.items():
        measures = _measure_threshold(pilot, truth, fpir)
        results |= {f"{key}_{suffix}": value for key, value in measures.items()}
    if repeat < _LIST_REPEAT_COUNT:
        lists = truncate_to_candidates(pilot, LIST_LENGTH)
        results["list_rate"] = forecast(lists, truth.gallery_size).table["rate"].iloc[0]
        table = forecast_threshold(lists, truth.gallery_size, FPIR_TARGETS["1"]).table
        results["list_fnir_1"] = table["fnir"].iloc[0]
    return results


def measure_baselines(pilot: ScoreSet, truth: Truth, repeat: int) -> dict[str, float]:
    """Return each baseline's rate, and the FPIR at the pooled binomial model's thresholds."""
    size = truth.gallery_size
    results = {name: method(pilot, [size], 1, repeat)[0] for name, method in METHODS.items()}
    for suffix, fpir in FPIR_TARGETS.items():
        threshold = compute_pooled_threshold(pilot, size, fpir)
        results[f"pooled_fpir_{suffix}"] = truth.compute_fpir(pilot.sign * threshold)
    return results


Measure = Callable[[ScoreSet, Truth, int], dict[str, float]]


def run_part(measure: Measure, part: str, seed: int) -> pd.DataFrame:
    """Return a row for each pilot of a part, which is a set's name and a design's."""
    name, design_name = part.split()
    design, (scores, truth) = DESIGNS[design_name], load_benchmark(name)
    rows = []
    for repeat in range(_REPEAT_COUNTS[benchmark_datasets.get_family(name).role][design.is_large]):
        pilot = draw_pilot(scores, design.pilot_size, repeat, seed, design.distractor_count)
        is_in_pilot = np.isin(scores.probe_ids, pilot.probe_ids)
        measured = {
            "repeat": repeat,
            "gallery_size": truth.gallery_size,
            "actual": truth.rank_one_probabilities[is_in_pilot].mean(),
            "overall": truth.rank_one_probabilities.mean(),
        }
        rows.append(measured | measure(pilot, truth, repeat))
    return pd.DataFrame(rows).round(4)


def list_parts(*roles: str) -> list[str]:
    """Return the parts of the sets that have one of `roles`, or of all sets."""
    return [
        f"{name} {design_name}"
        for name in benchmark_datasets.list_names(*roles)
        for design_name, design in DESIGNS.items()
        if design.is_large == benchmark_datasets.get_family(name).is_large
    ]


def list_model_inputs() -> list[Path]:
    """Return the data files and the model files, so that retraining makes a record stale."""
    directory = Path(forecasting.__file__).parent
    return [
        *benchmark_datasets.list_input_paths(),
        directory / "weights.npz",
        directory / "calibration.json",
    ]


EXPERIMENTS = [
    Experiment(
        "backtest",
        "The default forecasts on the validation families. A row is one pilot.",
        list_parts(VALIDATION),
        partial(run_part, measure_default),
        inputs=list_model_inputs,
        tolerance=2e-3,
    ),
    Experiment(
        "backtest-held-out",
        "The default forecasts on the held-out families. A row is one pilot.",
        list_parts(HELD_OUT),
        partial(run_part, measure_default),
        inputs=list_model_inputs,
        tolerance=2e-3,
    ),
    Experiment(
        "backtest-baselines",
        "The baseline forecasts on the validation and held-out families. A row is one pilot.",
        list_parts(VALIDATION, HELD_OUT),
        partial(run_part, measure_baselines),
        inputs=benchmark_datasets.list_input_paths,
        tolerance=2e-3,
        column_tolerances={"cleanex": 0.005},
    ),
]
