"""Load a table's columns: with one Polars call, or row by row if the file is irregular."""

import math
import mmap
import re
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankcast._typing import FloatArray, IntArray, StringArray
from rankcast.errors import InputError
from rankcast.formats import files
from rankcast.formats.files import check_limit
from rankcast.formats.tables.cells import (
    GROUPED_DIGITS,
    is_word,
    normalize_id,
    parse_number,
    quote_value,
)
from rankcast.formats.tables.sources import read_lines

if TYPE_CHECKING:
    from rankcast.formats.tables.table import Table

_MAX_POLARS_COLUMNS = 10_000  # beyond this, its cost per column exceeds that of `_parse_rows`
_IRREGULAR_ID = r'^\s*(#|```)|^\s+$|["\t\r]'


@dataclass(frozen=True)
class EncodedStrings:
    """A dictionary-encoded column: distinct `categories`, and each row's index into them."""

    categories: StringArray
    codes: IntArray

    @classmethod
    def from_series(cls, strings: pl.Series, file_name: str) -> "EncodedStrings":
        """Encode a series. The categories are normalised ids, in order of first appearance."""
        if not isinstance(strings.dtype, pl.Categorical):
            strings = strings.cast(pl.String).cast(_create_categorical_type())
        strings = strings.fill_null("") if strings.has_nulls() else strings
        distinct = strings.unique(maintain_order=True)
        names, indices = distinct.cast(pl.String), np.arange(len(distinct), dtype=np.int32)
        if names.str.contains(r"^ | $|[^ -~]").any():
            merged: dict[str, int] = {}
            indices[:] = [merged.setdefault(normalize_id(name), len(merged)) for name in names]
            names = pl.Series(list(merged))
        max_length = int(names.str.len_chars().to_numpy().max(initial=1))
        check_limit(file_name, max_length, files.MAX_ID_LENGTH, "characters in an id")
        old_codes = distinct.to_physical().to_numpy()
        new_codes = np.zeros(old_codes.max() + 1, np.int32)
        new_codes[old_codes] = indices
        codes = new_codes[strings.to_physical().to_numpy()]
        return cls(np.array(names.to_list(), dtype=f"U{max_length}"), codes)

    def to_array(self) -> StringArray:
        """Return each row's string."""
        return self.categories[self.codes]

    def map_categories(self, function: Callable[[str], object]) -> np.ndarray:
        """Return `function` of each row's string, calling it once per category."""
        return np.array([function(name) for name in self.categories.tolist()])[self.codes]


