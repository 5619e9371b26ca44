"""Estimates with confidence intervals, for the comparison with the paper."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from rankcast._typing import FloatArray
from rankcast.metrics import Estimate
from rankcast.scores import ScoreSet

LEVEL = 0.95
_QUANTILE_LEVELS = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
_RESAMPLE_COUNT = 2000


def estimate_mean(values: ArrayLike) -> Estimate:
    """Return the mean of independent `values`, with Student's t interval."""
    samples = np.asarray(values, float)
    mean = samples.mean()
    margin = stats.t.ppf(_QUANTILE_LEVELS[1], len(samples) - 1) * stats.sem(samples)
    return Estimate(mean, mean - margin, mean + margin)


def estimate_kendall_tau(indicators: FloatArray, published: ArrayLike, seed: int) -> Estimate:
    """Estimate Kendall's tau-b between the methods' rank-1 rates and `published` rates.

    The interval is a Bayesian bootstrap over subjects. Each method also gets half a subject that
    only it fails (Jeffreys' prior), so that a difference of one trial does not fix an order.

    Parameters
    ----------
    indicators : ndarray of shape (subject_count, method_count)
        Each subject's fraction of tests at rank 1.
    published : array of shape (method_count,)
    seed : int
    """
    rng, errors = np.random.default_rng(seed), 1 - indicators
    draws = rng.standard_exponential((_RESAMPLE_COUNT, len(errors))) @ errors
    draws += rng.standard_gamma(0.5, draws.shape)
    taus = [stats.kendalltau(-draw, published).statistic for draw in draws]
    lower, upper = np.quantile(taus, _QUANTILE_LEVELS, method="inverted_cdf")
    # Rounding keeps equal error counts tied.
    tau = stats.kendalltau(-errors.sum(axis=0).round(9), published).statistic
    return Estimate(float(tau), float(lower), float(upper))


def estimate_probe_correlation(scores: ScoreSet, seed: int) -> Estimate:
    """Estimate the intraclass correlation of one probe's non-mated scores, by a probe bootstrap."""
    similarities = np.array(scores.to_similarities(), float)
    is_mated = scores.mate_indices[:, None] == np.arange(scores.gallery_size)
    non_mated = np.ma.masked_array(similarities, is_mated | ~np.isfinite(similarities))
    moments = np.column_stack(
        [non_mated.mean(axis=1), non_mated.var(axis=1), non_mated.var(axis=1, ddof=1)]
    )

    def compute_correlation(rows: FloatArray) -> float:
        means, variances, unbiased_variances = np.asarray(rows).T
        return float(1 - unbiased_variances.mean() / (variances.mean() + means.var()))

    resamples = np.random.default_rng(seed).choice(moments, (_RESAMPLE_COUNT, len(moments)))
    lower, upper = np.quantile(list(map(compute_correlation, resamples)), _QUANTILE_LEVELS)
    return Estimate(compute_correlation(moments), float(lower), float(upper))
