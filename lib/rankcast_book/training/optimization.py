"""Initialize the ensemble's weights, and fit them by stochastic gradient descent."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from rankcast.forecasting.features import Features
from rankcast.forecasting.network import BLOCK_COUNT
from rankcast_book.training.examples import Targets
from rankcast_book.training.loss import compute_losses

STATE_WIDTH, PAIR_WIDTH, ATTENTION_HEAD_COUNT = 64, 32, 4
LEARNING_RATE, WEIGHT_DECAY = 2.5e-3, 0.05
_LOG_INTERVAL = 500


@dataclass(frozen=True)
class BatchSequence(Dataset):
    """The batch of each step, drawn from a seed that does not depend on the number of workers."""

    draw_batch: Callable[[Generator], tuple[Features, Targets]]
    step_count: int
    seed: int

    def __len__(self) -> int:
        return self.step_count

    def __getitem__(self, step: int) -> tuple[Features, Targets]:
        return self.draw_batch(np.random.default_rng([self.seed, step]))


def initialize_weights(features: Features, member_count: int, seed: int) -> dict[str, Tensor]:
    """Draw the weights of every layer that `network` applies, for inputs shaped like `features`."""
    width = STATE_WIDTH
    perceptrons = {
        "probes": (features.probes.shape[-1], width, width),
        "pilot": (features.pilot.shape[-1], width, width),
        "grid": (features.grid.shape[-1], width, width),
        "grid_projection": (width, width, PAIR_WIDTH),
        "logits": (width, width, 2),
        "tails": (PAIR_WIDTH, PAIR_WIDTH, 6),
    }
    layers = {
        "grid_modulation": (width, 2 * width),
        "probe_projection": (width, 2 * PAIR_WIDTH),
        "pairs": (3, PAIR_WIDTH),
    }
    for index in range(BLOCK_COUNT):
        perceptrons[f"pilot{index}"] = ((2 + ATTENTION_HEAD_COUNT) * width, width, width)
        perceptrons[f"probes{index}"] = (width, width, width)
        layers[f"attention{index}"] = (width, ATTENTION_HEAD_COUNT)
        layers[f"modulation{index}"] = (width, 2 * width)
    for name, sizes in perceptrons.items():
        layers |= {f"{name}.hidden": sizes[:2], f"{name}.output": sizes[1:]}  # type: ignore[dict-item]
    generator, weights = torch.Generator().manual_seed(seed), {}
    for name, (input_size, output_size) in layers.items():
        gain = 0.2 if "modulation" in name or name in ("tails.output", "logits.output") else 0.8
        values = torch.randn(member_count, input_size, output_size, generator=generator)
        weights[f"{name}.weight"] = gain * values / input_size**0.5
        weights[f"{name}.bias"] = torch.zeros(member_count, 1, output_size)
    return weights


def load_batches(
    batches: BatchSequence, device: str, worker_count: int
) -> Iterator[tuple[Features, Targets]]:
    """Yield each batch as tensors on `device`, drawn ahead by `worker_count` processes."""
    loader = DataLoader(
        batches,
        None,
        num_workers=worker_count,
        prefetch_factor=16 if worker_count else None,
        pin_memory=device != "cpu",
    )
    for features, targets in loader:
        yield (
            Features(*(values.to(device, non_blocking=True) for values in features)),
            Targets(*(values.to(device, non_blocking=True) for values in targets)),
        )


def fit_weights(
    weights: dict[str, Tensor], batches: Iterable[tuple[Features, Targets]], step_count: int
) -> list[float]:
    """Update `weights` in place with AdamW, and return the loss at each step.

    The learning rate rises linearly over the first 3% of the steps, and then falls to zero.
    """
    parameters = [values.requires_grad_() for values in weights.values()]
    optimizer = torch.optim.AdamW(
        parameters, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
    )
    history, start_time = [], time.monotonic()
    for step, (features, targets) in enumerate(batches):
        progress = (step + 0.5) / step_count
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(progress / 0.03, 1 - progress)
        losses = compute_losses(weights, features, targets)
        terms = torch.stack(list(losses.values())).mean((1, 2))
        optimizer.zero_grad()
        terms.sum().backward()
        if torch.nn.utils.clip_grad_norm_(parameters, 1).isfinite():
            optimizer.step()
        history.append(terms.detach())
        if (step + 1) % _LOG_INTERVAL == 0:
            means = torch.stack(history[-_LOG_INTERVAL:]).nanmean(0).tolist()
            summary = ", ".join(
                f"{name} {mean:.4f}" for name, mean in zip(losses, means, strict=True)
            )
            print(f"Step {step + 1}, {time.monotonic() - start_time:.0f} s: {summary}", flush=True)
    return torch.stack(history).sum(1).tolist()
