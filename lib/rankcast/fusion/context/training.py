"""Prepare the training data of each fusion rule, fit the rules, and cross-fit them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.fusion.context.features import ColumnContext, Features, NormalizedScores, RowContext
from rankcast.fusion.context.rule import FeatureSample, FusionRule
from rankcast.fusion.context.softmax import CandidateSample
from rankcast.fusion.cross_fitting import combine_fold_scores, select_summary_columns
from rankcast.fusion.trials import Trials
from rankcast.scores.sampling import select_evenly

_MAX_DISTRACTOR_SCORES = 2 * 10**6
# One pseudo-observation at zero keeps the moments defined without any non-mated score.
_ZERO_SCORE_MOMENTS = np.array([1, 0, 0, 1, 0, 0])


@dataclass(frozen=True)
class TrainingData:
    """Training trials, with each matcher's scores normalised in single precision."""

    trials: Trials

    @cached_property
    def normalized(self) -> list[NormalizedScores]:
        """Each matcher's training scores under its normalizer."""
        return self._normalize(self.trials.scores)

    @cached_property
    def present(self) -> BoolArray:
        """Shape (matcher_count, probe_count, subject_count), and true where a score exists."""
        return np.array([scores.present for scores in self.normalized])

    @cached_property
    def prior_moments(self) -> list[FloatArray]:
        """Each matcher's non-mated moments, in the order of `NormalizedScores.sum_moments`."""
        moments = []
        for scores in self.normalized:
            mask = scores.present & ~self.trials.is_mated_pair
            non_mated = NormalizedScores(scores.normal * mask, scores.linear * mask, mask)
            sums = non_mated.sum_moments(None) + _ZERO_SCORE_MOMENTS
            moments.append(sums / sums[0])
        return moments

    @cached_property
    def row_features(self) -> list[Features]:
        """Each matcher's features that need no cohort."""
        pairs = zip(self.normalized, self.prior_moments, strict=True)
        return [RowContext.from_scores(*pair).extract_features() for pair in pairs]

    def sample_row_features(self) -> FeatureSample:
        """Return the `row_features` of a stratified sample of each probe's candidates."""
        trials = self.trials
        sample = _sample_candidates(self.normalized, trials.mate_indices, trials.enrolled_count)
        return FeatureSample.from_features(self.row_features, self.present, sample)

    def find_held_out_subjects(self, is_probe: BoolArray) -> BoolArray:
        """Return a mask of the mates of the probes `is_probe`, and of some distractors."""
        mate_indices, columns = self.trials.mate_indices, np.arange(self.trials.gallery_size)
        distractors = np.setdiff1d(columns, mate_indices)
        max_count = _MAX_DISTRACTOR_SCORES // len(mate_indices)
        distractors = distractors[select_evenly(len(distractors), max_count)]
        return np.isin(columns, np.r_[mate_indices[is_probe], distractors])

    def sample_cohort_features(self, half: BoolArray, names: Collection[str]) -> FeatureSample:
        """Return the features of each probe, with the other `half` of the probes as its cohort.

        The cohort's mates leave the gallery, so the cohort is non-mated as it is in deployment.
        """
        trials, samples = self.trials, []
        extra_rows = [] if trials.cohort is None else self._normalize(trials.cohort)
        for is_probe in half, ~half:
            subjects = self.find_held_out_subjects(is_probe)
            cohort = [scores.take(~is_probe, subjects) for scores in self.normalized]
            for index, rows in enumerate(extra_rows):
                cohort[index] = cohort[index].append_rows(rows.take(slice(None), subjects))
            mate_indices = np.append(np.cumsum(subjects) - 1, -1)[trials.mate_indices[is_probe]]
            probes = [scores.take(is_probe, subjects) for scores in self.normalized]
            samples.append(self._sample_with_cohort(probes, cohort, mate_indices, names))
        sample = FeatureSample.concatenate(samples)
        return sample.take(np.argsort(np.r_[np.flatnonzero(half), np.flatnonzero(~half)]))

    def sample_gallery_features(self, cohort: FloatArray, names: Collection[str]) -> FeatureSample:
        """Return the features of each probe, with the gallery's own references as the `cohort`."""
        mate_indices = self.trials.mate_indices
        return self._sample_with_cohort(
            self.normalized, self._normalize(cohort), mate_indices, names
        )

    def sample_top_candidates(self, rule: FusionRule) -> FeatureSample:
        """Return the `row_features` of each probe's mate and top candidates under `rule`."""
        fused = np.where(
            self.present.any(0), rule.predict(self.row_features, self.present), -np.inf
        )
        columns, is_scored = select_summary_columns(fused, self.trials.mate_indices)
        sample = CandidateSample(columns, np.where(is_scored, 0, -np.inf))
        return FeatureSample.from_features(self.row_features, self.present, sample)

    def _normalize(self, scores: FloatArray) -> list[NormalizedScores]:
        """Return each matcher's `scores` under its normalizer."""
        pairs = zip(scores, self.trials.normalizers, strict=True)
        return [NormalizedScores.from_scores(*pair, np.float32) for pair in pairs]

    def _sample_with_cohort(
        self,
        probes: Sequence[NormalizedScores],
        cohort: Sequence[NormalizedScores],
        mate_indices: IntArray,
        names: Collection[str],
    ) -> FeatureSample:
        """Return every feature of a sample of the candidates of `probes`."""

        def generate_features() -> Iterator[Features]:
            for scores, rows, moments in zip(probes, cohort, self.prior_moments, strict=True):
                context = RowContext.from_scores(scores, moments)
                columns = ColumnContext.from_cohort(rows, moments, names)
                yield context.extract_features() | columns.extract_features(context)

        sample = _sample_candidates(probes, mate_indices)
        present = [scores.present for scores in probes]
        return FeatureSample.from_features(generate_features(), present, sample)


def cross_fit_rule(
    rule: FusionRule, sample: FeatureSample, scored_sample: FeatureSample, half: BoolArray
) -> FloatArray:
    """Return out-of-fold scores of `scored_sample` from refits of `rule` on halves of `sample`."""
    fold_rules = [FusionRule.fit(sample.take(mask), rule.feature_names) for mask in (half, ~half)]
    fold_scores = [fold_rule.predict_sample(scored_sample) for fold_rule in fold_rules]
    return combine_fold_scores(rule.predict_sample(scored_sample), fold_scores, half)


def _sample_candidates(
    scores: Sequence[NormalizedScores], mate_indices: IntArray, gallery_size: int | None = None
) -> CandidateSample:
    """Sample each probe's candidates, favouring those that one matcher or their sum ranks high."""
    normal = np.array([matcher.normal for matcher in scores])
    normal -= normal.mean(axis=2, keepdims=True)
    priority = np.maximum(normal.max(axis=0), normal.sum(axis=0) / len(normal) ** 0.5)
    present = np.any([matcher.present for matcher in scores], axis=0)
    return CandidateSample.from_scores(priority, present, mate_indices, gallery_size)
