"""The forecast of Kay and others (2008), as Zheng, Achanta and Benjamini (2018) specify it."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, special

from rankcast._typing import FloatArray
from rankcast.parallel import generate_batches
from rankcast.prediction.binomial import compute_rank_probability
from rankcast.scores import Block, ScoreSet

# The search runs from a tenth of the oversmoothed bandwidth up to it, as in R's bw.bcv and bw.ucv.
_RELATIVE_BANDWIDTHS = np.geomspace(0.1, 1, 49)
_BINS_PER_BANDWIDTH = 50
_MAX_LAG = 10 * _BINS_PER_BANDWIDTH  # pairs of scores further apart contribute nothing
_ROW_BATCH_SIZE = 64


def _compute_pair_terms(rule: str) -> FloatArray:
    """Return a pair's term in the criterion, for each lag in bins (rows) and each bandwidth."""
    squares = (np.arange(_MAX_LAG)[:, None] / (_BINS_PER_BANDWIDTH * _RELATIVE_BANDWIDTHS)) ** 2
    if rule == "ucv":
        return np.exp(-squares / 4) - np.sqrt(8) * np.exp(-squares / 2)
    return np.exp(-squares / 4) * (squares**2 - 12 * squares + 12) / 64


def select_bandwidths(rows: FloatArray, rule: str = "bcv") -> FloatArray:
    """Return each row's bandwidth, by biased ("bcv") or unbiased ("ucv") cross-validation."""
    is_valid = rows > -np.inf
    counts = is_valid.sum(axis=1, keepdims=True).clip(min=1)
    minima = rows.min(axis=1, where=is_valid, initial=np.inf, keepdims=True)
    offsets = np.where(is_valid, rows - minima, 0)
    deviations = (offsets - offsets.sum(axis=1, keepdims=True) / counts) * is_valid
    variances = (deviations**2).sum(axis=1, keepdims=True) / (counts - 1).clip(min=1)
    max_bandwidths = 1.144 * np.sqrt(variances) * counts**-0.2
    divisors = np.where(max_bandwidths > 0, max_bandwidths, 1)
    bins = np.rint(offsets * _BINS_PER_BANDWIDTH / divisors).astype(int)
    length = fft.next_fast_len(int(bins.max()) + _MAX_LAG, real=True)
    bins += length * np.arange(len(rows))[:, None]
    histograms = np.bincount(bins[is_valid], minlength=len(rows) * length).reshape(-1, length)
    # A histogram's autocorrelation counts the pairs at each lag.
    pair_counts = fft.irfft(abs(fft.rfft(histograms)) ** 2, length)[:, :_MAX_LAG]
    pair_counts[:, :1] = (pair_counts[:, :1] - counts) / 2
    criterion = (0.5 + pair_counts @ _compute_pair_terms(rule) / counts) / _RELATIVE_BANDWIDTHS
    return max_bandwidths[:, 0] * _RELATIVE_BANDWIDTHS[criterion.argmin(axis=1)]


def _count_smoothed_exceedances(rule: str, block: Block) -> FloatArray:
    """Return the kernel mass above the mated score, for each probe that has one."""
    mated_scores = block.pop_mated_scores()
    scored_rows, counts = np.flatnonzero(mated_scores > -np.inf), [np.empty(0)]
    for batch in generate_batches(len(scored_rows), _ROW_BATCH_SIZE):
        rows = scored_rows[batch]
        margins = block.scores[rows].astype(float) - mated_scores[rows, None]
        scales = abs(margins).max(axis=1, where=margins > -np.inf, initial=0, keepdims=True)
        margins /= np.where(scales > 0, scales, 1)  # the variance of tiny likelihoods underflows
        bandwidths = select_bandwidths(margins, rule)[:, None]
        masses = special.ndtr(margins / np.where(bandwidths > 0, bandwidths, 1))
        counts.append(np.where(bandwidths > 0, masses, np.heaviside(margins, 0.5)).sum(axis=1))
    return np.concatenate(counts)


def predict_kde_rates(
    scores: ScoreSet, gallery_sizes: ArrayLike, rank: int = 1, seed: int = 0, rule: str = "bcv"
) -> FloatArray:
    """Smooth each probe's non-mated scores with Gaussian kernels; average F(mate)^(N - 1)."""
    job = partial(_count_smoothed_exceedances, rule)
    counts = np.concatenate(list(scores.map_blocks(job, "Smoothing")))
    exceedances = counts / max(scores.gallery_size - 1, 1)
    correct_counts = [
        compute_rank_probability(exceedances, size, rank).sum()
        for size in np.atleast_1d(gallery_sizes)
    ]
    return np.array(correct_counts) / scores.is_mated.sum()
