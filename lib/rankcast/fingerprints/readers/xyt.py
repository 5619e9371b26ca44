"""Read a directory of .xyt files, each with one print's minutiae as NIST's MINDTCT writes them."""

from pathlib import Path

import numpy as np

from rankcast._typing import FloatArray
from rankcast.errors import InputError
from rankcast.fingerprints.readers.angle_units import describe_angle_unit, infer_full_turn
from rankcast.fingerprints.readers.file_names import parse_file_names
from rankcast.fingerprints.readers.table import validate_minutia_rows
from rankcast.formats.prints import UNKNOWN, Print
from rankcast.formats.tables import read_table

M1_FULL_TURN = 180


def read_xyt_directory(
    directory: Path, full_turn: float | None, name_pattern: str | None
) -> tuple[list[Print], list[float | None], list[str]]:
    """Return the prints under `directory`, the resolution in each file's name, and notes."""
    paths = _list_xyt_files(directory)
    names = parse_file_names(paths, directory, name_pattern)
    notes = [
        f'{paths[0].as_posix()} is impression "{names[0].impression}" of subject '
        f'"{names[0].subject}".'
    ]
    tables = [_read_xyt_rows(directory / path) for path in paths]
    if full_turn is None:
        full_turn = infer_full_turn(np.concatenate(tables)[:, 2], str(directory))
        notes += describe_angle_unit(full_turn)
    is_m1 = full_turn == M1_FULL_TURN
    notes.append("The layout is M1: y downwards." if is_m1 else "The layout is NIST's: y upwards.")
    prints = []
    for rows, (subject, impression, _) in zip(tables, names, strict=True):
        x, y, angle, quality = rows.T
        y, angle = (y, 2 * angle + 180) if is_m1 else (-y, angle * (360 / full_turn))
        prints.append(
            Print.of(x, y, angle, UNKNOWN, quality, subject=subject, impression=impression)
        )
    return prints, [name.dpi for name in names], notes


def _list_xyt_files(directory: Path) -> list[Path]:
    """Return the sorted relative paths of the .xyt files under `directory`, except hidden ones."""
    files = sorted(file for file in directory.rglob("*.[xX][yY][tT]") if file.is_file())
    paths = [file.relative_to(directory) for file in files]
    paths = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    if not paths:
        raise InputError(f"{directory} holds no .xyt files.")
    return paths


def _read_xyt_rows(path: Path) -> FloatArray:
    """Return one file's rows of x, y, angle and quality."""
    if not path.read_bytes().strip():  # an extractor that finds no minutiae writes an empty file
        return np.empty((0, 4))
    table = read_table(path)
    if table.column_count not in (3, 4):
        raise InputError(
            f"{path}, line {table.first_line}: expected x, y, angle and optionally quality, but "
            f"got {table.column_count} values."
        )
    columns = list(range(table.column_count))
    return validate_minutia_rows(table.read_columns([], columns, allow_missing=False))
