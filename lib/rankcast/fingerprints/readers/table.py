"""Read prints from a table with a header and a row for each minutia."""

import re
from itertools import groupby
from pathlib import Path

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.fingerprints.readers.angle_units import describe_angle_unit, infer_full_turn
from rankcast.formats.prints import BIFURCATION, ENDING, UNKNOWN, Print
from rankcast.formats.tables import (
    Table,
    TableData,
    normalize_column_name,
    quote_value,
    read_table,
)


def _expand_aliases(names: str, suffixes: str) -> tuple[str, ...]:
    """Return each word of `names`, alone and followed by each word of `suffixes`."""
    return tuple(name + suffix for name in names.split() for suffix in ("", *suffixes.split()))


_ID_SUFFIXES = "id no nr number"
_REQUIRED_COLUMN_ALIASES = {
    "subject": (*_expand_aliases("subject person participant user finger", _ID_SUFFIXES), "id"),
    "impression": _expand_aliases("impression sample capture session", _ID_SUFFIXES),
    "x": _expand_aliases("x", "px pixels"),
    "y": _expand_aliases("y", "px pixels"),
    "angle": (
        *_expand_aliases("angle theta direction orientation", "deg degrees rad radians"),
        "t",
    ),
}
_MINUTIA_TYPES = {
    **dict.fromkeys(("ending", "ridgeending", "end", "termination", "rig", "e", "1"), ENDING),
    **dict.fromkeys(("bifurcation", "bif", "fork", "b", "2"), BIFURCATION),
    **dict.fromkeys(("unknown", "other", "na", "nan", "0"), UNKNOWN),
}


def read_minutiae_table(path: Path, full_turn: float | None) -> tuple[list[Print], list[str]]:
    """Return the prints in the table at `path`, sorted by name, and notes on its units."""
    table = read_table(path)
    subject_column, impression_column, *number_columns = _find_required_columns(table)
    id_columns = [
        *_find_finger_columns(table, subject_column, impression_column),
        impression_column,
    ]
    type_columns = _find_optional_column(table, "type", "kind", "class", "minutia type")
    number_columns += _find_optional_column(table, "quality", "reliability", "q")
    type_columns = [column for column in type_columns if any(table.sample_columns[column])]
    _check_unmerged_prints(table, id_columns)
    data = table.read_columns([*id_columns, *type_columns], number_columns, allow_missing=False)

    values, notes = validate_minutia_rows(data), list(table.notes)
    if full_turn is None:
        full_turn = infer_full_turn(values[:, 2], table.name)
        if full_turn == 180:
            raise InputError(
                f"{table.name}: no angle is above 180. Pass `full_turn=180` if a step is two "
                "degrees, as in ANSI 378, or `full_turn=360` if they are degrees."
            )
        notes += describe_angle_unit(full_turn)
    values[:, 2] = values[:, 2] * (360 / full_turn) % 360
    minutia_types = _parse_minutia_types(data) if type_columns else np.full(len(values), UNKNOWN)

    ids = data.texts[: len(id_columns)]
    keys = np.array([column.codes for column in ids])
    order = np.lexsort(keys)
    prints = []
    for rows in np.split(order, np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1):
        *finger_ids, impression = (str(column.categories[column.codes[rows[0]]]) for column in ids)
        x, y, angle, quality = values[rows].T
        subject = "/".join(finger_ids)
        prints.append(Print(x, y, angle, minutia_types[rows], quality, subject, impression))
    return sorted(prints, key=lambda finger: (finger.subject, finger.impression)), notes


def validate_minutia_rows(data: TableData) -> FloatArray:
    """Return rows of x, y, angle and quality from `data`. Only the quality may be missing."""
    values = np.full((len(data.numbers), 4), np.nan)
    values[:, : data.numbers.shape[1]] = data.numbers
    for row, column in np.argwhere(~np.isfinite(values[:, :3]))[:1]:
        raise InputError(
            f"{data.locate_row(row)}: expected a finite {('x', 'y', 'angle')[column]}. "
            "Fill it in, or remove the row."
        )
    return values


def _find_required_columns(table: Table) -> list[int]:
    """Return the indices of the subject, impression, x, y and angle columns."""
    columns = []
    for role, aliases in _REQUIRED_COLUMN_ALIASES.items():
        if (column := table.find_column(*aliases)) is None:
            raise InputError(
                f'{table.name} has no column "{role}". A table of minutiae needs a header with '
                f"{', '.join(_REQUIRED_COLUMN_ALIASES)}, and may have type and quality. "
                + table.describe_columns()
            )
        columns.append(column)
    return columns


def _find_optional_column(table: Table, *aliases: str) -> list[int]:
    """Return the index of the column with one of `aliases` in a list, or an empty list."""
    column = table.find_column(*aliases)
    return [] if column is None else [column]


def _find_finger_columns(table: Table, subject_column: int, impression_column: int) -> list[int]:
    """Return the columns that together identify a finger."""
    finger_column = table.find_column(*_expand_aliases("finger", f"{_ID_SUFFIXES} position"))
    if finger_column is None:
        return [subject_column]
    if finger_column != subject_column:
        return [subject_column, finger_column]
    if (id_column := table.find_column("id")) is None:
        return [finger_column]
    # Beside "finger", a column "id" identifies a person if it repeats, and otherwise a minutia.
    data = table.read_columns([id_column, finger_column, impression_column], [])
    keys = np.array([column.codes for column in data.texts])
    is_person_id = 3 * np.unique(keys, axis=1).shape[1] <= keys.shape[1]
    return [id_column, finger_column] if is_person_id else [finger_column]


def _list_runs(table: Table, columns: list[int]) -> list[tuple[str, ...]]:
    """Return the values in `columns` of each run of sample rows in which they are constant."""
    keys = zip(*(table.sample_columns[column] for column in columns), strict=True)
    return [key for key, _ in groupby(keys)]


def _check_unmerged_prints(table: Table, id_columns: list[int]) -> None:
    """Raise `InputError` if another column distinguishes runs of rows that have the same ids."""
    runs = _list_runs(table, id_columns)
    if len(set(runs)) == len(runs) or 5 * len(runs) > len(table.sample_rows):
        return
    for column in range(table.column_count):
        finer_runs = _list_runs(table, [*id_columns, column])
        if len(finer_runs) == len(runs) and len(set(finer_runs)) > len(set(runs)):
            raise InputError(
                f"{table.name}: rows that differ in {table.describe_column(column)} would make one "
                "print. Merge that column into the subject or the impression, or delete it."
            )


def _parse_minutia_types(data: TableData) -> IntArray:
    """Return the minutia type of each row, from the last text column of `data`."""
    labels = data.texts[-1]
    names = [normalize_column_name(re.sub(r"[.,]0+$", "", label)) for label in labels.categories]
    # ISO 19794-2 numbers the types 1 and 2, with 0 for other. MINDTCT numbers them 1 and 0.
    types = _MINUTIA_TYPES | {"0": BIFURCATION} if set(names) == {"0", "1"} else _MINUTIA_TYPES
    for row in np.flatnonzero(~np.isin(names, list(types))[labels.codes])[:1]:
        raise InputError(
            f"{data.locate_row(row)}: expected the minutia type ending, bifurcation or unknown, "
            f"but got {quote_value(str(labels.categories[labels.codes[row]]))}."
        )
    return np.array([types[name] for name in names])[labels.codes]
