"""The context combiner: a fusion rule for each kind of input."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast._validation import check_choice
from rankcast.errors import InputError
from rankcast.fusion.codec import INLINE, JsonKey
from rankcast.fusion.combiner import Combiner
from rankcast.fusion.context.features import (
    FEATURE_GROUPS,
    ColumnContext,
    Features,
    NormalizedScores,
    RowContext,
    list_feature_names,
    sample_indices_evenly,
    select_regression_probes,
)
from rankcast.fusion.context.rule import FeatureSample, FusionRule, compute_tail_mean
from rankcast.fusion.context.training import TrainingData, cross_fit_rule
from rankcast.fusion.cross_fitting import (
    GALLERY_COHORT,
    NO_COHORT,
    PROBE_COHORT,
    CrossFittedScores,
)
from rankcast.fusion.normalization import ScoreNormalizer
from rankcast.fusion.trials import Trials
from rankcast.parallel import generate_batches

LISTS, LISTS_WITH_COHORT = "lists", "lists_with_cohort"
_LIST_FEATURES = ("normal", "linear", "column_mean", "column_spread", "column_tail")
_HALF_WEIGHT_COHORT_SIZE = 10
_SHIFT_BATCH_SCORES, _MIN_SHIFT_PROBES = 2**20, 40


@dataclass(frozen=True)
class MatcherScale:
    """A matcher's normalisation, and the moments of its non-mated training scores."""

    normalizer: Annotated[ScoreNormalizer, INLINE]
    prior_moments: Annotated[FloatArray, JsonKey("typical")]

    def compute_row_context(self, scores: FloatArray) -> RowContext:
        """Return the row context of similarities of shape (probe_count, subject_count)."""
        normalized = NormalizedScores.from_scores(scores, self.normalizer)
        return RowContext.from_scores(normalized, self.prior_moments)

    def compute_column_context(self, cohort: FloatArray, names: Collection[str]) -> ColumnContext:
        """Return what the features `names` need of similarities (cohort_size, subject_count)."""
        normalized = NormalizedScores.from_scores(cohort, self.normalizer)
        return ColumnContext.from_cohort(normalized, self.prior_moments, names)


