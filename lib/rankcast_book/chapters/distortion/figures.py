"""Figures of prints, of a match between two, and of rank-1 rates under distortion."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D

from rankcast.plots.style import (
    BLACK,
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    Figure,
    create_panels,
    escape_label,
    format_gallery_axis,
    format_rate_axis,
)

if TYPE_CHECKING:
    import pandas as pd

    from rankcast.fingerprints import Alignment
    from rankcast.formats.prints import Print


_TYPE_MARKERS = {1: ("ending", "o"), -1: ("bifurcation", "s"), 0: ("unknown type", "D")}
_DISTORTION_STYLES = {
    "uncertainty": (GREEN, "o"),
    "occlusion": (ORANGE, "s"),
    "clutter": (PURPLE, "^"),
    "all three": (BLACK, "D"),
}


def _draw_minutiae(
    axes: Axes, finger: "Print", colour: str, line_length: float, is_hollow: bool = False
) -> None:
    """Draw each minutia as a marker for its type, with a line for its direction."""
    positions, radians = np.column_stack([finger.x, finger.y]), np.radians(finger.angle)
    tips = positions + line_length * np.column_stack([np.cos(radians), -np.sin(radians)])
    axes.add_collection(LineCollection(list(np.stack([positions, tips], 1)), color=colour, lw=1))
    for minutia_type, (_, marker) in _TYPE_MARKERS.items():
        x, y = positions[finger.minutia_type == minutia_type].T
        axes.plot(x, y, marker, markersize=4, color=colour, mfc="white" if is_hollow else colour)


def _set_image_axes(figure: Figure, prints: "list[Print]") -> float:
    """Give every panel the same image coordinates; return a length for direction lines."""
    x, y = (np.concatenate([getattr(finger, axis) for finger in prints]) for axis in "xy")
    line_length = max(np.ptp(x), np.ptp(y), 1) / 20
    figure.set_layout_engine("compressed")  # the default clips titles at a fixed aspect ratio
    for axes in figure.axes:
        axes.set(aspect="equal", xlabel="x (pixels)", ylabel="y (pixels)")
        axes.set(
            xlim=(x.min() - line_length, x.max() + line_length),
            ylim=(y.max() + line_length, y.min() - line_length),
        )
        axes.grid(False)
        axes.label_outer()
    return line_length


def _add_legend(figure: Figure, finger: "Print", extra_entries: dict[str, tuple[str, str]]) -> None:
    """Add a legend of minutia types, and `extra_entries` from label to edge and face colour."""
    handles = [
        Line2D([], [], marker=marker, ls="", color=GREY, label=name)
        for minutia_type, (name, marker) in _TYPE_MARKERS.items()
        if minutia_type in finger.minutia_type
    ] + [
        Line2D([], [], marker="o", ls="", color=edge, markerfacecolor=face, label=name)
        for name, (edge, face) in extra_entries.items()
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)


def _subtract_minutiae(finger: "Print", other: "Print") -> "Print":
    """Return the minutiae of `finger` at positions where `other` has none."""
    return finger.take(~np.isin(finger.x + 1j * finger.y, other.x + 1j * other.y))


def plot_distorted_prints(original: "Print", versions: "dict[str, Print]") -> Figure:
    """Plot `original` beside its named distorted `versions`, with the changes in colour."""
    rows = len(versions) // 2 + 1
    figure, _ = create_panels(rows, 2, height=2.9 * rows)
    line_length = _set_image_axes(figure, [original, *versions.values()])
    for axes, (name, finger) in zip(
        figure.axes, {"original": original, **versions}.items(), strict=False
    ):
        _draw_minutiae(axes, finger, GREY, line_length)
        _draw_minutiae(
            axes, _subtract_minutiae(original, finger), BLUE, line_length, is_hollow=True
        )
        _draw_minutiae(axes, _subtract_minutiae(finger, original), VERMILION, line_length)
        axes.set_title(
            f"{escape_label(name).capitalize()}: {len(finger)} minutiae", fontsize="medium"
        )
    extra_entries = {"removed": (BLUE, "white"), "changed or added": (VERMILION, VERMILION)}
    _add_legend(figure, original, extra_entries)
    return figure


def plot_matched_triangles(alignment: "Alignment", max_triangle_count: int = 40) -> Figure:
    """Plot both prints of `alignment`, with a sample of their shared triangles."""
    figure, _ = create_panels(1, 2, height=3.5)
    prints = {"Probe": alignment.probe, "Reference": alignment.gallery}
    line_length = _set_image_axes(figure, list(prints.values()))
    triangles = alignment.triangles[:: max(1, -(-len(alignment.triangles) // max_triangle_count))]
    for axes, (name, finger), paired in zip(
        figure.axes, prints.items(), alignment.pairs.T, strict=True
    ):
        vertices = np.column_stack([finger.x, finger.y])[paired[triangles]]
        axes.add_collection(PolyCollection(vertices, facecolor=(SKY, 0.08), edgecolor=SKY, lw=0.6))
        _draw_minutiae(axes, finger, GREY, line_length)
        _draw_minutiae(axes, finger.take(paired), BLUE, line_length)
        axes.set_title(name, fontsize="medium")
    _add_legend(figure, alignment.probe, {"paired": (BLUE, BLUE)})
    return figure


def plot_distortion_curves(rates: "pd.DataFrame") -> Figure:
    """Plot rank-1 `rates`, which have a row for each g and a column for each distortion."""
    figure, axes = create_panels()
    for distortion, curve in rates.items():
        colour, marker = _DISTORTION_STYLES.get(str(distortion), (None, "o"))
        axes.plot(curve.index, curve, color=colour, marker=marker, label=escape_label(distortion))
    axes.set_xlabel("Distortion rate g")
    axes.xaxis.set_major_formatter(lambda fraction, _: f"{fraction:.0%}")
    format_rate_axis(axes)
    axes.legend(loc="lower left")
    return figure


def plot_group_backtest(rates: "pd.DataFrame") -> Figure:
    """Plot the `rates` from `backtest_group_model`, by gallery size and by distorted fraction."""
    figure, (size_axes, fraction_axes) = create_panels(2, 1, height=6, sharey=True)
    endpoints = rates[
        rates["distorted_fraction"].isin(
            [rates["distorted_fraction"].min(), rates["distorted_fraction"].max()]
        )
    ]
    largest = rates[rates["gallery_size"] == rates["gallery_size"].max()]
    styles = {"forecast": (COLOURS["wang-bhanu"], "--"), "measured": (COLOURS["measured"], "-")}
    for name, (colour, line) in styles.items():
        for (fraction, curve), marker in zip(
            endpoints.groupby("distorted_fraction"), "ov", strict=False
        ):
            label = f"{name}, {fraction:.0%} distorted"
            style = {"color": colour, "ls": line, "marker": marker, "markersize": 4}
            size_axes.plot(curve["gallery_size"], curve[name], label=label, **style)
        fraction_axes.plot(
            largest["distorted_fraction"], largest[name], color=colour, ls=line, marker="."
        )
    format_gallery_axis(size_axes)
    format_rate_axis(size_axes)
    format_rate_axis(fraction_axes)
    size_axes.set_title("By gallery size", fontsize="medium")
    fraction_axes.set_title(
        f"In a gallery of {largest['gallery_size'].iloc[0]:,.0f}", fontsize="medium"
    )
    fraction_axes.set_xlabel("Fraction of fingers distorted")
    fraction_axes.xaxis.set_major_formatter(lambda fraction, _: f"{fraction:.0%}")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
