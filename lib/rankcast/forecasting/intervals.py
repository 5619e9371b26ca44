"""Step 5 of the pipeline: intervals that combine the model's error with sampling error."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

from rankcast._typing import FloatArray, IntArray
from rankcast.forecasting.network import SCENARIO_LEVEL

CALIBRATION_PATH = Path(__file__).with_name("calibration.json")


class Calibration(NamedTuple):
    """Constants fitted on the validation families by `rankcast_book.calibration`.

    Attributes
    ----------
    median_scenario : float
        The scenario at which the forecast FPIR is as often too high as too low. It is added to
        every scenario for FPIR, and is never negative, so that FNIR stays below FNMR plus FPIR.
    rate_scale, fpir_scale : float
        Factors on the network's deviations, for identification rates and for FPIR.
    error_correlation : float
        Correlation between the model errors of two matchers on the same subjects.
    sharpening_exponent : float
        At a fixed ratio of gallery sizes, the rate's relative model error falls as this power of
        the pilot's number of comparisons.
    """

    median_scenario: float
    rate_scale: float
    fpir_scale: float
    error_correlation: float
    sharpening_exponent: float


@cache
def load_calibration() -> Calibration:
    """Read the calibration constants."""
    return Calibration(**json.loads(CALIBRATION_PATH.read_text("utf-8")))


def compute_normal_quantile(level: float) -> float:
    """Return the half-width, in standard deviations, of a normal interval at `level`."""
    return float(ndtri((1 + level) / 2))


def compute_scenario(level: float, scale: float) -> float:
    """Return the scenario at the heavy end of an interval at `level`, for a calibration `scale`."""
    return scale * compute_normal_quantile(level) / compute_normal_quantile(SCENARIO_LEVEL)


def sum_subject_residuals(values: FloatArray, subject_indices: IntArray) -> FloatArray:
    """Return each subject's contribution to the error of the mean of per-probe `values`.

    Their sum of squares is the cluster-robust sampling variance of that mean.
    """
    return np.bincount(subject_indices, values - values.mean()) / len(values)


@dataclass(frozen=True)
class RateEstimate:
    """A mean over probes, with the range that the model's error alone gives it.

    Attributes
    ----------
    probe_values : ndarray of shape (probe_count,)
        Each probe's probability of the event.
    subject_indices : ndarray of shape (probe_count,)
        Each probe's subject, since one subject's probes succeed or fail together.
    model_lower, model_upper : float
        The mean in the two extreme scenarios.
    """

    probe_values: FloatArray
    subject_indices: IntArray
    model_lower: float
    model_upper: float

    @property
    def value(self) -> float:
        """The mean over probes. Rounding keeps a level curve level."""
        return float(self.probe_values.mean().round(12))

    @property
    def model_margins(self) -> FloatArray:
        """The distances from `value` down to `model_lower` and up to `model_upper`."""
        return np.maximum([self.value - self.model_lower, self.model_upper - self.value], 0)

    def compute_trial_count(self) -> float:
        """Return the number of independent binary trials that would give the same variance."""
        subject_count = len(np.unique(self.subject_indices))
        variance = np.sum(sum_subject_residuals(self.probe_values, self.subject_indices) ** 2)
        # Where every probe has the same outcome, this prior leaves one trial for each subject.
        prior = 0.5 / subject_count * max((1 - 2 * self.value) ** 2, 0.1)
        return float((self.value * (1 - self.value) + prior) / (variance + prior / subject_count))

    def compute_sampling_margins(
        self, level: float, trial_count: float | None = None
    ) -> FloatArray:
        """Return the two margins of Jeffreys' interval, by default at the effective trial count."""
        value, trial_count = self.value, trial_count or self.compute_trial_count()
        ends = betaincinv(
            value * trial_count + 0.5,
            (1 - value) * trial_count + 0.5,
            [(1 - level) / 2, (1 + level) / 2],
        )
        return np.maximum([value - ends[0], ends[1] - value], 0)

    def compute_interval(self, level: float) -> tuple[float, float, float]:
        """Return the value, and the lower and upper bounds with both errors added in quadrature."""
        below, above = np.hypot(self.model_margins, self.compute_sampling_margins(level))
        return self.value, max(self.value - below, 0.0), min(self.value + above, 1.0)
