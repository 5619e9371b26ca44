"""Rows for section 3.3 and Table 2: the size of the pilot."""

from collections.abc import Iterator

from rankcast_book.chapters import wang_bhanu
from rankcast_book.chapters.gallery_sizing import results
from rankcast_book.chapters.learning_loop.results import load_repeats
from rankcast_book.ledger.rows import LedgerRow, Verdict, check_condition
from rankcast_book.ledger.wang_bhanu.real_data import (
    REAL_DATA,
    check_repeat_fractions,
    format_by_family,
)

_CALCULATION = "None, a calculation"
_RISK = 1 - results.CONFIDENCE


def _build_forecast_row() -> LedgerRow:
    """Return the row that applies eq. 17 to the model's forecast, as the paper does."""
    coverage = results.compute_forecast_coverage(load_repeats())
    return LedgerRow(
        location="Eq. 17, section 2",
        published="The pilot's size puts the forecast within a margin, with a stated confidence.",
        result=f"For 300 probes the margin is {100 * results.compute_chernoff_margin(300):.1f} "
        f"points. The fraction of forecasts within it is: {format_by_family(coverage)}.",
        data=REAL_DATA,
        link="gallery-sizing.py#forecast-coverage",
        criterion=f"on each set, over {results.CONFIDENCE:.0%} of forecasts are within it.",
        outcomes=check_repeat_fractions(coverage, minimum=results.CONFIDENCE),
    )


def _build_chernoff_rows() -> Iterator[LedgerRow]:
    """Yield the rows for Chernoff's bound."""
    table, risks = results.build_table_2(), results.compare_chernoff_risks()
    published = wang_bhanu.load_published_values()
    uncorrected, corrected = risks.loc["eq. 26, both sides"], risks.loc["corrected, both sides"]
    yield LedgerRow(
        location="Eq. 18 and 19",
        published="Eq. 17 can be replaced by one of its two sides.",
        result=f"The two risks add. For {uncorrected['probes']:.0f} probes the bound gives "
        f"{uncorrected['bound']:.1%}, and {uncorrected['claimed']:.1%} takes "
        f"{corrected['probes']:.0f}. The exact risk of the smaller size is still only "
        f"{uncorrected['exact']:.1%}.",
        data=_CALCULATION,
        link="gallery-sizing.py#chernoff-risks",
        criterion="the bound guarantees the claimed risk only for the corrected size.",
        outcomes=[
            check_condition(
                corrected["exact"] <= corrected["bound"] <= _RISK < uncorrected["bound"]
            )
        ],
        verdict_if_passed=Verdict.CORRECTED,
    )
    is_valid = (table["computed_size"] == table["size"]) & (table["exact_risk"] <= table["risk"])
    yield LedgerRow(
        location="Eq. 20, 21, 22, 23, 25 and 26, Table 2",
        published=f"Chernoff's bound gives sizes of {', '.join(map(str, table['size']))}.",
        result=f"We get {', '.join(map(str, table['computed_size']))}, on one side. Their exact "
        f"risks are {table['exact_risk'].min():.1%} to {table['exact_risk'].max():.1%}.",
        data=_CALCULATION,
        link="gallery-sizing.py#table-2",
        criterion="each size equals the published one, and its exact risk is within the claimed.",
        outcomes=list(map(check_condition, is_valid)),
    )
    one_sided, learned = risks.loc["eq. 26, one side"], risks.loc["section 4.3, one side"]
    yield LedgerRow(
        location="Eq. 24, section 4.3",
        published=rf"The bound on the risk is $\alpha$. 95% takes {published['chernoff_size']:.0f} "
        f"probes, and {published['final_pilot']:.0f} give {published['final_confidence']:.1%}.",
        result=f"The bound is the complement, {one_sided['bound']:.1%}, at "
        f"{one_sided['probes']:.0f} probes. At {learned['probes']:.0f} it is "
        f"{learned['bound']:.1%}, "
        f"not {learned['claimed']:.1%}, although the exact one-sided risk is "
        f"{learned['exact']:.1%}.",
        data=_CALCULATION,
        link="gallery-sizing.py#chernoff-risks",
        criterion="each of the three statements differs from what eq. 26 gives.",
        outcomes=[
            check_condition(one_sided["exact"] <= one_sided["bound"] <= _RISK),
            check_condition(one_sided["probes"] > published["chernoff_size"]),
            check_condition(learned["bound"] > learned["claimed"]),
        ],
        verdict_if_passed=Verdict.CORRECTED,
    )


def _build_chebyshev_rows() -> Iterator[LedgerRow]:
    """Yield the rows for Chebyshev's bound."""
    risks = results.compare_chebyshev_risks()
    two_sided_risk, halved_risk, cantelli_risk = risks["exact risk"]
    yield LedgerRow(
        location="Eq. 27, 28, 29 and 30",
        published="Chebyshev's inequality gives a size from the variance and the margin.",
        result=f"It needs {risks['probes'].iloc[0]:,} probes for a risk of {_RISK:.0%}. Their "
        "exact "
        f"risk is {two_sided_risk:.3%}.",
        data=_CALCULATION,
        link="gallery-sizing.py#chebyshev-risks",
        criterion="the exact risk is within the claimed one at every rate.",
        outcomes=[check_condition(two_sided_risk <= _RISK)],
    )
    yield LedgerRow(
        location="Eq. 31, 32 and 33",
        published="One side has half of Chebyshev's bound.",
        result=f"That needs symmetry. At a rate of {results.HIGH_RATE:.1%}, the exact risk is "
        f"{halved_risk:.3%} where {_RISK:.0%} is claimed. With Cantelli's inequality it is "
        f"{cantelli_risk:.3%}.",
        data=_CALCULATION,
        link="gallery-sizing.py#chebyshev-risks",
        criterion="only Cantelli's size is within the claimed risk.",
        outcomes=[check_condition(cantelli_risk <= _RISK < halved_risk)],
        verdict_if_passed=Verdict.CORRECTED,
    )
    sizes = results.compare_bound_sizes(wang_bhanu.load_published_values()["margin"])
    chernoff, halved = sizes["chernoff"], sizes["chebyshev-halved"]
    yield LedgerRow(
        location="Sections 3.3 and 4.3",
        published="Chernoff's inequality is much tighter than Chebyshev's.",
        result=f"Only at high confidence. They need {chernoff[0.95]} and {halved[0.95]} probes at "
        f"95%, but {chernoff[0.85]} and {halved[0.85]} at 85%.",
        data=_CALCULATION,
        link="gallery-sizing.py#bound-sizes",
        criterion="the order of eq. 26 and eq. 33 reverses within the confidences of Table 2.",
        outcomes=[check_condition(chernoff[0.95] < halved[0.95] and chernoff[0.85] > halved[0.85])],
        verdict_if_passed=Verdict.CORRECTED,
    )


def build_rows(seed: int) -> list[LedgerRow]:
    """Return the rows for section 3.3. None depends on `seed`."""
    return [_build_forecast_row(), *_build_chernoff_rows(), *_build_chebyshev_rows()]
