"""Predict each of a probe's scores from its other scores, by ridge regression on a cohort.

If cohort probes that score high against subjects A and B also score high against C, then a
probe's scores against A and B carry information about C beyond its score against C.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from rankcast._typing import BoolArray, FloatArray

_PSEUDO_COUNT = 8


@dataclass(frozen=True)
class CohortRegression:
    """A ridge regression of each subject's column on all the other columns, in one matrix.

    With the centred cohort C, the hat matrix H = C'(CC' + penalty I)^-1 C regresses every column on
    all columns. Zeroing its diagonal and dividing by 1 - diag(H) gives the leave-one-out form.

    Attributes
    ----------
    column_means : ndarray of shape (subject_count,)
    scale : float
        Root mean square of the centred cohort.
    penalty : float
    factor : ndarray of shape (cohort_size, subject_count)
        H = factor' factor.
    leverage : ndarray of shape (subject_count,)
        The diagonal of H.
    prediction_stds : ndarray of shape (subject_count,)
        Standard deviation of each subject's prediction over the cohort.
    """

    column_means: FloatArray
    scale: float
    penalty: float
    factor: FloatArray
    leverage: FloatArray
    prediction_stds: FloatArray

    @classmethod
    def fit(cls, profiles: FloatArray, present: BoolArray, penalty_per_subject: float) -> Self:
        """Fit to the cohort's `profiles`, with a penalty proportional to the gallery size."""
        cohort, column_means, scale = standardize_profiles(profiles, present)
        penalty = penalty_per_subject * len(column_means)
        gram = cohort @ cohort.T
        gram[np.diag_indices_from(gram)] += penalty
        cholesky, invert = get_lapack_funcs(("potrf", "trtri"), (gram,))
        multiply_triangular = partial(get_blas_funcs("trmm", (gram,)), side=1, lower=True)
        inverse = invert(cholesky(gram, lower=True)[0], lower=True)[0]
        factor = multiply_triangular(1, inverse, cohort.T, trans_a=True).T
        residuals = multiply_triangular(penalty, inverse, factor.T).T
        factor = quantize(factor, 24)
        leverage = np.einsum("ij,ij->j", factor, factor)
        predictions = cohort - residuals / (1 - leverage)
        stds = np.sqrt(np.einsum("ij,ij->j", predictions, predictions) / len(cohort)) + 0.02
        return cls(column_means, scale, penalty, factor, leverage, quantize(stds, 14))

    def predict(
        self, profiles: FloatArray, present: BoolArray, in_sample: bool = False
    ) -> tuple[FloatArray, FloatArray]:
        """Return the predictions, raw and standardised by subject and then by probe.

        With `in_sample`, each row is in the cohort, and is left out by Sherman-Morrison.
        """
        rows = quantize((profiles - self.column_means) * present / self.scale, 14)
        residuals = rows - quantize(rows @ self.factor.T, 14) @ self.factor
        denominator = 1 - self.leverage
        if in_sample:
            influence = (rows * residuals).sum(axis=1, keepdims=True) / self.penalty
            denominator = denominator * (1 - influence) + residuals**2 / self.penalty
        predictions = rows - residuals / denominator
        standardized = predictions / self.prediction_stds
        # The largest is excluded, because it may be the mate's.
        squares = standardized**2
        total = squares.sum(axis=1) - squares.max(axis=1) + _PSEUDO_COUNT
        return predictions, standardized * np.sqrt((rows.shape[1] - 1) / total[:, None])


def standardize_profiles(
    profiles: FloatArray, present: BoolArray
) -> tuple[FloatArray, FloatArray, float]:
    """Return a cohort's centred and scaled `profiles`, their column means, and the scale."""
    counts = present.sum(axis=0, dtype=profiles.dtype).clip(min=1)
    column_means = (profiles * present).sum(axis=0) / counts
    cohort = (profiles - column_means) * present
    scale = float(np.sqrt(np.mean(cohort**2) + 0.01))
    cohort /= scale
    return cohort, column_means, scale


def quantize(values: FloatArray, fraction_bits: int) -> FloatArray:
    """Round to multiples of 2^-`fraction_bits`, which makes the matrix products exact.

    BLAS sums in an order that depends on the matrices' shapes. Without rounding error in the sums,
    a probe gets identical scores alone and in a batch, and identical templates stay tied.
    """
    return np.rint(values * 2.0**fraction_bits) * 2.0**-fraction_bits
