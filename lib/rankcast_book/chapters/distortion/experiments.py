"""The triangle matcher and the distortion model, on SD4 and on simulated prints."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rankcast import fingerprints, prediction
from rankcast.datasets import sd4
from rankcast.fingerprints.search import FEATURE_WEIGHTS
from rankcast.fingerprints.verification import FEATURE_NAMES
from rankcast.formats.prints import Print
from rankcast.metrics import (
    cmc_interval,
    compute_paired_difference,
    compute_rank_indicators,
    equal_error_rate,
    subgallery_rate,
)
from rankcast.scores import ScoreSet
from rankcast_book.recording.experiment import Experiment
from rankcast_book.training import matcher_weights

DISTORTION_RATES = (0.05, 0.1, 0.2, 0.4)
DISTORTION_STEPS: dict[str, tuple[str, ...]] = {
    **{step: (step,) for step in fingerprints.DISTORTIONS},
    "all three": fingerprints.DISTORTIONS,
}
DISTORTED_FRACTIONS = (0, 0.25, 0.5, 0.75, 1)
PAPER_G, PAPER_IMAGE_SIZE = 0.05, (480, 512)
SD4_G, SD4_PILOT_SIZE = 0.2, 100

ImageSize = tuple[float, float] | None


def measure_distorted_rate(
    prints: Sequence[Print], distortion: str, g: float, image_size: ImageSize, seed: int
) -> float:
    """Return the rank-1 rate with `distortion` applied to every print at rate `g`."""
    steps = DISTORTION_STEPS[distortion]
    distorted, _ = fingerprints.distort_share(prints, 1, g, steps, image_size, seed)
    return float(compute_rank_indicators(fingerprints.match(distorted)).mean())


def measure_distortion_curves(
    prints: Sequence[Print], clean_rate: float, image_size: ImageSize, seed: int
) -> pd.DataFrame:
    """Return rank-1 rates with a row for each rate g, from 0, and a column for each distortion."""
    curves = {
        name: [clean_rate]
        + [measure_distorted_rate(prints, name, g, image_size, seed) for g in DISTORTION_RATES]
        for name in DISTORTION_STEPS
    }
    return pd.DataFrame(curves, pd.Index([0, *DISTORTION_RATES], name="g"))


def backtest_group_model(
    prints: Sequence[Print], g: float, pilot_size: int, image_size: ImageSize, seed: int
) -> pd.DataFrame:
    """Return forecast and measured rank-1 rates by gallery size and distorted fraction.

    Every forecast comes from one pilot, sampled from a population that is half distorted.
    """
    scores, distorted_subjects = {}, {}
    for fraction in DISTORTED_FRACTIONS:
        mixed, distorted_subjects[fraction] = fingerprints.distort_share(
            prints, fraction, g, image=image_size, seed=seed
        )
        scores[fraction] = fingerprints.match(mixed)
    pilot = scores[0.5].sample(pilot_size, seed)
    model = prediction.fit_groups(pilot, np.isin(pilot.probe_ids, distorted_subjects[0.5]), seed)
    sizes = np.unique(np.geomspace(2, scores[0].gallery_size, 8).round().astype(int))
    tables = [
        pd.DataFrame(
            {
                "distorted_fraction": fraction,
                "gallery_size": sizes,
                "forecast": model.predict_rates(sizes, fraction),
                "measured": subgallery_rate(scores[fraction], sizes),
            }
        )
        for fraction in DISTORTED_FRACTIONS
    ]
    return pd.concat(tables, ignore_index=True)


def _summarize_accuracy(scores: ScoreSet, seed: int) -> pd.DataFrame:
    """Return one row with the rank-1 rate, its interval, the gallery size and the EER."""
    rates = cmc_interval(scores, seed=seed).drop(columns="rank")
    return rates.assign(fingers=scores.gallery_size, equal_error_rate=equal_error_rate(scores))


def _run_matcher_part(part: str, seed: int) -> pd.DataFrame:
    """Return the accuracy of one matcher on one set of fingers, with the weights that it used."""
    if part == "bozorth3":
        return _summarize_accuracy(sd4.load_scores(part), seed)
    weights = FEATURE_WEIGHTS
    if part == "simulated":
        scores = fingerprints.match(fingerprints.synthetic_prints(400, seed=seed))
    elif part == "held-out":
        scores = fingerprints.match(matcher_weights.split_sd4_prints()[1])
    elif part == "refitted":
        weights, scores = matcher_weights.refit_on_sd4()
    else:
        scores = sd4.load_scores()
    weight_columns = dict(zip(FEATURE_NAMES, weights, strict=True))
    return _summarize_accuracy(scores, seed).assign(**weight_columns)


def _measure_paper_loss(population: str, seed: int) -> pd.DataFrame:
    """Return the paired loss in rank-1 rate at the paper's g, with its 95% interval.

    `population` is "all" for 2,000 fingers, half distorted, or "held-out" for 400, all distorted.
    """
    if population == "all":
        clean, distorted = sd4.load_scores(), sd4.load_two_quality_scores(0.5, PAPER_G, seed)[0]
    else:
        prints = matcher_weights.split_sd4_prints()[1]
        mixed, _ = fingerprints.distort_share(prints, 1, PAPER_G, image=sd4.IMAGE_SIZE, seed=seed)
        clean, distorted = fingerprints.match(prints), fingerprints.match(mixed)
    before, after = compute_rank_indicators(clean), compute_rank_indicators(distorted)
    loss, lower, upper = compute_paired_difference(before, after, np.arange(len(after)), 0.95, seed)
    rates = {"clean_rate": before.mean(), "rate": after.mean()}
    return pd.DataFrame([{**rates, "loss": loss, "lower": lower, "upper": upper}])


def _run_distortion_part(part: str, seed: int) -> pd.DataFrame:
    """Return the rows of the part "forecast", "loss/POPULATION" or "DISTORTION/G"."""
    name, _, argument = part.partition("/")
    if name == "loss":
        return _measure_paper_loss(argument, seed)
    prints = matcher_weights.split_sd4_prints()[1]
    if name == "forecast":
        return backtest_group_model(prints, SD4_G, SD4_PILOT_SIZE, sd4.IMAGE_SIZE, seed)
    rate = measure_distorted_rate(prints, name, float(argument), sd4.IMAGE_SIZE, seed)
    return pd.DataFrame([{"distortion": name, "g": float(argument), "rate": rate}])


def _list_inputs() -> list[Path]:
    """Return SD4's two files."""
    return [sd4.get_path("triangles"), sd4.get_path("bozorth3")]


EXPERIMENTS = [
    Experiment(
        "fingerprint-matcher",
        "The triangle matcher's accuracy with shipped and refitted weights, beside Bozorth3's.",
        ("held-out", "refitted", "bozorth3", "all", "simulated"),
        _run_matcher_part,
        _list_inputs,
        origin="real and simulated",
        checked_parts=("held-out", "bozorth3"),
    ),
    Experiment(
        "fingerprint-distortion",
        "Rank-1 rates on SD4 under each distortion, and their forecast by distorted fraction.",
        (
            *(f"{name}/{g}" for name in DISTORTION_STEPS for g in DISTORTION_RATES),
            "loss/all",
            "loss/held-out",
            "forecast",
        ),
        _run_distortion_part,
        _list_inputs,
        checked_parts=("all three/0.4",),
    ),
]
