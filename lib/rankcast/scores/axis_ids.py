"""The subject ids of a matrix's rows and columns, from arguments or a DataFrame's labels."""

import re
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import StringArray
from rankcast.errors import InputError
from rankcast.scores.ids import to_id_array

if TYPE_CHECKING:
    import pandas as pd


def resolve_axis_ids(
    shape: tuple[int, int], probe_ids: ArrayLike | None, gallery_ids: ArrayLike | None
) -> tuple[StringArray, StringArray]:
    """Return the probe and gallery ids. A square matrix needs only one of the two, or neither."""
    row_count, column_count = shape
    if probe_ids is None or gallery_ids is None:
        if row_count != column_count:
            raise InputError(
                f"There are {row_count:,} probes and {column_count:,} gallery templates, so the "
                "mates cannot be on a diagonal. Pass both `probe_ids` and `gallery_ids`."
            )
        given_ids = gallery_ids if probe_ids is None else probe_ids
        probe_ids = gallery_ids = np.arange(row_count) if given_ids is None else given_ids
    return (
        to_id_array(probe_ids, row_count, "probe ids"),
        to_id_array(gallery_ids, column_count, "gallery ids"),
    )


def get_frame_ids(frame: "pd.DataFrame") -> tuple[StringArray | None, StringArray | None]:
    """Return a DataFrame's index and columns as ids, or None for a default range index."""
    if any(axis.nlevels > 1 for axis in frame.axes):
        raise InputError("The DataFrame has a MultiIndex. Pass `probe_ids` and `gallery_ids`.")
    rows = to_id_array(frame.index, len(frame.index), "DataFrame's index")
    columns = to_id_array(frame.columns, len(frame.columns), "DataFrame's columns")
    if frame.index.dtype.kind in "iu":  # read_csv parses 007 as 7 in the index, not in the header
        columns = np.array([re.sub(r"^0+(?=\d[\d.]*$)", "", name) for name in columns.tolist()])
    is_range = [np.array_equal(ids, np.arange(len(ids)).astype(str)) for ids in (rows, columns)]
    if all(is_range) or (any(is_range) and not np.isin(rows, columns).any()):
        return None if is_range[0] else rows, None if is_range[1] else columns
    return rows, restore_duplicate_column_ids(rows, columns, "The DataFrame")


def restore_duplicate_column_ids(rows: StringArray, columns: StringArray, name: str) -> StringArray:
    """Return `columns` without the renaming by pandas and R: ana.1 for a repeat, X007 for 007."""
    if len(rows) == len(columns) and not np.array_equal(rows, columns):
        pattern = r"X?{}(\.\d+)?"
        matches = (
            re.fullmatch(pattern.format(re.sub(r"[^\w.]", ".", row).replace(".", r"\W")), column)
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        )
        if all(matches):
            return rows
    probe_ids, gallery_ids = set(rows.tolist()), set(columns.tolist())
    for column in sorted(gallery_ids - probe_ids):
        if column.endswith(".1") and column[:-2] in probe_ids and column[:-2] in gallery_ids:
            raise InputError(
                f'{name}: the column "{column}" looks like a second template of "{column[:-2]}", '
                "renamed by pandas or R. Give both columns the same id."
            )
    return columns
