"""The figure of a comparison of fusion methods."""

from typing import TYPE_CHECKING

from rankcast.plots.style import BLACK, COLOURS, Figure, create_panels, escape_label

if TYPE_CHECKING:
    from rankcast.fusion import Comparison

_MAX_LABEL_LENGTH = 32


def _get_color(name: str) -> str:
    """Return a method's colour, which is the same with any cohort."""
    return COLOURS.get(name.partition(" + ")[0], BLACK)


def _format_label(name: str) -> str:
    """Return `name` escaped for Matplotlib, with its middle elided if it is too long."""
    half = _MAX_LABEL_LENGTH // 2
    return escape_label(
        name if len(name) <= _MAX_LABEL_LENGTH else f"{name[:half]}…{name[1 - half :]}"
    )


def fusion_comparison(comparison: "Comparison") -> Figure:
    """Plot each matcher's and method's rank-1 rate, and its paired gain over the best matcher.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare_fusion`.

    Returns
    -------
    Figure
    """
    rows = comparison.table
    figure, (left, right) = create_panels(1, 2, height=1.2 + 0.27 * len(rows), sharey=True)
    colours = [
        BLACK if row.kind == "matcher" else _get_color(row.name) for row in rows.itertuples()
    ]
    for axes, columns in (
        (left, ["rate", "lower", "upper"]),
        (right, ["gain", "gain_lower", "gain_upper"]),
    ):
        value, lower, upper = 100 * rows[columns].to_numpy().T
        axes.hlines(rows.index, lower, upper, colors=colours)
        axes.scatter(value, rows.index, c=colours, s=20, zorder=3)
    right.axvline(0, color=BLACK, linewidth=0.8)
    left.set_yticks(rows.index, map(_format_label, rows["name"]))
    left.set(xlabel="Rank 1 (%)", ylim=(len(rows) - 0.5, -0.5))
    right.set_xlabel("Gain over best (points)")
    figure.suptitle(
        f"Galleries of {comparison.gallery_size:,}, with {100 * comparison.level:g}% intervals",
        fontsize="medium",
    )
    return figure
