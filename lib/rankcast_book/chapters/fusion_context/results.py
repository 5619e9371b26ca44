"""Summaries of the recorded experiments, for the chapter and the README."""

import numpy as np
import pandas as pd

from rankcast.fusion import PAPER_METHODS
from rankcast_book.chapters.fusion_context.experiments import BASELINES, THRESHOLD_FPIR
from rankcast_book.chapters.fusion_context.normalization import NORMALIZATIONS
from rankcast_book.recording.experiment import load_recorded_result

_RESAMPLE_COUNT = 4000
_BASELINES_WITHOUT_COHORT = [*PAPER_METHODS, *BASELINES]
_COHORT_BASELINES = [f"{method} + cohort" for method in NORMALIZATIONS]


def load_errors(record: str = "context-held-out") -> pd.DataFrame:
    """Return a recorded comparison's rank-1 errors, as pairs by methods."""
    rows = load_recorded_result(record)
    errors = rows.pivot(index="part", columns="name", values="errors")
    errors = errors.loc[rows.part.unique(), rows.name.unique()]
    errors.insert(0, "better matcher", np.minimum(errors.pop("matcher 1"), errors.pop("matcher 2")))
    return errors.rename_axis(index="pair", columns=None)


def compute_error_ratio(errors: pd.DataFrame, method: str, baseline: str) -> dict[str, float]:
    """Return the geometric mean over pairs of the ratio of errors, with its 90% interval.

    Each count has a half added. The interval is a percentile bootstrap over the pairs.
    """
    log_ratios = np.log((errors[method] + 0.5) / (errors[baseline] + 0.5)).dropna().to_numpy()
    resamples = np.random.default_rng(0).choice(log_ratios, (_RESAMPLE_COUNT, len(log_ratios)))
    lower, upper = np.exp(np.quantile(resamples.mean(axis=1), [0.05, 0.95]))
    ratio = np.exp(log_ratios.mean())
    return {"ratio": ratio, "lower": lower, "upper": upper, "pairs": len(log_ratios)}


def compute_headline(record: str = "context-held-out") -> pd.DataFrame:
    """Return the context method's errors relative to the strongest baselines.

    Returns
    -------
    DataFrame
        Indexed by method ("context", "context + cohort") and by what it is against ("strongest
        baseline" given the same inputs, "paper's best"). Its columns are `baseline`, `ratio`,
        `lower`, `upper` (a 90% interval) and `pairs`. Each baseline is chosen on these same pairs,
        which favours it.
    """
    errors, rows = load_errors(record), {}
    log_means = np.log(errors + 0.5).mean()
    for method, extra_baselines in ("context", []), ("context + cohort", _COHORT_BASELINES):
        for against, candidates in (
            ("strongest baseline", _BASELINES_WITHOUT_COHORT + extra_baselines),
            ("paper's best", list(PAPER_METHODS)),
        ):
            baseline = str(log_means[candidates].idxmin())
            ratio = compute_error_ratio(errors, method, baseline)
            rows[method, against] = {"baseline": baseline, **ratio}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["method", "against"])


def summarize_thresholds() -> pd.DataFrame:
    """Return, for each way to apply a model, the FPIR that its own threshold gave."""
    rows = load_recorded_result("context-thresholds")
    rows["is_close"] = rows.fpir.between(THRESHOLD_FPIR / 2, THRESHOLD_FPIR * 2)
    groups = rows.groupby("name", sort=False)
    columns = {
        "splits": groups.size(),
        "median FPIR": groups.fpir.median(),
        "highest FPIR": groups.fpir.max(),
        "within 2x": groups.is_close.mean(),
    }
    return pd.DataFrame(columns).rename_axis("applied with")
