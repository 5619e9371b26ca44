"""Whiten a probe's row of scores by the covariance of a cohort's rows.

A few directions, such as brightness or word length, explain most of the variance of a matcher's
scores and identify nobody. Whitening shrinks them. For dot products of embeddings it equals the
cosine after whitening the embeddings, yet it needs only the scores.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rankcast._typing import BoolArray, FloatArray
from rankcast.fusion.context.cohort_regression import quantize, standardize_profiles
from rankcast.fusion.normalization import compress_tails

RIDGES = {"fine": 0.001, "coarse": 0.02}
"""Components that explain less than this fraction of the cohort's variance are hardly shrunk."""
_MIN_EIGENVALUE = 1e-12
_MIN_SQUARED_NORM = 0.02


@dataclass(frozen=True)
class CohortWhitening:
    """The eigendecomposition of a cohort's covariance S, scaled to a trace near 1.

    Attributes
    ----------
    column_means : ndarray of shape (subject_count,)
    scale : float
        Root mean square of the centred cohort.
    eigenvalues : ndarray of shape (cohort_size,)
    factor : ndarray of shape (cohort_size, subject_count)
        S = factor' factor, with orthogonal rows.
    squared_norms : dict of str to ndarray of shape (subject_count,)
        For each ridge r, the diagonal of S^(1/2) (S + rI)^-1, relative to its mean.
    """

    column_means: FloatArray
    scale: float
    eigenvalues: FloatArray
    factor: FloatArray
    squared_norms: dict[str, FloatArray]

    @classmethod
    def fit(cls, profiles: FloatArray, present: BoolArray) -> Self:
        """Fit to the cohort's `profiles`, of shape (cohort_size, subject_count)."""
        cohort, column_means, scale = standardize_profiles(profiles, present)
        # The norms depend on eigenvalues that single precision cannot resolve.
        cohort = cohort.astype(float) / cohort.size**0.5
        eigenvalues, eigenvectors = np.linalg.eigh(cohort @ cohort.T)
        eigenvalues = eigenvalues.clip(min=_MIN_EIGENVALUE)
        factor = quantize(eigenvectors.T @ cohort, 24)
        squared_norms = {}
        for name, ridge in RIDGES.items():
            gains = 1 / (np.sqrt(eigenvalues) * (eigenvalues + ridge))
            diagonal = np.einsum("i,ij,ij->j", gains, factor, factor)
            relative = diagonal / (diagonal.mean() + 1e-30)
            squared_norms[name] = quantize(relative, 20) + _MIN_SQUARED_NORM
        dtype = profiles.dtype
        return cls(
            column_means, scale, eigenvalues.astype(dtype), factor.astype(dtype), squared_norms
        )

    def extract_features(self, profiles: FloatArray, present: BoolArray) -> dict[str, FloatArray]:
        """Return each ridge's whitened rows, at unit variance, and its subjects' log norms.

        Leaving a cohort probe out of S only rescales its whitened row. So a cohort probe gets the
        features of a new probe.
        """
        rows = quantize((profiles - self.column_means) * present / self.scale, 14)
        projections = rows @ self.factor.T
        features = {}
        for name, ridge in RIDGES.items():
            whitened = rows - quantize(projections / (self.eigenvalues + ridge), 14) @ self.factor
            whitened /= np.sqrt(self.squared_norms[name])
            # The largest is excluded, because it may be the mate's.
            squares = whitened**2
            variances = (squares.sum(axis=1) - squares.max(axis=1)) / max(1, rows.shape[1] - 1)
            # A sparse row has next to no variance, which would make one score an extreme outlier.
            standardized = whitened / np.sqrt(variances[:, None] + 1e-4)
            features[f"{name}_whitened"] = compress_tails(standardized, 4)
            features[f"{name}_norm"] = 3 * np.log(self.squared_norms[name])[None]
        return features
