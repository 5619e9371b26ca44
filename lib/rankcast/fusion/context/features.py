"""Features of one matcher's score: its value, its probe's row and its subject's column.

Row and column statistics are averages, so their expectations do not depend on the gallery size.
A saved model refers to these features by name, so a name's meaning must never change.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.fusion.context.cohort_regression import CohortRegression
from rankcast.fusion.context.whitening import CohortWhitening
from rankcast.fusion.normalization import ScoreNormalizer
from rankcast.parallel import generate_batches

Features = dict[str, FloatArray]
"""Arrays that broadcast to shape (probe_count, subject_count), by feature name."""

FEATURE_GROUPS = {
    "score": ("normal", "linear"),
    "row": ("row_normal", "row_linear", "row_mean", "row_spread", "row_tail"),
    "column": ("two_way", "column_mean", "column_spread", "column_tail"),
    "resemblance": (
        *("mean_gap", "spread_gap", "tail_gap"),
        *("peak_expected", "peak_agreement"),
        *("fine_whitened", "fine_norm", "coarse_whitened", "coarse_norm"),
    ),
}
"""Feature names by the value of the `context` option. The last two groups need a cohort."""

_WINSORIZING_LIMIT = 3.5
"""Statistics clip scores to this magnitude, which limits a mated score's influence on them."""
_PSEUDO_COUNT = 8
_MIN_VARIANCE = 0.03
_RIDGE_PENALTIES = {"row": 0.3, "peak": 3.0}  # only version 1 models use "row"
_BATCH_SCORES = 2**20
# The regressions' cost for each score is linear in the cohort size. The averages use every probe.
_MAX_REGRESSION_PROBES, _MAX_REGRESSION_SCORES = 1024, 2**24


@dataclass(frozen=True)
class NormalizedScores:
    """One matcher's scores as (probe, subject) under both transforms, with zero where missing."""

    normal: FloatArray
    linear: FloatArray
    present: BoolArray

    @classmethod
    def from_scores(
        cls, scores: FloatArray, normalizer: ScoreNormalizer, dtype: type = float
    ) -> Self:
        """Transform similarities in which a missing score is `-inf`."""
        present = scores > -np.inf
        normal, linear = normalizer.transform_normal(scores), normalizer.transform_linear(scores)
        normal[~present] = linear[~present] = 0
        return cls(normal.astype(dtype, copy=False), linear.astype(dtype, copy=False), present)

    def append_rows(self, other: Self) -> Self:
        """Return these probes followed by those of `other`."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.vstack, pairs))

    def take(self, probes: BoolArray | IntArray | slice, subjects: BoolArray | None = None) -> Self:
        """Return the rows `probes`, in the columns of the mask `subjects` or in all."""
        rows = (array[probes] for array in vars(self).values())
        return type(self)(*(r if subjects is None else r.compress(subjects, 1) for r in rows))

    def select_top_two(self) -> Self:
        """Return each probe's two highest scores."""
        count = min(2, self.linear.shape[1])
        indices = np.where(self.present, self.linear, -np.inf).argpartition(-count)[:, -count:]
        return type(self)(*(np.take_along_axis(array, indices, 1) for array in vars(self).values()))

    def extract_features(self) -> Features:
        """Return the "score" group of `FEATURE_GROUPS`."""
        return {"normal": self.normal, "linear": self.linear}

    def sum_moments(self, axis: int | None) -> FloatArray:
        """Return the count and the five sums that `ScoreStatistics` needs, along `axis`."""
        normal = self.normal.clip(-_WINSORIZING_LIMIT, _WINSORIZING_LIMIT)
        linear = self.linear.clip(-_WINSORIZING_LIMIT, _WINSORIZING_LIMIT)
        exponential = np.exp(2 * normal) * self.present
        terms = self.present, normal, normal**2, exponential, linear, linear**2
        return np.array([term.sum(axis, keepdims=axis is not None) for term in terms], float)


@dataclass(frozen=True)
class ScoreStatistics:
    """Each row's or column's statistics, shrunk toward those of the non-mated training scores."""

    mean: FloatArray
    std: FloatArray
    tail: FloatArray
    """A soft maximum that does not grow with the count: half the log of the mean of exp(2z)."""
    linear_mean: FloatArray
    linear_std: FloatArray

    @classmethod
    def from_sums(cls, sums: FloatArray, prior_moments: FloatArray, dtype: np.dtype) -> Self:
        """Combine the output of `sum_moments` with pseudo-observations of `prior_moments`."""
        sums = sums + _PSEUDO_COUNT * prior_moments[:, None, None]
        mean, square, exponential, linear_mean, linear_square = (sums[1:] / sums[0]).astype(dtype)
        return cls(
            mean,
            np.sqrt(square - mean**2 + _MIN_VARIANCE),
            np.log(exponential / float(prior_moments[3])) / 2,
            linear_mean,
            np.sqrt(linear_square - linear_mean**2 + _MIN_VARIANCE),
        )


