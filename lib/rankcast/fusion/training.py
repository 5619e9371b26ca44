"""Train a fusion model: load the matchers' scores as trials, and fit a combiner to them."""

from collections.abc import Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rankcast._typing import FloatArray
from rankcast.errors import InputError
from rankcast.fusion.alignment import AlignedScores
from rankcast.fusion.candidates import CandidateLists, MergedCandidates
from rankcast.fusion.cohort import (
    align_cohort,
    build_gallery_cohort,
    has_embeddings,
    load_cohort_scores,
)
from rankcast.fusion.combiner import Combiner
from rankcast.fusion.cross_fitting import MIN_SUBJECTS
from rankcast.fusion.inputs import MatcherInput, prepare_inputs
from rankcast.fusion.methods import get_combiner_class
from rankcast.fusion.model import FusionModel
from rankcast.fusion.normalization import ScoreNormalizer
from rankcast.fusion.trials import Trials
from rankcast.fusion.units import NonMatedDistribution
from rankcast.scores import ScoreSet

_MAX_QUANTILE_SCORES = 10**6
_MAX_CORRELATION_PROBES = 200
_CORRELATION_LIST_FRACTION, _MAX_CORRELATION_LIST_LENGTH = 0.1, 50


def fit_fusion(
    matchers: Sequence[ScoreSet],
    method: str = "context",
    seed: int = 0,
    cohort: Sequence[ScoreSet] | None = None,
    *,
    cross_fit: bool = True,
    **options: Any,
) -> FusionModel:
    """Train a rule that combines one to ten matchers' scores of the same probes and subjects.

    Above 10^7 scores for each matcher, training uses a random sample of the subjects.

    Parameters
    ----------
    matchers : sequence of ScoreSet
        Complete rows or candidate lists. They are aligned by id, so any order will do.
    method : str
        One of `rankcast.fusion.METHODS`.
    seed : int
        Seed of every random step.
    cohort : sequence of ScoreSet, optional
        Each matcher's scores against the training gallery. Non-mated probes enlarge the cohort that
        training takes from its own probes. The gallery's own references train the model for such a
        cohort, which embeddings do without this argument.
    cross_fit : bool
        Whether to refit on two halves of the subjects, for `FusionModel.forecast_threshold`.
    **options
        The method's options: `context` for "context", and `epochs`, `warm_up` and `loss` for the
        paper's networks.

    Returns
    -------
    FusionModel
    """
    combiner_class = get_combiner_class(method)
    _check_options(combiner_class, method, options)
    all_scores = AlignedScores.from_matchers(matchers)
    if all_scores.has_lists and (combiner_class.requires_cohort or cohort is not None):
        raise InputError("Training with a `cohort` needs complete rows, not candidate lists.")
    inputs = tuple(map(MatcherInput.from_scores, all_scores.score_sets))
    aligned = all_scores.with_directions([i.sign for i in inputs]).subsample(seed)
    trials, correlations = _load_trials(aligned)
    inputs = tuple(
        replace(matcher_input, distribution=NonMatedDistribution.from_scores(scores, normalizer))
        for matcher_input, scores, normalizer in zip(
            inputs, aligned.score_sets, trials.normalizers, strict=True
        )
    )
    cohorts = []
    if method == "context" and has_embeddings(aligned.score_sets):
        cohorts.append(align_cohort(build_gallery_cohort(aligned), aligned))
    if cohort is not None:
        score_sets = prepare_inputs(inputs, cohort, "cohort matcher", check_units=True)
        cohorts.append(
            align_cohort(score_sets, all_scores).take(slice(None), aligned.first_set.subjects)
        )
    for aligned_cohort in cohorts:
        field = "gallery_cohort" if (aligned_cohort.first_set.self_columns >= 0).any() else "cohort"
        trials = replace(trials, **{field: load_cohort_scores(aligned_cohort)})  # type: ignore[arg-type]
    # Training's products are small, so BLAS threads would spend their time waiting for each other.
    with threadpool_limits(1, "blas"):
        if cross_fit and trials.mated_subject_count >= MIN_SUBJECTS:
            combiner, cross_fitted = combiner_class.cross_fit(trials, seed, **options)
        else:
            combiner, cross_fitted = combiner_class.fit(trials, seed, **options), None
    return FusionModel(method, inputs, combiner, correlations, cross_fitted)


