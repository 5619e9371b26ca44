"""Text files, worksheets and Parquet files, as lines, rows or a frame."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import polars as pl

from rankcast.errors import InputError
from rankcast.formats import files
from rankcast.formats.files import InputFile, check_limit, wrap_parse_errors
from rankcast.formats.tables.cells import is_number, quote_value
from rankcast.formats.tables.dialect import Row

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet


def read_lines(file: InputFile) -> Iterator[str]:
    """Yield the lines of a UTF-8 file, whatever its line endings."""
    with open(file.path, encoding="utf-8-sig", errors="surrogateescape") as stream:
        lines = iter(lambda: stream.readline(files.MAX_LINE_LENGTH + 1), "")
        for number, line in enumerate(lines, 1):
            check_limit(file.name, len(line), files.MAX_LINE_LENGTH, "characters in a line")
            try:
                line.encode()
            except UnicodeEncodeError:
                raise InputError(
                    f'{file.name}, line {number}: this is not UTF-8 text. Save it as "CSV UTF-8".'
                ) from None
            yield line


def read_worksheet(file: InputFile, sheet: str | None) -> tuple[str, list[Row]]:
    """Return the title and the rows of `sheet`, by default the only one with numbers."""
    from openpyxl import load_workbook

    with (
        wrap_parse_errors(file.name, "a workbook"),
        open(file.path, "rb") as stream,
        warnings.catch_warnings(action="ignore"),  # about styles, which hold no values
        closing(load_workbook(stream, read_only=True, data_only=True)) as workbook,
    ):
        titles = [worksheet.title for worksheet in workbook.worksheets]
        if sheet is None:
            counts = {title: _count_numbers(workbook[title]) for title in titles}
            titles = [title for title in titles if 2 * counts[title] >= max(counts.values())]
            sheet = titles[0] if len(titles) == 1 or not any(counts.values()) else None
        if sheet not in titles:
            choices = " or ".join(map(quote_value, titles))
            raise InputError(f"{file.name}: choose {choices} with `sheet`.")
        rows, width, unevaluated = [], 0, set()
        workbook[sheet].reset_dimensions()  # some programs store a wrong size
        for cells in workbook[sheet].iter_rows():
            rows.append(["" if cell.value is None else str(cell.value).strip() for cell in cells])
            stored = (cell for cell in cells if hasattr(cell, "coordinate"))
            unevaluated |= {c.coordinate for c in stored if c.value is None and c.data_type == "n"}
            width = max(width, len(cells))
            check_limit(file.name, width * len(rows), files.MAX_SHEET_CELLS, "cells in a sheet")
        if unevaluated:
            _check_no_formulas(file.name, load_workbook(stream, read_only=True)[sheet], unevaluated)
    padded = (cells + [""] * (width - len(cells)) for cells in rows)
    return str(sheet), [Row(line, cells) for line, cells in enumerate(padded, 1)]


def _count_numbers(worksheet: "ReadOnlyWorksheet") -> int:
    """Count the numbers in the top left corner of a worksheet."""
    rows = worksheet.iter_rows(max_row=30, max_col=30, values_only=True)
    return sum(is_number(str(value)) for row in rows for value in row)


def _check_no_formulas(name: str, worksheet: "ReadOnlyWorksheet", coordinates: set[str]) -> None:
    """Raise if one of these cells, which have no stored value, holds a formula."""
    worksheet.reset_dimensions()
    for cell in (cell for row in worksheet.iter_rows() for cell in row):
        if cell.data_type == "f" and cell.coordinate in coordinates:
            raise InputError(
                f"{name}, cell {cell.coordinate}: the formula {quote_value(str(cell.value))} has "
                "no saved value. Open the workbook in a spreadsheet and save it or, if that is an "
                "id, store it as text."
            )


def read_parquet(file: InputFile) -> pl.DataFrame:
    """Return the file's frame, with a column of vectors expanded to one column per dimension."""
    with wrap_parse_errors(file.name, "Parquet"):
        scan = pl.scan_parquet(file.path, glob=False)
        row_count = scan.select(pl.len()).collect().item()
        check_limit(file.name, row_count, files.MAX_ROWS, "rows")
        check_limit(file.name, row_count * len(scan.collect_schema()), files.MAX_SCORES, "cells")
        columns = []
        for column in scan.collect():
            if column.dtype in (pl.List, pl.Array):
                length = len(column[0])
                vectors = column.cast(pl.Array(pl.Float64, length))
                columns += [vectors.arr.get(i).alias(f"{column.name}{i}") for i in range(length)]
            else:
                columns.append(column if column.dtype.is_numeric() else column.cast(pl.String))
    return pl.DataFrame(columns)
