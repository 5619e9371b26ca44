"""Tables of the recorded back-tests, formatted as text from `summaries.compute_headline`."""

import numpy as np
import pandas as pd

from rankcast_book.benchmark_datasets import HELD_OUT, VALIDATION
from rankcast_book.chapters.forecasts.summaries import load_pilots, summarize_pilots


def _format_with_interval(
    headline: pd.DataFrame, column: str, pattern: str, scale: float = 1
) -> pd.Series:
    """Format a column with its bootstrap interval, as in "2.1 (1.5–2.9)"."""
    value, lower, upper = (
        (scale * headline[column + suffix]).map(pattern.format)
        for suffix in ("", "_lower", "_upper")
    )
    return value + " (" + lower + "–" + upper + ")"


def tabulate_rmse(headline: pd.DataFrame) -> pd.DataFrame:
    """Return the default method's RMSE in points, beside the best baseline's."""
    baseline_rmse = (100 * headline["baseline_rmse"]).map("{:.1f} ".format)
    return pd.DataFrame(
        {
            "pilots": headline["pilot_count"].astype(int),
            "default": _format_with_interval(headline, "rmse", "{:.1f}", 100),
            "best baseline": baseline_rmse + headline["best_baseline"],
            "ratio": _format_with_interval(headline, "ratio", "{:.2f}"),
        }
    ).rename_axis(headline.index.name)


def tabulate_coverage(headline: pd.DataFrame, quantity: str) -> pd.DataFrame:
    """Return the coverage and mean width of the intervals of "rate", "threshold" or "fnir"."""
    scale = 1 if quantity == "threshold" else 100
    return pd.DataFrame(
        {
            "coverage": _format_with_interval(headline, f"{quantity}_coverage", "{:.0%}"),
            "lowest on a set": headline[f"min_{quantity}_coverage"].map("{:.0%}".format),
            "width": (scale * headline[f"{quantity}_width"]).map("{:.1f}".format),
        }
    )


def tabulate_fpir(headline: pd.DataFrame, suffix: str) -> pd.DataFrame:
    """Return how near FPIR came to one of `FPIR_TARGETS`, beside the pooled binomial model."""
    return pd.DataFrame(
        {
            "within 2×": _format_with_interval(headline, f"within_twofold_{suffix}", "{:.0%}"),
            "pooled model": headline[f"pooled_within_twofold_{suffix}"].map("{:.0%}".format),
            "above 2×": headline[f"above_twofold_{suffix}"].map("{:.0%}".format),
            "bias": np.exp(headline[f"log_ratio_{suffix}"]).map("{:.2f}".format),
        }
    )


def tabulate_roles() -> pd.DataFrame:
    """Return the RMSE comparison and the rate's coverage, over all pilots of each role."""
    roles = [VALIDATION, HELD_OUT]
    totals = pd.DataFrame([summarize_pilots(load_pilots(role)) for role in roles], roles)
    coverage = _format_with_interval(totals, "rate_coverage", "{:.0%}")
    return tabulate_rmse(totals).assign(coverage=coverage).rename_axis("role")
