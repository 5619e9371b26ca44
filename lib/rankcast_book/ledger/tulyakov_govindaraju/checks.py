"""Checks of the chapter's intervals against a claimed range."""

import math
from collections.abc import Iterable

from rankcast.metrics import Estimate
from rankcast_book.ledger.rows import Outcome, check_interval


def check_estimates(
    estimates: Iterable[Estimate], minimum: float = -math.inf, maximum: float = math.inf
) -> list[Outcome]:
    """Return an outcome for each estimate's interval."""
    return [
        check_interval(estimate.lower, estimate.upper, minimum=minimum, maximum=maximum)
        for estimate in estimates
    ]


def check_exceeds(first: Estimate, second: Estimate) -> Outcome:
    """Pass if the interval of `first` is above that of `second`, and fail if it is below."""
    return check_interval(first.lower - second.upper, first.upper - second.lower, minimum=0)


def check_all_positive(estimates: Iterable[Estimate]) -> Outcome:
    """Pass if every interval is above zero, and fail if any is below."""
    _, lowers, uppers = zip(*estimates, strict=True)
    return check_interval(min(lowers), min(uppers), minimum=0)
