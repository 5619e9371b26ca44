"""Open-set error rates: false negative (FNIR) and false positive (FPIR) identification."""

import decimal
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankcast._typing import BoolArray, FloatArray
from rankcast._validation import validate_fractions, validate_numbers
from rankcast.errors import InputError
from rankcast.metrics.ranks import compute_rank_indicators
from rankcast.metrics.resampling import compute_rate_interval
from rankcast.scores import ScoreSet, require_scores

if TYPE_CHECKING:
    import pandas as pd

_INTERVAL_THRESHOLD_COUNT = 200


def open_set(
    scores: ScoreSet,
    thresholds: ArrayLike | None = None,
    rank: int = 1,
    level: float | None = None,
    seed: int = 0,
    *,
    fpir: ArrayLike | None = None,
) -> "pd.DataFrame":
    """Compute FPIR and FNIR by threshold. A score at the threshold is accepted.

    FNIR is the fraction of mated probes whose mate is below the threshold or outside `rank`. FPIR
    is the fraction of non-mated searches that return a candidate. Those searches pool the
    non-mated probes with the mated probes, each searched with its mate left out.

    Parameters
    ----------
    scores : ScoreSet
        A matrix, embeddings or candidate lists. With no mates, `fnir` is NaN.
    thresholds : float or array_like, optional
        In your units. The default is every score at which a rate changes, or 200 of them if
        `level` is given.
    rank : int
        The largest rank that counts as correct.
    level : float, optional
        The confidence level of intervals that resample subjects.
    seed : int
        The random seed of the intervals.
    fpir : float or array_like, optional
        Target rates, in place of `thresholds`. Each gets the most permissive threshold whose
        FPIR does not exceed it.

    Returns
    -------
    pandas.DataFrame
        The columns `threshold`, `fpir`, `fnir`, and the numbers of searches behind the rates:
        `mated_searches`, `non_mated_searches` and `leave_mate_out_searches`. With `level`, also
        `fpir_lower`, `fpir_upper`, `fnir_lower` and `fnir_upper`.
    """
    import pandas as pd

    return pd.DataFrame(compute_open_set_columns(scores, thresholds, rank, level, seed, fpir))


def compute_open_set_columns(
    scores: ScoreSet,
    thresholds: ArrayLike | None,
    rank: int,
    level: float | None,
    seed: int,
    fpir: ArrayLike | None,
) -> dict[str, NDArray[Any]]:
    """Return the columns of `open_set`, without importing pandas."""
    require_scores(scores)
    scores.require_identification("An open-set error rate")
    if thresholds is not None and fpir is not None:
        raise InputError("Pass `thresholds` or `fpir`, not both.")
    is_mated, is_search = scores.is_mated, _select_non_mated_searches(scores)
    mated_scores = scores.outcomes.mated_scores[is_mated]
    maxima = scores.outcomes.best_non_mate[is_search]
    is_within_rank = compute_rank_indicators(scores, rank) if is_mated.any() else np.empty(0)
    if thresholds is None:
        cutoffs = _select_thresholds(scores, mated_scores, maxima, level, fpir)
        thresholds = scores.sign * cutoffs
    else:  # rounded like the scores, or 0.9 would reject a single-precision 0.9
        thresholds = validate_numbers(thresholds, "thresholds")
        cutoffs = scores.sign * thresholds.astype(maxima.dtype)
    _check_uncensored(scores, cutoffs.min(), is_search)
    order = np.argsort(mated_scores)
    correct_counts = np.r_[np.cumsum(is_within_rank[order][::-1])[::-1], 0]
    correct_counts = correct_counts[np.searchsorted(mated_scores[order], cutoffs)]
    columns = {
        "threshold": np.asarray(thresholds),
        "fpir": (len(maxima) - np.searchsorted(np.sort(maxima), cutoffs)) / len(maxima),
        "fnir": 1 - correct_counts / (len(mated_scores) or np.nan),
    }
    if level is not None:
        errors = {
            "fpir": ((maxima[:, None] >= cutoffs) * 1.0, is_search),
            "fnir": (1 - is_within_rank[:, None] * (mated_scores[:, None] >= cutoffs), is_mated),
        }
        for name, (values, is_counted) in errors.items():
            bounds = np.full((3, len(cutoffs)), np.nan)
            if is_counted.any():
                groups = scores.probe_subject_indices[is_counted]
                bounds = compute_rate_interval(values, groups, level, seed)
            columns[f"{name}_lower"], columns[f"{name}_upper"] = bounds[1:]
    searches = {"mated": is_mated, "non_mated": ~is_mated, "leave_mate_out": is_search & is_mated}
    counts = {
        f"{name}_searches": np.full(len(cutoffs), mask.sum()) for name, mask in searches.items()
    }
    return columns | counts


def _select_non_mated_searches(scores: ScoreSet) -> BoolArray:
    """Return which probes count towards FPIR: all, unless a mate can fill its whole list."""
    is_hidden = scores.outcomes.non_mated_counts == 0
    if scores.truncation is None or not np.any(is_hidden & scores.truncation.is_cut_at_length):
        return np.ones(scores.probe_count, dtype=bool)
    if scores.is_mated.all():
        scores.require_complete("A false positive identification rate")
    return ~scores.is_mated


def _select_thresholds(
    scores: ScoreSet,
    mated_scores: FloatArray,
    maxima: FloatArray,
    level: float | None,
    fpir: ArrayLike | None,
) -> FloatArray:
    """Return the default thresholds, or those that meet each target `fpir`, as similarities."""
    observed = np.unique(np.r_[mated_scores, maxima])
    observed = observed[observed > -np.inf]
    if not len(observed):
        raise InputError(f"{scores.name}: every score is missing.")
    if fpir is not None:
        allowed_counts = np.floor(validate_fractions(fpir, "fpir") * len(maxima) + 1e-9)
        rejected = np.sort(maxima)[::-1][allowed_counts.astype(int).clip(max=len(maxima) - 1)]
        observed = np.r_[observed, np.nextafter(observed[-1], np.inf)]
        return observed[np.searchsorted(observed, rejected, side="right")]
    if level is None:
        return observed
    levels = np.linspace(0, 1, _INTERVAL_THRESHOLD_COUNT)
    return np.unique(np.quantile(observed, levels, method="nearest"))


def _check_uncensored(scores: ScoreSet, min_threshold: float, is_search: BoolArray) -> None:
    """Raise `InputError` if a search's unlisted best score might reach `min_threshold`."""
    is_unlisted = is_search & (scores.outcomes.non_mated_counts == 0)
    if (bound := scores.censoring_bounds[is_unlisted].max(initial=-np.inf)) > min_threshold:
        raise InputError(
            f"{scores.name} was cut at a score of {scores.sign * bound:g}, so `thresholds` that "
            "accept worse scores cannot be evaluated."
        )


def format_threshold(threshold: float, direction: str) -> str:
    """Return `threshold` in six digits, rounded so that a score equal to it is still accepted."""
    rounding = decimal.ROUND_FLOOR if direction == "similarity" else decimal.ROUND_CEILING
    rounded = decimal.Context(prec=6, rounding=rounding).create_decimal(repr(float(threshold)))
    return f"{float(rounded):.6g}"
