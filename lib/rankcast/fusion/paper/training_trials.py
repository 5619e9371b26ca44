"""The memory layout of trials for the branch-and-bound search for the best impostor."""

from typing import NamedTuple

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.fusion.paper.pairs import MinMaxScaler, find_non_mated_pairs
from rankcast.fusion.paper.perceptron import CHUNK_SIZE
from rankcast.fusion.trials import Trials
from rankcast.parallel import generate_batches

_SCORE_BATCH_SIZE = 2**17


class TrainingTrials(NamedTuple):
    """Scaled complete trials, with each trial's likeliest best impostors first.

    Compiled functions take the slice `training_trials[:]`, which is a `TrialArrays`.

    Attributes
    ----------
    mated_pairs : ndarray of shape (trial_count, matcher_count)
    chunks : ndarray of shape (trial_count, chunk_count, matcher_count, CHUNK_SIZE)
        The non-mated pairs.
    non_mated_counts : ndarray of shape (trial_count,)
    boxes : ndarray of shape (trial_count, level_count, 2, matcher_count)
        At level k, the lower and upper corners of the bounding box of chunks 2^k onwards.
    """

    mated_pairs: FloatArray
    chunks: FloatArray
    non_mated_counts: IntArray
    boxes: FloatArray

    @classmethod
    def from_trials(cls, trials: Trials, scaler: MinMaxScaler) -> "TrainingTrials":
        """Scale, sort and chunk the output of `select_complete_trials`."""
        matcher_count, trial_count, subject_count = trials.scores.shape
        is_non_mated, chunk_count = find_non_mated_pairs(trials), -(-subject_count // CHUNK_SIZE)
        level_starts = CHUNK_SIZE << np.arange((chunk_count - 1).bit_length())
        chunks = np.empty((trial_count, chunk_count, matcher_count, CHUNK_SIZE), np.float32)
        boxes = np.empty((trial_count, len(level_starts), 2, matcher_count))
        for rows in generate_batches(trial_count, _SCORE_BATCH_SIZE // subject_count):
            pairs = scaler.transform(trials.scores[:, rows]).astype(np.float32)
            pairs = _sort_by_max_z_score(pairs, is_non_mated[rows], chunk_count * CHUNK_SIZE)
            chunked = pairs.reshape(matcher_count, -1, chunk_count, CHUNK_SIZE)
            chunks[rows] = chunked.transpose(1, 2, 0, 3)
            for corner, extremum in enumerate((np.minimum, np.maximum)):
                reversed_levels = extremum.reduceat(pairs, level_starts, axis=2)[:, :, ::-1]
                suffix_extrema = extremum.accumulate(reversed_levels, axis=2)[:, :, ::-1]
                boxes[rows, :, corner] = suffix_extrema.transpose(1, 2, 0)
        # Rounded like the non-mated pairs, so that ties are preserved.
        mated_pairs = scaler.transform(trials.mated_scores).astype(np.float32)
        return cls(mated_pairs.T.astype(float, order="C"), chunks, is_non_mated.sum(axis=1), boxes)


def _sort_by_max_z_score(pairs: FloatArray, is_non_mated: BoolArray, width: int) -> FloatArray:
    """Sort each row's non-mated pairs by highest z-score, padding to `width` with the last."""
    counts = is_non_mated.sum(axis=1, keepdims=True)
    centered = np.where(is_non_mated, pairs, 0)
    centered -= centered.sum(axis=2, keepdims=True) / counts.astype(np.float32)
    centered *= is_non_mated
    centered /= np.sqrt(np.einsum("mps,mps->mp", centered, centered))[:, :, None] + 1e-20
    # A 16-bit key gets a radix sort, which is stable, so every processor gives the same order.
    keys = (15_000 * (1 - centered.max(axis=0))).astype(np.uint16)
    order = np.argsort(np.where(is_non_mated, keys, 2**16 - 1), axis=1, kind="stable")
    row_offsets = np.arange(len(order))[:, None] * order.shape[1]
    order += row_offsets
    indices = np.minimum(np.arange(width), counts - 1) + row_offsets
    return pairs.reshape(len(pairs), -1).take(order.take(indices), axis=1)
