"""The results of the forecasts, each with its one text form."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from rankcast.metrics import format_threshold


def format_rate(rate: float) -> str:
    """Format an identification rate or FNIR as a percentage with one decimal."""
    return "n/a" if pd.isna(rate) else f"{rate:.1%}"


def format_fpir(fpir: float) -> str:
    """Format FPIR, which can be very small, as a percentage with up to three digits."""
    if 0 < fpir < 1e-10:
        return "<1e-08%"
    return "n/a" if pd.isna(fpir) else f"{100 * fpir:.3g}%"


def format_columns(columns: dict[str, Iterable[str]]) -> str:
    """Lay out columns of text under their headings, aligned to the right."""
    cells = [[heading.strip(), *values] for heading, values in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    return "\n".join(
        "  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))
        for row in zip(*cells, strict=True)
    )


def _format_intervals(
    lower: Iterable[float], upper: Iterable[float], format_value: Callable[[float], str]
) -> list[str]:
    return [
        "n/a" if pd.isna(low) else f"{format_value(low)} to {format_value(high)}"
        for low, high in zip(lower, upper, strict=True)
    ]


@dataclass(frozen=True, repr=False, eq=False)
class TableResult:
    """A table with intervals at `level`, from a pilot of `pilot_size` enrolled subjects."""

    table: pd.DataFrame
    pilot_size: int
    level: float
    notes: Sequence[str]

    def format_table(self) -> str:
        """Return the title and the table as text, without the notes."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join([self.format_table(), *self.notes])

    def _format_estimate(
        self,
        heading: str,
        name: str,
        format_value: Callable[[float], str],
        prefix: str | None = None,
    ) -> dict[str, Iterable[str]]:
        """Return the text columns of the table's column `name` and of its interval."""
        prefix = f"{name}_" if prefix is None else prefix
        bounds = self.table[f"{prefix}lower"], self.table[f"{prefix}upper"]
        # Trailing spaces keep the headings of several intervals distinct.
        interval_heading = f"{100 * self.level:g}% interval" + " " * self.table.columns.get_loc(
            name
        )
        return {
            heading: map(format_value, self.table[name]),
            interval_heading: _format_intervals(*bounds, format_value),
        }

    def _format_sizes(self) -> dict[str, Iterable[str]]:
        return {"Gallery size": map("{:,}".format, self.table["gallery_size"])}


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(TableResult):
    """The result of `forecast`.

    Attributes
    ----------
    table : DataFrame
        A row for each rank and gallery size: `gallery_size`, `rank`, `rate`, `lower`, `upper`.
    pilot_size : int
        Number of subjects enrolled in the pilot.
    level : float
        Confidence level of the intervals.
    notes : tuple of str
        Where the forecast leaves its validated range, and any suspected duplicates.
    method : str
        The forecasting method.
    """

    method: str = "default"

    def format_table(self) -> str:
        """Return the title and the table as text, without the notes."""
        columns = self._format_sizes() | {"Rank": map(str, self.table["rank"])}
        columns |= self._format_estimate("Rate", "rate", format_rate, prefix="")
        title = f"Identification rate, from a pilot of {self.pilot_size:,} ({self.method} method)"
        return f"{title}\n{format_columns(columns)}"


