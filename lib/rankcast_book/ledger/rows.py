"""Ledger rows, the checks that decide their verdicts, and the ledger's table."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from scipy import stats

CONFIDENCE = 0.95


class Verdict(StrEnum):
    """The conclusion of a ledger row."""

    REPRODUCED = "reproduced"
    IN_TREND = "reproduced in trend"
    CORRECTED = "corrected"
    INCONCLUSIVE = "inconclusive"
    NOT_REPRODUCED = "not reproduced"
    UNAVAILABLE = "data unavailable"


class Outcome(StrEnum):
    """The outcome of one check."""

    PASSED = "passed"
    FAILED = "failed"
    UNDERPOWERED = "underpowered"


def check_condition(condition: object) -> Outcome:
    """Pass if `condition` is true and fail otherwise, for results without sampling error."""
    return Outcome.PASSED if condition else Outcome.FAILED


def check_interval(
    lower: float, upper: float, *, minimum: float = -math.inf, maximum: float = math.inf
) -> Outcome:
    """Compare a confidence interval with the range that a claim allows.

    Parameters
    ----------
    lower, upper : float
        Confidence interval of the measured quantity.
    minimum, maximum : float
        Range in which the claim puts that quantity.

    Returns
    -------
    Outcome
        Passed if the interval is inside the range, failed if it is outside, and underpowered if
        it contains an end of the range.
    """
    if not lower <= upper:
        raise ValueError(f"`lower` must not exceed `upper`; got {lower} and {upper}.")
    if upper < minimum or lower > maximum:
        return Outcome.FAILED
    return Outcome.PASSED if minimum < lower and upper < maximum else Outcome.UNDERPOWERED


def check_proportion(success_count: int, trial_count: int, *, minimum: float) -> Outcome:
    """Check that a probability exceeds `minimum`, by its Wilson interval at `CONFIDENCE`."""
    test = stats.binomtest(int(success_count), int(trial_count))
    return check_interval(*test.proportion_ci(CONFIDENCE, method="wilson"), minimum=minimum)


@dataclass(frozen=True, kw_only=True)
class LedgerRow:
    """One claim of a paper and its replication. Strings are Markdown, with $math$.

    Attributes
    ----------
    location : str
        Where the paper makes the claim, such as "Eq. 3" or "Table 2, section 4.3".
    published : str
        The claim.
    result : str
        What was measured. Each of its numbers must appear in the element that `link` names.
    data : str
        The data sets, and whether they are real or simulated.
    link : str
        Chapter and anchor of one table or figure, such as "em.py#em-convergence".
    criterion : str
        What must hold for the checks to pass. Empty only if there are no checks.
    outcomes : sequence of Outcome
        One for each check, such as one for each data set. Empty if no check can be run.
    verdict_if_passed : Verdict
        Reproduced, reproduced in trend or corrected.
    """

    location: str
    published: str
    result: str
    data: str
    link: str
    criterion: str
    outcomes: Sequence[Outcome]
    verdict_if_passed: Literal[Verdict.REPRODUCED, Verdict.IN_TREND, Verdict.CORRECTED] = (
        Verdict.REPRODUCED
    )

    def __post_init__(self) -> None:
        if self.verdict_if_passed not in (Verdict.REPRODUCED, Verdict.IN_TREND, Verdict.CORRECTED):
            raise ValueError(f'`verdict_if_passed` cannot be "{self.verdict_if_passed}".')
        if not all(isinstance(outcome, Outcome) for outcome in self.outcomes):
            raise TypeError(f"`outcomes` must contain Outcome values; got {self.outcomes}.")
        if bool(self.criterion) != bool(self.outcomes):
            raise ValueError(f"{self.location}: give both `criterion` and `outcomes`, or neither.")

    @property
    def verdict(self) -> Verdict:
        """The verdict that the worst of `outcomes` implies."""
        if not self.outcomes:
            return Verdict.UNAVAILABLE
        if Outcome.FAILED in self.outcomes:
            return Verdict.NOT_REPRODUCED
        if Outcome.UNDERPOWERED in self.outcomes:
            return Verdict.INCONCLUSIVE
        return self.verdict_if_passed


def _format_cells(row: LedgerRow) -> list[str]:
    """Return the four Markdown cells of `row`."""
    # The anchors are ids in raw HTML outputs, which Sphinx cannot resolve as cross-references.
    link = f'<a href="{row.link.replace(".py#", ".html#")}">{row.location}</a>'
    verdict = f"**{row.verdict.capitalize()}.**"
    if row.outcomes:
        verdict += f" Check: {row.criterion}"
    if len(set(row.outcomes)) > 1:
        counts = [f"{row.outcomes.count(each)} {each}" for each in Outcome if each in row.outcomes]
        verdict += f" ({', '.join(counts)}.)"
    result = f'<span class="rc-result">{row.result}</span> *Data: {row.data.rstrip(".")}.*'
    return [link, row.published, result, verdict]


def format_ledger(rows: Iterable[LedgerRow]) -> str:
    """Return `rows` as a Markdown table."""
    header = [["Location", "Published claim", "Our result", "Verdict"], ["---"] * 4]
    lines = [
        " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells)
        for cells in [*header, *map(_format_cells, rows)]
    ]
    return "\n".join(f"| {line} |" for line in lines)
