"""A table whose first rows are known, so that a reader can choose the columns to load."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from rankcast._typing import FloatArray
from rankcast.errors import InputError
from rankcast.formats.files import InputFile
from rankcast.formats.stored import HEADER_PATTERN
from rankcast.formats.tables import dialect, sources
from rankcast.formats.tables.cells import (
    GROUPED_DIGITS,
    is_comment,
    is_number,
    is_word,
    normalize_column_name,
    quote_value,
)
from rankcast.formats.tables.dialect import Row
from rankcast.formats.tables.parsing import EncodedStrings, parse_columns

Item = TypeVar("Item")

_MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS, _MAX_SAMPLE_SIZE = 8, 300, 2**15


@dataclass(frozen=True)
class TableData:
    """The loaded columns of `table`: `texts`, and `numbers` of shape (row_count, column_count)."""

    table: "Table"
    texts: list[EncodedStrings]
    numbers: FloatArray

    def locate_row(self, row: int) -> str:
        """Return a location such as "scores.csv, line 14". This reads the file again."""
        return self.table.locate_line(next(islice(self.table.iterate_data(), row, None)).line)


@dataclass(frozen=True)
class Table:
    """The header and the first data rows of a file. Columns count from 0, inside `margins`."""

    file: InputFile
    iterate_rows: Callable[[], Iterator[Row]]
    header: list[str] | None
    sample_rows: list[Row]
    first_line: int  # of the data, from 1
    is_fully_sampled: bool
    separator: str = "\t"
    margins: tuple[int, int] = (0, 0)  # the numbers of empty columns at the left and the right
    frame: pl.DataFrame | None = None  # the contents of a Parquet file
    missing_markers: tuple[str, ...] = ()  # in lower case, beside those such as NA
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def column_count(self) -> int:
        return len(self.sample_rows[0].cells)

    @cached_property
    def sample_columns(self) -> list[tuple[str, ...]]:
        """The cells of `sample_rows`, by column."""
        return list(zip(*(row.cells for row in self.sample_rows), strict=True))

    @cached_property
    def is_numeric(self) -> list[bool]:
        """For each column, whether its sample is mostly numbers and missing values."""
        return [2 * sum(map(is_word, cells)) < len(cells) for cells in self.sample_columns]

    @cached_property
    def has_decimal_comma(self) -> bool:
        """Whether a comma cannot mark thousands, or fills its columns between semicolons."""
        columns = [cells for cells in self.sample_columns if "," in "".join(cells)]
        numbers = [cell for cells in columns for cell in cells if is_number(cell)]
        if self.separator == ";" and numbers and all("," in cell for cell in numbers):
            return True
        return any("," in cell and not GROUPED_DIGITS.fullmatch(cell) for cell in numbers)

    def has_row_count(self, row_count: int) -> bool:
        """Return whether there are exactly `row_count` data rows, reading no more than needed."""
        if self.is_fully_sampled or row_count < len(self.sample_rows):
            return row_count == len(self.sample_rows)
        return row_count == sum(1 for _ in islice(self.iterate_data(), row_count + 1))

    def find_column(self, *names: str) -> int | None:
        """Return the column with the first of `names` that occurs, ignoring case and spacing."""
        header = [normalize_column_name(name) for name in self.header or ()]
        matches = (name for name in map(normalize_column_name, names) if name in header)
        return next(map(header.index, matches), None)

    def resolve_column(self, column: str | int) -> int:
        """Return the index of a column that a user gave by name, or by number from 1."""
        if self.header and column in self.header:
            return self.header.index(str(column))
        if str(column).isdecimal() and 1 <= int(column) <= self.column_count:
            return int(column) - 1
        if (index := self.find_column(str(column))) is None:
            name = quote_value(str(column))
            raise InputError(f"{self.name} has no column {name}. {self.describe_columns()}")
        return index

    def describe_column(self, column: int) -> str:
        """Return a phrase such as 'column "score"' or "column 3"."""
        name = self.header and self.header[column]
        return f"column {quote_value(name) if name else column + self.margins[0] + 1}"

    def describe_columns(self) -> str:
        """Return text that lists the header or else the first row, and names unreadable cells."""
        cells = self.header or self.sample_rows[0].cells
        listing = ", ".join(map(quote_value, cells[:8])) + ", ..." * (len(cells) > 8)
        description = f"Its {'columns are' if self.header else 'first row is'} {listing}."
        if any(re.match(r"\[\s*-?\d", cell) for row in self.sample_rows for cell in row.cells):
            description += " Vectors in brackets need a column for each dimension, or Parquet."
        return description

    def locate_line(self, line: int) -> str:
        """Return a location such as "scores.csv, line 14"."""
        return f"{self.name}, {'line' if self.file.file_format == 'text' else 'row'} {line}"

    def with_header(self) -> "Table":
        """Return the table with its first data row as the header."""
        if len(self.sample_rows) < 2:
            raise InputError(f"{self.name} has a header but no data rows.")
        first, *rest = self.sample_rows
        return replace(self, header=first.cells, sample_rows=rest, first_line=first.line + 1)

    def with_header_where(self, has_name: Callable[[list[str]], bool]) -> "Table":
        """Return the table with the first of its top rows that `has_name` as the header, if any."""
        rows = self.sample_rows[: min(dialect.MAX_PREAMBLE_ROWS, len(self.sample_rows) - 1)]
        index = next((index for index, row in enumerate(rows) if has_name(row.cells)), None)
        if index is None or (self.header and has_name(self.header)):
            return self
        return replace(self, sample_rows=self.sample_rows[index:]).with_header()

    def iterate_data(self) -> Iterator[Row]:
        """Yield the data rows without the margins. Raise at a row with a wrong cell count."""
        start, stop = self.margins[0], self.margins[0] + self.column_count
        for line, cells in self.iterate_rows():
            if line < self.first_line or is_comment(cells):
                continue
            if len(cells) >= stop and not any(cells[:start] + cells[stop:]):
                yield Row(line, cells[start:stop])
            elif not cells[0].startswith("#"):
                raise InputError(
                    f"{self.locate_line(line)}: expected {stop} cells, but there are {len(cells)}, "
                    f"starting with {quote_value(cells[0])}. Look for a truncated row, a note "
                    "among the rows, or a separator inside an id or a number."
                )

    def read_columns(
        self,
        text_columns: Sequence[int],
        number_columns: Sequence[int] = (),
        *,
        allow_missing: bool = True,
        nullable_columns: Collection[int | None] = (),
    ) -> TableData:
        """Load columns of every data row, as strings or as numbers with NaN for a missing one.

        Only `nullable_columns` may have empty strings. `allow_missing` makes the message for an
        invalid number suggest an empty cell.
        """
        data = TableData(self, *parse_columns(self, text_columns, number_columns, allow_missing))
        for column, text in zip(text_columns, data.texts, strict=True):
            if column not in nullable_columns and "" in text.categories:
                raise InputError(
                    f"{data.locate_row(int(np.argmax(text.to_array() == '')))}: "
                    f"{self.describe_column(column)} is empty. Fill it in, or delete the row if "
                    "it holds totals or a note."
                )
        return data


def read_table(
    path: str | Path | InputFile,
    *,
    sheet: str | None = None,
    has_numbers: bool = True,
    separators: str = dialect.SEPARATORS,
) -> Table:
    """Detect the structure of a text, xlsx or Parquet file, trying `separators` in order.

    Without `has_numbers`, no header is detected, and the caller may call `Table.with_header`.
    """
    file = path if isinstance(path, InputFile) else InputFile(path)
    if file.file_format == "parquet":
        return _read_parquet_table(file)
    if file.file_format == "xlsx":
        sheet, rows = sources.read_worksheet(file, sheet)
        table = _build_table(file, lambda: iter(rows), "\t", has_numbers)
        return replace(table, notes=(f"Read the sheet {quote_value(sheet)}.",))
    if file.file_format != "text":
        raise InputError(f"{file.name} holds arrays ({file.file_format}), but expected a table.")
    lines, _ = _take_sample(sources.read_lines(file), len)
    if lines and (written := re.match(f"(?:{HEADER_PATTERN})(?P<separator>[,;\t])", lines[0])):
        separators = written["separator"]
    separator = dialect.detect_separator(lines, separators)
    return _build_table(
        file,
        lambda: dialect.split_rows(sources.read_lines(file), separator),
        separator,
        has_numbers,
    )


def _take_sample(items: Iterable[Item], get_size: Callable[[Item], int]) -> tuple[list[Item], bool]:
    """Return the first items, and whether they are all of them."""
    sample: list[Item] = []
    size = 0
    for item in items:
        if len(sample) >= (_MIN_SAMPLE_ROWS if size > _MAX_SAMPLE_SIZE else _MAX_SAMPLE_ROWS):
            return sample, False
        sample.append(item)
        size += get_size(item)
    return sample, True


def _build_table(
    file: InputFile, iterate_rows: Callable[[], Iterator[Row]], separator: str, has_numbers: bool
) -> Table:
    """Detect the header and the margins from the first rows."""
    rows = (row for row in iterate_rows() if any(row.cells))
    sample, is_complete = _take_sample(rows, lambda row: 8 * len(row.cells))
    sample = dialect.normalize_rows(sample)
    if not dialect.select_regular_rows(sample):
        raise InputError(f"{file.name} is empty.")
    if re.fullmatch(HEADER_PATTERN, sample[0].cells[0]) and dialect.select_regular_rows(sample[1:]):
        header: list[str] | None = sample.pop(0).cells
    else:
        header, sample = dialect.split_header(sample, separator, file.name, has_numbers)
    regular = dialect.select_regular_rows(sample)
    length = len(regular[0].cells)
    header = header and (header + [""] * length)[:length]
    columns = zip(header or [""] * length, *(row.cells for row in regular), strict=True)
    used = [index for index, cells in enumerate(columns) if any(cells)]
    start, stop = used[0], used[-1] + 1
    return Table(
        file,
        iterate_rows,
        header and header[start:stop],
        [Row(line, cells[start:stop]) for line, cells in regular],
        sample[0].line,
        is_complete,
        separator,
        margins=(start, length - stop),
    )


def _read_parquet_table(file: InputFile) -> Table:
    """Return a Parquet file as a table whose rows count from 1."""
    frame = sources.read_parquet(file)

    def iterate_rows() -> Iterator[Row]:
        for line, values in enumerate(frame.iter_rows(), 1):
            yield Row(line, ["" if value is None else str(value) for value in values])

    sample, is_complete = _take_sample(iterate_rows(), lambda row: 8 * len(row.cells))
    if not (sample := dialect.normalize_rows(sample)):
        raise InputError(f"{file.name} is empty.")
    header = ["" if name.startswith("__index_level_") else name.strip() for name in frame.columns]
    return Table(file, iterate_rows, header, sample, 1, is_complete, frame=frame)
