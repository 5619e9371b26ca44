"""Figures of Tulyakov and Govindaraju's combiners."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rankcast._typing import FloatArray
from rankcast.plots.style import (
    BLACK,
    COLOURS,
    GREY,
    Figure,
    create_panels,
    escape_label,
    format_rate_axis,
)
from rankcast.scores import ScoreSet
from rankcast_book.chapters.fusion_training.intervals import IntervalTable


def _scatter_pairs(axes: Axes, mated: FloatArray, non_mated: FloatArray, size: float) -> None:
    """Draw (matcher, pair) arrays of scores, with the mated pairs on top."""
    for label, color, pairs in ("non-mated", "non-mate", non_mated), ("mated", "mate", mated):
        axes.scatter(
            pairs[0], pairs[1], size, color=COLOURS[color], alpha=0.5, linewidths=0, label=label
        )


def _format_axis_labels(matchers: Sequence[ScoreSet]) -> list[str]:
    """Return each matcher's name and direction."""
    return [escape_label(f"{scores.name} ({scores.direction})") for scores in matchers]


def plot_score_pairs(
    mated: FloatArray, non_mated: FloatArray, matchers: Sequence[ScoreSet]
) -> Figure:
    """Plot the output of `sample_score_pairs`."""
    figure, axes = create_panels()
    _scatter_pairs(axes, mated, non_mated, 12)
    x_label, y_label = _format_axis_labels(matchers)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.legend(markerscale=2)
    return figure


def _compute_quantiles(surface: pd.DataFrame, pairs: FloatArray, levels: list[float]) -> FloatArray:
    """Return quantiles of the fused scores of `pairs`, read from the nearest grid nodes."""
    columns = surface.columns.get_indexer(pairs[0], method="nearest")
    rows = surface.index.get_indexer(pairs[1], method="nearest")
    return np.nanquantile(surface.to_numpy()[rows, columns], levels)


def plot_contours(
    surfaces: Mapping[str, pd.DataFrame],
    mated: FloatArray,
    non_mated: FloatArray,
    matchers: Sequence[ScoreSet],
) -> Figure:
    """Plot the score pairs, and the contours of five methods' outputs of `compute_surface`."""
    figure, grid = create_panels(3, 2, height=6.8, sharex=True, sharey=True)
    for axes in grid.flat:
        axes.use_sticky_edges = False
    _scatter_pairs(grid.flat[0], mated, non_mated, 6)
    grid.flat[0].set_title("training pairs", fontsize="medium")
    grid.flat[0].legend(markerscale=2, fontsize="small")
    for axes, (method, surface) in zip(grid.flat[1:], surfaces.items(), strict=True):
        # Rank 1 is decided between the highest non-mated and the lowest mated scores.
        levels = np.union1d(
            _compute_quantiles(surface, non_mated, [0.5, 0.9, 0.99, 0.999]),
            _compute_quantiles(surface, mated, [0.02, 0.1, 0.3]),
        )
        axes.scatter(*mated, s=4, color="#BBBBBB", linewidths=0)
        style = {"colors": COLOURS[method], "linestyles": "solid", "linewidths": 1.2}
        axes.contour(surface.columns, surface.index, surface, levels, **style)
        axes.set_title(method, fontsize="medium")
    x_label, y_label = _format_axis_labels(matchers)
    figure.supxlabel(x_label, fontsize="medium")
    figure.supylabel(y_label, fontsize="medium")
    return figure


def plot_gains(table: IntervalTable, method: str) -> Figure:
    """Plot the output of `tabulate_gains(method)`, with a panel for each baseline."""
    figure, panels = create_panels(1, len(table.columns), height=4.4, sharex=True, sharey=True)
    for axes, (title, estimates) in zip(panels, table.columns.items(), strict=True):
        values, lowers, uppers = np.array(list(estimates.values())).T
        positions = np.arange(len(values))
        axes.hlines(positions, lowers, uppers, color=COLOURS[method])
        axes.plot(values, positions, "o", color=COLOURS[method], markersize=4)
        axes.axvline(0, color=BLACK, linewidth=0.8)
        axes.set_yticks(positions, list(estimates))
        axes.set_title(title, fontsize="medium")
    panels[0].invert_yaxis()
    panels[0].set_xscale("symlog", linthresh=1)
    panels[0].xaxis.set_major_formatter("{x:g}")
    figure.supxlabel("Gain in rank-1 rate (points, logarithmic beyond 1)", fontsize="medium")
    return figure


def plot_epoch_selection(curves: pd.DataFrame, method: str) -> Figure:
    """Plot one run of `compute_epoch_curves`, with the epoch that each rule selects."""
    figure, axes = create_panels()
    axes.plot(curves["validation"], color=GREY, linewidth=0.8, label="validation subjects")
    axes.plot(curves["test"], color=COLOURS[method], linewidth=1.2, label="test subjects")
    for label, marker, epoch in (
        ("selected on validation", "o", curves["is_selected"].idxmax()),
        ("selected on test", "^", curves["test"].idxmax()),
    ):
        axes.plot(epoch, curves["test"][epoch], marker, color=BLACK, label=label)
    # The first epochs can be far below the rest, and would compress the axis.
    rates = curves[["validation", "test"]]
    axes.set(xlabel="Epoch", ylim=(rates.quantile(0.05).min() - 0.003, rates.max().max() + 0.002))
    format_rate_axis(axes)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def plot_weight_curves(curves: pd.DataFrame, marked_weights: Mapping[str, float]) -> Figure:
    """Plot the columns `eer` and `rate` against the weight of eq. 4, marking two weights."""
    figure, (left, right) = create_panels(1, 2, height=3.2, sharex=True)
    for axes, column, label in (left, "eer", "Equal error rate"), (right, "rate", "Rank-1 rate"):
        axes.plot(curves[column], color=COLOURS["weighted-sum"])
        for (name, weight), style in zip(marked_weights.items(), ("--", ":"), strict=True):
            axes.axvline(weight, color=BLACK, linestyle=style, label=name if axes is left else None)
        axes.set_xlabel("Weight of matcher 1, $w$")
        format_rate_axis(axes, label)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
