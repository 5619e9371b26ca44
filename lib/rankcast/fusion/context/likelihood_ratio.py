"""One matcher's log-likelihood ratio: a linear index of features, then a monotone spline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from rankcast._typing import FloatArray
from rankcast.fusion.codec import JsonKey
from rankcast.fusion.context.features import Features
from rankcast.fusion.context.softmax import INTERCEPT_PRECISION, Prior, fit_weights

_PRECISION = 2.0
# A priori, a rare score favours the mate, less so in a row or column with a heavy tail, and more
# so where the cohort regression agrees. The bounds keep the index increasing in the score.
FEATURE_PRIORS = {
    "normal": Prior(2.5, _PRECISION, lower_bound=0.05),
    "linear": Prior(0, _PRECISION, lower_bound=0),
    "row_normal": Prior(0, _PRECISION, lower_bound=0),
    "row_linear": Prior(0, _PRECISION, lower_bound=0),
    "two_way": Prior(0, _PRECISION, lower_bound=0),
    "row_tail": Prior(-1, _PRECISION),
    "column_tail": Prior(-0.75, _PRECISION),
    "peak_agreement": Prior(0.25, _PRECISION),
}
_DEFAULT_PRIOR = Prior(0, _PRECISION)
_STANDARD_KNOTS = np.array([0, 1.5, 3, 4.5])
"""The spline's knots, in standard deviations of the index above its mean."""
_SLOPE_PRIOR = Prior(1, 6.0, lower_bound=0.02)


@dataclass(frozen=True)
class LogLikelihoodRatio:
    """The log-likelihood ratio of mated against non-mated, as a single-index model.

    The spline matters when matchers are summed. If a tenth of mated comparisons fail, a low score
    cannot exclude a candidate, so the spline is flat there.

    Attributes
    ----------
    weights : dict of str to float
        Each feature's weight in the index.
    knots : ndarray of shape (knot_count,)
    slopes : ndarray of shape (knot_count + 1,)
        The slope below the first knot, between knots, and above the last.
    intercept : float
        The value at the first knot.
    """

    weights: Annotated[dict[str, float], JsonKey("weights")]
    knots: Annotated[FloatArray, JsonKey("bends")]
    slopes: Annotated[FloatArray, JsonKey("slopes")]
    intercept: Annotated[float, JsonKey("intercept")]

    @classmethod
    def fit(cls, features: Features, log_weights: FloatArray) -> Self:
        """Fit the index's weights and then the spline, on the features of a `CandidateSample`."""
        priors = [FEATURE_PRIORS.get(name, _DEFAULT_PRIOR) for name in features]
        *fitted_weights, offset = fit_weights(
            [*features.values(), np.ones(1)],
            log_weights,
            [*priors, Prior(-4, INTERCEPT_PRECISION)],
            non_mated_weight=0.1,  # the index is fitted for ranking, and the spline for calibration
        ).tolist()
        weights = dict(zip(features, fitted_weights, strict=True))
        index = _compute_index(features, weights)
        fractions = np.exp(log_weights) + 1e-300
        mean = np.average(index, weights=fractions)
        knots = mean + np.sqrt(np.average((index - mean) ** 2, weights=fractions)) * _STANDARD_KNOTS
        *slopes, intercept = fit_weights(
            [*_generate_spline_basis(index, knots), np.ones(1)],
            log_weights,
            [*[_SLOPE_PRIOR] * (len(knots) + 1), Prior(offset + knots[0], INTERCEPT_PRECISION)],
        ).tolist()
        return cls(weights, knots, np.array(slopes), intercept)

    def predict(self, features: Features) -> FloatArray:
        """Return the log-likelihood ratios, of shape (probe_count, subject_count)."""
        index = _compute_index(features, self.weights)
        result = np.full_like(index, self.intercept)
        basis = _generate_spline_basis(index, self.knots)
        for slope, values in zip(self.slopes.tolist(), basis, strict=True):
            result += slope * values
        return result


def _compute_index(features: Features, weights: dict[str, float]) -> FloatArray:
    """Return the weighted sum of `features`."""
    total = np.zeros_like(features["normal"])
    for name in sorted(weights):  # the sum must not depend on the saved file's key order
        total += weights[name] * features[name]
    return total


def _generate_spline_basis(values: FloatArray, knots: FloatArray) -> Iterator[FloatArray]:
    """Yield each linear segment's basis function at `values`. All are zero at the first knot."""
    lows, highs = [-np.inf, *knots.tolist()], [*knots.tolist(), np.inf]
    for low, high in zip(lows, highs, strict=True):
        yield values.clip(low, high) - max(low, highs[0])
