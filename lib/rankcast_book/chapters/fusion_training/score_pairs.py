"""Load and transform the chapter's pair of matchers, and sample its scores for figures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rankcast._typing import FloatArray
from rankcast.datasets import load_matchers
from rankcast.fusion import AlignedScores, FusionModel
from rankcast.fusion.paper.pairs import find_non_mated_pairs, select_complete_trials
from rankcast.scores import ScoreSet

_MAX_NON_MATED_PAIRS = 20_000
_SURFACE_RESOLUTION = 120


def load_matcher_pair(dataset: str, subjects: int, seed: int) -> list[ScoreSet]:
    """Return the first two matchers of `dataset`. A single one gets a simulated second matcher."""
    matchers = load_matchers(dataset, subjects, seed)
    if len(matchers) > 1:
        return matchers[:2]
    (scores,) = matchers
    is_mated = scores.mate_indices[:, None] == scores.enrolment.subject_indices
    matrix = np.random.default_rng([seed, 1]).standard_normal(scores.shape) + 3 * is_mated
    simulated = scores.with_scores(matrix, name="simulated second matcher")
    return [scores, replace(simulated, origin="simulated")]


def sample_score_pairs(
    matchers: Sequence[ScoreSet], seed: int = 0
) -> tuple[FloatArray, FloatArray]:
    """Return all mated and some non-mated pairs, as (matcher, pair) in the matchers' units."""
    trials = select_complete_trials(AlignedScores.from_matchers(matchers).to_trials())
    non_mated = trials.scores[:, find_non_mated_pairs(trials)]
    indices = np.random.default_rng(seed).permutation(non_mated.shape[1])[:_MAX_NON_MATED_PAIRS]
    signs = np.array([[scores.sign] for scores in matchers])
    return signs * trials.mated_scores, signs * non_mated[:, indices]


def compute_surface(model: FusionModel, pairs: FloatArray) -> pd.DataFrame:
    """Return a model's fused scores on a grid over `pairs`. Columns are the first matcher's."""
    low, high = pairs.min(axis=1), pairs.max(axis=1)
    first, second = np.linspace(low, np.where(high > low, high, low + 1), _SURFACE_RESOLUTION).T
    signs = np.array([matcher_input.sign for matcher_input in model.inputs])
    similarities = signs[:, None, None] * np.array(np.meshgrid(first, second))
    return pd.DataFrame(model.combiner.fuse_scores(similarities), second, first)


def compute_weighted_sum(matchers: Sequence[ScoreSet], weight: float) -> ScoreSet:
    """Return eq. 4 at `weight` for two simulated matchers, whose scores need no scaling."""
    first, second = matchers
    matrix = weight * first.to_matrix() + (1 - weight) * second.to_matrix()
    return first.with_scores(matrix, name="weighted sum")


def reject_by_length(words: ScoreSet, max_difference: int = 1) -> ScoreSet:
    """Remove spelling scores whose word lengths differ by more than `max_difference` letters."""
    probe_lengths = np.strings.str_len(np.asarray(words.probe_names))
    word_lengths = np.strings.str_len(words.gallery_ids)
    is_rejected = np.abs(probe_lengths[:, None] - word_lengths) > max_difference
    matrix = np.where(is_rejected, np.nan, words.to_matrix())
    return words.with_scores(matrix, name=words.name, higher_is_better=words.sign > 0)
