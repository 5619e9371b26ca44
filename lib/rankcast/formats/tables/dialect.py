"""Detect the separator, the header and the first data row from the first rows of a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress, islice
from typing import NamedTuple

from rankcast.errors import InputError
from rankcast.formats.tables.cells import (
    is_comment,
    is_fractional,
    is_missing,
    is_number,
    is_word,
    normalize_id,
)

SEPARATORS = "\t;|, "
MAX_HEADERLESS_LIST_COLUMNS = 6
MAX_PREAMBLE_ROWS = 10


class Row(NamedTuple):
    line: int
    cells: list[str]


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Yield rows of stripped cells. The separator " " stands for any run of spaces and tabs."""
    if separator == " ":
        lines = _normalize_whitespace(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, list(map(str.strip, cells)))
            line = reader.line_num + 1
    except csv.Error:  # an oversized cell, from an unclosed quote or a wrong separator
        yield Row(line, ['"'])


def _normalize_whitespace(lines: Iterable[str]) -> Iterator[str]:
    """Yield lines without tabs. A double space in a row that lacks one cell is an empty cell."""
    previous_count = 0
    for line in lines:
        line = line.replace("\t", " ").strip(" \n")
        if len(line.split()) + 1 == line.count(" ") + 1 == previous_count:
            line = line.replace("  ", ' "" ')
        previous_count = len(line.split())
        yield line + "\n"


def normalize_rows(rows: Iterable[Row]) -> list[Row]:
    """Return the non-empty rows, with each cell normalised as an id."""
    return [Row(line, list(map(normalize_id, cells))) for line, cells in rows if any(cells)]


def select_regular_rows(rows: list[Row]) -> list[Row]:
    """Return the rows, other than comments, whose length accounts for the most cells."""
    rows = [row for row in rows if not is_comment(row.cells)]
    lengths = Counter(len(row.cells) for row in rows)
    length = max(lengths, key=lambda length: (lengths[length] * length, length), default=0)
    return [row for row in rows if len(row.cells) == length]


def detect_separator(lines: list[str], separators: str) -> str:
    """Return the first separator that splits most lines, preferring one that yields numbers."""
    text, fallbacks = "".join(lines), []
    if " " in separators and re.match(r"\S+\sQ0\s\S+\s\d+\s", text):  # TREC mixes spaces and tabs
        return " "
    for separator in filter(text.__contains__, separators):
        rows = [row for row in split_rows(lines, separator) if not is_comment(row.cells)]
        if not rows or 2 * sum(len(row.cells) > 1 for row in rows) < len(rows):
            continue
        if separator == "," and " " in separators and _has_only_decimal_commas(lines):
            continue
        if any(map(is_number, _get_trailing_cells(rows))):
            return separator
        fallbacks.append(separator)
    return fallbacks[0] if fallbacks else "\t"


