"""Forecasts with their intervals, and the plan for a larger pilot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from rankcast.plots.style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    Figure,
    create_panels,
    format_count,
    format_gallery_axis,
    format_rate_axis,
)

if TYPE_CHECKING:
    import pandas as pd

    from rankcast.forecasting import Forecast, LargestGallery


def _draw_forecast(axes: Axes, result: "Forecast", show_ranks: bool) -> None:
    """Draw a line and an interval for each rank of `result`."""
    for index, (rank, rows) in enumerate(result.table.groupby("rank")):
        rows = rows.sort_values("gallery_size")
        sizes, is_sparse = rows["gallery_size"], len(rows) < 8
        colour = PALETTE[index % len(PALETTE)] if index else COLOURS[result.method]
        label = "forecast" if result.method == "default" else result.method
        label += f", rank {rank}" if show_ranks else ""
        if rows["lower"].notna().all():
            label += f" with {100 * result.level:g}% interval"
            if is_sparse:
                axes.vlines(sizes, rows["lower"], rows["upper"], color=colour)
            axes.fill_between(sizes, rows["lower"], rows["upper"], color=colour, alpha=0.18, lw=0)
        axes.plot(sizes, rows["rate"], "o-" if is_sparse else "-", color=colour, label=label)


def forecast(
    forecast: "Forecast | Sequence[Forecast]", actual: "pd.Series | None" = None
) -> Figure:
    """Plot identification rates and their intervals against gallery size.

    Parameters
    ----------
    forecast : Forecast or list of Forecast
        Results of `rankcast.forecast`.
    actual : Series, optional
        Measured rates, indexed by gallery size.

    Returns
    -------
    Figure
    """
    results = forecast if isinstance(forecast, Sequence) else [forecast]
    ranks = {rank for result in results for rank in result.table["rank"]}
    figure, axes = create_panels()
    for result in results:
        _draw_forecast(axes, result, len(ranks) > 1)
    if actual is not None:
        style = "o" if len(actual) < 8 else "--"
        axes.plot(actual.sort_index(), style, color=COLOURS["measured"], label="measured")
    size = results[0].pilot_size
    axes.axvline(size, color=GREY, linestyle=":", label=f"pilot of {size:,}")
    format_gallery_axis(axes)
    format_rate_axis(axes, f"Rank-{min(ranks)} rate" if len(ranks) == 1 else "Identification rate")
    axes.legend(loc="best")
    return figure


def largest_gallery(answer: "LargestGallery", curve: "Forecast") -> Figure:
    """Plot where a forecast, and the lower bound of its interval, fall to the required rate.

    Parameters
    ----------
    answer : LargestGallery
        The result of `rankcast.largest_gallery`.
    curve : Forecast
        A forecast of the same pilot, over the sizes to show.

    Returns
    -------
    Figure
    """
    figure = forecast(curve)
    axes = figure.axes[0]
    axes.axhline(answer.rate, color=GREY, linewidth=1)
    markers = (("cautious", answer.cautious, "s", ORANGE), ("estimate", answer.size, "o", BLUE))
    for name, size, marker, colour in markers:
        if size:
            axes.plot(size, answer.rate, marker, color=colour, label=f"{name}: {size:,}")
    axes.legend(loc="best")
    return figure


def pilot_plan(plan: "pd.DataFrame") -> Figure:
    """Plot the expected width of the rate's interval against pilot size, with its two sources.

    Parameters
    ----------
    plan : DataFrame
        The result of `rankcast.pilot_plan`. Its first distractor count is shown.

    Returns
    -------
    Figure
    """
    plan = plan[plan["distractor_count"] == plan["distractor_count"].iloc[0]]
    figure, axes = create_panels()
    lines = (
        ("width", "both errors", "o-", BLUE),
        ("sampling_width", "sampling error alone", "s--", ORANGE),
        ("model_width", "model error alone", "^--", GREEN),
    )
    for column, label, style, colour in lines:
        # One source often makes nearly all of the width, so the total must show behind it.
        line_style: dict[str, Any] = {"lw": 4, "ms": 11, "alpha": 0.6} if column == "width" else {}
        axes.plot(
            plan["pilot_size"], 100 * plan[column], style, color=colour, label=label, **line_style
        )
    format_gallery_axis(axes, "Pilot size (subjects)")
    axes.set_xticks(plan["pilot_size"], map(format_count, plan["pilot_size"]))
    axes.set(ylabel="Width of the interval (points)", ylim=(0, None))
    axes.legend()
    return figure
