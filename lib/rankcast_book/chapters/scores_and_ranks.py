"""Figures for the chapter "Scores and ranks"."""

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.plots.style import (
    COLOURS,
    Figure,
    create_panels,
    format_gallery_axis,
    format_rate_axis,
)
from rankcast.scores import ScoreSet

_BIN_COUNT = 60
_MAX_INTEGER_BINS = 80


def plot_score_histograms(scores: ScoreSet) -> Figure:
    """Plot mated and non-mated scores in the user's units, on a log scale that shows the tails."""
    figure, axes = create_panels()
    pooled = [scores.sign * values for values in scores.pool_scores(by_subject=False)]
    low, high = min(values.min() for values in pooled), max(values.max() for values in pooled)
    is_integer = high - low <= _MAX_INTEGER_BINS and not any(np.any(v % 1) for v in pooled)
    edges = np.histogram_bin_edges([low, high], _BIN_COUNT)
    if is_integer:
        edges = np.arange(low - 0.5, high + 1)
    for name, values in zip(("mate", "non-mate"), pooled, strict=True):
        fractions = np.histogram(values, edges)[0] / len(values)
        axes.stairs(fractions, edges, fill=True, alpha=0.3, color=COLOURS[name], label=f"{name}d")
        axes.stairs(fractions, edges, color=COLOURS[name])
    axes.set(yscale="log", xlabel=f"Score ({scores.direction})", ylabel="Fraction of scores")
    axes.locator_params("x", integer=is_integer)
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def plot_subgallery_rates(gallery_sizes: IntArray, rates: FloatArray) -> Figure:
    """Plot measured rank-1 `rates` against `gallery_sizes`."""
    figure, axes = create_panels()
    axes.plot(gallery_sizes, rates, color=COLOURS["measured"])
    format_gallery_axis(axes)
    format_rate_axis(axes)
    return figure