def _get_trailing_cells(rows: list[Row]) -> Iterator[str]:
    """Yield the cells of the second half of the regular rows, which excludes any header."""
    rows = select_regular_rows(rows)
    return (cell for row in rows[len(rows) // 2 :] for cell in row.cells)


def _has_only_decimal_commas(lines: list[str]) -> bool:
    """Return whether the rows are like `p1 ana 0,55`, with spaces between the cells."""
    if not re.search(r"[ \t]-?\d+,\d", "".join(lines[len(lines) // 2 :])):
        return False
    cells = _get_trailing_cells(list(split_rows(lines, " ")))
    return all(is_number(cell) for cell in cells if "," in cell)


def split_header(
    rows: list[Row], separator: str, name: str, has_numbers: bool
) -> tuple[list[str] | None, list[Row]]:
    """Return the header, which has words above columns of numbers, and the data rows."""
    regular = select_regular_rows(rows)
    columns = list(zip(*(row.cells for row in regular[len(regular) // 2 :]), strict=True))
    is_used = list(map(any, columns))
    is_numeric = [has_numbers and any(c) and 2 * sum(map(is_word, c)) < len(c) for c in columns]
    starts = (i for i in range(len(rows)) if _is_data_row(rows[i:], is_numeric, is_used))
    start = next(starts, rows.index(regular[0]))
    headers = {}
    for index, (_, cells) in enumerate(rows[:start]):
        names = cells[1:] if cells[0] == "#" else [cells[0].removeprefix("# "), *cells[1:]]
        if len(names) == sum(is_used) - 1 and not is_comment(cells) and _has_row_names(rows, index):
            names = ["", *names]  # R's write.table has no corner cell
        is_filled = 2 * sum(map(bool, names)) >= sum(is_used) and not any(names[len(columns) :])
        if len(names) >= sum(is_used) and is_filled and not cells[0].startswith("```"):
            headers[index] = (names + [""] * len(columns))[: len(columns)]
    if not headers:
        line, cells = rows[start - 1]
        if start and separator != " " and not is_comment(cells) and sum(map(bool, cells)) > 2:
            raise InputError(
                f"{name}, line {line}: the header has {len(cells)} cells, but the rows have "
                f"{len(columns)}. Look for decimal commas or separators inside ids."
            )
        return None, rows[start:]
    # Rows of group names and of units have fewer distinct cells than the header.
    index = max(headers, key=lambda index: (len(set(headers[index]) - {""}), index))
    first = index + 1
    while first < start and _is_units_row(rows[first].cells, is_numeric):
        first += 1
    return headers[index], rows[first:]


def _is_data_row(rows: list[Row], is_numeric: list[bool], is_used: list[bool]) -> bool:
    """Return whether `rows[0]` has the cell types of a data row."""
    cells = rows[0].cells
    if is_comment(cells) or len(cells) < sum(is_used):
        return False
    if not any(is_numeric):
        return all(compress(cells, is_used))
    ids = list(compress(cells, map(bool.__gt__, is_used, is_numeric)))
    if (len(ids) > 1 and not any(ids)) or _is_title_row(rows, is_numeric):
        return False
    values = list(compress(cells, is_numeric))
    number_count, word_count = sum(map(is_number, values)), sum(map(is_word, values))
    if number_count > word_count or (not word_count and cells[0] and all(values)):
        return True
    if len(cells) > MAX_HEADERLESS_LIST_COLUMNS or not all(cells[: sum(is_used)]):
        return False
    # The first row of a list may have an invalid score, or a word among numeric ids.
    later = [row.cells for row in rows[1:] if row.cells != cells]
    has_repeated_id = any(any(map(str.__eq__, cells[:-1], other)) for other in later)
    return is_number(values[-1]) or (has_repeated_id and len(later) > len(cells))


def _is_title_row(rows: list[Row], is_numeric: list[bool]) -> bool:
    """Return whether `rows[0]` is a title with an integer, such as "Subjects, 300"."""
    cells = rows[0].cells
    later = [r.cells for r in islice(rows, 1, MAX_PREAMBLE_ROWS) if len(r.cells) == len(cells)]
    later = [other for other in later if not is_comment(other)]
    first_cells = [other[0] for other in later]
    if not later or not is_word(cells[0]) or cells[0] in first_cells:
        return False
    if any(is_fractional(cell) or is_word(cell) for cell in compress(cells, is_numeric)):
        return False
    for other in later:  # a header follows
        names = list(compress(other, is_numeric))
        if all(map(is_word, names)) and (len(names) > 1 or names[0].isalpha()):
            return len(set(other)) == len(other) and first_cells.count(other[0]) == 1
        if not other[0] and all(other[1:]) and not all(cells):
            return True
    is_list = len(cells) > 2 and sum(is_numeric) == 1 and 2 * len(set(first_cells)) <= len(later)
    return is_list and all(cells) and all(is_fractional(other[-1]) for other in later)


def _has_row_names(rows: list[Row], header_index: int) -> bool:
    """Return whether the first column under the header could be R's row names."""
    labels = [row.cells[0] for row in rows[header_index + 1 :]]
    header = rows[header_index].cells
    is_named = len(set(labels)) == len(labels) or not set(labels).isdisjoint(header)
    return len(header) > 1 and is_named and not all(map(is_fractional, labels))


def _is_units_row(cells: list[str], is_numeric: list[bool]) -> bool:
    """Return whether a row under the header has no id."""
    ids = [cell for cell, numeric in zip(cells, is_numeric, strict=False) if not numeric]
    return is_comment(cells) or (all(map(is_missing, ids)) and not cells[0])
