"""`largest_gallery`: how far the gallery can grow before the rate falls below a requirement."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

from rankcast._validation import (
    MAX_GALLERY_SIZE,
    check_fraction,
    check_level,
    validate_positive_integer,
)
from rankcast.forecasting.rank_probability import compute_rank_probabilities, estimate_rate
from rankcast.forecasting.rates import build_rate_notes
from rankcast.forecasting.summary import check_pilot
from rankcast.scores import ScoreSet


@dataclass(frozen=True, repr=False)
class LargestGallery:
    """The result of `largest_gallery`. A size of 0 means that no gallery keeps the rate.

    Attributes
    ----------
    size : int
        Where the forecast falls to `rate`: as likely to be too large as too small.
    cautious : int
        Where the lower bound of the interval falls to `rate`.
    rate : float
        The required identification rate.
    rank : int
        Largest rank that counts as an identification.
    level : float
        Confidence level of the interval.
    notes : tuple of str
        Where the answer leaves the validated range.
    """

    size: int
    cautious: int
    rate: float
    rank: int
    level: float
    notes: tuple[str, ...]

    def format_table(self) -> str:
        """Return the answer as a sentence, without the notes."""
        size, cautious = (f"{float(f'{value:.2g}'):,.0f}" for value in (self.size, self.cautious))
        return (
            f"Largest gallery with a rank-{self.rank} rate of {100 * self.rate:g}% or more: about "
            f"{size}, or {cautious} by the lower bound of the {100 * self.level:g}% interval."
        )

    def __repr__(self) -> str:
        return "\n".join([self.format_table(), *self.notes])


def _find_last_size(predict_rate: Callable[[int], float], rate: float, max_size: int) -> int:
    """Return the last size up to `max_size` at which a decreasing curve keeps `rate`, or 0."""
    return bisect_left(range(1, max_size + 1), True, key=lambda size: predict_rate(size) < rate)


def largest_gallery(
    scores: ScoreSet, rate: float, rank: int = 1, level: float = 0.9, seed: int = 0
) -> LargestGallery:
    """Find the largest gallery, up to 10^9, in which a fraction `rate` of mates are within `rank`.

    Parameters
    ----------
    scores : ScoreSet
        The pilot.
    rate : float
        The required identification rate, between 0 and 1.
    rank : int, default 1
        Largest rank that counts as an identification.
    level : float, default 0.9
        Confidence level of the interval behind the cautious size.
    seed : int, default 0
        Has no effect, because the search has no random step.

    Returns
    -------
    LargestGallery
    """
    check_fraction(rate, "rate")
    check_level(level)
    rank = validate_positive_integer(rank, "rank")
    check_pilot(scores)
    scores.require_mates()

    def predict_rate(size: int) -> float:
        return compute_rank_probabilities(scores, size, rank).mean().round(12)

    def predict_lower_bound(size: int) -> float:
        return estimate_rate(scores, size, rank, level).compute_interval(level)[1]

    is_inside_pilot = predict_rate(scores.gallery_size) < rate
    max_size = scores.gallery_size if is_inside_pilot else MAX_GALLERY_SIZE
    size = _find_last_size(predict_rate, rate, max_size)
    notes = build_rate_notes(scores, size, rank)
    if size == MAX_GALLERY_SIZE:
        notes += (f"The search stops at {size:,}, where the forecast still keeps the rate.",)
    if size == 0:
        notes += ("No gallery keeps this rate, because too many mated scores are missing.",)
    cautious_size = _find_last_size(predict_lower_bound, rate, size)
    return LargestGallery(size, cautious_size, rate, rank, level, notes)
