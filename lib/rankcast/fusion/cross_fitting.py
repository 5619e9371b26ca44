"""Out-of-fold fused scores of the training probes, from which a model forecasts its threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.fusion.codec import JsonKey
from rankcast.fusion.trials import Trials
from rankcast.scores import ScoreSet

# The ways to apply a model. The strings are keys of the model file.
NO_COHORT, PROBE_COHORT, GALLERY_COHORT = "alone", "with_cohort", "with_gallery_cohort"

MIN_SUBJECTS = 20
MAX_STORED_PROBES = 4000
CANDIDATE_COUNT = 16
_SIGNIFICANT_DIGITS = 6


@dataclass(frozen=True)
class CrossFittedScores:
    """An anonymous summary of each training probe's out-of-fold fused scores. NaN is missing.

    A cohort changes only the mated scores here: the context method shifts its scores with a cohort
    so that the top non-mated ones are distributed as they are without it.

    Attributes
    ----------
    mated_scores : dict of str to ndarray of shape (probe_count,)
        For each of `NO_COHORT`, `PROBE_COHORT` and `GALLERY_COHORT` that the model supports.
    non_mated_scores : ndarray of shape (probe_count, 16)
        The top non-mated scores, best first.
    subject_indices : ndarray of shape (probe_count,)
        Each probe's subject: below `gallery_size` if it is enrolled.
    gallery_size : int
    """

    mated_scores: Annotated[dict[str, FloatArray], JsonKey("mated")]
    non_mated_scores: Annotated[FloatArray, JsonKey("non_mated")]
    subject_indices: Annotated[IntArray, JsonKey("subjects")]
    gallery_size: Annotated[int, JsonKey("gallery_size")]

    @classmethod
    def from_scores(
        cls, mated_scores: Mapping[str, FloatArray], non_mated_scores: FloatArray, trials: Trials
    ) -> Self:
        """Round the scores of `trials`, in which `-inf` is missing, and hide the order of ids."""
        is_mated = trials.mate_indices >= 0
        rng, keys = np.random.default_rng(0), np.empty(len(is_mated), int)
        for mask, offset in (is_mated, 0), (~is_mated, trials.gallery_size):
            subjects, inverse = np.unique(trials.subject_indices[mask], return_inverse=True)
            keys[mask] = offset + rng.permutation(len(subjects))[inverse]
        rows = rng.permutation(len(keys))[:MAX_STORED_PROBES]
        finite = non_mated_scores[non_mated_scores > -np.inf]
        score_range = np.ptp(finite) if len(finite) else 0
        decimals = _SIGNIFICANT_DIGITS - int(np.log10(score_range or 1))

        def round_scores(scores: FloatArray) -> FloatArray:
            return np.where(scores > -np.inf, scores, np.nan)[rows].astype(float).round(decimals)

        return cls(
            {mode: round_scores(scores) for mode, scores in mated_scores.items()},
            round_scores(-np.sort(-non_mated_scores, axis=1)),
            keys[rows],
            trials.gallery_size,
        )

    def to_score_set(self, mode: str, name: str) -> ScoreSet:
        """Return the scores for `mode` as candidate lists against a gallery with numbered ids."""
        scores = np.column_stack([self.mated_scores[mode], self.non_mated_scores])
        # Who the non-mated candidates were is not stored, so the mate's successors represent them.
        indices = (self.subject_indices[:, None] + np.arange(scores.shape[1])) % self.gallery_size
        return ScoreSet.from_candidates(
            scores,
            indices,
            probe_ids=self.subject_indices,
            gallery_ids=np.arange(self.gallery_size),
            higher_is_better=True,
            all_against_all=False,
            missing_value="none",
            validate=False,
            name=name,
        )


def select_summary_columns(fused: FloatArray, mate_indices: IntArray) -> tuple[IntArray, BoolArray]:
    """Return the columns of each row's mate and top non-mated scores, and which have a score."""
    rows, is_mated = np.arange(len(fused)), mate_indices >= 0
    non_mated = fused.copy()
    non_mated[rows[is_mated], mate_indices[is_mated]] = -np.inf
    count = min(CANDIDATE_COUNT, fused.shape[1] - 1)
    columns = non_mated.argpartition(-count)[:, -count:]
    has_mated_score = is_mated & (fused[rows, mate_indices] > -np.inf)
    has_score = np.take_along_axis(non_mated, columns, 1) > -np.inf
    return np.column_stack([mate_indices, columns]), np.column_stack([has_mated_score, has_score])


def combine_fold_scores(
    final_scores: FloatArray, fold_scores: Sequence[FloatArray], half: BoolArray
) -> FloatArray:
    """Return each probe's scores from the fold that was not trained on it, on the final scale.

    `fold_scores` come from fits to the probes `half` and `~half`. A fold has a scale of its own, so
    its quantiles are mapped to the final model's, on the probes that both were trained on.
    """
    combined = np.full(final_scores.shape, -np.inf)
    for scores, is_training in zip(fold_scores, (half, ~half), strict=True):
        is_scored = (scores > -np.inf) & (final_scores > -np.inf)
        is_reference, is_held_out = (is_scored & m[:, None] for m in (is_training, ~is_training))
        if not is_reference.any():
            continue
        source, target = np.sort(scores[is_reference]), np.sort(final_scores[is_reference])
        slope = np.ptp(target) / (np.ptp(source) or 1)
        held_out = scores[is_held_out]
        excess = held_out - held_out.clip(source[0], source[-1])
        combined[is_held_out] = np.interp(held_out, source, target) + slope * excess
    return combined
