"""Figures of the binomial and hypergeometric model."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from rankcast._typing import FloatArray
from rankcast.plots.style import (
    COLOURS,
    DASHES,
    GREY,
    Figure,
    create_panels,
    escape_label,
    format_gallery_axis,
    format_rate_axis,
)
from rankcast.prediction import Mixture, compute_rank_probability


def plot_rank_one_probabilities(
    mated: Mixture, non_mated: Mixture, gallery_sizes: Sequence[int]
) -> Figure:
    """Plot both densities, and the probability of rank 1 given the mated score."""
    figure, (top, bottom) = create_panels(2, height=4.4, sharex=True)
    scores = np.linspace(-3, 8, 400)
    for name, mixture in (("non-mate", non_mated), ("mate", mated)):
        density = mixture.compute_density(scores)
        top.fill_between(scores, density, color=COLOURS[name], alpha=0.45, label=f"{name}d")
    top.set(ylabel="Density", ylim=(0, None))
    top.legend(loc="upper right")
    for size, dash in zip(gallery_sizes, cycle(DASHES)):
        probabilities = compute_rank_probability(non_mated.compute_survival(scores), size)
        bottom.plot(scores, probabilities, dash, color=COLOURS["wang-bhanu"], label=f"N = {size:,}")
    bottom.set_xlabel("Score, x")
    format_rate_axis(bottom, "Probability of rank 1")
    bottom.legend(loc="upper left")
    return figure


def plot_model_curves(curves: pd.DataFrame) -> Figure:
    """Plot the column "measured" and the forecasts in the other columns against the index."""
    figure, axes = create_panels()
    axes.plot(curves["measured"], color=COLOURS["measured"], linewidth=2.2, label="measured")
    for (name, rates), dash in zip(curves.drop(columns="measured").items(), cycle(DASHES)):
        axes.plot(rates, dash, color=COLOURS["wang-bhanu"], label=escape_label(name))
    format_gallery_axis(axes)
    format_rate_axis(axes)
    axes.legend(loc="lower left")
    return figure


def plot_distorted_counts(pmf: FloatArray) -> Figure:
    """Plot `pmf`, the probability of each number of distorted pairs in a pilot."""
    figure, axes = create_panels(height=2.6)
    axes.bar(np.arange(len(pmf)), pmf, color=GREY)
    axes.set_xlabel("Distorted pairs in the pilot, y")
    format_rate_axis(axes, "Probability, h(y)")
    return figure
