"""Summaries of the recorded back-tests, with bootstrap intervals."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rankcast._typing import FloatArray
from rankcast.forecasting.baselines.methods import METHODS
from rankcast_book.benchmark_datasets import HELD_OUT, ROLES, get_family
from rankcast_book.chapters.forecasts.experiments import DESIGNS, FPIR_TARGETS
from rankcast_book.recording import load_recorded_result

BASELINES = list(METHODS)
DESIGN_LABELS = {
    name: f"{'large' if design.is_large else 'small'}, {design.pilot_size:,}"
    + (f" + {design.distractor_count:,}" if design.distractor_count else "")
    for name, design in DESIGNS.items()
}
QUANTITIES = ("rate", "threshold", "fnir")
_BOOTSTRAP_COUNT = 1000
_MIN_FPIR = 2.5e-4  # about half a probe, for the logarithm of an FPIR of zero


def label_pilots(table: pd.DataFrame) -> pd.DataFrame:
    """Add `dataset`, `role` and `design` to recorded rows, from their `part`."""
    parts = table["part"].str.split()
    return table.assign(
        dataset=parts.str[0],
        role=parts.str[0].map(lambda name: get_family(name).role),
        design=pd.Categorical(parts.str[1].map(DESIGN_LABELS), list(DESIGN_LABELS.values())),
    )


def load_pilots(*roles: str) -> pd.DataFrame:
    """Load a row for each recorded pilot of `roles` (default: all), with every method's result."""
    default = pd.concat(map(load_recorded_result, ("backtest", "backtest-held-out")))
    keys = ["part", "repeat", "gallery_size", "actual", "overall"]
    pilots = label_pilots(default.merge(load_recorded_result("backtest-baselines"), on=keys))
    return pilots[pilots["role"].isin(roles or ROLES)]


def compute_errors(pilots: pd.DataFrame, truth: str = "actual") -> pd.DataFrame:
    """Return each method's rank-1 error against `truth`: "actual" (own probes) or "overall"."""
    rates = pilots[["rate", *BASELINES]].rename(columns={"rate": "default"})
    return rates.sub(pilots[truth], axis=0)


def compute_rmse(pilots: pd.DataFrame, by: str, truth: str = "actual") -> pd.DataFrame:
    """Return each method's root mean square error (columns) for each value of the column `by`."""
    return (compute_errors(pilots, truth) ** 2).groupby(pilots[by], observed=True).mean() ** 0.5


def bootstrap_means(pilots: pd.DataFrame, values: pd.DataFrame, seed: int = 0) -> FloatArray:
    """Return resampled means of each column: of sets, and then of pilots within each drawn set.

    Sets have equal weight, whatever their numbers of pilots.
    """
    rng = np.random.default_rng(seed)
    set_values = [rows.to_numpy(float) for _, rows in values.groupby(pilots["dataset"])]
    set_means = np.array(
        [rng.choice(rows, (_BOOTSTRAP_COUNT, len(rows))).mean(axis=1) for rows in set_values]
    )
    shape = (_BOOTSTRAP_COUNT, len(set_means))
    set_indices, sample_indices = (rng.integers(count, size=shape) for count in shape[::-1])
    return set_means[set_indices, sample_indices].mean(axis=1)


def _compute_bounds(samples: FloatArray, name: str) -> dict[str, float]:
    """Return the 90% percentile interval as `name`_lower and `name`_upper."""
    lower, upper = np.quantile(samples, [0.05, 0.95])
    return {f"{name}_lower": lower, f"{name}_upper": upper}


def compare_with_best_baseline(pilots: pd.DataFrame, truth: str = "actual") -> pd.Series:
    """Return the default method's RMSE, the best baseline's, and their ratio, with 90% intervals.

    The best baseline is chosen with hindsight, and again in each bootstrap sample.
    """
    squares = compute_errors(pilots, truth) ** 2
    rmse = squares.groupby(pilots["dataset"]).mean().mean() ** 0.5
    samples, best = bootstrap_means(pilots, squares) ** 0.5, rmse[BASELINES].idxmin()
    return pd.Series(
        {
            "rmse": rmse["default"],
            **_compute_bounds(samples[:, 0], "rmse"),
            "best_baseline": best,
            "baseline_rmse": rmse[best],
            "ratio": rmse["default"] / rmse[best],
            **_compute_bounds(samples[:, 0] / samples[:, 1:].min(axis=1), "ratio"),
        }
    )


