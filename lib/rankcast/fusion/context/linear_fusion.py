"""Sum the matchers' log-likelihood ratios, with weights that discount their correlation.

`log_ratios` has shape (matcher_count, probe_count, subject_count), and is zero where the score is
not `present`. The fused score never decreases in any matcher's log-likelihood ratio.
"""

from collections.abc import Iterator

import numpy as np

from rankcast._typing import BoolArray, FloatArray
from rankcast.fusion.context.softmax import INTERCEPT_PRECISION, Prior, fit_weights

_RANKING_NON_MATED_WEIGHT = 0.02


def fit_linear_fusion(
    log_ratios: FloatArray, present: BoolArray, log_weights: FloatArray
) -> FloatArray:
    """Return a weight for each term of `_generate_terms`, fitted to a `CandidateSample`."""
    priors = []
    for prior_mean in _compute_prior_weights(log_ratios, log_weights):
        priors += [Prior(prior_mean, 2.5 * len(log_ratios), lower_bound=0.001)] * 2 + [Prior(0, 1)]
    priors += [Prior(0, 10, lower_bound=0)] * 2 + [Prior(0, INTERCEPT_PRECISION)]
    offsets = log_weights + _compute_fallback(log_ratios, present)
    # The weights are fitted for ranking within a trial. Where rows have random offsets, calibration
    # across probes would bias them, so a scale and a shift are fitted afterwards.
    terms = np.array(list(_generate_terms(log_ratios, present)))
    weights = fit_weights(terms, offsets, priors, non_mated_weight=_RANKING_NON_MATED_WEIGHT)
    scale, shift = fit_weights(
        [np.tensordot(weights, terms, 1), terms[-1]],
        offsets,
        [Prior(1, 5, lower_bound=0.01), Prior(0, INTERCEPT_PRECISION)],
    )
    weights *= scale
    weights[-1] += shift
    return weights


def apply_linear_fusion(
    weights: FloatArray, log_ratios: FloatArray, present: BoolArray
) -> FloatArray:
    """Return fused log-likelihood ratios, of shape (probe_count, subject_count)."""
    fused = _compute_fallback(log_ratios, present)
    for weight, term in zip(weights, _generate_terms(log_ratios, present), strict=True):
        fused += weight * term
    return fused


def _compute_prior_weights(log_ratios: FloatArray, log_weights: FloatArray) -> FloatArray:
    """Return each matcher's prior mean weight: near 1 if it is independent, 1/k for k copies."""
    fractions = np.exp(log_weights)
    row_sums = (log_ratios * fractions).sum(axis=2, keepdims=True)
    row_means = row_sums / (fractions.sum(axis=1, keepdims=True) + 1e-300)
    sample = ((log_ratios - row_means) * np.sqrt(fractions)).reshape(len(log_ratios), -1)
    sample /= np.linalg.norm(sample, axis=1, keepdims=True) + 1e-9
    return 0.9 / (sample @ sample.T).clip(min=0).sum(axis=1).clip(min=1)


def _compute_availability_weight(present: BoolArray) -> FloatArray:
    """Return 1 where every matcher has a score, decreasing to 0 where only one has."""
    return (present.sum(axis=0) - 1).clip(min=0) / max(1, len(present) - 1)


def _compute_fallback(log_ratios: FloatArray, present: BoolArray) -> FloatArray:
    """Return the mean log ratio times 1 - availability: a single matcher needs no discount."""
    availability = _compute_availability_weight(present)
    return (1 - availability) * log_ratios.sum(axis=0) / present.sum(axis=0).clip(min=1)


def _generate_terms(log_ratios: FloatArray, present: BoolArray) -> Iterator[FloatArray]:
    """Yield each matcher's negative part, positive part and missing flag, then max, min and 1."""
    availability = _compute_availability_weight(present)
    for log_ratio, has_score in zip(log_ratios, present, strict=True):
        yield availability * log_ratio.clip(max=0)
        yield availability * log_ratio.clip(min=0)
        yield 1.0 - has_score
    yield availability * log_ratios.max(axis=0)
    yield availability * log_ratios.min(axis=0)
    yield availability
