"""A fusion rule: each matcher's log-likelihood ratio, and the weights that sum them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.fusion.codec import JsonKey
from rankcast.fusion.context.features import Features
from rankcast.fusion.context.likelihood_ratio import LogLikelihoodRatio
from rankcast.fusion.context.linear_fusion import apply_linear_fusion, fit_linear_fusion
from rankcast.fusion.context.softmax import CandidateSample


@dataclass(frozen=True)
class FeatureSample:
    """The features of a `CandidateSample`, whose first column is the mate.

    Attributes
    ----------
    names : tuple of str
    values : ndarray of shape (matcher_count, feature_count, probe_count, sample_size)
    present : ndarray of shape (matcher_count, probe_count, sample_size)
    log_weights : ndarray of shape (probe_count, sample_size)
    """

    names: tuple[str, ...]
    values: FloatArray
    present: BoolArray
    log_weights: FloatArray

    @classmethod
    def from_features(
        cls, features: Iterable[Features], present: Iterable[BoolArray], sample: CandidateSample
    ) -> Self:
        """Gather each matcher's `features` and `present` mask at the columns of `sample`."""
        values = []
        for matcher_features in features:
            names = tuple(matcher_features)
            values.append([sample.gather(array) for array in matcher_features.values()])
        masks = np.array([sample.gather(mask) for mask in present])
        return cls(names, np.array(values), masks, sample.log_weights)

    @classmethod
    def concatenate(cls, samples: Sequence[Self]) -> Self:
        """Return the probes of all `samples`, which have the same feature names."""
        arrays = zip(*((s.values, s.present, s.log_weights) for s in samples), strict=True)
        return cls(samples[0].names, *(np.concatenate(parts, axis=-2) for parts in arrays))

    def take(self, probes: BoolArray | IntArray) -> Self:
        """Return the rows `probes`."""
        values, present = self.values[:, :, probes], self.present[:, probes]
        return type(self)(self.names, values, present, self.log_weights[probes])

    def get_features(self, names: Collection[str]) -> list[Features]:
        """Return each matcher's features among `names`."""
        return [
            {name: array for name, array in zip(self.names, values, strict=True) if name in names}
            for values in self.values
        ]


@dataclass(frozen=True)
class FusionRule:
    """A fitted function from every matcher's features to a fused log-likelihood ratio."""

    ratios: Annotated[tuple[LogLikelihoodRatio, ...], JsonKey("ratios")]
    weights: Annotated[FloatArray, JsonKey("weights")]
    shift: Annotated[float, JsonKey("shift")] = 0.0

    @classmethod
    def fit(cls, sample: FeatureSample, feature_names: Collection[str]) -> Self:
        """Fit to the `feature_names` of `sample`."""
        features = sample.get_features(feature_names)
        ratios = tuple(
            LogLikelihoodRatio.fit(matcher_features, np.where(present, sample.log_weights, -np.inf))
            for matcher_features, present in zip(features, sample.present, strict=True)
        )
        log_ratios = _predict_log_ratios(ratios, features, sample.present)
        weights = fit_linear_fusion(log_ratios, sample.present, sample.log_weights)
        return cls(ratios, weights)

    def match_tail(self, reference: Self, sample: FeatureSample) -> Self:
        """Return this rule shifted so that a threshold for `reference` gives the same FPIR."""
        target, current = (
            compute_tail_mean(rule.predict_sample(sample)[:, 1:].max(axis=1))
            for rule in (reference, self)
        )
        return replace(self, shift=self.shift + target - current)

    @property
    def feature_names(self) -> Collection[str]:
        return self.ratios[0].weights.keys()

    def predict(self, features: Iterable[Features], present: BoolArray) -> FloatArray:
        """Return fused scores from each matcher's `features` and the mask of existing scores."""
        log_ratios = _predict_log_ratios(self.ratios, features, present)
        return apply_linear_fusion(self.weights, log_ratios, present) + self.shift

    def predict_sample(self, sample: FeatureSample) -> FloatArray:
        """Return the fused scores of `sample`, with `-inf` for an absent candidate."""
        fused = self.predict(sample.get_features(self.feature_names), sample.present)
        return np.where(sample.log_weights > -np.inf, fused, -np.inf)


def compute_tail_mean(scores: FloatArray, fraction: float = 0.25) -> float:
    """Return the mean of the highest `fraction` of the finite `scores`, and of at least 20."""
    scores = np.sort(scores[scores > -np.inf])
    tail = scores[-max(20, round(fraction * len(scores))) :]
    return float(tail.sum()) / max(1, len(tail))


def _predict_log_ratios(
    ratios: Sequence[LogLikelihoodRatio], features: Iterable[Features], present: BoolArray
) -> FloatArray:
    """Return each matcher's log-likelihood ratios, with zero where it has no score."""
    pairs = zip(ratios, features, strict=True)
    return (
        np.array([ratio.predict(matcher_features) for ratio, matcher_features in pairs]) * present
    )
