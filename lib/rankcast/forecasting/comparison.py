"""`compare_matchers`: paired differences between matchers at the target gallery size."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankcast._typing import FloatArray
from rankcast._validation import check_fraction, check_level, validate_positive_integer
from rankcast.errors import InputError
from rankcast.forecasting.intervals import RateEstimate, load_calibration, sum_subject_residuals
from rankcast.forecasting.notes import generate_fpir_notes, generate_range_notes
from rankcast.forecasting.rank_probability import estimate_rate
from rankcast.forecasting.results import MatcherComparison
from rankcast.forecasting.summary import check_pilot
from rankcast.forecasting.thresholds import find_operating_point
from rankcast.scores import ScoreSet

_BETTER_SIGNS = {"rate": 1, "fnir": -1}


class PairedEstimate(NamedTuple):
    """A matcher's estimate, with each subject's contribution to its sampling error, by id."""

    estimate: RateEstimate
    subject_residuals: pd.Series

    @classmethod
    def from_estimate(cls, estimate: RateEstimate, scores: ScoreSet) -> "PairedEstimate":
        """Index the residuals of `estimate` by the subject ids of `scores`."""
        ids, indices = np.unique(scores.probe_ids[scores.is_mated], return_inverse=True)
        return cls(estimate, pd.Series(sum_subject_residuals(estimate.probe_values, indices), ids))


def _combine_margins(first: FloatArray, second: FloatArray, correlation: float) -> FloatArray:
    """Return the lower and upper margins of a difference, from those of its two terms."""
    second = second[::-1]
    return np.sqrt((first**2 + second**2 - 2 * correlation * first * second).clip(min=0))


def compute_difference_interval(
    first: PairedEstimate, second: PairedEstimate, level: float, error_correlation: float
) -> tuple[float, float, float]:
    """Return `first` minus `second`, and the bounds of its interval.

    This is the method of variance estimates recovery (Newcombe's, for paired proportions). The
    sampling errors correlate as the shared subjects' residuals do, and the model errors by
    `error_correlation`.
    """
    left, right = first.subject_residuals.align(second.subject_residuals, fill_value=0)
    # One pseudo-subject on whom the two disagree keeps the interval open if none does.
    prior = 0.5 / len(left) ** 2
    correlation = left @ right / np.sqrt((left @ left + prior) * (right @ right + prior))
    sampling = _combine_margins(
        first.estimate.compute_sampling_margins(level),
        second.estimate.compute_sampling_margins(level),
        correlation,
    )
    model = _combine_margins(
        first.estimate.model_margins, second.estimate.model_margins, error_correlation
    )
    below, above = np.hypot(sampling, model)
    difference = first.estimate.value - second.estimate.value
    return difference, max(difference - below, -1.0), min(difference + above, 1.0)


def _compare_pair(
    metric: str, first: PairedEstimate, second: PairedEstimate, level: float
) -> dict[str, float | str]:
    difference, lower, upper = compute_difference_interval(
        first, second, level, load_calibration().error_correlation
    )
    verdict = "first" if _BETTER_SIGNS[metric] * difference > 0 else "second"
    return {
        "metric": metric,
        "difference": difference,
        "lower": lower,
        "upper": upper,
        "verdict": "undetermined" if lower <= 0 <= upper else verdict,
        "first_value": first.estimate.value,
        "second_value": second.estimate.value,
    }


def compare_matchers(
    matchers: Mapping[str, ScoreSet],
    gallery_size: int,
    fpir: float = 0.01,
    rank: int = 1,
    level: float = 0.9,
    seed: int = 0,
) -> MatcherComparison:
    """Compare every pair of matchers by identification rate and by FNIR, in a larger gallery.

    Probes are paired by subject, so the matchers may differ in their probes, their templates and
    their units: "one template or three?" is a comparison of two score sets of one matcher.

    Parameters
    ----------
    matchers : dict of str to ScoreSet
        Two or more pilots by name, preferably on the same subjects.
    gallery_size : int
        Number of enrolled subjects, from 1 to 10^9.
    fpir : float, default 0.01
        Each matcher's FNIR is taken at its own threshold for this FPIR.
    rank : int, default 1
        Largest rank that counts as an identification.
    level : float, default 0.9
        Confidence level of each interval, with no correction for several pairs.
    seed : int, default 0
        Has no effect, because the comparison has no random step.

    Returns
    -------
    MatcherComparison
    """
    if not isinstance(matchers, Mapping) or len(matchers) < 2:
        raise InputError("`matchers` must be a dict from name to ScoreSet, with two or more items.")
    size = validate_positive_integer(gallery_size, "gallery_size")
    rank = validate_positive_integer(rank, "rank")
    check_fraction(fpir, "fpir")
    check_level(level)
    estimates, notes = {}, []
    for name, scores in matchers.items():
        check_pilot(scores)
        scores.require_mates()
        point = find_operating_point(scores, size, fpir, level)
        metrics = {
            "rate": estimate_rate(scores, size, rank, level),
            "fnir": point.estimate_fnir(level, rank),
        }
        estimates[name] = {
            metric: PairedEstimate.from_estimate(estimate, scores)
            for metric, estimate in metrics.items()
            if estimate
        }
        notes += [f"{name}: {note}" for note in point.generate_notes()]
        notes += [
            *generate_range_notes(scores, size, rank),
            *generate_fpir_notes(scores, size, fpir),
        ]
    rows = []
    for first, second in combinations(matchers, 2):
        subjects = matchers[first].mated_subjects, matchers[second].mated_subjects
        if unpaired_count := len(np.setxor1d(*subjects)):
            notes.append(
                f"{unpaired_count:,} subjects have mated probes in only one of {first} and "
                f"{second}. They are assumed to come from one population."
            )
        rows += [
            {"first": first, "second": second}
            | _compare_pair(metric, estimates[first][metric], estimates[second][metric], level)
            for metric in _BETTER_SIGNS
        ]
    pilot_size = min(scores.gallery_size for scores in matchers.values())
    return MatcherComparison(
        pd.DataFrame(rows), pilot_size, level, tuple(dict.fromkeys(notes)), size, fpir
    )
