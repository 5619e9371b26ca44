"""Simulate the training data sets, in parallel and each from its own seed."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rankcast._typing import IntArray
from rankcast.forecasting.preprocessing import MAX_TRAINING_PROBE_COUNT
from rankcast.forecasting.summary import TOP_SCORE_COUNT
from rankcast_book.training.datasets import NestedDataset, write_dataset
from rankcast_book.training.simulators.embeddings import create_embedding_matcher
from rankcast_book.training.simulators.parametric import simulate_parametric_dataset
from rankcast_book.training.simulators.sampling import Matcher, Sampler, Scorer
from rankcast_book.training.simulators.sequences import create_edit_matcher, create_overlap_matcher

SIMULATOR_CYCLE = ("embedding",) * 10 + ("overlap",) * 4 + ("edit",) + ("parametric",) * 5
"""Data set `i` comes from the simulator at `i` modulo the length of this cycle."""
MIN_SEGMENT_COUNT = 10
MAX_SEGMENT_COUNTS = {"embedding": 17, "overlap": 16, "edit": 13, "parametric": 26}
"""The first segment has 20 to 40 subjects, so 16 segments reach about a million."""
_MATCHER_FACTORIES = {
    "embedding": create_embedding_matcher,
    "overlap": create_overlap_matcher,
    "edit": create_edit_matcher,
}
_MAX_EXTRA_SEGMENT_COUNT = 3
_GROUP_COUNT = 2048
_GPU_WORKER_COUNT = 5


def _find_noise_level(sampler: Sampler, matcher: Matcher, size: int) -> float:
    """Search for a noise level at which the matcher has a random, plausible rank-1 rate."""
    rng = sampler.rng
    target_rate = rng.uniform(0.1, 0.5) if rng.random() < 0.08 else 1 - 0.55 * rng.random() ** 1.8
    gallery_size = min(int(sampler.draw_log_uniform(500, 20_000)), size)
    subjects, noise = torch.arange(128, device=sampler.device), 0.5
    for factor in (3, 1.8, 1.35, 1.17):
        scores = matcher.create_scorer(noise, subjects, gallery_size)(0, gallery_size)
        rate = (scores.argmax(1) == subjects).float().mean()
        noise = noise * factor if rate > target_rate else noise / factor
    return noise * rng.uniform(0.75, 1.05)


def _find_top_scores(scorer: Scorer, start: int, stop: int, chunk_size: int) -> Tensor:
    """Find each probe's top scores in a range of columns, among the maxima of column groups.

    Two of a probe's top scores seldom share one of the 2,048 groups, and the best is always kept.
    """
    maxima = []
    for chunk_start in range(start, stop, chunk_size):
        scores = scorer(chunk_start, min(chunk_start + chunk_size, stop))
        grouped_count = scores.shape[1] // _GROUP_COUNT * _GROUP_COUNT
        maxima.append(scores[:, grouped_count:])
        if grouped_count:
            maxima.append(scores[:, :grouped_count].unflatten(1, (-1, _GROUP_COUNT)).amax(1))
        maxima = [torch.hstack(maxima).topk(TOP_SCORE_COUNT).values]
    return maxima[0]


def _score_matcher(
    sampler: Sampler, matcher: Matcher, segment_bounds: IntArray, probe_count: int
) -> NestedDataset:
    """Score probes against the whole gallery, and keep the top scores of each segment."""
    size, bounds = int(segment_bounds[-1]), [0, *segment_bounds.tolist()]
    probes_per_subject = int(sampler.rng.integers(2, 7)) if sampler.rng.random() < 0.08 else 1
    rows = torch.arange(probe_count, device=sampler.device)
    subjects = rows // probes_per_subject
    scorer = matcher.create_scorer(_find_noise_level(sampler, matcher, size), subjects, size)
    head_size = next(bound for bound in bounds if bound >= probe_count)
    head_scores = scorer(0, head_size)
    mated_scores = head_scores[rows, subjects]
    head_scores[rows, subjects] = -torch.inf
    chunk_size = 2**13 if sampler.device == "cpu" else 2**18
    top_scores = torch.stack(
        [
            head_scores[:, start:stop].topk(TOP_SCORE_COUNT).values
            if stop <= head_size
            else _find_top_scores(scorer, start, stop, chunk_size)
            for start, stop in pairwise(bounds)
        ]
    )
    if matcher.reports_distance:
        top_scores, mated_scores = (-(-s).clip(min=0).sqrt() for s in (top_scores, mated_scores))
    return NestedDataset(
        segment_bounds, top_scores.cpu().numpy(), mated_scores.cpu().numpy(), probes_per_subject
    )


def simulate_dataset(
    simulator: str, seed: int, device: str = "cpu", min_segment_count: int = MIN_SEGMENT_COUNT
) -> NestedDataset:
    """Simulate one matcher of the type `simulator`.

    Each segment beyond `min_segment_count` is half as likely as the last, since it doubles the
    cost. Parametric scores cost nothing more, so all their gallery sizes are equally likely.
    """
    sampler = Sampler(seed, device)
    is_parametric = simulator == "parametric"
    extra_count = sampler.rng.integers(4, 17) if is_parametric else sampler.rng.geometric(0.5) - 1
    extra_count = extra_count if is_parametric else min(extra_count, _MAX_EXTRA_SEGMENT_COUNT)
    segment_count = min(min_segment_count + extra_count, MAX_SEGMENT_COUNTS[simulator])
    segment_bounds = sampler.rng.integers(20, 40) * 2 ** np.arange(segment_count)
    if is_parametric:
        return simulate_parametric_dataset(sampler, segment_bounds, MAX_TRAINING_PROBE_COUNT)
    matcher = _MATCHER_FACTORIES[simulator](sampler, int(segment_bounds[-1]))
    probe_count = MAX_TRAINING_PROBE_COUNT // (2 if device == "cpu" else 1)
    return _score_matcher(sampler, matcher, segment_bounds, probe_count)


def _write_simulated_dataset(simulator: str, seed: int, device: str, path: Path) -> None:
    torch.set_num_threads(1)
    dataset = simulate_dataset(simulator, seed, device, MIN_SEGMENT_COUNT + 3 * (device != "cpu"))
    if np.isfinite(dataset.top_scores).all() and np.isfinite(dataset.mated_scores).all():
        write_dataset(dataset, path)


def write_simulated_datasets(
    directory: Path,
    dataset_count: int,
    seed: int,
    simulators: Sequence[str],
    device: str,
    worker_count: int,
) -> None:
    """Simulate those data sets of `seed` that `directory` lacks, cycling through `simulators`."""
    context = multiprocessing.get_context("spawn")
    paths = [directory / f"simulated-{seed}-{index}.npz" for index in range(dataset_count)]
    with (
        ProcessPoolExecutor(worker_count, context) as cpu_pool,
        ProcessPoolExecutor(_GPU_WORKER_COUNT, context) as gpu_pool,
    ):
        futures = []
        for index, path in enumerate(paths):
            simulator = simulators[index % len(simulators)]
            uses_gpu = device != "cpu" and simulator in ("embedding", "overlap")
            pool, job_device = (gpu_pool, device) if uses_gpu else (cpu_pool, "cpu")
            if not path.exists():
                arguments = simulator, seed * 10**6 + index, job_device, path
                futures.append(pool.submit(_write_simulated_dataset, *arguments))
        for future in futures:
            future.result()
