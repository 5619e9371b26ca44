"""Train the forecast's network: `python -m rankcast_book.training.tail_model DIRECTORY`."""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np
import torch

from rankcast.forecasting.network import WEIGHTS_PATH, load_weights
from rankcast_book.training.datasets import NestedDataset, read_dataset, write_dataset
from rankcast_book.training.examples import draw_batch
from rankcast_book.training.optimization import (
    BatchSequence,
    fit_weights,
    initialize_weights,
    load_batches,
)
from rankcast_book.training.simulation import SIMULATOR_CYCLE, write_simulated_datasets

DATASET_COUNT, STEP_COUNT, BATCH_SIZE, MEMBER_COUNT = 1000, 10_000, 16, 1
REAL_FRACTION = 0.25


def write_real_datasets(directory: Path) -> None:
    """Write the real data sets whose role is training. Missing scores become the lowest score."""
    from rankcast_book.benchmark_datasets import TRAINING, list_names, load_nested_scores

    for name in list_names(TRAINING):
        nested = load_nested_scores(name)
        top_scores = nested.segment_top_scores.transpose(1, 0, 2)
        lowest = top_scores[np.isfinite(top_scores)].min()
        dataset = NestedDataset(
            nested.segment_bounds,
            np.ascontiguousarray(top_scores.clip(min=lowest)),
            nested.mated_scores.clip(min=lowest),
        )
        write_dataset(dataset, directory / f"real-{name.replace('/', '-')}")


def train_network(
    simulated_datasets: list[NestedDataset],
    real_datasets: list[NestedDataset],
    step_count: int = STEP_COUNT,
    batch_size: int = BATCH_SIZE,
    member_count: int = MEMBER_COUNT,
    seed: int = 0,
    device: str = "cpu",
    worker_count: int = 0,
    initial_weights: dict[str, np.ndarray] | None = None,
) -> tuple[dict[str, np.ndarray], list[float]]:
    """Train an ensemble. Return its weights in half precision, and the loss at each step."""
    draw = partial(
        draw_batch,
        simulated_datasets=simulated_datasets,
        real_datasets=real_datasets,
        real_fraction=REAL_FRACTION,
        batch_size=batch_size,
    )
    batches = BatchSequence(draw, step_count, seed)
    weights = initialize_weights(batches[0][0], member_count, seed)
    if initial_weights:
        weights = {name: torch.tensor(values) for name, values in initial_weights.items()}
    weights = {name: values.to(device) for name, values in weights.items()}
    losses = fit_weights(weights, load_batches(batches, device, worker_count), step_count)
    return {name: values.detach().half().cpu().numpy() for name, values in weights.items()}, losses


def main() -> None:
    """Simulate, train and write the weights."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="where the data sets are kept between runs")
    parser.add_argument("--out", type=Path, default=WEIGHTS_PATH, help="the weights file")
    parser.add_argument("--dataset-count", type=int, default=DATASET_COUNT, help="to simulate")
    parser.add_argument("--step-count", type=int, default=STEP_COUNT)
    parser.add_argument("--batch-size", type=int, default=BATCH_SIZE, help="in pilots")
    parser.add_argument("--member-count", type=int, default=MEMBER_COUNT, help="of the ensemble")
    parser.add_argument(
        "--simulators", nargs="+", choices=sorted(set(SIMULATOR_CYCLE)), default=SIMULATOR_CYCLE
    )
    parser.add_argument("--resume", action="store_true", help="start from the weights file")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    device, core_count = "cuda" if torch.cuda.is_available() else "cpu", os.cpu_count() or 1
    args.directory.mkdir(parents=True, exist_ok=True)
    if not any(args.directory.glob("real-*.npz")):
        write_real_datasets(args.directory)
    write_simulated_datasets(
        args.directory, args.dataset_count, args.seed, args.simulators, device, core_count
    )
    torch.set_num_threads(1)  # the other cores draw batches
    torch.set_flush_denormal(True)
    torch.backends.cuda.matmul.allow_tf32 = True
    weights, _ = train_network(
        [read_dataset(path) for path in sorted(args.directory.glob("simulated-*.npz"))],
        [read_dataset(path) for path in sorted(args.directory.glob("real-*.npz"))],
        args.step_count,
        args.batch_size,
        args.member_count,
        args.seed,
        device,
        worker_count=core_count - 1,
        initial_weights=load_weights(args.out) if args.resume else None,
    )
    np.savez_compressed(args.out, allow_pickle=False, **weights)


if __name__ == "__main__":
    main()
