"""Figures of measured ranks and error rates."""

from typing import TYPE_CHECKING

import numpy as np

from rankcast.plots.style import (
    Figure,
    create_panels,
    escape_label,
    format_gallery_axis,
    format_rate_axis,
)

if TYPE_CHECKING:
    import pandas as pd


def cmc(curves: "dict[str, pd.Series]") -> Figure:
    """Plot cumulative match characteristics.

    Parameters
    ----------
    curves : dict of str to pandas.Series
        Results of `rankcast.cmc`, by legend label.

    Returns
    -------
    Figure
    """
    figure, axes = create_panels()
    for name, curve in curves.items():
        axes.step(
            curve.index, curve, where="post", label=escape_label(name), marker="o", markevery=[0]
        )
    format_gallery_axis(axes, "Rank")
    format_rate_axis(axes, "Identification rate")
    axes.legend(loc="lower right")
    return figure


def det(curves: "dict[str, pd.DataFrame]") -> Figure:
    """Plot FNMR against FMR.

    Parameters
    ----------
    curves : dict of str to pandas.DataFrame
        Results of `rankcast.det`, by legend label.

    Returns
    -------
    Figure
    """
    labels = {"fmr": "False match rate (FMR)", "fnmr": "False non-match rate (FNMR)"}
    return _plot_trade_off(curves, labels)


def open_set(curves: "dict[str, pd.DataFrame]") -> Figure:
    """Plot FNIR against FPIR.

    Parameters
    ----------
    curves : dict of str to pandas.DataFrame
        Results of `rankcast.open_set`, by legend label.

    Returns
    -------
    Figure
    """
    labels = {"fpir": "False positive identification rate (FPIR)", "fnir": "FNIR"}
    return _plot_trade_off(curves, labels)


def _plot_trade_off(curves: "dict[str, pd.DataFrame]", labels: dict[str, str]) -> Figure:
    """Plot the second column in `labels` against the first, which gets a logarithmic axis."""
    x, y = labels
    figure, axes = create_panels()
    for name, curve in curves.items():
        points = curve[curve[x] > 0]
        marker = "." if len(points) < 30 else None
        axes.plot(points[x], points[y], label=escape_label(name), marker=marker)
    axes.set(xscale="log", xlabel=labels[x], ylim=(0, None))
    axes.xaxis.set_major_formatter(
        lambda rate, _: f"{np.format_float_positional(100 * rate, 6, trim='-')}%"
    )
    axes.xaxis.set_minor_formatter("")
    format_rate_axis(axes, labels[y])
    axes.legend(loc="upper right")
    return figure