def _check_options(combiner_class: type[Combiner], method: str, options: dict[str, Any]) -> None:
    """Raise `InputError` for an option that the `fit` of `combiner_class` does not take."""
    valid_names = list(signature(combiner_class.fit).parameters)[2:]  # after trials and seed
    if unknown := sorted(set(options) - set(valid_names)):
        raise InputError(
            f'The "{method}" method has no option "{unknown[0]}". '
            f"Its options: {', '.join(valid_names) or 'none'}."
        )


def _load_trials(aligned: AlignedScores) -> tuple[Trials, FloatArray]:
    """Return the trials with their normalizers, and the matchers' non-mated correlations."""
    trials, correlations = (_load_lists if aligned.has_lists else _load_matrices)(aligned)
    for scores, matrix in zip(aligned.score_sets, trials.scores, strict=True):
        if matrix.max() == -np.inf:
            raise InputError(f"{scores.name}: every score is missing, so it cannot be fused.")
    if (subject_count := trials.mated_subject_count) < 2:
        raise InputError(
            f"Training needs at least 2 subjects with a mated score, but there are {subject_count}."
        )
    return trials, correlations


def _load_matrices(aligned: AlignedScores) -> tuple[Trials, FloatArray]:
    """Return trials of complete rows, and the correlations that their top candidates show."""
    trials = aligned.to_trials()
    _, probe_count, subject_count = trials.scores.shape
    step = 1 + probe_count * subject_count // _MAX_QUANTILE_SCORES
    # Evenly spaced scores, offset in each row, represent every probe and every subject.
    is_sampled = (np.arange(probe_count) % step)[:, None] == np.arange(subject_count) % step
    is_sampled &= ~trials.is_mated_pair
    normalizers = tuple(
        ScoreNormalizer.fit(matrix[is_sampled & (matrix > -np.inf)], mated[mated > -np.inf])
        for matrix, mated in zip(trials.scores, trials.mated_scores, strict=True)
    )
    length = int(
        np.clip(_CORRELATION_LIST_FRACTION * subject_count, 1, _MAX_CORRELATION_LIST_LENGTH)
    )
    rows = trials.scores[:, :: 1 + probe_count // _MAX_CORRELATION_PROBES]
    merged = MergedCandidates.from_lists([CandidateLists.from_matrix(m, length) for m in rows])
    return replace(trials, normalizers=normalizers), merged.estimate_correlations(subject_count)


def _load_lists(aligned: AlignedScores) -> tuple[Trials, FloatArray]:
    """Return trials of merged lists with censored scores imputed, and the correlations."""
    aligned.first_set.require_known_gallery("Training a fusion model")
    gallery, merged = aligned.merge_lists()
    is_mated_pair = (merged.subject_indices == gallery.mate_indices[:, None]) & gallery.is_mated[
        :, None
    ]
    normalizers = []
    for scores, is_listed in zip(merged.scores, merged.is_listed, strict=True):
        censored_count = is_listed.any(axis=1).sum() * gallery.gallery_size - is_listed.sum()
        non_mated, mated = scores[is_listed & ~is_mated_pair], scores[is_listed & is_mated_pair]
        normalizers.append(ScoreNormalizer.fit(non_mated, mated, int(censored_count)))
    correlations = merged.estimate_correlations(gallery.gallery_size)
    scores = merged.impute_censored(normalizers, correlations).scores
    # An added empty column is the mate of each probe whose mate is in no list.
    scores = np.pad(scores, [(0, 0), (0, 0), (0, 1)], constant_values=-np.inf)
    mate_indices = np.column_stack([is_mated_pair, gallery.is_mated]).argmax(axis=1)
    trials = Trials(
        scores,
        np.where(gallery.is_mated, mate_indices, -1),
        gallery.probe_subject_indices,
        normalizers=tuple(normalizers),
        enrolled_count=gallery.gallery_size,
    )
    return trials.take(np.argsort(trials.subject_indices, kind="stable")), correlations
