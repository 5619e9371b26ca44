"""Decide a table's layout from its header, its shape and the types of its cells."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rankcast.errors import InputError
from rankcast.formats.aliases import (
    assign_list_roles,
    find_role,
    has_both_axes,
    has_mated_labels,
    has_role,
)
from rankcast.formats.matrices import find_label_column
from rankcast.formats.options import ReadOptions
from rankcast.formats.stored import StoredSettings
from rankcast.formats.tables import Table
from rankcast.formats.tables.cells import (
    is_counter,
    is_fractional,
    is_missing,
    is_word,
    parse_number,
)
from rankcast.formats.tables.dialect import MAX_HEADERLESS_LIST_COLUMNS

_MAX_LIST_COLUMNS = 40
_DECLARED_LAYOUTS = {"matrix": "matrix", "bare": "matrix", "scores": "scores"}


def detect_layout(table: Table, options: ReadOptions) -> str:
    """Return "matrix", "list", "embeddings" or "scores". The first signature that fits decides."""
    header = table.header
    if options.declares_embeddings:
        return "embeddings"
    if options.format:
        return _DECLARED_LAYOUTS.get(options.format, "list")
    if header and StoredSettings.parse(header[0]):
        return "matrix"
    given_roles = set(options.columns or ())
    if options.id_order or given_roles & {"gallery", "gallery_subject", "rank"}:
        return "list"
    if _has_scores_only(table, options):
        return "scores"
    if not options.truth and _has_dimension_names(table):
        return "embeddings"
    max_columns = _MAX_LIST_COLUMNS if header else MAX_HEADERLESS_LIST_COLUMNS
    if given_roles & {"score", "label"}:
        return "list"
    if options.labels or table.column_count > max_columns:
        return "matrix"
    is_list = _has_list_header(table) if header else _has_list_shape(table, options)
    return "list" if is_list else "matrix"


def _has_scores_only(table: Table, options: ReadOptions) -> bool:
    """Return whether the columns are a score and at most a label, after any row numbers."""
    is_numbered = table.header and not table.header[0] and is_counter(table.sample_columns[0])
    columns = range(bool(is_numbered), table.column_count)
    if None not in (find_role(table.header, role) for role in ("mated_scores", "non_mated_scores")):
        return len(columns) == 2
    if sum(map(bool, table.header or ())) <= 3 and set(assign_list_roles(table)) == {"label"}:
        return find_role(table.header, "score") is not None
    if len(columns) != 2 or table.has_row_count(2):
        return len(columns) == 1
    has_labels = any(has_mated_labels(table, column) for column in columns)
    return has_labels or bool(options.non_mated and not table.header)


def _has_dimension_names(table: Table) -> bool:
    """Return whether the header is a subject and then dim_0, dim_1 and so on."""
    subject = find_role(table.header, "subject")
    if subject is None or not table.header or table.header[subject].lower() == "id":
        return False
    numbers = ["".join(filter(str.isdecimal, n)) for n in table.header if has_role(n, "dimension")]
    if any(has_role(cell, "dimension") for cell in table.sample_columns[subject]):
        return False
    return len(numbers) > max(1, table.column_count - 6) and is_counter(sorted(numbers, key=int))


def _has_list_header(table: Table) -> bool:
    """Return whether the header names roles, as opposed to the subjects of the rows."""
    header, roles = table.header or [], assign_list_roles(table)
    if (column := find_label_column(table)) is not None:
        labels = table.sample_columns[column]
        is_named_list = has_both_axes(roles) and len(set(labels)) <= 2
        if _compute_overlap(labels, header[:column] + header[column + 1 :]) >= 0.5 > is_named_list:
            return False
    word_count = table.is_numeric.count(False)
    if has_both_axes(roles) or word_count > 1:
        return has_both_axes(roles) or table.column_count - word_count <= 3
    if find_role(header, "score") is not None:
        return bool(roles or word_count) or _has_repeated_ids(table)
    return _has_repeated_ids(table) and bool(header[0])


def _has_list_shape(table: Table, options: ReadOptions) -> bool:
    """Return whether a narrow table with no header is a list, as opposed to a square matrix."""
    columns = table.sample_columns
    if table.column_count < 3:
        return False
    if options.truth or not all(table.is_numeric[1:]):
        return True
    if any(map(is_fractional, columns[0])):
        return False
    if table.has_row_count(size := table.column_count - (not table.is_numeric[0])):
        repeats = (2 * len(set(cells)) <= size for cells in columns[:3])
        return size > 3 and all(repeats) and len(set(columns[-1])) > 2
    return any(len(set(cells)) < len(cells) for cells in columns[:2])


def _has_repeated_ids(table: Table) -> bool:
    """Return whether the first two named columns repeat ids, as those of a list do."""
    start = bool(table.header and not table.header[0])
    ids = table.sample_columns[start : start + 2]
    if not 3 <= table.column_count - start <= MAX_HEADERLESS_LIST_COLUMNS:
        return False
    if any(map(is_fractional, ids[0] + ids[1])):
        return False
    min_count, max_count = sorted(len(set(cells)) for cells in ids)
    return max_count < len(table.sample_rows) or 2 * min_count <= len(table.sample_rows)


def _compute_overlap(labels: Sequence[str], ids: Sequence[str]) -> float:
    """Return the fraction of the distinct `labels` that are among `ids`."""
    return len(set(labels) & set(ids)) / len(set(labels))


def detect_numeric_header(table: Table, options: ReadOptions) -> Table:
    """Return the table with its first row as the header if that row holds numeric ids."""
    first = table.sample_rows[0].cells
    if table.header or options.format not in (None, "matrix", "embeddings"):
        return table
    if options.format == "matrix":
        return table.with_header()
    if len(table.sample_rows) < 2:
        return table
    headed = table.with_header()
    if first == ["", "", "0"] and len(table.sample_rows) > 3:  # pandas' stack()
        return replace(headed, header=None)
    if first == ["", "0"] and is_counter(headed.sample_columns[0]):  # pandas' Series
        return headed
    if options.labels or options.declares_embeddings or options.candidate_indices:
        numbers = [cell for cell in first if cell and not is_word(cell)]
        return headed if len(numbers) > 1 and is_counter(numbers) else table
    if table.column_count > 1 and _has_corner_and_ids(headed):
        is_numeric_corner = first[-1] and not is_word(first[0])
        return replace(headed, header=["", *first[1:]]) if is_numeric_corner else headed
    # With no column of ids, a header shows in a row count that is one more than a square's.
    are_ids = all(first) and len(set(first)) == len(first) > 2
    if not are_ids or any(map(is_fractional, first)) or not all(headed.is_numeric):
        return table
    is_numbered = table.column_count > MAX_HEADERLESS_LIST_COLUMNS and is_counter(first)
    is_square = not _has_repeated_ids(headed) and headed.has_row_count(len(first))
    return headed if is_numbered or is_square else table


def _has_corner_and_ids(table: Table) -> bool:
    """Return whether the header is a corner cell and ids, above a column of ids."""
    ids = list(table.header or ())
    column = -1 if ids[0] and not ids[-1] else 0
    corner, labels = ids.pop(column), list(table.sample_columns[column])
    if not all(ids) or table.is_numeric.count(False) > 2:
        return False
    if not corner and (not table.is_numeric[column] or any(re.match(r"0\d", i) for i in ids)):
        return True
    is_aligned = labels == ids[: len(labels)] and not is_missing(table.sample_columns[1][0])
    if any(map(is_fractional, [*ids, *labels])):
        is_renamed = {name.partition(".")[0] for name in ids} <= set(ids)  # pandas' 7, 7.1, 7.2
        return not corner and (is_aligned or (is_renamed and not any(map(is_fractional, labels))))
    overlap, is_list = _compute_overlap(labels, ids), _has_repeated_ids(table)
    has_fractions = any(is_fractional(c) for row in table.sample_rows[:8] for c in row.cells[:300])
    if is_word(corner):
        is_named = has_role(corner, "subject", "sample") or (has_fractions and len(set(ids)) > 2)
        return corner not in labels and (overlap >= 0.5 or (not is_list and is_named))
    is_border = overlap >= 0.5 if has_fractions else overlap >= 0.8 and not _is_symmetric(table)
    if corner:  # MATLAB can write only numbers, and puts 0 or NaN in the corner
        return (is_missing(corner) or not corner.strip("0.e+")) and is_border and not is_list
    is_sorted = all(axis == sorted(axis, key=parse_number) for axis in (ids, labels))
    is_distinct = len(set(ids)) == len(ids)
    if has_fractions or is_aligned or (is_sorted and len(set(ids)) > 3):
        return True
    if (is_border and is_distinct) or not table.has_row_count(len(ids)):
        return True
    raise InputError(
        f"{table.name} has an empty first cell and only integers, so its first row and column "
        'could be ids or scores. Pass `format="matrix"` for ids, or `format="bare"` for scores.'
    )


def _is_symmetric(table: Table) -> bool:
    """Return whether the top left corner of the table, header included, equals its transpose."""
    rows = [table.header or [], *(row.cells for row in table.sample_rows)]
    indices = range(min(len(rows), table.column_count, MAX_HEADERLESS_LIST_COLUMNS))
    return all(rows[i][j] == rows[j][i] for i in indices for j in indices)