def compute_interval_outcomes(pilots: pd.DataFrame) -> pd.DataFrame:
    """Return each pilot's coverage and width for `QUANTITIES`, averaged over the FPIR targets."""

    def average_targets(compute: Callable[[str], pd.Series]) -> pd.Series:
        return sum(compute(suffix) for suffix in FPIR_TARGETS) / len(FPIR_TARGETS)

    def is_fnir_covered(suffix: str) -> pd.Series:
        bounds = pilots[f"fnir_lower_{suffix}"], pilots[f"fnir_upper_{suffix}"]
        return pilots[f"true_fnir_{suffix}"].between(*bounds)

    return pd.DataFrame(
        {
            "rate_coverage": pilots["overall"].between(pilots["lower"], pilots["upper"]) * 1.0,
            "rate_width": pilots["upper"] - pilots["lower"],
            "threshold_coverage": average_targets(lambda s: pilots[f"threshold_covered_{s}"]),
            "threshold_width": average_targets(lambda s: pilots[f"threshold_width_{s}"]),
            "fnir_coverage": average_targets(is_fnir_covered),
            "fnir_width": average_targets(
                lambda s: pilots[f"fnir_upper_{s}"] - pilots[f"fnir_lower_{s}"]
            ),
        }
    )


def compute_fpir_outcomes(pilots: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    """Return each pilot's FPIR against each target. `prefix` is "pooled_" for the baseline.

    The columns are within_twofold, above_twofold (too permissive) and log_ratio, with suffixes.
    """
    columns = {}
    for suffix, target in FPIR_TARGETS.items():
        ratios = pilots[f"{prefix}fpir_{suffix}"].clip(lower=_MIN_FPIR) / target
        columns[f"within_twofold_{suffix}"] = ratios.between(0.5, 2) * 1.0
        columns[f"above_twofold_{suffix}"] = (ratios > 2) * 1.0
        columns[f"log_ratio_{suffix}"] = np.log(ratios)
    return pd.DataFrame(columns)


def compute_list_differences(pilots: pd.DataFrame) -> pd.DataFrame:
    """Return the absolute change in rate and in FNIR when a pilot is cut to top-50 lists."""
    differences = {name: pilots[f"list_{name}"] - pilots[name] for name in ("rate", "fnir_1")}
    return pd.DataFrame(differences).dropna().abs()


def summarize_pilots(pilots: pd.DataFrame, truth: str = "actual") -> pd.Series:
    """Return the RMSE comparison and the mean interval and FPIR outcomes. Sets count equally.

    Each mean has a 90% bootstrap interval, with the suffixes _lower and _upper. `pooled_*` are the
    FPIR outcomes of the pooled binomial model's thresholds.
    """
    outcomes = pd.concat(
        [
            compute_interval_outcomes(pilots),
            compute_fpir_outcomes(pilots),
            compute_fpir_outcomes(pilots, "pooled_").add_prefix("pooled_"),
        ],
        axis=1,
    )
    set_means = outcomes.groupby(pilots["dataset"]).mean()
    figures = {"set_count": len(set_means), "pilot_count": len(pilots), **set_means.mean()}
    for name, samples in zip(outcomes, bootstrap_means(pilots, outcomes).T, strict=True):
        figures |= _compute_bounds(samples, name)
    figures |= {f"min_{q}_coverage": set_means[f"{q}_coverage"].min() for q in QUANTITIES}
    return pd.Series({**compare_with_best_baseline(pilots, truth), **figures})


def compute_headline(role: str = HELD_OUT, truth: str = "actual") -> pd.DataFrame:
    """Return `summarize_pilots` of a role's recorded pilots: a row for each design, then "all"."""
    pilots = load_pilots(role)
    groups = {**dict(list(pilots.groupby("design", observed=True))), "all": pilots}
    rows = {label: summarize_pilots(rows, truth) for label, rows in groups.items()}
    return pd.DataFrame(rows).T.infer_objects().rename_axis("design")
