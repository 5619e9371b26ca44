"""Infer from the mates' ranks whether higher or lower scores are better."""

import numpy as np

from rankcast._typing import FloatArray
from rankcast.errors import InputError
from rankcast.scores.blocks import Outcomes

MIN_WIN_PROBABILITY = 0.6


def compute_mate_win_probability(outcomes: Outcomes) -> float:
    """Return the probability that a mate outscores a non-mate of its probe. Ties count as half."""
    is_scored = outcomes.has_mated_score
    loss_count = (outcomes.higher_ranked_counts + outcomes.tied_counts / 2)[is_scored].sum()
    comparison_count = outcomes.non_mated_counts[is_scored].sum()
    return float(round(1 - loss_count / comparison_count, 12)) if comparison_count else 0.5


def infer_sign(win_probability: float) -> int:
    """Return +1 for similarities, -1 for distances, or 0 if `win_probability` is near 0.5."""
    if max(win_probability, 1 - win_probability) < MIN_WIN_PROBABILITY:
        return 0
    return 1 if win_probability > 0.5 else -1


def require_sign(win_probability: float, name: str, notes: tuple[str, ...]) -> int:
    """Return `infer_sign`, or raise an error that repeats the reader's `notes` if it is 0."""
    if sign := infer_sign(win_probability):
        return sign
    raise InputError(
        f"{name}: cannot tell whether higher or lower scores are better, because a mate "
        f"outscores a non-mate {win_probability:.0%} of the time. That is near random, so first "
        f"check the ids and which column is which. {''.join(f'{note} ' for note in notes)}"
        "Embeddings need `metric`. If the matcher really is that weak, pass `higher_is_better`."
    )


def compute_pooled_win_probability(mated_scores: FloatArray, non_mated_scores: FloatArray) -> float:
    """Return the probability that a mated score exceeds a non-mated score of any probe (AUC)."""
    if not len(mated_scores) or not len(non_mated_scores):
        return 0.5
    ordered = np.sort(non_mated_scores)
    positions = ordered.searchsorted(mated_scores) + ordered.searchsorted(mated_scores, "right")
    return float(round(positions.mean() / (2 * len(ordered)), 12))