@dataclass(frozen=True)
class ContextCombiner(Combiner):
    """A log-likelihood ratio from each score, its probe's row and its subject's column.

    Attributes
    ----------
    scales : tuple of MatcherScale
    rules : dict of str to FusionRule
        By input: `NO_COHORT`, `PROBE_COHORT`, `GALLERY_COHORT`, `LISTS` or `LISTS_WITH_COHORT`.
    has_pooled_shift : bool
        Whether `cohort_shift` compares pooled scores, as version 1 models do.
    cohort_mode : str
        The rule for complete rows, given the current cohort.
    column_contexts : tuple of ColumnContext
        Each matcher's statistics of the current gallery, if there is a cohort.
    cohort_shift : float
        Added to the scores with a cohort, so that one threshold serves with it and without.
    """

    accepts_cohort: ClassVar[bool] = True

    scales: Annotated[tuple[MatcherScale, ...], JsonKey("matchers")]
    rules: Annotated[dict[str, FusionRule], JsonKey("rules")]
    has_pooled_shift: Annotated[bool, JsonKey("pooled_shift")] = False
    cohort_mode: str = NO_COHORT
    column_contexts: tuple[ColumnContext, ...] = ()
    cohort_shift: float = 0.0

    @classmethod
    def fit(cls, trials: Trials, seed: int, context: str = "resemblance") -> Self:
        """Train on `trials`. `context` names the last of `FEATURE_GROUPS` to use."""
        return cls._fit_rules(TrainingData(trials), seed, context)[0]

    @classmethod
    def cross_fit(  # type: ignore[override]
        cls, trials: Trials, seed: int, context: str = "resemblance"
    ) -> tuple[Self, CrossFittedScores]:
        """Train and cross-fit. The folds refit only the weights, on the same features."""
        data, half = TrainingData(trials), trials.split_subjects(seed)
        model, samples = cls._fit_rules(data, seed, context)
        rule = model.rules[NO_COHORT]
        scores = cross_fit_rule(
            rule, samples.pop(NO_COHORT), data.sample_top_candidates(rule), half
        )
        mated_scores = {NO_COHORT: scores[:, 0]}
        for mode, sample in samples.items():
            cohort = trials.gallery_cohort
            if mode == PROBE_COHORT or cohort is None:
                cohort = trials.scores[:, ~half].compress(data.find_held_out_subjects(half), 2)
            shift = model.with_cohort(cohort, mode).cohort_shift
            mated_scores[mode] = (
                cross_fit_rule(model.rules[mode], sample, sample, half)[:, 0] + shift
            )
        return model, CrossFittedScores.from_scores(mated_scores, scores[:, 1:], trials)

    @classmethod
    def _fit_rules(
        cls, data: TrainingData, seed: int, context: str
    ) -> tuple[Self, dict[str, FeatureSample]]:
        """Return the combiner, and the training sample of each rule for complete rows."""
        check_choice(context, FEATURE_GROUPS, "context")
        trials, names = data.trials, list_feature_names(context)
        scales = tuple(map(MatcherScale, trials.normalizers, data.prior_moments))
        list_names = [name for name in names if name in _LIST_FEATURES]
        samples = {NO_COHORT: data.sample_row_features()}
        rules = {LISTS: FusionRule.fit(samples[NO_COHORT], list_names)}
        if trials.enrolled_count is not None:
            return cls(scales, rules | {NO_COHORT: rules[LISTS]}), samples
        samples[PROBE_COHORT] = data.sample_cohort_features(trials.split_subjects(seed), names)
        if trials.gallery_cohort is not None:
            samples[GALLERY_COHORT] = data.sample_gallery_features(trials.gallery_cohort, names)
        rules |= {mode: FusionRule.fit(sample, names) for mode, sample in samples.items()}
        rules[LISTS] = rules[LISTS].match_tail(rules[NO_COHORT], samples[NO_COHORT])
        list_rule = FusionRule.fit(samples[PROBE_COHORT], list_names)
        rules[LISTS_WITH_COHORT] = list_rule.match_tail(rules[NO_COHORT], samples[PROBE_COHORT])
        return cls(scales, rules), samples

    def with_cohort(self, cohort: FloatArray, mode: str = PROBE_COHORT) -> Self:
        """Return this combiner with the column contexts and the shift for `cohort`.

        The cohort's features sharpen as the gallery grows, which would raise the top non-mated
        scores. The rule without a cohort does not drift. So both rules score the cohort's probes,
        and the shift equates their upper tails. It changes no rank.
        """
        if mode not in self.rules:
            raise InputError(
                "This model was trained without gallery-against-gallery scores. Pass them to "
                "`fit_fusion` as `cohort`, or train on embeddings."
                if mode == GALLERY_COHORT
                else "This model was trained on candidate lists, so it cannot use a `cohort`."
            )
        names = self.rules[mode].feature_names
        pairs = zip(self.scales, cohort, strict=True)
        contexts = tuple(scale.compute_column_context(scores, names) for scale, scores in pairs)
        model = replace(self, cohort_mode=mode, column_contexts=contexts)
        return replace(model, cohort_shift=model._compute_cohort_shift(cohort))

    def extract_features(self, scores: FloatArray, in_sample: bool = False) -> list[Features]:
        """Return each matcher's features of complete rows, with the cohort's if there is one."""
        rows = list(map(MatcherScale.compute_row_context, self.scales, scores))
        features = [context.extract_features() for context in rows]
        for index, columns in enumerate(self.column_contexts):
            features[index] |= columns.extract_features(rows[index], in_sample)
        return features

    def fuse_scores(self, scores: FloatArray) -> FloatArray:
        fused, with_cohort = self._predict_rules(scores)
        if not self.column_contexts:
            return fused
        return fused + self._compute_cohort_weights() * (with_cohort + self.cohort_shift - fused)

    def fuse_candidates(self, scores: FloatArray, subject_columns: IntArray) -> FloatArray:
        features = [
            NormalizedScores.from_scores(matcher_scores, scale.normalizer).extract_features()
            for matcher_scores, scale in zip(scores, self.scales, strict=True)
        ]
        fused = self.rules[LISTS].predict(features, scores > -np.inf)
        if not self.column_contexts:
            return fused
        for matcher_features, columns in zip(features, self.column_contexts, strict=True):
            for name, values in columns.extract_column_features().items():
                matcher_features[name] = values[0, subject_columns]
        with_cohort = self.rules[LISTS_WITH_COHORT].predict(features, scores > -np.inf)
        return fused + self._compute_cohort_weights()[subject_columns] * (with_cohort - fused)

    def _predict_rules(self, scores: FloatArray, in_sample: bool = False) -> list[FloatArray]:
        """Return the fused scores without a cohort and with the current one, if any."""
        features, present = self.extract_features(scores, in_sample), scores > -np.inf
        fused = self.rules[NO_COHORT].predict(features, present)
        if not self.column_contexts:
            return [fused, fused]
        return [fused, self.rules[self.cohort_mode].predict(features, present)]

    def _compute_cohort_weights(self) -> FloatArray:
        """Return each subject's weight on the cohort's rule, which is low for few cohort scores."""
        counts = np.min([columns.score_counts for columns in self.column_contexts], axis=0)
        return counts / (counts + _HALF_WEIGHT_COHORT_SIZE)

    def _compute_cohort_shift(self, cohort: FloatArray) -> float:
        """Return the upper tail of the cohort's own fused scores without it minus that with it."""
        probes = select_regression_probes(*cohort.shape[1:])
        batch_size = max(1, _SHIFT_BATCH_SCORES // cohort.shape[2])
        sample_size = batch_size if self.has_pooled_shift else max(batch_size, _MIN_SHIFT_PROBES)
        probes = probes[sample_indices_evenly(min(len(probes), sample_size), len(probes))]
        tails = []
        for batch in generate_batches(len(probes), batch_size):
            scores = cohort[:, probes[batch]]
            has_score = (scores > -np.inf).any(axis=0)
            fused = np.where(has_score, self._predict_rules(scores, in_sample=True), -np.inf)
            tails.append(fused.reshape(2, -1) if self.has_pooled_shift else fused.max(axis=2))
        without_cohort, with_cohort = (
            compute_tail_mean(tail, 2e-4) if self.has_pooled_shift else compute_tail_mean(tail)
            for tail in np.hstack(tails)
        )
        return without_cohort - with_cohort
