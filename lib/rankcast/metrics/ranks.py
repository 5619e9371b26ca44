"""Closed-set ranks: the CMC, and the exact rate in any smaller gallery."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast._validation import check_choice, validate_positive_integer, validate_positive_integers
from rankcast.errors import InputError
from rankcast.metrics.resampling import compute_rate_interval
from rankcast.parallel import generate_batches
from rankcast.scores import ScoreSet, require_scores

if TYPE_CHECKING:
    import pandas as pd

TIES = ("expected", "lose", "win")
_PROBABILITY_BATCH_SIZE = 2**22
_MAX_TABLE_SIZE = 10**6


class _RankRanges(NamedTuple):
    """For each mated probe, the equally likely ranks `offset + 1` to `offset + length`."""

    offsets: IntArray
    lengths: IntArray
    has_rank: BoolArray


def _compute_rank_ranges(scores: ScoreSet, ties: str) -> _RankRanges:
    """Return the ranks that each mated probe's mate can take under the rule `ties`."""
    require_scores(scores)
    check_choice(ties, TIES, "ties")
    scores.require_identification("An identification rate")
    scores.require_mates()
    outcomes, is_mated = scores.outcomes, scores.is_mated
    has_rank = outcomes.has_mated_score[is_mated]
    higher_counts = outcomes.higher_ranked_counts[is_mated] * has_rank
    tied_counts = outcomes.tied_counts[is_mated] * has_rank
    return _RankRanges(
        higher_counts + tied_counts if ties == "lose" else higher_counts,
        tied_counts + 1 if ties == "expected" else np.ones_like(tied_counts),
        has_rank,
    )


def compute_rank_indicators(scores: ScoreSet, rank: int = 1, ties: str = "expected") -> FloatArray:
    """Compute, for each mated probe, the probability that its mate is within `rank`.

    Parameters
    ----------
    scores, ties
        As for `cmc`.
    rank : int
        The largest rank that counts as correct.

    Returns
    -------
    ndarray
        0 or 1 for each mated probe, or a fraction if its mate is tied across `rank`.
    """
    offsets, lengths, has_rank = _compute_rank_ranges(scores, ties)
    rank = validate_positive_integer(rank, "rank")
    if scores.top_k is not None and rank > scores.top_k:
        scores.require_complete(f"Rank {rank}")
    return np.where(has_rank, np.clip((rank - offsets) / lengths, 0, 1), 0.0)


def compute_rank_distribution(scores: ScoreSet, ties: str = "expected") -> FloatArray:
    """Return the fraction of mated probes at each rank from 1. A missing mate has no rank."""
    offsets, lengths, has_rank = _compute_rank_ranges(scores, ties)
    size = min(scores.top_k or scores.gallery_size, scores.gallery_size) + 1

    def accumulate_weights(weights: FloatArray) -> FloatArray:
        """Return, for each rank, the sum of `weights` over the probes that can take it."""
        starts = np.bincount(offsets, weights, size)[:size]
        return np.cumsum(starts - np.bincount(offsets + lengths, weights, size)[:size])[:-1]

    # The first sum counts whole probes, so it is exactly zero at a rank that none can take.
    is_possible = accumulate_weights(has_rank.astype(float)) > 0
    return np.where(is_possible, accumulate_weights(has_rank / lengths), 0) / len(has_rank)


def compute_cumulative_rates(scores: ScoreSet, ties: str = "expected") -> FloatArray:
    """Return `cmc` as an array that starts at rank 1, without importing pandas."""
    # Rounding removes the running sum's error, so that a rate of one is exactly one.
    return np.cumsum(compute_rank_distribution(scores, ties)).round(13).clip(max=1)


def cmc(scores: ScoreSet, ties: str = "expected") -> "pd.Series":
    """Compute the cumulative match characteristic: the fraction of mated probes within each rank.

    Parameters
    ----------
    scores : ScoreSet
        A matrix, embeddings or candidate lists. Each subject is scored by its best template.
    ties : {"expected", "lose", "win"}
        A tied mate counts at its expected value under random tie-breaking, last, or first.

    Returns
    -------
    pandas.Series
        The rate by rank, from 1 to the gallery's size, or to `top_k` for candidate lists.
    """
    import pandas as pd

    rates = compute_cumulative_rates(scores, ties)
    return pd.Series(rates, pd.RangeIndex(1, len(rates) + 1, name="rank"), name="rate")


def compute_cmc_bounds(
    scores: ScoreSet, ranks: Sequence[int], ties: str, level: float, seed: int
) -> FloatArray:
    """Return the rates, lower bounds and upper bounds of `cmc_interval` as three rows."""
    indicators = np.column_stack([compute_rank_indicators(scores, rank, ties) for rank in ranks])
    groups = scores.probe_subject_indices[scores.is_mated]
    return compute_rate_interval(indicators, groups, level, seed)


