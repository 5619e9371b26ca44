"""Step 3 of the pipeline: the network's inputs, for each probe, each grid point and the pilot."""

from typing import NamedTuple

import numpy as np

from rankcast._typing import FloatArray
from rankcast.forecasting.preprocessing import (
    MATED_QUANTILE_LEVELS,
    MAX_TRAINING_PROBE_COUNT,
    NON_MATED_KNOT_COUNT,
    PreprocessedPilot,
)
from rankcast.forecasting.summary import PilotSummary

TOP_SCORE_INDICES = [0, 1, 2, 4, 8, 15]
MAX_TRAINING_GALLERY_SIZE = 2**19
_MAX_STANDARD_SCORE = 1e9


class Features(NamedTuple):
    """The network's inputs for one pilot, in single precision.

    Attributes
    ----------
    probes : ndarray of shape (probe_count, 66)
    grid : ndarray of shape (52, 6)
        The coordinates of each grid point.
    pilot : ndarray of shape (217,)
    probe_scores : ndarray of shape (probe_count, 4)
        The mated, best and last top score in standard units, and the scale of the top scores.
    grid_scores : ndarray of shape (52,)
        The grid in standard units.
    """

    probes: FloatArray
    grid: FloatArray
    pilot: FloatArray
    probe_scores: FloatArray
    grid_scores: FloatArray


def _count_exceedances(sorted_scores: FloatArray, scores: FloatArray, decay: float) -> FloatArray:
    """Count the `sorted_scores` at or above each score, with linear interpolation between them.

    Above the highest, the count falls to zero over the distance `decay`.
    """
    first_indices = np.flatnonzero(np.diff(sorted_scores, prepend=-np.inf))
    values = np.append(sorted_scores[first_indices], sorted_scores[-1] + decay)
    return np.interp(scores, values, np.append(len(sorted_scores) - first_indices, 0))


def compute_coordinates(pilot: PreprocessedPilot, scores: FloatArray) -> FloatArray:
    """Express each score on six monotone scales, along a new last axis.

    The first three are linear near the center of the top scores, the tail and the typical best
    score. The fourth expands the range below the maximum, where bounded scores concentrate. The
    last two depend only on ranks among the non-mated and the mated scores.
    """
    probe_count = len(pilot.top_scores)
    pseudocount = 0.3 * max(1, probe_count / MAX_TRAINING_PROBE_COUNT)
    typical_best = np.median(np.maximum(pilot.mated_scores, pilot.top_scores[:, 0]))
    decay = pilot.step or pilot.tail_scale
    non_mated_counts = _count_exceedances(pilot.pooled_scores, scores, decay)
    mated_logits = np.zeros_like(scores)
    if len(mated_scores := np.sort(pilot.mated_scores[pilot.is_mated])):
        counts = _count_exceedances(mated_scores, scores, pilot.maximum_spacing)
        mated_logits = np.log((len(mated_scores) - counts + pseudocount) / (counts + pseudocount))
    coordinates = [
        np.arcsinh(scores) / 3,
        np.arcsinh((scores - pilot.tail_origin) / (3 * pilot.tail_scale)) / 2,
        np.arcsinh(2 * scores / (abs(typical_best) + 1)) / 2,
        (
            np.arcsinh((scores - pilot.maximum) / pilot.maximum_spacing)
            + np.arcsinh(pilot.maximum / pilot.maximum_spacing)
        )
        / 4,
        -np.log((non_mated_counts + pseudocount) / probe_count) / 3,
        mated_logits / 4,
    ]
    return np.stack(coordinates, axis=-1).clip(-6, 6)


def extract_features(summary: PilotSummary, pilot: PreprocessedPilot) -> Features:
    """Compute the network's inputs from a preprocessed pilot."""
    top_scores, probe_count = pilot.top_scores, len(pilot.top_scores)
    scores = np.column_stack([pilot.mated_scores, top_scores[:, TOP_SCORE_INDICES]])
    coordinates = compute_coordinates(pilot, np.append(scores, pilot.knots))
    score_coordinates, knot_coordinates = np.split(coordinates, [scores.size])

    row_scales = (top_scores[:, 1:8] - top_scores[:, -1:]).mean(axis=1) + 0.02 + pilot.step / 4
    row_scores = (scores - top_scores[:, -1:]) / row_scales[:, None]
    tie_fractions = np.mean(np.diff(top_scores) == 0, axis=1)
    is_tied_mate = pilot.is_mated & (pilot.mated_scores[:, None] == top_scores[:, :8]).any(axis=1)
    is_maximum = scores[:, :2] == scores.max()
    probe_features = np.column_stack(
        [
            score_coordinates.reshape(probe_count, -1),
            np.arcsinh(row_scores[:, :-1]) / 2,
            np.arcsinh(row_scores[:, :1] - row_scores[:, 1:4]) / 2,
            np.log(0.02 - np.diff(row_scores[:, 1:])) / 2,
            np.arcsinh(scores[:, :1] - scores[:, 1:4]) / 2,
            np.log(row_scales) / 2,
            tie_fractions,
            is_tied_mate,
            is_maximum,
            pilot.is_mated,
            np.tanh(4 * (row_scores[:, 0] - row_scores[:, 1])),
        ]
    )

    order_statistic_count = NON_MATED_KNOT_COUNT + len(MATED_QUANTILE_LEVELS)
    knot_gaps = np.abs(np.diff(pilot.knots[:order_statistic_count]))
    pilot_features = np.concatenate(
        [
            knot_coordinates[:order_statistic_count].ravel(),
            np.log(knot_gaps + 1e-5) / 4,
            [
                np.log(min(summary.gallery_size, MAX_TRAINING_GALLERY_SIZE) / 1000) / 2,
                np.log(min(probe_count, MAX_TRAINING_PROBE_COUNT) / 200),
                np.log(min(probe_count / summary.subject_count, 6)),
                np.log(pilot.tail_scale) / 2,
                np.log(pilot.step + 0.01) / 2,
                tie_fractions.mean(),
                np.log1p(is_maximum.sum()) / 3,
                pilot.is_mated.mean(),
            ],
        ]
    )
    probe_scores = np.column_stack([scores[:, [0, 1, -1]], row_scales])
    return Features(
        probes=probe_features.clip(-6, 6).astype(np.float32),
        grid=knot_coordinates[np.argsort(pilot.knots)].astype(np.float32),
        pilot=pilot_features.clip(-6, 6).astype(np.float32),
        probe_scores=_to_single_precision(probe_scores),
        grid_scores=_to_single_precision(pilot.grid),
    )


def _to_single_precision(scores: FloatArray) -> FloatArray:
    return scores.clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE).astype(np.float32)
