"""Figures of the recorded fusion experiments."""

import numpy as np
import pandas as pd
from matplotlib import ticker

from rankcast.plots.style import (
    BLACK,
    COLOURS,
    Figure,
    create_panels,
    format_gallery_axis,
    format_rate_axis,
)

_MARKERS = {"s-norm-sum + cohort": "^", "context": "o", "context + cohort": "s"}


def _get_color(name: str) -> str:
    """Return a method's colour, which is the same with a cohort and without."""
    return COLOURS[name.removesuffix(" + cohort")]


def plot_error_ratios(errors: pd.DataFrame, baseline: str) -> Figure:
    """Plot three methods' `errors` relative to those of `baseline`, with a row for each pair."""
    ratios = (errors + 0.5).div(errors[baseline] + 0.5, axis=0).sort_values("context + cohort")
    figure, axes = create_panels(height=1.4 + 0.28 * len(ratios))
    positions = np.arange(len(ratios))
    for name, marker in _MARKERS.items():
        fill = "full" if name.endswith("cohort") else "none"
        axes.plot(
            ratios[name], positions, marker, color=_get_color(name), fillstyle=fill, label=name
        )
    axes.axvline(1, color=BLACK, linewidth=0.8)
    axes.set_yticks(positions, [pair.split(":")[0] for pair in ratios.index])
    axes.set(xscale="log", xlabel=f"Errors relative to {baseline}", ylim=(len(ratios) - 0.5, -0.5))
    axes.xaxis.set_major_locator(ticker.LogLocator(base=2))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:.2g}"))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def plot_learning_curves(rows: pd.DataFrame) -> Figure:
    """Plot each `name`'s `error_rate` against training `subjects`, with a panel for each `part`."""
    pairs = rows.groupby("part", sort=False)
    figure, panels = create_panels(1, len(pairs), height=3.3, squeeze=False)
    for axes, (pair, pair_rows) in zip(panels.flat, pairs, strict=True):
        for name, curve in pair_rows.groupby("name", sort=False):
            style = "s--" if str(name).endswith("cohort") else "o-"
            axes.plot(
                curve.subjects, curve.error_rate, style, color=_get_color(str(name)), label=name
            )
        format_gallery_axis(axes, "Training subjects")
        format_rate_axis(axes, "Rank-1 error rate")
        axes.set_xticks(pair_rows.subjects.unique())
        axes.set_ylim(0, 1.1 * pair_rows.error_rate.max())
        axes.set_title(str(pair).split(":")[0], fontsize="medium")
    handles, labels = panels.flat[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)
    return figure
