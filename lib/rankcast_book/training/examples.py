"""Draw a pilot from a training data set, with the outcomes in larger galleries as its targets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.forecasting.features import MAX_TRAINING_GALLERY_SIZE, Features, extract_features
from rankcast.forecasting.network import Array
from rankcast.forecasting.preprocessing import preprocess_pilot
from rankcast.forecasting.summary import TOP_SCORE_COUNT, PilotSummary
from rankcast_book.training.datasets import NestedDataset
from rankcast_book.training.transforms import ScoreTransform, draw_log_uniform, draw_transform

DUPLICATE_PROBABILITY = 0.2
SAMPLED_KNOT_COUNT = 12
_KNOT_WEIGHTS = np.repeat([1, 0.3, 0.55, 1.4, 0.45], [8, 8, 14, 14, 8])
"""How often each knot is scored: most often in the high non-mated scores and just above them."""


class Targets(NamedTuple):
    """What happens to one pilot when each of three sets of distractors is added.

    In a batch, each field is a tensor with a leading axis for the pilot.

    Attributes
    ----------
    growths : ndarray of shape (3,)
        The number of distractors over the pilot's gallery size.
    grid_indices : ndarray of shape (12,)
        The grid points at which the loss is taken, in ascending order.
    exceeded_counts : ndarray of shape (3, probe_count)
        How many of those points the best of a probe's distractors reaches.
    fpir : ndarray of shape (3, 12)
        The fraction of all the data set's probes for which a distractor reaches each of them.
    pilot_indicators : ndarray of shape (probe_count,)
        The rank-1 indicator in the pilot, and 0 for a non-mated probe.
    tie_counts : ndarray of shape (probe_count,)
        Non-mated scores in the pilot that equal the mated score.
    retention : ndarray of shape (3, probe_count)
        The probability that a mate at rank 1 in the pilot stays there.
    rates : ndarray of shape (3,)
        The rank-1 rate of all the data set's probes.
    mated_positions : ndarray of shape (probe_count,)
        The fractional grid index of each mated score.
    is_mated, is_duplicate : ndarray of shape (probe_count,)
        Whether the probe has a mate, and whether its best non-mated score is an added duplicate.
    variance_factor : float
        Scales a variance over the pilot's probes to that of their difference from all probes.
    has_thresholds : bool
        Whether `fpir` is defined.
    """

    growths: Array
    grid_indices: Array
    exceeded_counts: Array
    fpir: Array
    pilot_indicators: Array
    tie_counts: Array
    retention: Array
    rates: Array
    mated_positions: Array
    is_mated: Array
    is_duplicate: Array
    variance_factor: Array
    has_thresholds: Array


def _draw_segments(
    rng: Generator, dataset: NestedDataset, probe_count: int
) -> tuple[IntArray, list[IntArray]]:
    """Draw the segments of the pilot's gallery, and three sets of other segments."""
    bounds = dataset.segment_bounds
    last_index = min(int(np.searchsorted(bounds, MAX_TRAINING_GALLERY_SIZE)), len(bounds) - 2)
    subject_count = probe_count / dataset.probes_per_subject
    first_index = min(int(np.searchsorted(bounds, 0.8 * subject_count)), last_index)
    end = first_index
    if rng.random() < 0.5:  # a pilot with distractors
        end += int(rng.beta(1.5, 1.8) * (last_index + 1 - first_index))
    elif rng.random() < 0.06:  # a pilot with more probes than enrolled subjects
        end = int(rng.integers(first_index + 1))
    pilot_segments = np.arange(end + 1)
    if end > first_index and rng.random() < 0.5:
        pilot_segments = np.delete(pilot_segments, rng.integers(first_index, end))
    other_segments = np.setdiff1d(np.arange(len(bounds)), pilot_segments)
    counts = np.ceil(len(other_segments) * rng.uniform([0.7, 0.3, 0], [1.15, 0.8, 0.45]))
    return pilot_segments, [other_segments[: int(count)] for count in counts]


