"""Forecast thresholds and FNIR against gallery size."""

from typing import TYPE_CHECKING

from rankcast.plots.style import (
    COLOURS,
    GREY,
    PALETTE,
    Figure,
    create_panels,
    format_gallery_axis,
    format_rate_axis,
)

if TYPE_CHECKING:
    import pandas as pd

    from rankcast.forecasting import ThresholdForecast


def thresholds(result: "ThresholdForecast", actual: "pd.DataFrame | None" = None) -> Figure:
    """Plot the threshold and FNIR against gallery size, for each target FPIR.

    Parameters
    ----------
    result : ThresholdForecast
        The result of `rankcast.forecast_threshold`.
    actual : DataFrame, optional
        Measured values, in the columns `gallery_size`, `threshold` and `fnir`.

    Returns
    -------
    Figure
    """
    figure, (threshold_axes, fnir_axes) = create_panels(2, height=4.8, sharex=True)
    tables = result.table.sort_values("gallery_size").groupby("target_fpir", sort=False)
    for axes, name in ((threshold_axes, "threshold"), (fnir_axes, "fnir")):
        for index, (target_fpir, table) in enumerate(tables):
            sizes, colour = table["gallery_size"], PALETTE[index % len(PALETTE)]
            bounds = table[f"{name}_lower"], table[f"{name}_upper"]
            label = f"FPIR {100 * target_fpir:.3g}%, {100 * result.level:g}% interval"
            is_sparse = len(table) < 8
            axes.plot(sizes, table[name], "o-" if is_sparse else "-", color=colour, label=label)
            if is_sparse:
                axes.vlines(sizes, *bounds, alpha=0.3, linewidth=5, color=colour)
            else:
                axes.fill_between(sizes, *bounds, alpha=0.18, linewidth=0, color=colour)
        if actual is not None:
            colour = COLOURS["measured"]
            axes.plot(actual["gallery_size"], actual[name], "x", color=colour, label="measured")
        axes.axvline(result.pilot_size, color=GREY, linestyle=":", label="pilot size")
    threshold_axes.set_ylabel(f"Threshold ({result.direction})")
    format_gallery_axis(fnir_axes)
    format_rate_axis(fnir_axes, "FNIR")
    entries = threshold_axes.get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=2, frameon=False)
    return figure
