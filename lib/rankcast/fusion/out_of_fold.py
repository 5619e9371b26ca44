"""Out-of-fold fused scores that keep their ids, to compare fusion with its own matchers."""

from collections.abc import Sequence

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.fusion.alignment import AlignedScores
from rankcast.fusion.cross_fitting import CANDIDATE_COUNT, combine_fold_scores
from rankcast.fusion.fused import build_fused_lists
from rankcast.fusion.model import FusionModel
from rankcast.fusion.training import fit_fusion
from rankcast.scores import ScoreSet


def cross_fit_scores(model: FusionModel, matchers: Sequence[ScoreSet], seed: int = 0) -> ScoreSet:
    """Fuse each half of the training probes, with no cohort, by a refit to the other half.

    Parameters
    ----------
    model : FusionModel
        Its method is refitted, and the scores are on its scale.
    matchers : sequence of ScoreSet
        The scores that `model` was trained on.
    seed : int
        Seed of the split and of the refits.

    Returns
    -------
    ScoreSet
        Each probe's mated score and 16 best non-mated scores in the whole gallery, with the first
        matcher's ids and probe order.
    """
    aligned = AlignedScores.from_matchers(matchers)
    aligned = aligned.with_directions([matcher_input.sign for matcher_input in model.inputs])
    aligned = aligned.with_common_gallery() if aligned.has_lists else aligned
    subjects = aligned.first_set.probe_subject_indices
    half = np.random.default_rng(seed).permutation(subjects.max() + 1)[subjects] % 2 == 0
    folds = [
        fit_fusion(aligned.take(np.flatnonzero(m)).score_sets, model.method, seed, cross_fit=False)
        for m in (half, ~half)
    ]
    final_scores, _ = _list_fused_scores(model, aligned)
    fold_scores, fold_indices = zip(*(_list_fused_scores(f, aligned) for f in folds), strict=True)
    scores = combine_fold_scores(final_scores, fold_scores, half)
    indices = np.where(half[:, None], fold_indices[1], fold_indices[0])
    template = aligned.first_set if aligned.has_lists else matchers[0]
    name = f"fused ({model.method})"
    return build_fused_lists(template, aligned, scores, indices, name).evolve(top_k=CANDIDATE_COUNT)


def _list_fused_scores(model: FusionModel, aligned: AlignedScores) -> tuple[FloatArray, IntArray]:
    """Return each probe's fused mated score and top non-mated scores, and their subjects."""
    fused = model.apply(aligned.score_sets, check_units=False)
    scores, indices = fused.find_top_non_mated(CANDIDATE_COUNT)
    mated_scores = fused.outcomes.mated_scores
    return np.column_stack([mated_scores, scores]), np.column_stack([fused.mate_indices, indices])
