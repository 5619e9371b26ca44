"""The probability that each probe's mate is within a rank, in a gallery of any size."""

import numpy as np
from scipy.special import gammaincc

from rankcast._typing import FloatArray
from rankcast.errors import InputError
from rankcast.forecasting.intervals import RateEstimate, compute_scenario, load_calibration
from rankcast.forecasting.network import COMPONENT_WEIGHTS
from rankcast.forecasting.tail_model import fit_tail_model
from rankcast.metrics import (
    compute_rank_indicators,
    compute_subgallery_rank_indicators,
    compute_subgallery_rank_probability,
)
from rankcast.scores import ScoreSet

MAX_RANK = 10_000
# A quadrature rule for the mate's position among its ties, dense near the top, where it can win.
_TIE_EDGES = np.linspace(0, 1, 9) ** 2
_TIE_POSITIONS, _TIE_WEIGHTS = (_TIE_EDGES[1:] + _TIE_EDGES[:-1]) / 2, np.diff(_TIE_EDGES)
_CENSORED_RANK_COUNT = 32


def _compute_subgallery_probabilities(
    scores: ScoreSet, gallery_size: int, rank: int, scenario: float
) -> FloatArray:
    """Average over every smaller gallery, for each mated probe.

    A mate that was cut off has a rank between the list's end and the gallery's. The light and
    heavy scenarios take those extremes, and the median a rank whose logarithm is uniform.
    """
    sizes, outcomes = np.array([gallery_size]), scores.outcomes
    probabilities = compute_subgallery_rank_indicators(scores, sizes, rank)[:, 0]
    is_censored = (~outcomes.has_mated_score & (scores.censoring_bounds > -np.inf))[scores.is_mated]
    if is_censored.any() and gallery_size < scores.gallery_size:
        non_mated_count = scores.gallery_size - 1
        listed_counts = outcomes.non_mated_counts[scores.is_mated][is_censored]
        listed_counts, indices = np.unique(
            listed_counts.clip(1, non_mated_count), return_inverse=True
        )
        counts = np.geomspace(listed_counts, non_mated_count, _CENSORED_RANK_COUNT).round()
        counts = counts if not scenario else counts[[-1 if scenario > 0 else 0]]
        table = compute_subgallery_rank_probability(
            counts.astype(int).ravel(), non_mated_count, sizes, rank
        )
        probabilities[is_censored] = table.reshape(counts.shape).mean(axis=0)[indices]
    return probabilities


def _compute_retention(
    scores: ScoreSet, gallery_size: float, rank: int, scenario: float
) -> FloatArray:
    """For each probe, the probability that a mate within `rank` in the pilot stays there.

    The number of added subjects that outscore the mate is a mixture of Poisson counts.
    """
    model, outcomes = fit_tail_model(scores), scores.outcomes
    higher_counts = outcomes.higher_ranked_counts[model.probe_indices, None]
    tied_counts = outcomes.tied_counts[model.probe_indices, None]
    exceedances = model.predict_exceedances(model.summary.mated_scores, scenario)
    # Far inside the pilot's own scores, the observed count is more precise than the network.
    margins = (1 + abs(scenario) / 2) * np.sqrt(higher_counts + tied_counts)
    exceedances = exceedances.clip(
        higher_counts - margins,
        np.where(higher_counts > 0, higher_counts + tied_counts + 3 * margins + 3, np.inf),
    )
    exceedances *= gallery_size / scores.gallery_size - 1
    free_slots = (rank - higher_counts).clip(min=1)
    tie_positions = _TIE_POSITIONS * np.minimum(free_slots / (tied_counts + 1), 1)
    tie_fractions = model.tie_fractions[:, None]
    means = exceedances[:, None] * (1 - tie_fractions * (1 - tie_positions))[..., None]
    slots = (free_slots - np.floor(tie_positions * (tied_counts + 1)))[..., None]
    probabilities = np.exp(-means) if rank == 1 else gammaincc(slots, means)
    retention = np.ones(scores.probe_count)
    retention[model.probe_indices] = probabilities @ COMPONENT_WEIGHTS @ _TIE_WEIGHTS
    return retention.clip(max=1)


def compute_rank_probabilities(
    scores: ScoreSet, gallery_size: float, rank: int, scenario: float = 0
) -> FloatArray:
    """For each mated probe, the probability that its mate is within `rank` in `gallery_size`.

    It is exact up to the pilot's gallery size. Beyond that, the tail model's `scenario` gives the
    scores of the added subjects.
    """
    if rank > MAX_RANK and gallery_size > scores.gallery_size:
        raise InputError(f"`rank` must be at most {MAX_RANK:,} in a forecast, but got {rank:,}.")
    if gallery_size < scores.gallery_size:
        return _compute_subgallery_probabilities(
            scores, max(round(gallery_size), 1), rank, scenario
        )
    indicators = compute_rank_indicators(scores, rank)
    if gallery_size == scores.gallery_size:
        return indicators
    return indicators * _compute_retention(scores, gallery_size, rank, scenario)[scores.is_mated]


def compute_scenario_probabilities(
    scores: ScoreSet, gallery_size: float, rank: int, level: float
) -> list[FloatArray]:
    """Return `compute_rank_probabilities` for the light, median and heavy tails at `level`."""
    extreme = compute_scenario(level, load_calibration().rate_scale)
    return [
        compute_rank_probabilities(scores, gallery_size, rank, scenario)
        for scenario in (-extreme, 0, extreme)
    ]


def estimate_rate(scores: ScoreSet, gallery_size: float, rank: int, level: float) -> RateEstimate:
    """Estimate the identification rate within `rank` in a gallery of `gallery_size`."""
    light, median, heavy = compute_scenario_probabilities(scores, gallery_size, rank, level)
    subject_indices = scores.probe_subject_indices[scores.is_mated]
    return RateEstimate(median, subject_indices, heavy.mean(), light.mean())
