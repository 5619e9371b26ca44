"""Figures of the learning loop and its bounds."""

from collections.abc import Sequence
from itertools import cycle

import pandas as pd

from rankcast.plots.style import (
    BLACK,
    COLOURS,
    DASHES,
    GREY,
    Figure,
    create_panels,
    format_gallery_axis,
    format_rate_axis,
)

_NODES = {
    "start": (1, 4, "Draw a pilot of\nn subjects"),
    "fit": (1, 3, "Fit both score\nmixtures by EM"),
    "predict": (1, 2, "Predict and measure\nthe rate of N subjects"),
    "compare": (1, 1, "Is the error\nat most e?"),
    "grow_pilot": (0, 1, "Increase n"),
    "check_size": (1, 0, "Is N all\nthe subjects?"),
    "grow_subset": (2, 0, "Increase N"),
    "stop": (0, 0, "Return n"),
}
_STRAIGHT, _RIGHT_ANGLE = "arc3", "angle,angleA=90,angleB=0"
_EDGES = [
    ("start", "fit", "", _STRAIGHT),
    ("fit", "predict", "", _STRAIGHT),
    ("predict", "compare", "", _STRAIGHT),
    ("compare", "grow_pilot", "no", _STRAIGHT),
    ("grow_pilot", "fit", "", _RIGHT_ANGLE),
    ("compare", "check_size", "yes", _STRAIGHT),
    ("check_size", "grow_subset", "no", _STRAIGHT),
    ("check_size", "stop", "yes", _STRAIGHT),
    ("grow_subset", "predict", "", _RIGHT_ANGLE),
]


def plot_loop_diagram() -> Figure:
    """Plot the flow chart of the paper's Figure 1."""
    figure, axes = create_panels(height=4.2)
    axes.set(xlim=(-0.4, 2.4), ylim=(-0.35, 4.35))
    axes.set_axis_off()
    patches = {}
    for name, (x, y, text) in _NODES.items():
        colour = "#FBE6BD" if text.endswith("?") else "#DCEEF9"
        box = {"boxstyle": "round,pad=0.45", "facecolor": colour, "edgecolor": GREY}
        patches[name] = axes.text(x, y, text, ha="center", va="center", bbox=box).get_bbox_patch()
    for source, target, label, style in _EDGES:
        start, end = _NODES[source][:2], _NODES[target][:2]
        path = {"patchA": patches[source], "patchB": patches[target], "connectionstyle": style}
        axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": BLACK, **path})
        midpoint = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
        offset = (13, -2) if start[0] == end[0] else (0, 5)
        axes.annotate(label, midpoint, offset, textcoords="offset points", ha="center")
    return figure


def plot_forecast_errors(curves: pd.DataFrame, pilot_sizes: Sequence[int], margin: float) -> Figure:
    """Plot the errors in `curves`, from `compute_error_curves`, for each of `pilot_sizes`."""
    figure, axes = create_panels()
    for size, dash in zip(pilot_sizes, cycle(DASHES)):
        errors = 100 * curves[f"error_{size}"]
        axes.plot(curves["gallery_size"], errors, dash, label=f"pilot of {size:,}")
    axes.axhline(100 * margin, color=GREY, linewidth=1, label="margin")
    format_gallery_axis(axes)
    axes.set(ylabel="Absolute error (points)", ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def plot_run_bounds(curves: pd.DataFrame) -> Figure:
    """Plot the bounds and the measured rates in `curves`, from `compute_error_curves`."""
    figure, axes = create_panels()
    sizes = curves["gallery_size"]
    style = {"color": COLOURS["wang-bhanu"], "alpha": 0.3, "label": "lowest to highest forecast"}
    axes.fill_between(sizes, curves["lower"], curves["upper"], **style)
    axes.plot(sizes, curves["measured"], color=COLOURS["measured"], linewidth=2.2, label="measured")
    format_gallery_axis(axes)
    format_rate_axis(axes)
    axes.legend(loc="lower left")
    return figure
