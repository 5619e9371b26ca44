"""Intervals that resample subjects, because one subject's probes succeed or fail together."""

from typing import NamedTuple

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast._validation import check_level
from rankcast.parallel import generate_batches

RESAMPLE_COUNT = 1000
_RESAMPLE_BATCH_SIZE = 100


class Estimate(NamedTuple):
    """A value with its interval.

    Attributes
    ----------
    value : float
        The point estimate.
    lower, upper : float
        The interval's bounds.
    """

    value: float
    lower: float
    upper: float


def compute_central_interval(draws: FloatArray, level: float) -> FloatArray:
    """Return the bounds of the central `level` of `draws`, along the first axis."""
    check_level(level)
    return np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)


def resample_rates(
    events: FloatArray, trials: FloatArray, groups: IntArray, seed: int
) -> FloatArray:
    """Return draws of total events over total trials, for each column of `events`.

    `events` has a row for each probe, `groups` gives its subject, and `trials` has one value for
    each probe or for each event.

    Subjects get exponential weights (Rubin's Bayesian bootstrap). The prior adds half an average
    subject that always has the event and half one that never does, so that a rate of zero still
    has an interval. With one probe a subject, this is Jeffreys' interval for a proportion.
    """
    order, event_count = np.argsort(groups, kind="stable"), events.shape[1]
    starts = np.unique(groups[order], return_index=True)[1]
    totals = np.add.reduceat(np.column_stack([events, trials])[order], starts, dtype=float)
    rng = np.random.default_rng(seed)
    sums = np.empty((RESAMPLE_COUNT, totals.shape[1]))
    for batch in generate_batches(RESAMPLE_COUNT, min(_RESAMPLE_BATCH_SIZE, 2**23 // len(totals))):
        sums[batch] = rng.standard_exponential((batch.stop - batch.start, len(totals))) @ totals
    mean_trials = totals[:, event_count:].mean(axis=0)
    prior_events, prior_others = rng.standard_gamma(0.5, (2, RESAMPLE_COUNT, 1)) * mean_trials
    total_trials = sums[:, event_count:] + prior_events + prior_others
    return (sums[:, :event_count] + prior_events) / total_trials


def compute_rate_interval(
    values: FloatArray, groups: IntArray, level: float = 0.9, seed: int = 0
) -> FloatArray:
    """Compute the mean of per-probe values, with an interval that resamples subjects.

    Parameters
    ----------
    values : ndarray
        Values in [0, 1], with a row for each probe and optionally a column for each rate.
    groups : ndarray of int
        Each probe's subject.
    level : float
        The interval's confidence level.
    seed : int
        The random seed.

    Returns
    -------
    ndarray
        Three rows: the means, the lower bounds and the upper bounds.
    """
    columns = values.reshape(len(values), -1)
    means = columns.mean(axis=0)
    draws = resample_rates(columns, np.ones(len(values)), groups, seed)
    lower, upper = compute_central_interval(draws, level)
    bounds = np.array([means, np.minimum(lower, means), np.maximum(upper, means)])
    return bounds.reshape(3, *values.shape[1:])


def compute_paired_difference(
    first: FloatArray, second: FloatArray, groups: IntArray, level: float = 0.9, seed: int = 0
) -> Estimate:
    """Compute the difference between two rates on the same probes.

    Parameters
    ----------
    first, second : ndarray
        Per-probe values in [0, 1].
    groups, level, seed
        As for `compute_rate_interval`.

    Returns
    -------
    Estimate
        The mean of `first - second`, with its interval.
    """
    bounds = 2 * compute_rate_interval((first - second + 1) / 2, groups, level, seed) - 1
    return Estimate(float(np.mean(first - second)), float(bounds[1]), float(bounds[2]))
