"""The number of probes that measures a rate to within a margin (eq. 17 to 33).

These sizes cover the sampling error of a rate measured on independent probes, at the gallery size
tested. They do not bound the error of a forecast: for that, use `rankcast.forecast`'s interval.
"""

import math
from bisect import bisect_left

import numpy as np

from rankcast._validation import check_choice, check_fraction
from rankcast.errors import InputError

_MIN_MARGIN = 1e-5
_ROUNDING_TOLERANCE = 1e-9
_SEARCH_GRID_SIZE = 33


def _check_arguments(margin: float, confidence: float, sides: int = 1) -> None:
    """Raise `InputError` if `margin`, `confidence` or `sides` is out of range."""
    check_fraction(margin, "margin")
    if margin < _MIN_MARGIN:
        raise InputError(f"`margin` must be at least {_MIN_MARGIN:.5f}, but got {margin}.")
    check_fraction(confidence, "confidence")
    check_choice(sides, (1, 2), "sides")


def _round_up_size(size: float) -> int:
    """Return the smallest positive integer at or above `size`, ignoring rounding error."""
    return max(1, math.ceil(size - _ROUNDING_TOLERANCE))


def pilot_size(margin: float = 0.06, confidence: float = 0.95, sides: int = 2) -> int:
    """Compute how many probes measure any rate to within `margin` (Wang and Bhanu, eq. 26).

    The size comes from the Chernoff-Hoeffding bound. It covers sampling error at the gallery size
    tested, and not the error of a forecast: for that, use the interval of `rankcast.forecast`.

    Parameters
    ----------
    margin : float
        Largest tolerated error of the rate, such as 0.06 for six percentage points.
    confidence : float
        Required probability that the error is within `margin`, between 0 and 1.
    sides : {1, 2}
        Whether the error is bounded in one direction, as in the paper, or in both.

    Returns
    -------
    int
        Number of independent probes.
    """
    _check_arguments(margin, confidence, sides)
    return _round_up_size(-math.log((1 - confidence) / sides) / (2 * margin**2))


def compute_chernoff_confidence(size: int, margin: float, sides: int = 2) -> float:
    """Compute the confidence that the Chernoff bound guarantees (eq. 22).

    Parameters
    ----------
    size : int
        Number of independent probes.
    margin, sides
        As for `pilot_size`.

    Returns
    -------
    float
        A lower bound on the probability that the error is within `margin`.
    """
    return max(0.0, 1 - sides * math.exp(-2 * size * margin**2))


def compute_halved_chebyshev_size(margin: float, confidence: float, rate: float = 0.5) -> int:
    """Compute the paper's one-sided Chebyshev size (eq. 33), valid only for symmetric errors.

    Parameters
    ----------
    margin, confidence, rate
        As for `compute_chebyshev_size`.

    Returns
    -------
    int
        Number of independent probes.
    """
    _check_arguments(margin, confidence)
    return _round_up_size(rate * (1 - rate) / (2 * (1 - confidence) * margin**2))


def compute_chebyshev_size(
    margin: float, confidence: float, sides: int = 2, rate: float = 0.5
) -> int:
    """Compute the size from the variance alone: eq. 29 for two sides, Cantelli's bound for one.

    Parameters
    ----------
    margin, confidence, sides
        As for `pilot_size`.
    rate : float
        True rate, which sets the variance. 0.5 is the worst case.

    Returns
    -------
    int
        Number of independent probes.
    """
    _check_arguments(margin, confidence, sides)
    factor = (1 if sides == 2 else confidence) / (1 - confidence)
    return _round_up_size(rate * (1 - rate) * factor / margin**2)


def compute_worst_case_risk(size: int, margin: float, sides: int = 2) -> float:
    """Compute the binomial probability of an error beyond `margin`, maximised over the true rate.

    Parameters
    ----------
    size : int
        Number of independent probes.
    margin, sides
        As for `pilot_size`.

    Returns
    -------
    float
        The largest probability at any true rate.
    """
    from scipy.special import betainc, betaincc

    # Every local maximum is at a rate of `count / size + margin`, so the search is over counts.
    accepted_range = math.floor(2 * size * margin + _ROUNDING_TOLERANCE)
    min_count, max_count = 0, math.ceil(size * (1 - margin) - _ROUNDING_TOLERANCE) - 1
    while True:
        counts = np.linspace(min_count, max_count, _SEARCH_GRID_SIZE).round()
        rates = counts / size + margin
        risks = betaincc(counts + 1, size - counts, rates)
        if sides == 2:
            max_accepted = counts + accepted_range
            upper_tails = betainc(max_accepted + 1, size - max_accepted, rates)
            risks += np.where(max_accepted < size, upper_tails, 0)
        if max_count - min_count < _SEARCH_GRID_SIZE:
            return float(risks.max())
        peak_index = int(risks.argmax())
        min_count = counts[max(peak_index - 1, 0)]
        max_count = counts[min(peak_index + 1, _SEARCH_GRID_SIZE - 1)]


def compute_exact_size(margin: float, confidence: float, sides: int = 2) -> int:
    """Compute the smallest size from which the binomial distribution attains `confidence`.

    Parameters
    ----------
    margin, confidence, sides
        As for `pilot_size`.

    Returns
    -------
    int
        Number of independent probes. It and every larger number suffice at every true rate.
    """
    chernoff_size = pilot_size(margin, confidence, sides)
    # The two-sided risk is a sawtooth function of the size: it drops when the margin admits one
    # more count, and rises in between. So only the last size of each period is tested.
    period = max(1, 1 / (2 * margin)) if sides == 2 else 1

    def is_sufficient(period_count: int) -> bool:
        """Return whether the last size of period `period_count` attains the confidence."""
        size = _round_up_size(period_count * period) - 1
        return size > 0 and compute_worst_case_risk(size, margin, sides) <= 1 - confidence

    boundary = bisect_left(range(math.ceil(chernoff_size / period) + 2), True, key=is_sufficient)
    # Rounding to integer sizes makes the periods unequal, so one of the next few may still fail.
    insufficient = [n for n in range(boundary - 1, boundary + 8) if not is_sufficient(n)]
    return _round_up_size(insufficient[-1] * period)


def compute_pilot_sizes(
    margin: float = 0.06, confidence: float = 0.95, sides: int = 2
) -> dict[str, int]:
    """Compute every bound's size at the worst-case rate.

    Parameters
    ----------
    margin, confidence, sides
        As for `pilot_size`.

    Returns
    -------
    dict of str to int
        Sizes for "chernoff" and "exact". Two sides add "chebyshev". One side adds "cantelli" and
        the paper's "chebyshev-halved", which is not a valid bound.
    """
    sizes = {"chernoff": pilot_size(margin, confidence, sides)}
    variance_bound = "chebyshev" if sides == 2 else "cantelli"
    sizes[variance_bound] = compute_chebyshev_size(margin, confidence, sides)
    if sides == 1:
        sizes["chebyshev-halved"] = compute_halved_chebyshev_size(margin, confidence)
    return sizes | {"exact": compute_exact_size(margin, confidence, sides)}