@dataclass(frozen=True)
class RowContext:
    """Probes' normalised scores, with `normal` and `linear` standardised within each row."""

    scores: NormalizedScores
    statistics: ScoreStatistics
    normal: FloatArray
    linear: FloatArray

    @classmethod
    def from_scores(cls, scores: NormalizedScores, prior_moments: FloatArray) -> Self:
        """Standardise each row by its statistics, computed without its top two scores."""
        # The top two would bias their own z-scores down, more so in a smaller gallery, and a
        # threshold from a pilot would then be too low.
        sums = scores.sum_moments(1) - scores.select_top_two().sum_moments(1)
        row = ScoreStatistics.from_sums(sums, prior_moments, scores.normal.dtype)
        normal = (scores.normal - row.mean) / row.std
        return cls(scores, row, normal, (scores.linear - row.linear_mean) / row.linear_std)

    def compute_profile(self, name: str) -> FloatArray:
        """Return the centred rows: "linear" scores, "row" of normal values, or its "peak" alone.

        They are not divided by the row's standard deviation, which the mated score would
        inflate in a small gallery.
        """
        if name == "linear":
            return self.scores.linear - self.statistics.linear_mean
        return (self.scores.normal - self.statistics.mean).clip(0.5 if name == "peak" else -8, 8)

    def extract_features(self) -> Features:
        """Return the "score" and "row" groups of `FEATURE_GROUPS`."""
        return self.scores.extract_features() | {
            "row_normal": self.normal,
            "row_linear": self.linear,
            "row_mean": self.statistics.mean,
            "row_spread": np.log(self.statistics.std),
            "row_tail": self.statistics.tail,
        }


@dataclass(frozen=True)
class ColumnContext:
    """Each enrolled subject's non-mated score statistics, estimated from a cohort."""

    statistics: ScoreStatistics
    score_counts: IntArray
    linear_mean: FloatArray
    """Like `linear_std`, computed after standardising each row of the cohort."""
    linear_std: FloatArray
    regressions: dict[str, CohortRegression]
    whitening: CohortWhitening | None

    @classmethod
    def from_cohort(
        cls, cohort: NormalizedScores, prior_moments: FloatArray, feature_names: Collection[str]
    ) -> Self:
        """Compute the column statistics of `cohort`, and the regressions for `feature_names`."""
        probe_count, subject_count = cohort.normal.shape
        sums = np.zeros((len(prior_moments), 1, subject_count))
        for batch in generate_batches(probe_count, _BATCH_SCORES // subject_count):
            sums += cohort.take(batch).sum_moments(0)
        statistics = ScoreStatistics.from_sums(sums, prior_moments, cohort.normal.dtype)
        score_counts = cohort.present.sum(axis=0)
        cohort = cohort.take(select_regression_probes(probe_count, subject_count))
        rows, present = RowContext.from_scores(cohort, prior_moments), cohort.present
        linear = rows.linear.clip(-5, 5) * present
        counts = present.sum(axis=0, dtype=linear.dtype) + _PSEUDO_COUNT
        mean = linear.sum(axis=0) / counts
        std = np.sqrt(((linear**2).sum(axis=0) + _PSEUDO_COUNT) / counts - mean**2)
        regressions = {
            name: CohortRegression.fit(rows.compute_profile(name), present, penalty)
            for name, penalty in _RIDGE_PENALTIES.items()
            if f"{name}_expected" in feature_names
        }
        whitening = None
        if "fine_whitened" in feature_names:
            whitening = CohortWhitening.fit(rows.compute_profile("linear"), present)
        return cls(statistics, score_counts, mean, std, regressions, whitening)

    def extract_column_features(self) -> Features:
        """Return the features of the subject alone, each of shape (1, subject_count)."""
        return {
            "column_mean": self.statistics.mean,
            "column_spread": np.log(self.statistics.std),
            "column_tail": self.statistics.tail,
        }

    def extract_features(self, rows: RowContext, in_sample: bool = False) -> Features:
        """Return the cohort's two feature groups. `in_sample` rows are in the regressions' data."""
        row, column, present = rows.statistics, self.statistics, rows.scores.present
        features = self.extract_column_features() | {
            "two_way": (rows.linear - self.linear_mean) / self.linear_std,
            # A probe and its mate's template have similar non-mated score distributions.
            "mean_gap": 2 * np.abs(row.mean - column.mean),
            "spread_gap": 5 * np.abs(np.log(row.std) - np.log(column.std)),
            "tail_gap": 2 * np.abs(row.tail - column.tail),
        }
        for name, regression in self.regressions.items():
            predictions = regression.predict(rows.compute_profile(name), present, in_sample)
            features[f"{name}_expected"], features[f"{name}_agreement"] = predictions
        if self.whitening is not None:
            features |= self.whitening.extract_features(rows.compute_profile("linear"), present)
        return features


def sample_indices_evenly(sample_size: int, count: int) -> IntArray:
    """Return `sample_size` evenly spaced indices from 0 to `count` - 1."""
    return np.linspace(0, count - 1, sample_size).astype(int)


def select_regression_probes(probe_count: int, subject_count: int) -> IntArray:
    """Return the indices of the cohort probes that the regressions are fitted to."""
    max_probes = min(_MAX_REGRESSION_PROBES, max(1, _MAX_REGRESSION_SCORES // subject_count))
    return sample_indices_evenly(min(probe_count, max_probes), probe_count)


def list_feature_names(last_group: str) -> list[str]:
    """Return the names in `FEATURE_GROUPS` up to and including `last_group`."""
    groups = list(FEATURE_GROUPS.values())[: list(FEATURE_GROUPS).index(last_group) + 1]
    return [name for names in groups for name in names]
