"""The baselines on the Gaussian simulation of Zheng, Achanta and Benjamini (2018)."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from rankcast._typing import FloatArray
from rankcast.forecasting.baselines.kde import predict_kde_rates
from rankcast.forecasting.baselines.methods import METHODS
from rankcast.metrics import subgallery_rate
from rankcast.scores import ScoreSet
from rankcast_book.recording import Experiment

PILOT_SIZE = 500
GALLERY_SIZES = (1000, 2000, 5000, 10_000)
_REPEAT_COUNT = 30
_METHODS: dict[str, Callable[..., FloatArray]] = {
    **{name: METHODS[name] for name in ("wang-bhanu", "pooled", "kde", "classexreg")},
    "kde-ucv": partial(predict_kde_rates, rule="ucv"),
}


def simulate_gaussian_classes(
    subject_count: int, noise_variance: float, rng: np.random.Generator
) -> ScoreSet:
    """Return distances between noisy samples of standard normal centres in ten dimensions."""
    noise = np.sqrt(noise_variance) * rng.standard_normal((2, subject_count, 10))
    probes, gallery = (rng.standard_normal((subject_count, 10)) + noise).astype(np.float32)
    return ScoreSet.from_embeddings(probes, gallery, metric="euclidean", origin="simulated")


def _measure_errors(part: str, seed: int) -> pd.DataFrame:
    """Return each method's RMSE and bias at each gallery size, for the noise variance `part`."""
    rng = np.random.default_rng(seed)
    simulate = partial(simulate_gaussian_classes, noise_variance=float(part), rng=rng)
    curves = [subgallery_rate(simulate(GALLERY_SIZES[-1]), GALLERY_SIZES) for _ in range(3)]
    true_rates = np.mean(curves, axis=0)
    pilots, tables = [simulate(PILOT_SIZE) for _ in range(_REPEAT_COUNT)], []
    for name, method in _METHODS.items():
        errors = np.array([method(pilot, GALLERY_SIZES, 1, seed) for pilot in pilots]) - true_rates
        measures = {
            "rate": true_rates,
            "error": np.sqrt((errors**2).mean(axis=0)),
            "bias": errors.mean(axis=0),
        }
        tables.append(pd.DataFrame({"method": name, "gallery_size": GALLERY_SIZES, **measures}))
    return pd.concat(tables).round(4)


EXPERIMENTS = [
    Experiment(
        "baselines-gaussian",
        f"Errors of the published forecasts from {_REPEAT_COUNT} pilots of {PILOT_SIZE} Gaussian "
        "classes. A part is a noise variance.",
        ("0.02", "0.05", "0.1", "0.15", "0.2", "0.3", "0.5"),
        _measure_errors,
        origin="simulated",
    )
]
