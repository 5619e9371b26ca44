"""Summaries of the recorded repeats of section 4.3, each with a row for each data set."""

import pandas as pd

from rankcast import prediction
from rankcast_book.chapters import wang_bhanu
from rankcast_book.chapters.learning_loop.experiments import PILOT_SIZES
from rankcast_book.recording import load_recorded_result


def load_repeats() -> pd.DataFrame:
    """Load the recorded repeats, a row each."""
    return load_recorded_result("wang-bhanu-repeats")


def _average_by_dataset(repeats: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    """Return the mean of each of `columns` over each data set's `repeats`."""
    return pd.DataFrame(columns).astype(float).groupby(repeats["data"], sort=False).mean()


def summarize_final_errors(repeats: pd.DataFrame) -> pd.DataFrame:
    """Return the bias, standard deviation and success rate of forecasts from pilots of 300."""
    errors = repeats["error_300"]
    is_within = errors.abs() < wang_bhanu.load_published_values()["final_error"]
    table = _average_by_dataset(repeats, {"within 5 points": is_within, "bias": 100 * errors})
    by_dataset = repeats.groupby("data", sort=False)
    return table.assign(
        std=100 * by_dataset["error_300"].std(), subjects=by_dataset["subjects"].max()
    )


def summarize_errors_by_pilot_size(repeats: pd.DataFrame) -> pd.DataFrame:
    """Return the mean absolute error in points, with a column for each pilot size."""
    errors = {str(size): 100 * repeats[f"error_{size}"].abs() for size in PILOT_SIZES}
    return _average_by_dataset(repeats, errors)


def summarize_convergence(repeats: pd.DataFrame) -> pd.DataFrame:
    """Return how often the first iteration fails, and how often each kind of loop converges."""
    margin = wang_bhanu.load_published_values()["margin"]
    columns = {
        "first iteration fails": repeats["first_error"] > margin,
        "converges": repeats["final_size"].notna(),
        "converges, held out": repeats["held_out_final_size"].notna(),
    }
    return _average_by_dataset(repeats, columns)


def compute_chernoff_size() -> int:
    """Return the one-sided Chernoff size with which section 4.3 compares the loop."""
    return prediction.pilot_size(wang_bhanu.load_published_values()["margin"], 0.95, sides=1)


def summarize_final_sizes(repeats: pd.DataFrame) -> pd.DataFrame:
    """Return the distribution of the loop's final pilot size. Fractions are of all repeats."""
    by_dataset = repeats.groupby("data", sort=False)["final_size"]
    modes = by_dataset.agg(lambda sizes: sizes.mode().min())
    columns = {
        "at the mode": repeats["final_size"] == repeats["data"].map(modes),
        "below Chernoff": repeats["final_size"] < compute_chernoff_size(),
    }
    sizes = pd.DataFrame({"largest": by_dataset.max(), "mode": modes}).astype(int)
    return sizes.join(_average_by_dataset(repeats, columns))


def summarize_bounds(repeats: pd.DataFrame) -> pd.DataFrame:
    """Return how often the seven-run bounds are narrow, and contain each kind of rate."""
    columns = {
        "narrow": repeats["width"] <= wang_bhanu.load_published_values()["bounds_width"],
        "full size": repeats["covers_full_size"],
        "every size": repeats["covers_all_sizes"],
        "eighth run": repeats["covers_eighth_run"],
    }
    return _average_by_dataset(repeats, columns)


def summarize_extrapolated_bounds(repeats: pd.DataFrame) -> pd.DataFrame:
    """Return how often the bounds contain the rate with all distractors enrolled."""
    by_dataset = repeats.dropna(subset="enrolled").groupby("data", sort=False)
    table = by_dataset.agg(gallery_size=("enrolled", "max"), coverage=("covers_enrolled", "mean"))
    return table.astype({"gallery_size": int})


def summarize_group_models(repeats: pd.DataFrame) -> pd.DataFrame:
    """Return the bias and standard deviation in points of each model on SD4, a row each."""
    names = {
        "error_300": "one group",
        "error_pooled_ns": "two groups, pooled NS",
        "error_per_group_ns": "two groups, per-group NS",
    }
    errors = 100 * repeats.loc[repeats["data"] == wang_bhanu.SD4, list(names)].rename(columns=names)
    return pd.DataFrame({"bias": errors.mean(), "std": errors.std()}).rename_axis("model")