def parse_columns(
    table: "Table", text_columns: Sequence[int], number_columns: Sequence[int], allow_missing: bool
) -> tuple[list[EncodedStrings], FloatArray]:
    """Return the text columns and a matrix of the number columns. See `Table.read_columns`."""
    max_rows = min(files.MAX_ROWS, files.MAX_SCORES // max(len(number_columns), 1))
    frame = table.frame
    if table.file.file_format == "text" and table.column_count <= _MAX_POLARS_COLUMNS:
        frame = _scan_regular_text(table, text_columns, number_columns, max_rows)
    numbers = None
    if frame is not None and all(t.is_numeric() for t in frame[:, list(number_columns)].dtypes):
        strings = [frame.to_series(column) for column in text_columns]
        is_matrix = len(number_columns) > 2  # which is then read by rows
        numbers = frame[:, list(number_columns)].to_numpy(order="c" if is_matrix else "fortran")
        numbers = numbers.astype(float, copy=False).reshape(frame.height, len(number_columns))
    if numbers is None or np.isinf(numbers).any():
        strings, numbers = _parse_rows(table, text_columns, number_columns, max_rows, allow_missing)
    return [EncodedStrings.from_series(series, table.name) for series in strings], numbers


def _create_categorical_type() -> pl.Categorical:
    """Return a categorical type that shares its codes with no other column."""
    return pl.Categorical(pl.Categories.random())


def _scan_regular_text(
    table: "Table", text_columns: Sequence[int], number_columns: Sequence[int], max_rows: int
) -> pl.DataFrame | None:
    """Parse the file with Polars. Return None unless every row is complete and plainly written."""
    left, right = table.margins
    columns, is_number = range(-left, table.column_count + right), set(number_columns).__contains__
    # Polars is faster without these two. A file that needs one only later is parsed by rows.
    head = "".join(islice(read_lines(table.file), table.sample_rows[-1].line))
    has_quotes, has_na = '"' in head, '"' in head or "NA" in head
    scan = pl.scan_csv(
        table.file.path,
        has_header=False,
        separator=table.separator,
        skip_lines=table.first_line - 1,
        schema={str(column): pl.Float64 if is_number(column) else pl.String for column in columns},
        quote_char='"' if has_quotes else None,
        null_values={str(column): "NA" for column in number_columns if has_na} or None,
        decimal_comma=table.has_decimal_comma,
        glob=False,
    )
    try:
        if table.file.path.stat().st_size > max_rows * table.column_count:
            check_limit(table.name, scan.select(pl.len()).collect().item(), max_rows, "rows")
        categorical = {str(column): _create_categorical_type() for column in text_columns}
        frame = scan.cast(categorical).collect(engine="streaming")  # type: ignore[arg-type]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    if frame.to_series(left).has_nulls():
        frame = frame.filter(~pl.all_horizontal(pl.all().is_null()))
    margins = [*range(left), *range(frame.width - right, frame.width)]
    ids = (frame[name].unique(maintain_order=True).cast(pl.String) for name in categorical)
    is_regular = (
        frame.height >= len(table.sample_rows)
        and all(frame.to_series(index).null_count() == frame.height for index in margins)
        and not any(series.str.contains(_IRREGULAR_ID).any() for series in ids)
        and not (frame["0"].dtype == pl.String and frame["0"].str.starts_with("#").any())
        and _has_regular_bytes(table, frame)
    )
    return frame[:, left : left + table.column_count] if is_regular else None


def _has_regular_bytes(table: "Table", frame: pl.DataFrame) -> bool:
    """Check what Polars accepts silently: a short row, a bare CR or a thousands separator."""
    with (
        open(table.file.path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        preamble = b"".join(file.readline() for _ in range(table.first_line - 1))
        if re.search(rb"\r(?!\n)", preamble):
            return False
        if table.has_decimal_comma and re.search(rb"\.\d{3}(?!\d)", content):
            return False
        if not frame.to_series(-1).has_nulls():
            return True
        chunks = iter(lambda: file.read(2**24), b"")
        separator_count = sum(chunk.count(table.separator.encode()) for chunk in chunks)
    return separator_count == frame.height * (frame.width - 1)


def _parse_rows(
    table: "Table",
    text_columns: Sequence[int],
    number_columns: Sequence[int],
    max_rows: int,
    allow_missing: bool,
) -> tuple[list[pl.Series], FloatArray]:
    """Parse one row at a time, which tolerates untidy cells and reports the line of a fault."""
    advice = " If it marks a failure, pass it as `missing_value`." * allow_missing
    other_mark = "." if table.has_decimal_comma else ","

    def parse_cell(line: int, column: int, cell: str) -> float:
        value = parse_number(cell)
        if cell.lower() in table.missing_markers:
            return math.nan
        if is_word(cell):
            problem = "is not a number ({})." + advice
        elif math.isinf(value):
            problem = "is infinite ({})." + advice
        elif other_mark in cell and GROUPED_DIGITS.fullmatch(cell):
            problem = "may hold decimals or thousands ({}). Use a decimal point and no other mark."
        else:
            return value
        problem = problem.format(table.describe_column(column))
        raise InputError(f"{table.locate_line(line)}: {quote_value(cell)} {problem}")

    categories: list[dict[str, int]] = [{} for _ in text_columns]
    codes, numbers, row_count = [array("i") for _ in text_columns], array("d"), 0
    for row_count, (line, cells) in enumerate(table.iterate_data(), 1):
        check_limit(table.name, row_count, max_rows, "rows")
        for column, names, indices in zip(text_columns, categories, codes, strict=True):
            indices.append(names.setdefault(cells[column], len(names)))
        try:
            values = [float(cells[column] or "nan") for column in number_columns]
        except ValueError:
            values = [math.inf]
        if table.has_decimal_comma or any(map(math.isinf, values)):
            values = [parse_cell(line, column, cells[column]) for column in number_columns]
        numbers.extend(values)
    strings = [
        pl.Series(list(names)).cast(_create_categorical_type()).gather(np.asarray(indices))
        for names, indices in zip(categories, codes, strict=True)
    ]
    return strings, np.asarray(numbers).reshape(row_count, len(number_columns))
