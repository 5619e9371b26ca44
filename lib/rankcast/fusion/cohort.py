"""Validate and load a cohort: non-mated probes, or the gallery's own references."""

from collections.abc import Sequence

import numpy as np

from rankcast._typing import FloatArray
from rankcast.errors import InputError
from rankcast.fusion.alignment import AlignedScores, check_same_ids
from rankcast.scores import ScoreSet
from rankcast.scores.sampling import select_evenly
from rankcast.scores.sources import Embeddings

MAX_COHORT_SCORES = 10**8
_MAX_GALLERY_COHORT_SIZE = 1024


def has_embeddings(score_sets: Sequence[ScoreSet]) -> bool:
    """Return whether every set is computed from embeddings, which give a gallery cohort free."""
    return all(isinstance(scores.source, Embeddings) for scores in score_sets)


def is_gallery_cohort(score_sets: Sequence[ScoreSet]) -> bool:
    """Return whether every row of every set is one of the gallery's own references."""
    return all(np.all(scores.self_columns >= 0) for scores in score_sets)


def build_gallery_cohort(gallery: AlignedScores) -> list[ScoreSet]:
    """Return each matcher's scores of some subjects' first references against the gallery."""
    cohort = []
    for scores, order in zip(gallery.score_sets, gallery.subject_orders, strict=True):
        source = scores.source
        if not isinstance(source, Embeddings):
            raise InputError(
                f"{scores.name} holds scores, not embeddings, so its gallery cannot be compared "
                "with itself. Pass each matcher's gallery-against-gallery scores as `cohort`, with "
                "`all_against_all=True`."
            )
        subjects = order[select_evenly(len(order), _MAX_GALLERY_COHORT_SIZE)]
        columns = np.unique(scores.enrolment.subject_indices, return_index=True)[1][subjects]
        vectors = source.gallery[:, :-2] if source.metric == "euclidean" else source.gallery
        cohort.append(
            ScoreSet.from_embeddings(
                vectors[columns],
                vectors,
                scores.gallery_ids[columns],
                scores.gallery_ids,
                source.metric,
                all_against_all=False,
                validate=False,
                name=scores.name,
            ).evolve(self_columns=columns)
        )
    return cohort


def align_cohort(cohort: Sequence[ScoreSet], gallery: AlignedScores) -> AlignedScores:
    """Align `cohort`, or raise unless it holds complete non-mated rows against `gallery`."""
    aligned = AlignedScores.from_matchers(cohort, "cohort matcher")
    for scores in aligned.score_sets:
        scores.require_complete("A cohort")
    first, gallery_set = aligned.first_set, gallery.first_set
    labels = f"matcher 1 ({gallery_set.name})", f"the cohort ({first.name})"
    # A file of candidate lists names only the subjects that it lists.
    expected_ids = gallery_set.gallery_ids
    if gallery.has_lists:
        expected_ids = np.concatenate([expected_ids, first.gallery_ids])
    check_same_ids("gallery subject", expected_ids, first.gallery_ids, labels)
    if first.is_mated.any() and not is_gallery_cohort(aligned.score_sets):
        row = np.flatnonzero(first.is_mated)[0]
        raise InputError(
            f'Probe "{first.probe_ids[row]}", in row {row + 1} of {labels[1]}, has a mate in the '
            f"gallery ({first.is_mated.sum():,} of its probes do). A cohort holds probes of people "
            "who are not enrolled, or the gallery's own references with `all_against_all=True`."
        )
    return aligned


def load_cohort_scores(cohort: AlignedScores) -> FloatArray:
    """Return the non-mated similarities of `cohort`, thinned evenly to `MAX_COHORT_SCORES`."""
    first = cohort.first_set
    score_count = len(cohort.score_sets) * first.probe_count * first.gallery_size
    if (step := -(-score_count // MAX_COHORT_SCORES)) > 1:
        cohort = cohort.take(np.flatnonzero(first.probe_subject_indices % step == 0))
    trials = cohort.to_trials()
    return (
        np.where(trials.is_mated_pair, -np.inf, trials.scores)
        if first.is_mated.any()
        else trials.scores
    )