@dataclass(frozen=True, repr=False, eq=False)
class ThresholdForecast(TableResult):
    """The result of `forecast_threshold`.

    Attributes
    ----------
    table : DataFrame
        A row for each target FPIR and gallery size: `gallery_size`, `threshold`, `threshold_lower`,
        `threshold_upper`, `fpir` (expected at that threshold), `fnir`, `fnir_lower`, `fnir_upper`
        and `target_fpir`. Thresholds are in the scores' own units.
    pilot_size : int
        Number of subjects enrolled in the pilot.
    level : float
        Confidence level of the intervals.
    notes : tuple of str
        Targets that cannot be met, the validated range, and any suspected duplicates.
    fpir : float or tuple of float
        The target, or the targets if there are several.
    direction : str
        "similarity" or "distance".
    """

    fpir: float | tuple[float, ...]
    direction: str

    def format_table(self) -> str:
        """Return the title and the table as text, without the notes."""
        format_score = partial(format_threshold, direction=self.direction)
        estimate = self._format_estimate("Threshold", "threshold", "{:.4g}".format)
        columns = self._format_sizes() | estimate
        columns["Threshold"] = map(format_score, self.table["threshold"])
        columns["Target FPIR"] = map(format_fpir, self.table["target_fpir"])
        columns["FPIR"] = map(format_fpir, self.table["fpir"])
        columns |= self._format_estimate("FNIR", "fnir", format_rate)
        side = "above" if self.direction == "similarity" else "below"
        return (
            f"Thresholds, from a pilot of {self.pilot_size:,}. Accept a {self.direction} at or "
            f"{side} the threshold.\n{format_columns(columns)}"
        )


@dataclass(frozen=True, repr=False, eq=False)
class ErrorRateForecast(TableResult):
    """The result of `forecast_error_rates`.

    Attributes
    ----------
    table : DataFrame
        A row for each rank, threshold and gallery size: `gallery_size`, `threshold`, `rank`,
        `fpir`, `fpir_lower`, `fpir_upper`, `fnir`, `fnir_lower` and `fnir_upper`. With groups,
        there is a row for each group and one named "all", in the column `group`.
    pilot_size : int
        Number of subjects enrolled in the pilot.
    level : float
        Confidence level of the intervals.
    notes : tuple of str
        The validated range, small or unlabelled groups, and any suspected duplicates.
    """

    def format_table(self) -> str:
        """Return the title and the table as text, without the notes."""
        columns = self._format_sizes()
        columns["Threshold"] = map("{:.5g}".format, self.table["threshold"])
        columns["Rank"] = map(str, self.table["rank"])
        if "group" in self.table:
            columns["Group"] = map(str, self.table["group"])
        columns |= self._format_estimate("FPIR", "fpir", format_fpir)
        columns |= self._format_estimate("FNIR", "fnir", format_rate)
        return f"Error rates, from a pilot of {self.pilot_size:,}\n{format_columns(columns)}"


@dataclass(frozen=True, repr=False, eq=False)
class MatcherComparison(TableResult):
    """The result of `compare_matchers`.

    Attributes
    ----------
    table : DataFrame
        A row for each pair of matchers and each metric: `first`, `second`, `metric` ("rate" or
        "fnir"), `difference` (first minus second), `lower`, `upper`, `verdict` ("first", "second"
        or "undetermined": which is better), `first_value` and `second_value`.
    pilot_size : int
        Number of subjects enrolled in the smallest pilot.
    level : float
        Confidence level of the intervals.
    notes : tuple of str
        The validated range, unpaired subjects, and targets that a matcher cannot meet.
    gallery_size : int
        The gallery size of the comparison.
    fpir : float
        Each matcher's FNIR is taken at its own threshold for this FPIR.
    """

    gallery_size: int
    fpir: float

    def format_table(self) -> str:
        """Return the title and the table as text, without the notes."""
        table = self.table
        columns: dict[str, Iterable[str]] = {
            "First": table["first"],
            "Second": table["second"],
            "Metric": table["metric"].map({"rate": "rate", "fnir": "FNIR"}),
            "Of first": map(format_rate, table["first_value"]),
            "Of second": map(format_rate, table["second_value"]),
        }
        columns |= self._format_estimate(
            "Difference", "difference", lambda value: f"{100 * value:+.1f}", prefix=""
        )
        columns["Better"] = [row.get(row["verdict"], row["verdict"]) for _, row in table.iterrows()]
        return (
            f"Identification rate, and FNIR at {format_fpir(self.fpir)} FPIR, in a gallery of "
            f"{self.gallery_size:,}. Differences are in points.\n{format_columns(columns)}"
        )
