"""Colours, sizes and axis formats that every figure shares."""

import io
import re
from typing import Any

import matplotlib.figure
from matplotlib import ticker
from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#7F7F7F", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY, BLACK)
DASHES = ("-", "--", ":", "-.")

# A method keeps its colour through the book. The default methods are blue.
COLOURS = {
    "measured": BLACK,
    "mate": BLUE,
    "non-mate": ORANGE,
    "default": BLUE,
    "wang-bhanu": VERMILION,
    "pooled": ORANGE,
    "kde": GREEN,
    "classexreg": PURPLE,
    "log-linear": SKY,
    "probit-line": "#332288",
    "power-law": "#8C6D31",
    "cleanex": "#882255",
    "context": BLUE,
    "likelihood-ratio": VERMILION,
    "weighted-sum": ORANGE,
    "traditional": SKY,
    "best-impostor": GREEN,
    "mixed": PURPLE,
    "z-sum": GREY,
    "reciprocal-rank": "#8C6D31",
    "logistic": "#332288",
    "z-norm-sum": "#882255",
    "t-norm-sum": "#44AA99",
    "s-norm-sum": "#999933",
}

# Scaled to the width of a phone, a 10 pt label in a figure this wide is about 10 px high.
FIGURE_WIDTH_INCHES = 5.4


class Figure(matplotlib.figure.Figure):
    """A figure that a notebook can show without pyplot, which keeps every figure it makes."""

    def _repr_png_(self) -> bytes:
        """Return the figure as PNG data, for IPython."""
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=200, facecolor="white", metadata={"Software": None})
        return image.getvalue()


def create_panels(
    rows: int = 1, columns: int = 1, height: float = 3.4, **options: Any
) -> tuple[Figure, Any]:
    """Create a page-wide figure with a grid of axes.

    Parameters
    ----------
    rows, columns : int
        Shape of the grid. More than two columns are illegible on a phone.
    height : float
        Height of the figure in inches.
    **options
        Passed to `matplotlib.figure.Figure.subplots`.

    Returns
    -------
    figure : Figure
    axes : Axes or ndarray of Axes
    """
    figure = Figure(figsize=(FIGURE_WIDTH_INCHES, height), layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for panel in figure.axes:
        panel.set_prop_cycle(color=PALETTE)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#E6E6E6", linewidth=0.6)
        panel.set_axisbelow(True)
    return figure, axes


def escape_label(text: object) -> str:
    """Escape `text` for Matplotlib, which reads `$` as math and hides a leading `_`."""
    return re.sub(r"^_", " _", str(text).replace("$", r"\$"))


def format_count(value: float, _: object = None) -> str:
    """Format a tick value as "30,000" or "1M"."""
    return f"{value:,.0f}" if value < 1e6 else f"{value / 1e6:,g}M"


def format_gallery_axis(axes: Axes, label: str = "Gallery size (subjects)") -> None:
    """Label the x axis as gallery size, on a logarithmic scale."""
    axes.set(xscale="log", xlabel=label)
    axes.xaxis.set_major_formatter(format_count)
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())


def format_rate_axis(axes: Axes, label: str = "Rank-1 rate") -> None:
    """Label the y axis, and format its fractions as percentages."""
    axes.set_ylabel(label)
    axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.10g}%")
