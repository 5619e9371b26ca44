"""The paper's pilot sizes against the exact binomial risk, and against real forecasts."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from rankcast import prediction
from rankcast_book.chapters import wang_bhanu

CONFIDENCE = 0.95
HIGH_RATE = 0.995
"""A true rate at which the error of the measured rate is far from symmetric."""


def build_table_2() -> pd.DataFrame:
    """Return the paper's Table 2, with the library's one-sided size and its exact risk."""
    table = wang_bhanu.load_published_table("table-2")
    cases = list(zip(table["margin"], 1 - table["risk"], strict=True))
    sizes = [prediction.pilot_size(margin, confidence, sides=1) for margin, confidence in cases]
    risks = map(prediction.compute_worst_case_risk, sizes, table["margin"], [1] * len(sizes))
    return table[["risk", "margin", "size"]].assign(computed_size=sizes, exact_risk=list(risks))


def compare_chernoff_risks() -> pd.DataFrame:
    """Return the claimed, guaranteed and exact risk of the sizes at the paper's margin."""
    published = wang_bhanu.load_published_values()
    margin, risk = published["margin"], 1 - CONFIDENCE
    one_sided, two_sided = (prediction.pilot_size(margin, CONFIDENCE, sides) for sides in (1, 2))
    cases = {
        "eq. 26, one side": (one_sided, 1, risk),
        "eq. 26, both sides": (one_sided, 2, risk),
        "corrected, both sides": (two_sided, 2, risk),
        "section 4.3, one side": (
            int(published["final_pilot"]),
            1,
            1 - published["final_confidence"],
        ),
    }
    rows = [
        (
            size,
            claimed_risk,
            1 - prediction.compute_chernoff_confidence(size, margin, sides),
            prediction.compute_worst_case_risk(size, margin, sides),
        )
        for size, sides, claimed_risk in cases.values()
    ]
    return pd.DataFrame(rows, pd.Index(cases, name="size"), ["probes", "claimed", "bound", "exact"])


def compare_chebyshev_risks() -> pd.DataFrame:
    """Return the exact risk of the variance-based sizes at the paper's margin."""
    margin = wang_bhanu.load_published_values()["margin"]
    two_sided = prediction.compute_chebyshev_size(margin, CONFIDENCE)
    rows = {
        "eq. 29, worst rate": (two_sided, prediction.compute_worst_case_risk(two_sided, margin))
    }
    for name, size in {
        "eq. 33, high rate": prediction.compute_halved_chebyshev_size(
            margin, CONFIDENCE, HIGH_RATE
        ),
        "Cantelli, high rate": prediction.compute_chebyshev_size(margin, CONFIDENCE, 1, HIGH_RATE),
    }.items():
        max_low_count = math.ceil(size * (HIGH_RATE - margin)) - 1
        rows[name] = (size, stats.binom.cdf(max_low_count, size, HIGH_RATE))
    return pd.DataFrame(rows.values(), pd.Index(rows, name="size"), ["probes", "exact risk"])


def compare_bound_sizes(margin: float) -> pd.DataFrame:
    """Return each bound's one-sided size for `margin`, indexed by confidence from 0.7 to 0.99."""
    confidences = np.arange(70, 100) / 100
    sizes = [prediction.compute_pilot_sizes(margin, level, sides=1) for level in confidences]
    return pd.DataFrame(sizes, confidences)


def compute_chernoff_margin(size: int) -> float:
    """Return the two-sided margin that `size` probes guarantee at `CONFIDENCE` (eq. 25)."""
    return math.sqrt(-math.log((1 - CONFIDENCE) / 2) / (2 * size))


def compute_forecast_coverage(repeats: pd.DataFrame) -> pd.Series:
    """Return, by data set, the fraction of pilots of 300 with a forecast in Chernoff's margin."""
    is_within = repeats["error_300"].abs() <= compute_chernoff_margin(300)
    return is_within.groupby(repeats["data"], sort=False).mean().rename("within the margin")
