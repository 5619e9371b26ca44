"""Baselines that normalise scores with a cohort before the weighted sum: Z-, T- and S-norm."""

from collections.abc import Sequence

import numpy as np

from rankcast._typing import FloatArray
from rankcast.fusion.normalization import ScoreNormalizer

NORMALIZATIONS = ("z-norm-sum", "t-norm-sum", "s-norm-sum")
_ADAPTIVE_FRACTION = 0.2


def normalize_scores(
    method: str, scores: FloatArray, probe_cohort: FloatArray, reference_cohort: FloatArray
) -> FloatArray:
    """Standardise one matcher's `scores` by one of `NORMALIZATIONS`. NaN is missing.

    `probe_cohort` holds the cohort's probes against the gallery, and `reference_cohort` the probes
    against the cohort's references. Adaptive S-norm averages both, using their top scores alone.
    """
    if method == "z-norm-sum":
        return _standardize_columns(scores, probe_cohort, 1)
    if method == "t-norm-sum":
        return _standardize_columns(scores.T, reference_cohort.T, 1).T
    by_subject = _standardize_columns(scores, probe_cohort, _ADAPTIVE_FRACTION)
    return (
        by_subject + _standardize_columns(scores.T, reference_cohort.T, _ADAPTIVE_FRACTION).T
    ) / 2


def _standardize_columns(scores: FloatArray, cohort: FloatArray, fraction: float) -> FloatArray:
    """Return the z-scores of each column of `scores` among the top `fraction` of the cohort's."""
    top = -np.sort(-cohort, axis=0)[: max(2, round(fraction * len(cohort)))]
    # Tied scores, such as edit distances, would otherwise give a column no variance.
    variances = np.nanvar(top, axis=0) + 0.01 * np.nanvar(cohort)
    return (scores - np.nanmean(top, axis=0)) / np.sqrt(variances)


def impute_failures(matrices: Sequence[FloatArray], training_count: int) -> FloatArray:
    """Replace each `-inf` by the score that is as rare as the other matchers' on average.

    The other matchers then decide, as they do in the context method. The quantiles come from the
    first `training_count` rows and columns.
    """
    scores, normalizers = np.array(matrices, float), []
    for training in scores[:, :training_count, :training_count]:
        is_non_mated = (training > -np.inf) & ~np.eye(training_count, dtype=bool)
        normalizers.append(ScoreNormalizer.fit(training[is_non_mated], np.empty(0)))
    has_failure = scores.min(axis=0) == -np.inf
    failed = scores[:, has_failure]
    normal = [n.transform_normal(row) for n, row in zip(normalizers, failed, strict=True)]
    means = np.sum(normal, axis=0, where=failed > -np.inf) / (failed > -np.inf).sum(axis=0).clip(1)
    imputed = [normalizer.inverse_transform_normal(means) for normalizer in normalizers]
    scores[:, has_failure] = np.where(failed > -np.inf, failed, imputed)
    return scores