def _add_duplicates(
    rng: Generator, scores: FloatArray, mated_pool: FloatArray
) -> tuple[FloatArray, BoolArray]:
    """Enrol a few probes' subjects again under other ids, or mislabel their mates."""
    scores, is_duplicate = scores.copy(), np.zeros(len(scores), dtype=bool)
    count = int(draw_log_uniform(rng, 1, 3 + min(0.03 * len(scores), 15)))
    rows = rng.choice(len(scores), count, replace=False)
    independence = rng.choice([1, 1, rng.random(), 0.03, 0])
    duplicates = (1 - independence) * scores[rows, 0] + independence * rng.choice(mated_pool, count)
    is_duplicate[rows] = duplicates > scores[rows, 1]
    merged = np.column_stack([duplicates, scores[rows, 1:]])
    scores[rows, 1:] = -np.sort(-merged, axis=1)[:, :TOP_SCORE_COUNT]
    if rng.random() < 0.2:
        scores[rows, 0] = scores[rows, -1]
    return scores, is_duplicate


def _count_ties(
    dataset: NestedDataset,
    segments: IntArray,
    transform: ScoreTransform,
    mated_scores: FloatArray,
    maxima: FloatArray,
) -> FloatArray:
    """Count each probe's non-mated ties with its mate, or give infinity if a score is higher."""
    counts = np.where(maxima > mated_scores, np.inf, 0)
    if len(rows := np.flatnonzero(maxima == mated_scores)):
        scores = transform.apply(dataset.top_scores[segments[:, None], rows].astype(float))
        counts[rows] = np.sum(scores == mated_scores[rows, None], axis=(0, 2))
    return counts


