"""The figure of a back-test."""

from typing import TYPE_CHECKING

import numpy as np

from rankcast.plots.style import COLOURS, Figure, create_panels, format_rate_axis

if TYPE_CHECKING:
    from rankcast.forecasting.backtesting import Backtest

MARKERS = {
    "default": "o",
    "wang-bhanu": "X",
    "pooled": "s",
    "kde": "^",
    "classexreg": "D",
    "log-linear": "v",
    "probit-line": "P",
    "power-law": "<",
    "cleanex": "*",
}


def backtest(result: "Backtest") -> Figure:
    """Plot every pilot's forecast and interval beside the whole gallery's rate.

    Parameters
    ----------
    result : Backtest
        The result of `rankcast.backtest`.

    Returns
    -------
    Figure
    """
    figure, axes = create_panels(height=3.8)
    table = result.table
    sizes, methods = table["pilot_size"].unique(), table["method"].unique()
    method_width = 0.85 / len(methods)
    for index, method in enumerate(methods):
        rows, colour = table[table["method"] == method], COLOURS[method]
        repeat_offsets = (rows["repeat"] + 0.5) / (table["repeat"].max() + 1) - 0.5
        offsets = index - (len(methods) - 1) / 2 + 0.8 * repeat_offsets
        x = np.searchsorted(sizes, rows["pilot_size"]) + method_width * offsets
        axes.vlines(x, rows["lower"], rows["upper"], colour, alpha=0.35, linewidth=0.8)
        axes.scatter(x, rows["rate"], 10, colour, marker=MARKERS[method], label=method, zorder=3)
    axes.axhline(table["overall"].iloc[0], color=COLOURS["measured"], lw=1, label="measured")
    axes.set_xticks(range(len(sizes)), [f"{size:,}" for size in sizes])
    axes.set_xlabel("Pilot size (subjects)")
    axes.xaxis.grid(False)
    format_rate_axis(axes, f"Rank-{result.rank} rate in a gallery of {result.gallery_size:,}")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, handletextpad=0.2)
    return figure
