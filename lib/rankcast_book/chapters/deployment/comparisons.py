"""The back-test of `compare_matchers`, on pairs of real matchers."""

from itertools import combinations

import numpy as np
import pandas as pd

import rankcast as rc
from rankcast.forecasting.backtesting import draw_pilot
from rankcast_book import benchmark_datasets
from rankcast_book.benchmark_datasets import HELD_OUT, VALIDATION
from rankcast_book.chapters.forecasts.experiments import Truth, list_model_inputs, load_benchmark
from rankcast_book.recording import Experiment

PILOT_SIZE, REPEAT_COUNT, FPIR = 300, 10, 0.1


def _compute_true_values(truth: Truth) -> np.ndarray:
    """Return the whole gallery's rank-1 rate, and its FNIR at the threshold for `FPIR`."""
    return np.array(
        [truth.rank_one_probabilities.mean(), truth.compute_fnir(truth.find_threshold(FPIR))]
    )


def _compute_separate_widths(pilot: rc.ScoreSet, gallery_size: int) -> np.ndarray:
    """Return the widths of one matcher's own intervals, for the rate and for FNIR."""
    rate = rc.forecast(pilot, gallery_size).table.iloc[0]
    errors = rc.forecast_threshold(pilot, gallery_size, FPIR).table.iloc[0]
    return np.array([rate["upper"] - rate["lower"], errors["fnir_upper"] - errors["fnir_lower"]])


def compare_family(family: str, seed: int) -> pd.DataFrame:
    """Compare each pair of a family's matchers on shared pilots, and each matcher with itself.

    A matcher meets itself on another pilot, so that the true difference is zero.
    """
    pilots, truths, widths = {}, {}, {}
    for name in benchmark_datasets.list_names():
        if name.startswith(f"{family}/"):
            scores, truth = load_benchmark(name)
            pilot_size, size = min(PILOT_SIZE, scores.gallery_size // 3), truth.gallery_size
            pilots[name] = [draw_pilot(scores, pilot_size, r, seed) for r in range(REPEAT_COUNT)]
            truths[name] = _compute_true_values(truth)
            widths[name] = [_compute_separate_widths(pilot, size) for pilot in pilots[name]]
    tables = []
    for first, second in [*combinations(pilots, 2), *zip(pilots, pilots, strict=True)]:
        for repeat in range(REPEAT_COUNT):
            other_repeat = (repeat + (first == second)) % REPEAT_COUNT
            matchers = {"first": pilots[first][repeat], "second": pilots[second][other_repeat]}
            table = rc.compare_matchers(matchers, size, FPIR).table
            tables.append(
                table[["metric", "difference", "lower", "upper"]].assign(
                    first=first,
                    second=second,
                    true_difference=truths[first] - truths[second],
                    unpaired_width=np.hypot(widths[first][repeat], widths[second][other_repeat]),
                )
            )
    role = benchmark_datasets.get_family(first).role
    return pd.concat(tables).assign(role=role).round(4)


def summarize_comparisons(table: pd.DataFrame) -> pd.DataFrame:
    """Return coverage, relative width and the rate of false verdicts, by role and metric."""
    is_covered = table["true_difference"].between(table["lower"], table["upper"])
    is_same = table["first"] == table["second"]
    columns = {
        "coverage": is_covered.astype(float).mask(is_same),
        "relative width": ((table["upper"] - table["lower"]) / table["unpaired_width"]).mask(
            is_same
        ),
        "equal declared different": (~is_covered).astype(float).where(is_same),
    }
    return pd.DataFrame(columns).groupby([table["role"], table["metric"]]).mean()


def _list_families() -> list[str]:
    """Return the validation and held-out families that have several matchers."""
    names = benchmark_datasets.list_names(VALIDATION, HELD_OUT)
    families = [name.split("/")[0] for name in names]
    return [family for family in dict.fromkeys(families) if families.count(family) > 1]


EXPERIMENTS = [
    Experiment(
        "matcher-comparisons",
        f"Paired differences in rate and in FNIR at {FPIR:.0%} FPIR. A row is a pilot and metric.",
        _list_families(),
        compare_family,
        inputs=list_model_inputs,
        tolerance=2e-3,
        column_tolerances=dict.fromkeys(["difference", "lower", "upper"], 3e-4),
        checked_parts=["bssr1"],
    )
]