def cmc_interval(
    scores: ScoreSet,
    ranks: Sequence[int] = (1,),
    ties: str = "expected",
    level: float = 0.9,
    seed: int = 0,
) -> "pd.DataFrame":
    """Compute the CMC at some ranks, with intervals that resample subjects.

    Parameters
    ----------
    scores, ties
        As for `cmc`.
    ranks : sequence of int
        The ranks to report.
    level : float
        The intervals' confidence level.
    seed : int
        The random seed.

    Returns
    -------
    pandas.DataFrame
        The columns `rank`, `rate`, `lower` and `upper`.
    """
    import pandas as pd

    ranks = validate_positive_integers(ranks, "ranks").tolist()
    rates, lower, upper = compute_cmc_bounds(scores, ranks, ties, level, seed)
    return pd.DataFrame({"rank": ranks, "rate": rates, "lower": lower, "upper": upper})


def _make_log_factorial(max_value: int) -> Callable[[IntArray | int], FloatArray]:
    """Return a function that gives ln(n!) for n up to `max_value`, in bounded memory."""
    if max_value <= _MAX_TABLE_SIZE:  # a table avoids the cost of importing SciPy
        table = np.r_[0, np.cumsum(np.log(np.arange(1, max_value + 1)))]
        return lambda n: table[n]
    from scipy.special import gammaln

    return lambda n: gammaln(n + 1)


def compute_subgallery_rank_probability(
    higher_ranked_counts: ArrayLike, non_mated_count: int, gallery_sizes: ArrayLike, rank: int = 1
) -> FloatArray:
    """Compute the hypergeometric probability that a mate is within `rank` in a sub-gallery.

    Parameters
    ----------
    higher_ranked_counts : array_like of int
        How many of the non-mated subjects outscore the mate.
    non_mated_count : int
        The number of non-mated subjects in the whole gallery.
    gallery_sizes : array_like of int
        Sub-gallery sizes: the mate and non-mated subjects drawn without replacement.
    rank : int
        The largest rank that counts as correct.

    Returns
    -------
    ndarray
        A row for each of `higher_ranked_counts` and a column for each of `gallery_sizes`.
    """
    higher = np.asarray(higher_ranked_counts)[:, None]
    drawn = np.asarray(gallery_sizes)[None, :] - 1
    log_factorial = _make_log_factorial(non_mated_count)

    def compute_log_binomial(n: IntArray | int, k: IntArray | int) -> FloatArray:
        """Return the logarithm of n choose k, or `-inf` outside 0 <= k <= n."""
        clipped = np.clip(k, 0, n)
        value = log_factorial(n) - log_factorial(clipped) - log_factorial(n - clipped)
        return np.where(clipped == k, value, -np.inf)

    log_total = compute_log_binomial(non_mated_count, drawn)
    probability = np.zeros((higher.size, drawn.size))
    for count in range(min(rank, non_mated_count + 1)):
        log_lower = compute_log_binomial(non_mated_count - higher, drawn - count)
        probability += np.exp(compute_log_binomial(higher, count) + log_lower - log_total)
    return np.where((higher < rank) | (drawn < rank), 1.0, probability.clip(max=1))


def compute_subgallery_rank_indicators(
    scores: ScoreSet, gallery_sizes: IntArray, rank: int = 1
) -> FloatArray:
    """Return `compute_rank_indicators` averaged over all sub-galleries, a column for each size.

    A mate that was cut from its candidate list gets 0, for the caller to impute.
    """
    scores.require_known_gallery("The rate in a smaller gallery")
    offsets, lengths, has_rank = _compute_rank_ranges(scores, "expected")
    steps = np.bincount(offsets, minlength=np.max(offsets + lengths) + 1)
    counts = np.flatnonzero(np.cumsum(steps - np.bincount(offsets + lengths)))
    probabilities = compute_subgallery_rank_probability(
        counts, scores.gallery_size - 1, gallery_sizes, rank
    )
    cumulative = np.vstack([np.zeros(len(gallery_sizes)), np.cumsum(probabilities, axis=0)])
    starts, stops = np.searchsorted(counts, offsets), np.searchsorted(counts, offsets + lengths)
    return (cumulative[stops] - cumulative[starts]) * (has_rank / lengths)[:, None]


def subgallery_rate(scores: ScoreSet, gallery_sizes: ArrayLike, rank: int = 1) -> FloatArray:
    """Compute the exact identification rate, averaged over every sub-gallery of each size.

    Parameters
    ----------
    scores : ScoreSet
        Scores against the whole gallery.
    gallery_sizes : int or array_like of int
        Sizes from 1 to `scores.gallery_size`.
    rank : int
        The largest rank that counts as correct.

    Returns
    -------
    ndarray
        The rate for each size.
    """
    require_scores(scores)
    scores.require_complete("The rate in a smaller gallery")
    rank = validate_positive_integer(rank, "rank")
    sizes = validate_positive_integers(gallery_sizes, "gallery_sizes")
    if sizes.max() > scores.gallery_size:
        raise InputError(
            f"The exact rate needs `gallery_sizes` from 1 to {scores.gallery_size:,}. "
            "For a larger gallery, use rankcast.forecast."
        )
    fractions = compute_rank_distribution(scores)
    counts = np.flatnonzero(fractions)
    rates = [
        fractions[counts]
        @ compute_subgallery_rank_probability(counts, scores.gallery_size - 1, sizes[batch], rank)
        for batch in generate_batches(len(sizes), _PROBABILITY_BATCH_SIZE // max(len(counts), 1))
    ]
    return np.concatenate(rates).clip(max=1)
