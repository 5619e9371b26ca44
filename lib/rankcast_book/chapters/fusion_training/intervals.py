"""A table of estimates with intervals, which the chapter displays and the ledger checks."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from rankcast.metrics import Estimate
from rankcast_book.chapters.fusion_training.estimators import LEVEL
from rankcast_book.recording import describe_provenance


@dataclass(frozen=True)
class IntervalTable:
    """Estimates from one recorded experiment.

    Attributes
    ----------
    description : str
        What is estimated, as the first sentence of a caption.
    experiment_name : str
    columns : mapping of str to mapping of str to Estimate
        The estimates, by column and then by row.
    """

    description: str
    experiment_name: str
    columns: Mapping[str, Mapping[str, Estimate]]

    def format_cell(self, column: str, row: str) -> str:
        """Return one estimate as "value (lower to upper)"."""
        value, lower, upper = (round(number, 2) + 0.0 for number in self.columns[column][row])
        return f"{value:.2f} ({lower:.2f} to {upper:.2f})"

    def to_frame(self) -> pd.DataFrame:
        """Return every estimate as text."""
        return pd.DataFrame(
            {
                column: {row: self.format_cell(column, row) for row in estimates}
                for column, estimates in self.columns.items()
            }
        )

    def summarize_column(self, column: str) -> str:
        """Return a sentence with a column's range, and how many of its intervals exclude zero."""
        values, lowers, uppers = zip(*self.columns[column].values(), strict=True)
        above_count = sum(lower > 0 for lower in lowers)
        below_count = sum(upper < 0 for upper in uppers)
        return (
            f"{column[0].upper()}{column[1:]}: {min(values):.2f} to {max(values):.2f}. Of "
            f"{len(values)} intervals, {above_count} above zero and {below_count} below."
        )

    def format_caption(self, summarize: bool = False) -> str:
        """Return the description and the provenance, with each column's summary if `summarize`."""
        summaries = map(self.summarize_column, self.columns) if summarize else ()
        provenance = describe_provenance(self.experiment_name)
        return " ".join([self.description, f"{LEVEL:.0%} intervals.", *summaries, provenance])
