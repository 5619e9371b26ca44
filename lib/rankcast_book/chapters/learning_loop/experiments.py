"""Section 4.3 of Wang and Bhanu's paper, run once and repeated on real scores."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from rankcast import prediction
from rankcast.metrics import compute_rank_indicators
from rankcast.scores import ScoreSet
from rankcast_book.chapters import wang_bhanu
from rankcast_book.chapters.em.results import compute_mass_below_mean
from rankcast_book.recording import Experiment

PILOT_SIZES = (50, 100, 200, 300)
REPEAT_COUNT = 75

_REPEAT_BATCH_SIZE = 5
_DATASET_SEED_STRIDE = 100  # at least REPEAT_COUNT
_MIN_COVERED_SIZE = 100  # the paper exempts "very small" galleries from its bounds
_SINGLE_RUN_DATASETS = (wang_bhanu.BSSR1_FINGER, wang_bhanu.SD4)


def compute_error_curves(scores: ScoreSet, pilot_sizes: Sequence[int], seed: int) -> pd.DataFrame:
    """Return Figures 3 to 5: each pilot's absolute error, and bounds at the last pilot size."""
    curves = wang_bhanu.measure_rate_curve(scores, max_size_ratio=5).to_frame()
    for size in pilot_sizes:
        model = prediction.fit_model(scores.sample(size, seed), seed)
        curves[f"error_{size}"] = abs(model.predict_rates(curves.index) - curves["measured"])
    forecasts = prediction.repeat_forecast(scores, pilot_sizes[-1], curves.index, seed=seed)
    return curves.assign(lower=forecasts.lower, upper=forecasts.upper).reset_index()


def _compute_real_curves(name: str, seed: int) -> pd.DataFrame:
    """Return `compute_error_curves` for the real data set `name`."""
    return compute_error_curves(wang_bhanu.load_population(name), PILOT_SIZES, seed)


def _trace_loop(name: str, seed: int) -> pd.DataFrame:
    """Return the iterations of one learning loop on the real data set `name`."""
    result = prediction.run_learning_loop(wang_bhanu.load_population(name), seed=seed)
    return pd.DataFrame(result.iterations)


def _repeat_loops(scores: ScoreSet, seed: int) -> dict[str, object]:
    """Return how the published and the held-out learning loop end under one `seed`."""
    published = prediction.run_learning_loop(scores, seed=seed)
    held_out = prediction.run_learning_loop(scores, held_out=True, seed=seed)
    return {
        "first_error": published.iterations[0].error,
        "final_size": published.pilot_size,
        "held_out_final_size": held_out.pilot_size,
    }


def _repeat_forecasts(scores: ScoreSet, measured: pd.Series, seed: int) -> dict[str, object]:
    """Return the errors of nested pilots and the coverage of the bounds under one `seed`.

    `measured` has rates by gallery size, and may go beyond the size of `scores`. Errors are
    predicted minus measured at the size of `scores`.
    """
    full_size = scores.gallery_size
    row: dict[str, object] = {"subjects": full_size}
    for size in PILOT_SIZES:
        model = prediction.fit_model(scores.sample(size, seed), seed)
        predicted = model.predict_rates(full_size)[0]
        row[f"error_{size}"] = predicted - measured[full_size]
    forecasts = prediction.repeat_forecast(scores, PILOT_SIZES[-1], measured.index, seed=seed)
    bounds = pd.DataFrame({"lower": forecasts.lower, "upper": forecasts.upper}, measured.index)
    is_covered = pd.Series(forecasts.contains(measured.to_numpy()), measured.index)
    lower, upper = bounds.loc[full_size]
    row |= {
        "component_count": len(model.mated),
        "mass_below_mean": compute_mass_below_mean(model.mated),
        "width": upper - lower,
        "covers_full_size": is_covered[full_size],
        "covers_all_sizes": is_covered.loc[_MIN_COVERED_SIZE:full_size].all(),
        "covers_eighth_run": lower <= predicted <= upper,
    }
    if measured.index[-1] > full_size:
        row |= {"enrolled": measured.index[-1], "covers_enrolled": int(is_covered.iloc[-1])}
    return row


def _repeat_group_models(name: str, measured_rate: float, seed: int) -> dict[str, object]:
    """Return the errors of the two-group models from a pilot of 300, if `name` has groups."""
    scores, is_distorted = wang_bhanu.load_real_scores(name)
    if is_distorted is None:
        return {}
    pilot = scores.sample(PILOT_SIZES[-1], seed)
    pilot_mask = np.isin(pilot.probe_ids, scores.probe_ids[is_distorted])
    model = prediction.fit_groups(pilot, pilot_mask, seed)
    predict = partial(model.predict_rates, scores.gallery_size, float(is_distorted.mean()))
    return {
        "error_pooled_ns": predict()[0] - measured_rate,
        "error_per_group_ns": predict(per_group=True)[0] - measured_rate,
    }


def _repeat_batch(part: str, seed: int) -> pd.DataFrame:
    """Return a row for each repeat of `part`, which is "DATASET from FIRST_REPEAT"."""
    name, first_repeat = part.split(" from ")
    enrolled, scores = wang_bhanu.load_real_scores(name)[0], wang_bhanu.load_population(name)
    measured = wang_bhanu.measure_rate_curve(scores).loc[_MIN_COVERED_SIZE:].copy()
    measured.loc[enrolled.gallery_size] = compute_rank_indicators(enrolled).mean()
    # Matchers that share subjects get different seeds, so that all repeats are independent.
    first_seed = (
        seed + _DATASET_SEED_STRIDE * wang_bhanu.REAL_DATASETS.index(name) + int(first_repeat)
    )
    return pd.DataFrame(
        {"data": name, "seed": repeat_seed}
        | _repeat_loops(scores, repeat_seed)
        | _repeat_forecasts(scores, measured, repeat_seed)
        | _repeat_group_models(name, measured[scores.gallery_size], repeat_seed)
        for repeat_seed in range(first_seed, first_seed + _REPEAT_BATCH_SIZE)
    )


EXPERIMENTS = [
    Experiment(
        "wang-bhanu-loop",
        "Every iteration of the paper's learning loop, at a margin of 0.06.",
        _SINGLE_RUN_DATASETS,
        _trace_loop,
        partial(wang_bhanu.list_input_paths, _SINGLE_RUN_DATASETS),
    ),
    Experiment(
        "wang-bhanu-curves",
        "The paper's Figures 3 to 5: errors by pilot size, and the bounds from seven runs.",
        _SINGLE_RUN_DATASETS,
        _compute_real_curves,
        partial(wang_bhanu.list_input_paths, _SINGLE_RUN_DATASETS),
    ),
    Experiment(
        "wang-bhanu-repeats",
        "Section 4.3 of the paper, repeated with other random pilots on every real data set.",
        [
            f"{name} from {first_repeat}"
            for name in wang_bhanu.REAL_DATASETS
            for first_repeat in range(0, REPEAT_COUNT, _REPEAT_BATCH_SIZE)
        ],
        _repeat_batch,
        wang_bhanu.list_input_paths,
    ),
]
