"""Scores drawn from known distributions, whose top order statistics need no gallery in memory."""

import numpy as np
from scipy import stats

from rankcast._typing import FloatArray, IntArray
from rankcast.forecasting.summary import TOP_SCORE_COUNT
from rankcast_book.training.datasets import NestedDataset
from rankcast_book.training.simulators.sampling import Sampler

_LOGITS = np.linspace(-12, 36, 241)
"""Where a distribution is tabulated: the logit of its cumulative probability."""
_SURVIVALS = 1 / (1 + np.exp(_LOGITS))


def _draw_quantile_table(sampler: Sampler) -> tuple[FloatArray, float]:
    """Draw a distribution. Return its standardized quantiles at `_LOGITS` and its upper bound."""
    draw = sampler.draw_log_uniform
    cosine_shape = draw(2, 200)
    distributions = [
        stats.norm(),
        stats.gamma(draw(0.7, 60)),
        stats.gumbel_r(),
        stats.lognorm(draw(0.03, 0.6)),
        stats.t(draw(5, 80)),
        stats.beta(draw(1, 20), draw(3, 60)),
        stats.beta(cosine_shape, cosine_shape),
    ]
    weights = [0.46, 0.17, 0.04, 0.09, 0.06, 0.08, 0.1]
    distribution = distributions[sampler.rng.choice(len(weights), p=weights)]
    mean, std = distribution.mean(), distribution.std()
    return (distribution.isf(_SURVIVALS) - mean) / std, (distribution.support()[1] - mean) / std


def _draw_top_logits(sampler: Sampler, segment_sizes: IntArray, probe_count: int) -> FloatArray:
    """Draw the top order statistics of uniform scores in each segment (Renyi's representation)."""
    shape = len(segment_sizes), probe_count, TOP_SCORE_COUNT
    remaining_counts = segment_sizes[:, None, None] - np.arange(TOP_SCORE_COUNT)
    log_probabilities = -np.cumsum(sampler.rng.standard_exponential(shape) / remaining_counts, 2)
    return log_probabilities - np.log(-np.expm1(log_probabilities))


def simulate_parametric_dataset(
    sampler: Sampler, segment_bounds: IntArray, probe_count: int
) -> NestedDataset:
    """Draw independent non-mated scores with a location and a scale for each probe."""
    rng = sampler.rng
    quantiles, upper_bound = _draw_quantile_table(sampler)
    segment_sizes = np.diff(segment_bounds, prepend=0)
    logits = _draw_top_logits(sampler, segment_sizes, probe_count)
    top_scores = np.interp(logits, _LOGITS, quantiles)

    # The median mated score has the rank that one probe's best non-mated score has at some size.
    mated_level = np.interp(rng.uniform(4, 24), _LOGITS, quantiles) * rng.choice([1, 1, 1, 1, 1.5])
    signals = np.full(probe_count, mated_level)
    is_homogeneous = rng.random() < 0.3
    if not is_homogeneous:
        shape = sampler.draw_log_uniform(2, 60)
        multipliers = sampler.create_quality_model()(probe_count).numpy()[:, 0].clip(min=0.4)
        signals *= rng.gamma(shape, 1 / shape, probe_count) / multipliers ** rng.random()
    noise = np.interp(rng.logistic(size=probe_count), _LOGITS, quantiles)
    mated_scores = signals + noise * rng.choice([1, 1, rng.uniform(0.3, 2)])
    if np.isfinite(upper_bound):
        softness = 0.15 * upper_bound
        mated_scores = upper_bound - softness * np.logaddexp(
            0, (upper_bound - mated_scores) / softness
        )
    elif not is_homogeneous and rng.random() < 0.15:
        # Relatives score a random fraction of the way to the mate.
        rates = sampler.draw_log_uniform(1e-7, 1e-3) * segment_sizes[:, None, None]
        has_relative = rng.random(top_scores.shape) < rates / TOP_SCORE_COUNT
        fractions = 1 - rng.random(top_scores.shape) ** rng.uniform(0.2, 0.8)
        relatives = np.where(has_relative, fractions * mated_scores[:, None], -np.inf)
        top_scores = -np.sort(-np.maximum(top_scores, relatives), axis=2)

    shifts = rng.standard_normal(probe_count) * sampler.draw_optional(0.45, 0, 1.3)
    sigma = 0 if is_homogeneous else sampler.draw_optional(0.7, 0, 0.25)
    scales, origin = np.exp(sigma * rng.standard_normal(probe_count)), -rng.uniform(0, 4)
    coupling = rng.choice([1, 1, rng.random()])
    adjusted_scores = (mated_scores - origin) * scales + origin + shifts
    return NestedDataset(
        segment_bounds,
        ((top_scores - origin) * scales[:, None] + origin + shifts[:, None]).astype(np.float32),
        (coupling * adjusted_scores + (1 - coupling) * mated_scores).astype(np.float32),
    )
