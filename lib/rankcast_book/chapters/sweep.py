"""The figure for the chapter "Sweeping a parameter"."""

from typing import TYPE_CHECKING

from rankcast.plots.style import (
    COLOURS,
    Figure,
    create_panels,
    format_gallery_axis,
    format_rate_axis,
)

if TYPE_CHECKING:
    import pandas as pd


def plot_sweep(runs: "pd.DataFrame") -> Figure:
    """Plot each run's rate, from the columns "gallery size", "rate", "lower" and "upper"."""
    figure, axes = create_panels()
    error_bars = [runs["rate"] - runs["lower"], runs["upper"] - runs["rate"]]
    axes.errorbar(
        runs["gallery size"],
        runs["rate"],
        error_bars,
        fmt="o",
        capsize=4,
        color=COLOURS["measured"],
    )
    format_gallery_axis(axes)
    axes.set_xticks(runs["gallery size"])
    format_rate_axis(axes)
    return figure
