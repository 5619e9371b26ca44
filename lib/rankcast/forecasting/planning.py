"""`pilot_plan`: how far more subjects or more distractors would narrow the intervals."""

from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankcast._validation import (
    MAX_GALLERY_SIZE,
    check_fraction,
    check_level,
    validate_numbers,
    validate_positive_integer,
    validate_positive_integers,
)
from rankcast.errors import InputError
from rankcast.forecasting.intervals import RateEstimate, load_calibration
from rankcast.forecasting.rank_probability import compute_rank_probabilities, estimate_rate
from rankcast.forecasting.summary import MIN_PILOT_SIZE, check_pilot
from rankcast.forecasting.thresholds import OperatingPoint, find_operating_point
from rankcast.scores import ScoreSet

_PILOT_MULTIPLES = (1, 2, 4, 10)


def anticipate_rate_errors(
    scores: ScoreSet, target_size: int, planned_size: int, rank: int, level: float
) -> tuple[float, float]:
    """Return the rate's model width and effective trial count, had the pilot `planned_size`.

    That pilot would measure the rate's fall up to its own size. The rest of the fall gets the
    relative error that this pilot has over the same ratio of sizes.
    """
    size = scores.gallery_size
    equivalent = estimate_rate(scores, max(target_size * size / planned_size, size), rank, level)
    pilot_rate, planned_rate, target_rate = (
        compute_rank_probabilities(scores, gallery_size, rank).mean()
        for gallery_size in (size, planned_size, target_size)
    )
    relative_width = equivalent.model_margins.sum() / max(pilot_rate - equivalent.value, 1e-12)
    return relative_width * max(planned_rate - target_rate, 0), equivalent.compute_trial_count()


def _compute_fpir_error(point: OperatingPoint, level: float) -> float:
    """Return the width of FPIR's interval at the point's threshold, in log odds."""
    errors = [
        point.curve.compute_log_odds_errors(point.thresholds[1], side, level) for side in (-1, 1)
    ]
    return float(sum(np.hypot(*error[1:]) for error in errors))


def _compute_widths(
    estimate: RateEstimate, model_factor: float, trial_count: float, level: float
) -> tuple[float, float, float]:
    """Return the interval's width, and its widths from sampling error and model error alone."""
    limits = [estimate.value, 1 - estimate.value]
    sampling = estimate.compute_sampling_margins(level, trial_count)
    model = np.minimum(model_factor * estimate.model_margins, limits)
    return np.minimum(np.hypot(sampling, model), limits).sum(), sampling.sum(), model.sum()


def _validate_distractor_counts(distractor_counts: ArrayLike) -> list[int]:
    counts = validate_numbers(distractor_counts, "distractor_counts")
    if counts.any():
        validate_positive_integers(counts[counts != 0], "distractor_counts")
    return np.unique(counts).astype(int).tolist()


def pilot_plan(
    scores: ScoreSet,
    gallery_size: int,
    pilot_sizes: ArrayLike | None = None,
    rank: int = 1,
    level: float = 0.9,
    seed: int = 0,
    distractor_counts: ArrayLike = 0,
    fpir: float = 0.01,
) -> pd.DataFrame:
    """Anticipate the widths of the intervals at `gallery_size`, after a larger pilot.

    A pilot with k times the gallery has a k times shorter extrapolation to make. Its relative
    error is therefore taken to be this pilot's, at a gallery size k times smaller, and reduced by a
    fitted power of the number of comparisons. For the threshold, k is the ratio of those numbers.

    Parameters
    ----------
    scores : ScoreSet
        A first pilot.
    gallery_size : int
        The gallery size to forecast.
    pilot_sizes : int or list of int, optional
        Enrolled subjects of the larger pilots, whose probes grow in proportion. The default is 1,
        2, 4 and 10 times this pilot's.
    rank : int, default 1
        Largest rank that counts as an identification.
    level : float, default 0.9
        Confidence level of the intervals.
    seed : int, default 0
        Has no effect, because the plan has no random step.
    distractor_counts : int or list of int, default 0
        Further subjects to enrol without probes, for each of `pilot_sizes`.
    fpir : float, default 0.01
        The target FPIR at which FNIR is taken.

    Returns
    -------
    DataFrame
        A row for each combination: `pilot_size`, `distractor_count`, `width` (of the rate's
        interval), `sampling_width` and `model_width` (from each error alone), and `fnir_width`.
    """
    check_level(level)
    check_fraction(fpir, "fpir")
    target_size = validate_positive_integer(gallery_size, "gallery_size")
    rank = validate_positive_integer(rank, "rank")
    check_pilot(scores)
    scores.require_mates()
    size = scores.gallery_size
    if pilot_sizes is None:
        pilot_sizes = np.minimum(np.multiply(size, _PILOT_MULTIPLES), MAX_GALLERY_SIZE)
    sizes = np.unique(validate_positive_integers(pilot_sizes, "pilot_sizes")).tolist()
    if sizes[0] < MIN_PILOT_SIZE:
        raise InputError(f"`pilot_sizes` must be at least {MIN_PILOT_SIZE}, but got {sizes[0]}.")

    rate = estimate_rate(scores, target_size, rank, level)
    point = find_operating_point(scores, target_size, fpir, level)
    fnir = point.estimate_fnir(level, rank)
    assert fnir is not None
    rows = []
    for distractor_count, pilot_size in product(
        _validate_distractor_counts(distractor_counts), sizes
    ):
        probe_factor, gallery_factor = pilot_size / size, (pilot_size + distractor_count) / size
        planned_width, trial_count = anticipate_rate_errors(
            scores, target_size, pilot_size + distractor_count, rank, level
        )
        planned_width /= (gallery_factor * probe_factor) ** load_calibration().sharpening_exponent
        rate_factor = planned_width / (rate.model_margins.sum() or 1)
        # FPIR depends on the gallery size through their ratio, so a higher FPIR stands in for a
        # gallery smaller than the pilot's.
        equivalent_size = target_size / (gallery_factor * probe_factor)
        base_size = min(size, target_size)
        equivalent_fpir = min(fpir * max(base_size / equivalent_size, 1), max(fpir, 0.5))
        equivalent_point = find_operating_point(
            scores, round(max(equivalent_size, base_size)), equivalent_fpir, level
        )
        fnir_factor = _compute_fpir_error(equivalent_point, level) / (
            _compute_fpir_error(point, level) or 1
        )
        rate_trial_count = probe_factor * trial_count
        width, sampling_width, model_width = _compute_widths(
            rate, rate_factor, rate_trial_count, level
        )
        fnir_trial_count = probe_factor * fnir.compute_trial_count()
        rows.append(
            {
                "pilot_size": pilot_size,
                "distractor_count": distractor_count,
                "width": width,
                "sampling_width": sampling_width,
                "model_width": model_width,
                "fnir_width": _compute_widths(fnir, fnir_factor, fnir_trial_count, level)[0],
            }
        )
    return pd.DataFrame(rows)