def draw_example(
    rng: Generator, dataset: NestedDataset, probe_count: int
) -> tuple[Features, Targets]:
    """Draw a pilot of `probe_count` probes, and pass it through the forecast's own pipeline."""
    pilot_segments, distractor_sets = _draw_segments(rng, dataset, probe_count)
    gallery_size = int(dataset.segment_sizes[pilot_segments].sum())
    total_count = len(dataset.mated_scores)
    enrolled_count = dataset.segment_bounds[pilot_segments[-1]] * dataset.probes_per_subject
    eligible_count = np.clip(enrolled_count, probe_count, total_count)
    if dataset.probes_per_subject > 1:
        eligible_count = probe_count
    rows = rng.choice(eligible_count, probe_count, replace=False)

    merged = np.hstack(list(dataset.top_scores[pilot_segments[:, None], rows]))
    top_scores = np.sort(merged, axis=1)[:, : -TOP_SCORE_COUNT - 1 : -1]
    scores = np.column_stack([dataset.mated_scores[rows], top_scores]).astype(float)
    transform = draw_transform(rng, scores)
    is_duplicate = np.zeros(probe_count, dtype=bool)
    if rng.random() < DUPLICATE_PROBABILITY and not transform.depends_on_pilot:
        scores, is_duplicate = _add_duplicates(rng, scores, dataset.mated_scores)
    scores = transform.apply(scores)
    if rng.random() < 0.1:  # a short candidate list
        list_length = rng.choice([1, 2, 4, 4, 5, 9, 9, 9, 10, 15])
        scores[:, list_length + 1 :] = scores[:, list_length, None]
    mated_fraction = rng.choice([1, 0, rng.uniform(0.05, 1)], p=[0.87, 0.06, 0.07])
    is_mated = rng.random(probe_count) < mated_fraction
    subject_count = -(-probe_count // dataset.probes_per_subject)
    mated_scores = np.where(is_mated, scores[:, 0], -np.inf)
    summary = PilotSummary(scores[:, 1:], mated_scores, is_mated, gallery_size, subject_count)
    pilot = preprocess_pilot(summary)

    if transform.depends_on_pilot:
        transform = ScoreTransform(lambda scores: scores, depends_on_pilot=True)
    segment_sets = [pilot_segments, *distractor_sets]
    raw_maxima = [
        dataset.segment_maxima[segments].max(axis=0).astype(float) for segments in segment_sets
    ]
    maxima = transform.apply(np.array(raw_maxima))
    all_mated_scores = transform.apply(dataset.mated_scores.astype(float))
    pilot_ties, *added_ties = (
        _count_ties(dataset, segments, transform, all_mated_scores, set_maxima)
        for segments, set_maxima in zip(segment_sets, maxima, strict=True)
    )
    indicators = 1 / (1 + pilot_ties + np.array(added_ties))
    tie_counts = np.nan_to_num(pilot_ties[rows], posinf=0)
    priorities = rng.standard_exponential(len(_KNOT_WEIGHTS)) / _KNOT_WEIGHTS
    grid_indices = np.sort(priorities[np.argsort(pilot.knots)].argsort()[:SAMPLED_KNOT_COUNT])
    # The margin lets a score reach the lattice point that it lies on, despite rounding errors.
    grid = (pilot.grid - 0.1 * pilot.step - 1e-14 * np.abs(pilot.grid))[grid_indices]
    exceeded_counts = np.searchsorted(grid, (maxima[1:] - pilot.center) / pilot.scale, "right")
    histograms = [np.bincount(counts, minlength=len(grid) + 1) for counts in exceeded_counts]
    score_grid = pilot.create_grid()
    targets = Targets(
        growths=np.array([dataset.segment_sizes[s].sum() for s in distractor_sets]) / gallery_size,
        grid_indices=grid_indices,
        exceeded_counts=exceeded_counts[:, rows],
        fpir=1 - np.cumsum(histograms, axis=1)[:, :-1] / total_count,
        pilot_indicators=is_mated / (1 + pilot_ties[rows]),
        tie_counts=tie_counts,
        retention=indicators[:, rows] * (1 + tie_counts),
        rates=indicators.mean(axis=1),
        mated_positions=score_grid.to_positions(pilot.center + pilot.scale * pilot.mated_scores),
        is_mated=is_mated,
        is_duplicate=is_duplicate,
        variance_factor=dataset.probes_per_subject * (1 - probe_count / total_count),
        has_thresholds=not transform.depends_on_pilot,
    )
    return extract_features(summary, pilot), targets


def shift_mated_scores(rng: Generator, dataset: NestedDataset) -> NestedDataset:
    """Make a real data set easier or harder, so that the network cannot memorize its rates."""
    mated_scores = dataset.mated_scores
    levels = np.linspace(0, 1, len(mated_scores))
    ranks = np.argsort(np.argsort(mated_scores + 1e-9 * rng.random(len(mated_scores))))
    new_ranks = (levels ** draw_log_uniform(rng, 0.4, 1.6) * (len(levels) - 1)).astype(int)
    return replace(dataset, mated_scores=np.sort(mated_scores)[new_ranks[ranks]])


def draw_batch(
    rng: Generator,
    simulated_datasets: Sequence[NestedDataset],
    real_datasets: Sequence[NestedDataset],
    real_fraction: float,
    batch_size: int,
) -> tuple[Features, Targets]:
    """Draw pilots with one probe count, and stack them. Pilots of real data come first."""
    probe_count = int(rng.choice([draw_log_uniform(rng, 10, 2049), draw_log_uniform(rng, 60, 500)]))
    pilot_count = int(np.ceil(batch_size * np.clip(150 / probe_count, 1 / 5, 1.25)))
    examples: list[tuple[Features, Targets]] = []
    real_datasets = [d for d in real_datasets if len(d.mated_scores) >= probe_count]
    while real_datasets and len(examples) < round(real_fraction * pilot_count):
        dataset = real_datasets[int(rng.integers(len(real_datasets)))]
        if rng.random() < 0.5:
            dataset = shift_mated_scores(rng, dataset)
        examples.append(draw_example(rng, dataset, probe_count))
    while len(examples) < pilot_count:
        dataset = simulated_datasets[int(rng.integers(len(simulated_datasets)))]
        if len(dataset.mated_scores) >= probe_count:
            examples.append(draw_example(rng, dataset, probe_count))
    features, targets = (
        [np.array(field, dtype=np.float32) for field in zip(*part, strict=True)]
        for part in zip(*examples, strict=True)
    )
    return Features(*features), Targets(*targets)  # type: ignore[arg-type]
