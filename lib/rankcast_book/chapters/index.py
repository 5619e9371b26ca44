"""The headline figure and results, which the front page and the README share."""

import numpy as np
import pandas as pd

import rankcast as rc
from rankcast.plots.style import Figure
from rankcast_book.chapters.forecasts import summaries
from rankcast_book.chapters.fusion_context import results
from rankcast_book.recording import load_recorded_result
from rankcast_book.rendering.display import describe_source

_METHODS = ("default", "log-linear", "wang-bhanu")


def plot_headline(
    dataset: str = "spelling/trigram", subjects: int = 6000, pilot_size: int = 300, seed: int = 0
) -> tuple[Figure, str]:
    """Plot forecasts from one pilot beside the measured rate. Return the figure and its caption."""
    scores = rc.load_dataset(dataset, subjects, seed)
    pilot = scores.sample(min(pilot_size, len(scores.mated_subjects) // 2), seed)
    size = scores.gallery_size
    sizes = np.union1d(np.geomspace(10, 5 * size, 40).round().astype(int), size)
    forecasts = [rc.forecast(pilot, sizes, seed=seed, method=method) for method in _METHODS]
    measured = pd.Series(rc.subgallery_rate(scores, sizes[sizes <= size]), sizes[sizes <= size])
    default, line, paper = (f.table.set_index("gallery_size").loc[size] for f in forecasts)
    caption = (
        f"From a pilot of {pilot.gallery_size:,} subjects, the forecast rank-1 rate among {size:,} "
        f"is {default.rate:.0%} (90% interval: {default.lower:.0%} to {default.upper:.0%}). A line "
        f"in log gallery size gives {line.rate:.0%}, and Wang and Bhanu's model {paper.rate:.0%}. "
        f"The measured rate is {measured[size]:.0%} ({describe_source(scores)})."
    )
    return rc.plots.forecast(forecasts, measured), caption


def _describe_fusion(rows: pd.DataFrame) -> str:
    """Describe one fusion method's errors against the strongest baseline and the paper's best."""
    strongest, paper = rows.loc["strongest baseline"], rows.loc["paper's best"]
    return (
        f"{strongest.ratio:.2f} ({strongest.lower:.2f} to {strongest.upper:.2f}) times those of "
        f"the strongest baseline, {strongest.baseline}; {paper.ratio:.2f} times the paper's best"
    )


def tabulate_headlines() -> pd.DataFrame:
    """Return the main recorded results in words, on held-out real data, with 90% intervals."""
    designs, fusion = summaries.compute_headline(), results.compute_headline()
    pooled = designs.loc["all"]
    matcher = load_recorded_result("fingerprint-matcher").set_index("part")
    triangles, bozorth = matcher.loc["held-out"], matcher.loc["bozorth3"]
    rows = {
        "Rank-1 forecast error (RMSE), against the whole gallery's rate for the pilot's probes": (
            f"{100 * pooled.rmse:.1f} points ({100 * pooled.rmse_lower:.1f} to "
            f"{100 * pooled.rmse_upper:.1f}), against {100 * pooled.baseline_rmse:.1f} for the "
            f"strongest baseline, {pooled.best_baseline}. By pilot design, the ratio is "
            f"{designs['ratio'].min():.2f} to {designs['ratio'].max():.2f}"
        ),
        "Coverage of the 90% intervals": (
            f"{pooled.rate_coverage:.0%} for the rate, {pooled.threshold_coverage:.0%} for the "
            f"threshold and {pooled.fnir_coverage:.0%} for FNIR"
        ),
        "Thresholds whose FPIR is within a factor of two of the target": (
            f"{pooled.within_twofold_10:.0%} for a target of 10%, and "
            f"{pooled.within_twofold_1:.0%} ({pooled.within_twofold_1_lower:.0%} to "
            f"{pooled.within_twofold_1_upper:.0%}) for 1%"
        ),
        "Fusion errors": _describe_fusion(fusion.loc["context"]),
        "Fusion errors with a cohort": _describe_fusion(fusion.loc["context + cohort"]),
        f"Fingerprint matcher at rank 1, on crops of {triangles.fingers:.0f} NIST SD4 fingers": (
            f"{triangles.rate:.0%} ({triangles.lower:.0%} to {triangles.upper:.0%}), against "
            f"{bozorth.rate:.0%} for NIST's Bozorth3"
        ),
    }
    return pd.DataFrame({"Measure": list(rows), "Result": list(rows.values())})
