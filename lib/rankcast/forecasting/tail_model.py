"""The tail model: each probe's expected number of non-mated scores above any score."""

from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit

from rankcast._typing import FloatArray, IntArray
from rankcast.forecasting.features import Features, extract_features
from rankcast.forecasting.grid import ScoreGrid
from rankcast.forecasting.network import decode_tails, encode_pilot, load_weights
from rankcast.forecasting.preprocessing import preprocess_pilot
from rankcast.forecasting.score_scale import ScoreScale
from rankcast.forecasting.summary import (
    TOP_SCORE_COUNT,
    PilotSummary,
    check_not_normalized_per_probe,
    check_pilot_size,
    summarize_pilot,
)
from rankcast.parallel import generate_batches
from rankcast.scores import ScoreSet

DUPLICATE_PROBABILITY_RANGE = (0.15, 0.9)
"""Over this range, a suspected duplicate's score goes from counting fully to not at all."""
_PROBE_BATCH_SIZE = 64
_models: "WeakKeyDictionary[ScoreSet, TailModel]" = WeakKeyDictionary()


@dataclass(frozen=True)
class TailModel:
    """The non-mated tails of a pilot's probes, tabulated on a grid of similarities.

    Attributes
    ----------
    summary : PilotSummary
    probe_indices : ndarray of shape (row_count,)
        The probe of each row. A probe that has no non-mated score has no row.
    top_subject_indices : ndarray of shape (row_count, 16)
        The enrolled subject behind each top score, or -1.
    score_scale : ScoreScale
    grid : ScoreGrid
    log_exceedances : ndarray of shape (3, grid_size, row_count, 4)
        For the light, median and heavy scenario and each component, the log of the expected number
        of non-mated scores at or above a grid point, in another gallery of the pilot's size.
    tie_fractions : ndarray of shape (row_count,)
        Of the non-mated scores at or above a probe's mated score, the fraction equal to it.
    duplicate_probabilities : ndarray of shape (row_count,)
        The probability that a probe's best non-mated candidate is its own subject.
    """

    summary: PilotSummary
    probe_indices: IntArray
    top_subject_indices: IntArray
    score_scale: ScoreScale
    grid: ScoreGrid
    log_exceedances: FloatArray
    tie_fractions: FloatArray
    duplicate_probabilities: FloatArray

    @property
    def duplicate_weights(self) -> FloatArray:
        """How far each probe's best non-mated score is discounted, from 0 to 1."""
        return _compute_duplicate_weights(self.duplicate_probabilities)

    def predict_exceedances(self, scores: float | FloatArray, scenario: float = 0) -> FloatArray:
        """Predict the expected number of non-mated scores at or above `scores`.

        Parameters
        ----------
        scores : float or ndarray of shape (row_count,)
            One similarity for all probes, or one for each.
        scenario : float
            0 for the median tails, -1 for the light ones and 1 for the heavy ones. Other values
            scale the deviation from the median.

        Returns
        -------
        ndarray of shape (row_count, 4)
            For each component, in another gallery of the pilot's size.
        """
        positions = self.grid.to_positions(scores)
        indices = np.minimum(positions.astype(int), len(self.grid.scores) - 2)
        fractions = np.asarray(positions - indices)[..., None]
        rows = np.arange(len(self.probe_indices)) if np.ndim(scores) else slice(None)

        def interpolate(table: FloatArray) -> FloatArray:
            return (1 - fractions) * table[indices, rows] + fractions * table[indices + 1, rows]

        log_exceedances = interpolate(self.log_exceedances[1])
        if scenario:
            extreme = interpolate(self.log_exceedances[2 if scenario > 0 else 0])
            log_exceedances += abs(scenario) * (extreme - log_exceedances)
        return np.exp(log_exceedances.clip(max=30))


class _NetworkOutputs(NamedTuple):
    """The fields of `TailModel` that one pass through the pipeline gives."""

    score_scale: ScoreScale
    grid: ScoreGrid
    log_exceedances: FloatArray
    tie_fractions: FloatArray
    duplicate_probabilities: FloatArray


def _compute_duplicate_weights(duplicate_probabilities: FloatArray) -> FloatArray:
    return np.interp(duplicate_probabilities, DUPLICATE_PROBABILITY_RANGE, (0, 1))


def _discount_best_scores(summary: PilotSummary, weights: FloatArray) -> PilotSummary:
    """Move each top score towards the next by `weights`. A weight of 1 removes the best score."""
    top_scores = summary.top_scores
    next_scores = np.column_stack([top_scores[:, 1:], top_scores[:, -1]])
    blended = top_scores + weights[:, None] * (next_scores - top_scores)
    return replace(summary, top_scores=np.where(weights[:, None] == 1, next_scores, blended))


def _run_network(summary: PilotSummary) -> _NetworkOutputs:
    """Preprocess `summary`, extract its features, and average the ensemble's outputs."""
    weights, pilot = load_weights(), preprocess_pilot(summary)
    features = Features(*(values[None, None] for values in extract_features(summary, pilot)))
    encoding = encode_pilot(weights, features)
    grid, tables = (encoding.grid[:, :, None], features.grid_scores[:, :, None]), []
    for rows in generate_batches(features.probes.shape[2], _PROBE_BATCH_SIZE):
        probes = encoding.probes[:, :, rows], features.probe_scores[:, :, rows]
        outputs = decode_tails(weights, *probes, *grid)
        medians, deviations = (values.mean(axis=0)[0].swapaxes(0, 1) for values in outputs)
        tables.append([medians - deviations[..., :1], medians, medians + deviations[..., 1:]])
    score_grid = pilot.create_grid()
    scores, indices = np.unique(score_grid.scores, return_index=True)
    return _NetworkOutputs(
        pilot.score_scale,
        replace(score_grid, scores=scores),
        np.minimum.accumulate(np.concatenate(tables, axis=2), axis=1)[:, indices],
        expit(encoding.tie_logits.mean(axis=0)[0]),
        expit(encoding.duplicate_logits.mean(axis=0)[0]),
    )


def fit_tail_model(scores: ScoreSet, probe_indices: IntArray | None = None) -> TailModel:
    """Summarize, preprocess, extract features and run the network.

    If the network suspects duplicate enrolments, it runs again with their scores discounted.

    Parameters
    ----------
    scores : ScoreSet
        The pilot: a matrix, embeddings or candidate lists.
    probe_indices : ndarray of int, optional
        The probes to model. The default is all of them, and that model is cached.
    """
    if probe_indices is None:
        if scores not in _models:
            _models[scores] = fit_tail_model(scores, np.arange(scores.probe_count))
        return _models[scores]
    top_scores, top_subject_indices = scores.find_top_non_mated(TOP_SCORE_COUNT)
    summary, probe_indices = summarize_pilot(scores, top_scores, probe_indices)
    check_pilot_size(scores, summary.subject_count)
    check_not_normalized_per_probe(summary, scores.name)
    outputs = _run_network(summary)
    duplicate_probabilities, score_scale = outputs.duplicate_probabilities, outputs.score_scale
    if (weights := _compute_duplicate_weights(duplicate_probabilities)).any():
        outputs = _run_network(_discount_best_scores(summary, weights))
    return TailModel(
        summary=summary,
        probe_indices=probe_indices,
        top_subject_indices=top_subject_indices[probe_indices],
        score_scale=score_scale,
        grid=outputs.grid,
        log_exceedances=outputs.log_exceedances,
        tie_fractions=outputs.tie_fractions,
        duplicate_probabilities=duplicate_probabilities,
    )
