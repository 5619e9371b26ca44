"""Figures of the bounds on a pilot's size."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from matplotlib import ticker

from rankcast._typing import FloatArray
from rankcast.plots.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    SKY,
    Figure,
    create_panels,
    format_count,
    format_rate_axis,
)

_PERCENT_FORMAT = "{x:.0%}"
_LINE_STYLES: dict[Hashable, dict[str, str]] = {
    "chernoff": {"label": "Chernoff", "color": BLUE, "ls": "--"},
    "cantelli": {"label": "Cantelli", "color": GREEN, "ls": ":"},
    "chebyshev-halved": {"label": "halved Chebyshev (eq. 33)", "color": ORANGE, "ls": "-."},
    "exact": {"label": "exact binomial", "color": BLACK},
}


def plot_bound_sizes(sizes: pd.DataFrame) -> Figure:
    """Plot `sizes`, indexed by confidence and with a column for each bound."""
    figure, axes = create_panels()
    for name, curve in sizes.items():
        axes.plot(curve, **_LINE_STYLES[name])
    axes.set(yscale="log", xlabel="Confidence, α", ylabel="Probes needed, n")
    axes.xaxis.set_major_formatter(_PERCENT_FORMAT)
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(format_count)
    axes.yaxis.set_minor_formatter("")
    axes.legend()
    return figure


def plot_tighter_regions(
    rates: FloatArray, confidences: FloatArray, size_ratios: Mapping[str, FloatArray]
) -> Figure:
    """Plot where each named bound is tighter than Chernoff's.

    Each array of `size_ratios` is that bound's size over Chernoff's, by confidence and rate.
    """
    figure, grid = create_panels(1, len(size_ratios), height=3, sharey=True)
    for axes, (name, ratios) in zip(grid, size_ratios.items(), strict=True):
        axes.contourf(rates, confidences, ratios, [0, 1, np.inf], colors=[ORANGE, SKY], alpha=0.5)
        axes.contour(rates, confidences, ratios, [1], colors=BLACK, linewidths=1)
        axes.text(0.04, 0.96, "Chernoff", transform=axes.transAxes, va="top")
        axes.text(0.96, 0.04, name, transform=axes.transAxes, ha="right")
        axes.set_xlabel("True rate, p")
        axes.xaxis.set_major_formatter(_PERCENT_FORMAT)
    format_rate_axis(grid[0], "Confidence, α")
    return figure


def plot_risk_curves(risks: pd.DataFrame, allowed_risk: float) -> Figure:
    """Plot `risks`, indexed by the number of probes and with a column for each bound."""
    figure, axes = create_panels(height=3.2)
    for name, curve in risks.items():
        axes.plot(curve, **_LINE_STYLES[name])
    axes.axhline(allowed_risk, color=GREY, linestyle=":", label="allowed, 1 − α")
    axes.set(xlabel="Probes, n", ylim=(0, min(1, 6 * allowed_risk)))
    format_rate_axis(axes, "Probability of an error\nbeyond the margin")
    axes.legend()
    return figure
