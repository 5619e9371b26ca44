"""Rows for Figure 1 and section 4.3: the learning loop and its bounds, over recorded repeats."""

import math
from collections.abc import Iterator

import pandas as pd
from scipy import stats

from rankcast_book.chapters import wang_bhanu
from rankcast_book.chapters.learning_loop import results
from rankcast_book.ledger.rows import CONFIDENCE, LedgerRow, Verdict, check_interval
from rankcast_book.ledger.wang_bhanu.real_data import (
    REAL_DATA,
    check_repeat_fractions,
    check_repeat_means,
    format_by_family,
)

# The paper reports one run. A general claim must hold in this fraction of the repeats.
_MIN_SUCCESS_FRACTION = 0.9
_COVERAGE_TOLERANCE = 0.05


def _build_frequency_row(
    location: str,
    published: str,
    fractions: pd.Series,
    anchor: str,
    minimum: float = _MIN_SUCCESS_FRACTION,
    data: str = REAL_DATA,
) -> LedgerRow:
    """Return the row of a claim that holds in `fractions` of each data set's repeats."""
    return LedgerRow(
        location=location,
        published=published,
        result=f"The fraction of repeats in which it holds is: {format_by_family(fractions)}.",
        data=data,
        link=f"learning-loop.py#{anchor}",
        criterion=f"on each set, it holds in over {minimum:.0%} of repeats.",
        outcomes=check_repeat_fractions(fractions, minimum),
    )


def _build_error_rows(repeats: pd.DataFrame) -> Iterator[LedgerRow]:
    """Yield the rows for the forecast's error: Figures 3 and 4, and the central claim."""
    published = wang_bhanu.load_published_values()
    yield _build_frequency_row(
        "Figure 3",
        f"A pilot of 50 is too small: its error on 100 subjects is {published['first_error']}, "
        f"beyond the margin of {published['margin']}.",
        results.summarize_convergence(repeats)["first iteration fails"],
        "loop-convergence",
        minimum=0.5,
    )
    errors = results.summarize_errors_by_pilot_size(repeats)
    reductions = repeats["error_50"].abs() - repeats["error_300"].abs()
    yield LedgerRow(
        location="Figure 4, abstract, section 5",
        published="Learning improves the prediction: the error falls as the pilot grows.",
        result="The mean absolute error in points, from a pilot of 50: "
        f"{format_by_family(errors['50'], '{:.1f}')}. From 300: "
        f"{format_by_family(errors['300'], '{:.1f}')}.",
        data=REAL_DATA,
        link="learning-loop.py#error-by-pilot-size",
        criterion="on each set, the mean paired reduction in error is positive.",
        outcomes=check_repeat_means(repeats, reductions, 0, math.inf),
        verdict_if_passed=Verdict.IN_TREND,
    )
    yield _build_frequency_row(
        "Section 4.3, the central claim",
        f"From a pilot of {published['final_pilot']:.0f}, the prediction error is under "
        f"{100 * published['final_error']:.0f} points.",
        results.summarize_final_errors(repeats)["within 5 points"],
        "pilot-300-error",
    )


def _build_loop_rows(repeats: pd.DataFrame) -> Iterator[LedgerRow]:
    """Yield the rows for the loop's convergence and its final pilot size."""
    sizes = results.summarize_final_sizes(repeats)
    yield _build_frequency_row(
        "Figure 1, section 2",
        "Feeding scores back brings the error within the margin, on subsets up to all subjects.",
        results.summarize_convergence(repeats)["converges"],
        "loop-convergence",
    )
    yield _build_frequency_row(
        "Sections 2, 4.3 and 5",
        "Learning finds a system's optimal pilot size. If so, repeats end at one size.",
        sizes["at the mode"],
        "loop-final-size",
        minimum=0.75,
    )
    yield _build_frequency_row(
        "Sections 4.3 and 5",
        f"The learned size is smaller than Chernoff's {results.compute_chernoff_size()}.",
        sizes["below Chernoff"],
        "loop-final-size",
    )


def _build_bounds_rows(repeats: pd.DataFrame) -> Iterator[LedgerRow]:
    """Yield the rows for the bounds from seven runs."""
    published, bounds = wang_bhanu.load_published_values(), results.summarize_bounds(repeats)
    yield _build_frequency_row(
        "Figure 5, coverage",
        "The measured rate is within the bounds, except in very small galleries (here, under 100).",
        bounds["every size"],
        "bounds-coverage",
    )
    yield _build_frequency_row(
        "Figure 5, width",
        f"The bounds are within {100 * published['bounds_width']:.0f} points of each other.",
        bounds["narrow"],
        "bounds-coverage",
    )
    yield _build_frequency_row(
        "Figure 5, extrapolation",
        "The bounds extend to galleries larger than the database.",
        results.summarize_extrapolated_bounds(repeats)["coverage"],
        "extrapolated-bounds",
        data="LFW and PTB-XL with their distractors (real), recorded",
    )
    expected = (published["runs"] - 1) / (published["runs"] + 1)
    test = stats.binomtest(int(repeats["covers_eighth_run"].sum()), len(repeats))
    lower, upper = test.proportion_ci(CONFIDENCE, method="wilson")
    yield LedgerRow(
        location="Sections 2 and 4.3",
        published="The highest and lowest of seven runs bound the prediction.",
        result=f"They are a sample range, and contain {test.statistic:.0%} of {test.n:,} eighth "
        "runs.",
        data=REAL_DATA,
        link="learning-loop.py#bounds-coverage",
        criterion=f"that is within {100 * _COVERAGE_TOLERANCE:.0f} points of the {expected:.0%} "
        "that a range of seven implies.",
        outcomes=[
            check_interval(
                lower - expected,
                upper - expected,
                minimum=-_COVERAGE_TOLERANCE,
                maximum=_COVERAGE_TOLERANCE,
            )
        ],
        verdict_if_passed=Verdict.CORRECTED,
    )


def build_rows(seed: int) -> list[LedgerRow]:
    """Return the rows for Figure 1 and section 4.3. All are recorded, so none depends on `seed`."""
    repeats = results.load_repeats()
    return [*_build_loop_rows(repeats), *_build_error_rows(repeats), *_build_bounds_rows(repeats)]
