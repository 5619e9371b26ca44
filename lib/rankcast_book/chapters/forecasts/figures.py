"""Figures of the recorded back-tests."""

import numpy as np
import pandas as pd

from rankcast.plots.backtesting import MARKERS
from rankcast.plots.style import COLOURS, GREY, Figure, create_panels
from rankcast_book.chapters.forecasts.experiments import FPIR_TARGETS


def plot_errors(errors: pd.DataFrame) -> Figure:
    """Plot a row of markers for each row of `errors`, which has an RMSE column for each method."""
    figure, axes = create_panels(height=1.6 + 0.26 * len(errors))
    positions = np.arange(len(errors))
    for method in errors:
        is_default = method == "default"
        style = {"marker": MARKERS[method], "label": method, "zorder": 3 + is_default}
        axes.scatter(
            100 * errors[method], positions, 22 + 28 * is_default, COLOURS[method], **style
        )
    axes.set_yticks(positions, errors.index)
    axes.set_ylim(len(errors) - 0.5, -0.5)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xticks([0, 1, 2, 5, 10, 20, 50, 100])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlim=(0, 100), xlabel="RMSE (points, logarithmic above 1)")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, handletextpad=0.2)
    return figure


def plot_fpir(pilots: pd.DataFrame, suffix: str) -> Figure:
    """Plot the median FPIR of each set and its 10% to 90% range, for one of `FPIR_TARGETS`."""
    target, names = FPIR_TARGETS[suffix], pilots["dataset"].unique()
    figure, axes = create_panels(height=1.4 + 0.28 * len(names))
    axes.axvspan(target / 2, target * 2, color=GREY, alpha=0.15, lw=0, label="half to double")
    axes.axvline(target, color=COLOURS["measured"], linewidth=1)
    for method, prefix, offset in (("default", "", -0.17), ("pooled", "pooled_", 0.17)):
        rates = pilots[f"{prefix}fpir_{suffix}"].clip(lower=target / 20).groupby(pilots["dataset"])
        lower, median, upper = (rates.quantile(level)[names] for level in (0.1, 0.5, 0.9))
        positions, colour = np.arange(len(names)) + offset, COLOURS[method]
        axes.hlines(positions, lower, upper, colour, linewidth=1.5)
        axes.scatter(median, positions, 18, colour, marker=MARKERS[method], label=method, zorder=3)
    axes.set_yticks(np.arange(len(names)), names)
    axes.set(xscale="log", xlim=(target / 25, 1.1), ylim=(len(names) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.set_xlabel("FPIR in the whole gallery")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
