"""Figures of Gaussian mixtures and their fit."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import ticker

from rankcast._typing import FloatArray
from rankcast.plots.style import (
    BLACK,
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    Figure,
    create_panels,
    escape_label,
)
from rankcast.prediction import Mixture


def plot_mixture_fit(scores: FloatArray, mixture: Mixture) -> Figure:
    """Plot a histogram of `scores` under `mixture` and its components."""
    figure, axes = create_panels(height=3)
    edges = axes.hist(scores, 50, density=True, color="#CCCCCC", label="scores")[1]
    grid = np.linspace(edges[0], edges[-1], 600)
    axes.plot(grid, mixture.compute_density(grid), color=BLACK, label="mixture")
    lines = axes.plot(grid, mixture.compute_component_densities(grid), "--", color=BLUE)
    lines[0].set_label("components")
    axes.set(xlabel="Score", ylabel="Density")
    axes.legend()
    return figure


def plot_message_lengths(searches: Mapping[str, Mapping[int, float]]) -> Figure:
    """Plot each named search's message lengths by component count, above the overall minimum."""
    figure, axes = create_panels(height=2.8)
    minimum = min(min(lengths.values()) for lengths in searches.values())
    for (name, lengths), style in zip(searches.items(), cycle(["o-", "x--"])):
        axes.plot(list(lengths), np.array(list(lengths.values())) - minimum, style, label=name)
    axes.set_yscale("symlog", linthresh=10)
    axes.set(xlabel="Components, c", ylabel="Length above the\nminimum (nats)", ylim=(-2, None))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.legend(loc="lower right")
    return figure


def plot_mixture_curves(panels: Mapping[str, Mapping[int, Mixture]]) -> Figure:
    """Plot a titled panel for each entry of `panels`, with the mixture of each pilot size.

    Densities are averaged over short intervals, so that a narrow component does not set the scale.
    """
    figure, grid = create_panels(len(panels), height=1 + 2 * len(panels), squeeze=False)
    for axes, (title, mixtures) in zip(grid[:, 0], panels.items(), strict=True):
        lower = min((mixture.means - 2.5 * mixture.stds).min() for mixture in mixtures.values())
        upper = max((mixture.means + 2.5 * mixture.stds).max() for mixture in mixtures.values())
        edges, width = np.linspace(lower, upper, 161, retstep=True)
        for (size, mixture), dash in zip(mixtures.items(), cycle(DASHES)):
            density = -np.diff(mixture.compute_survival(edges)) / width
            axes.plot(edges[1:] - width / 2, density, dash, label=f"pilot of {size:,}")
        axes.set(xlabel="Mated score", ylabel="Density", ylim=(0, None))
        axes.set_title(escape_label(title), fontsize="medium", loc="left")
        axes.legend()
    return figure


def plot_tail_fit(tail: pd.DataFrame, resolution: float) -> Figure:
    """Plot the result of `compare_tails`. `resolution` is one over the pilot's non-mated count."""
    figure, axes = create_panels()
    axes.plot(tail["measured"], "o", color=BLACK, markersize=4, label="the larger set")
    axes.plot(tail["fitted"], color=COLOURS["wang-bhanu"], label="the pilot's mixture")
    axes.axhline(resolution, color=GREY, linestyle=":", label="one of the pilot's scores")
    axes.set(yscale="log", ylim=(min(tail["measured"].min(), resolution) / 30, 1.5))
    axes.set(xlabel="Score, x (distances are negated)", ylabel="Survival function, NS(x)")
    axes.legend(loc="lower left")
    return figure
