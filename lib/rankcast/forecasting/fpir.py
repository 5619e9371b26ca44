"""FPIR as a function of the threshold in one gallery size, and its inverse."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import expit, gammaln, logit

from rankcast._typing import FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.forecasting.intervals import (
    compute_normal_quantile,
    compute_scenario,
    load_calibration,
    sum_subject_residuals,
)
from rankcast.forecasting.network import COMPONENT_WEIGHTS
from rankcast.forecasting.summary import TOP_SCORE_COUNT
from rankcast.forecasting.tail_model import TailModel, fit_tail_model
from rankcast.scores import ScoreSet

MEASURABLE_EVENT_COUNT = 3
"""With fewer false positives than this in the pilot, the model's rate is used if it is higher."""
_MAX_LISTED_SCORE_COUNT = 2**24
_BISECTION_STEP_COUNT = 26
_STEP_MARGIN = 2e-3
"""In grid intervals."""
FPIR_RANGE = (1e-15, 1 - 1e-9)


@dataclass(frozen=True)
class FpirCurve:
    """FPIR against the threshold. Every probe is a non-mated search, without its mate if any.

    Attributes
    ----------
    scores : ScoreSet
        The pilot.
    model : TailModel
        The tails of the probes to average over.
    gallery_size : float
        The number of enrolled subjects. It may be an effective, fractional size.
    probe_indices : ndarray of int
        The probes to average over. Those without a row in `model` never give a false positive.
    deviation_scale : float
        The calibration factor on the model's deviations.
    """

    scores: ScoreSet
    model: TailModel
    gallery_size: float
    probe_indices: IntArray
    deviation_scale: float = field(default_factory=lambda: load_calibration().fpir_scale)

    @classmethod
    def from_scores(cls, scores: ScoreSet, gallery_size: float) -> "FpirCurve":
        """Return the curve of all the pilot's probes."""
        return cls(scores, fit_tail_model(scores), gallery_size, np.arange(scores.probe_count))

    @property
    def _size_ratio(self) -> float:
        return self.gallery_size / self.scores.gallery_size

    @cached_property
    def _listed_scores(self) -> FloatArray:
        """The pilot's top scores, as many as can be a probe's best in a sub-gallery."""
        if self._size_ratio >= 1:
            is_listed = self.model.top_subject_indices[:, :2] >= 0
            return np.where(is_listed, self.model.summary.top_scores[:, :2], -np.inf)
        max_count = max(_MAX_LISTED_SCORE_COUNT // self.scores.probe_count, TOP_SCORE_COUNT)
        count = int(min(10 / self._size_ratio + 2, self.scores.gallery_size, max_count))
        count = min(count, self.scores.top_k or count)
        return self.scores.find_top_non_mated(count)[0][self.model.probe_indices].astype(float)

    @cached_property
    def _log_exclusion_probabilities(self) -> FloatArray:
        """For each count k, the log probability that a sub-gallery omits k given subjects."""
        counts = np.arange(self._listed_scores.shape[1] + 1)
        total = self.scores.gallery_size
        omitted = max(total - self.gallery_size, 0)
        log_ratios = gammaln(omitted + 1) - gammaln((omitted - counts).clip(min=0) + 1)
        log_ratios -= gammaln(total + 1) - gammaln(total - counts + 1)
        return np.where(counts <= omitted, log_ratios, -np.inf)

    @cached_property
    def _row_weights(self) -> FloatArray:
        return np.isin(self.model.probe_indices, self.probe_indices) / len(self.probe_indices)

    @cached_property
    def _duplicate_weights(self) -> FloatArray:
        return self.model.duplicate_weights

    def _count_listed_scores(self, threshold: float) -> IntArray:
        """Count each row's listed scores at or above `threshold`, by bisection."""
        row_count, column_count = self._listed_scores.shape
        rows, counts = np.arange(row_count), np.zeros(row_count, dtype=np.int64)
        for exponent in reversed(range(column_count.bit_length())):
            candidates = np.minimum(counts + 2**exponent, column_count)
            counts = np.where(
                self._listed_scores[rows, candidates - 1] >= threshold, candidates, counts
            )
        return counts

    def _predict_rows(self, threshold: float, scenario: float) -> FloatArray:
        """For each of the model's probes, the probability of a false positive.

        Subjects of the pilot contribute their observed scores, and added subjects the model's.
        """
        scale = self.model.score_scale
        lattice_point = float(scale.round_up(np.asarray(threshold)))
        counts = self._count_listed_scores(lattice_point - scale.step / 2)
        observed = -np.expm1(self._log_exclusion_probabilities)
        observed = observed[counts] + self._duplicate_weights * (
            observed[(counts - 1).clip(min=0)] - observed[counts]
        )
        scenario += load_calibration().median_scenario
        exceedances = self.model.predict_exceedances(lattice_point, scenario)
        added = -np.expm1(-max(self._size_ratio - 1, 0) * exceedances) @ COMPONENT_WEIGHTS
        conditional = observed + (1 - observed) * added
        lowest_measurable = (
            MEASURABLE_EVENT_COUNT * min(self._size_ratio, 1) / len(self.probe_indices)
        )
        if (conditional_fpir := conditional @ self._row_weights) >= lowest_measurable:
            return conditional
        modelled = -np.expm1(-self._size_ratio * exceedances) @ COMPONENT_WEIGHTS
        modelled *= lowest_measurable / max(modelled @ self._row_weights, lowest_measurable)
        return modelled if modelled @ self._row_weights > conditional_fpir else conditional

    def predict(self, threshold: float, scenario: float = 0) -> float:
        """Return FPIR at the similarity `threshold`, in one scenario of the tail model."""
        return min(float(self._predict_rows(threshold, scenario) @ self._row_weights), 1.0)

    def compute_log_odds_errors(self, threshold: float, side: int, level: float) -> FloatArray:
        """Return FPIR's log odds, and its model and sampling margins on one `side` (-1 or 1)."""
        values = np.zeros(self.scores.probe_count)
        values[self.model.probe_indices] = self._predict_rows(threshold, 0)
        values = values[self.probe_indices]
        scenario = side * compute_scenario(level, self.deviation_scale)
        fpir, extreme_fpir = np.clip(
            [values.mean(), self.predict(threshold, scenario)], *FPIR_RANGE
        )
        subject_indices = self.scores.probe_subject_indices[self.probe_indices]
        std = np.linalg.norm(sum_subject_residuals(values, subject_indices)) / (fpir * (1 - fpir))
        model_margin = abs(logit(extreme_fpir) - logit(fpir))
        return np.array([logit(fpir), model_margin, compute_normal_quantile(level) * std])

    def predict_bound(self, threshold: float, side: int, level: float) -> float:
        """Return the lower (`side` -1) or upper (1) bound of FPIR's interval at `threshold`."""
        log_odds, *margins = self.compute_log_odds_errors(threshold, side, level)
        return float(expit(log_odds + side * np.hypot(*margins)))

    def compute_columns(self, threshold: float, level: float) -> dict[str, float]:
        """Return a table row's three FPIR columns at `threshold`."""
        fpir = self.predict(threshold)
        return {
            "fpir": fpir,
            "fpir_lower": min(self.predict_bound(threshold, -1, level), fpir),
            "fpir_upper": max(self.predict_bound(threshold, 1, level), fpir),
        }

    def find_threshold(self, fpir: float, side: int = 0, level: float = 0.9) -> float:
        """Return the attainable similarity that gives `fpir`, or a bound of its interval.

        On a lattice, the point estimate is the threshold whose FPIR is nearest in ratio.
        """
        predict = partial(self.predict_bound, side=side, level=level) if side else self.predict
        scale = self.model.score_scale
        threshold = scale.to_threshold(self._bisect(predict, fpir))
        if scale.step and side <= 0:
            lower_threshold = scale.to_threshold(threshold - scale.step)
            if predict(lower_threshold) * predict(threshold) < fpir**2:
                return lower_threshold
        return threshold

    def _bisect(self, predict: Callable[[float], float], fpir: float) -> float:
        """Return the lowest score at which the decreasing function `predict` is at most `fpir`."""
        listed_scores, grid = self._listed_scores, self.model.grid
        lowest_score = listed_scores.min(where=listed_scores > -np.inf, initial=grid.scores[0])
        grid = replace(grid, scores=np.union1d(grid.scores, lowest_score))
        low, high = 0.0, len(grid.scores) - 1.0
        for _ in range(_BISECTION_STEP_COUNT):
            middle = (low + high) / 2
            low, high = (middle, high) if predict(grid.to_score(middle)) > fpir else (low, middle)
        if predict(grid.to_score(high)) < predict(grid.to_score(low)) * (1 - 1e-4):
            # The rate steps down just above an observed score, which must stay rejected when the
            # threshold is printed or rounded to single precision.
            high += _STEP_MARGIN
        threshold = grid.to_score(high)
        score_type = self.scores.outcomes.mated_scores.dtype.type
        if float(rounded := score_type(threshold)) < threshold:
            rounded = np.nextafter(rounded, score_type(np.inf))
        return float(rounded)

    def check_lists_reach(self, threshold: float) -> None:
        """Raise if unlisted scores could raise FPIR at `threshold` by more than a quarter."""
        is_listed = self._listed_scores > -np.inf
        bounds = self.scores.censoring_bounds[self.model.probe_indices]
        bounds = np.where(is_listed[:, -1], self._listed_scores[:, -1], bounds)
        unlisted_probabilities = np.exp(self._log_exclusion_probabilities[is_listed.sum(axis=1)])
        unknown_fpir = (unlisted_probabilities * (bounds > threshold)) @ self._row_weights
        if unknown_fpir > 0.25 * self.predict(threshold):
            raise InputError(
                f"{self.scores.name}: in a gallery of {self.gallery_size:,.0f}, FPIR at this "
                "threshold depends on scores below the end of the candidate lists. Use a larger "
                "value in `gallery_sizes`, a stricter operating point or longer lists."
            )
