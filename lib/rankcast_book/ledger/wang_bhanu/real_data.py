"""Wording and checks for the rows that are judged on every real data set."""

import pandas as pd
from scipy import stats

from rankcast_book.chapters.learning_loop.experiments import REPEAT_COUNT
from rankcast_book.ledger.rows import CONFIDENCE, Outcome, check_interval, check_proportion

REAL_DATA = "SD4 crops, BSSR1, LFW, PTB-XL and spelling (real), recorded"

_FAMILY_NAMES = {
    "sd4": "SD4",
    "bssr1": "BSSR1",
    "lfw": "LFW",
    "ptbxl": "PTB-XL",
    "spelling": "spelling",
}


def format_by_family(values: pd.Series, pattern: str = "{:.0%}") -> str:
    """List `values`, indexed by data set, as "SD4 95%, BSSR1 40% to 90%", with `pattern`."""
    entries = []
    for family, name in _FAMILY_NAMES.items():
        members = values[values.index.str.startswith(f"{family}/")]
        if len(members):
            extremes = dict.fromkeys(map(pattern.format, (members.min(), members.max())))
            entries.append(f"{name} {' to '.join(extremes)}")
    return ", ".join(entries)


def check_repeat_fractions(fractions: pd.Series, minimum: float) -> list[Outcome]:
    """Check that each of `fractions`, out of `REPEAT_COUNT` repeats, exceeds `minimum`."""
    return [
        check_proportion(round(fraction * REPEAT_COUNT), REPEAT_COUNT, minimum=minimum)
        for fraction in fractions
    ]


def check_repeat_means(
    repeats: pd.DataFrame, values: pd.Series, minimum: float, maximum: float
) -> list[Outcome]:
    """Check by a t interval that the mean of `values` is in range on each data set of `repeats`."""
    intervals = (
        stats.t.interval(CONFIDENCE, len(sample) - 1, sample.mean(), sample.sem())
        for _, sample in values.groupby(repeats["data"], sort=False)
    )
    return [check_interval(*interval, minimum=minimum, maximum=maximum) for interval in intervals]
