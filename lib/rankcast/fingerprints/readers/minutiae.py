"""`read_minutiae`: prints from a table with a row for each minutia, or from NIST .xyt files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rankcast.errors import InputError
from rankcast.fingerprints.readers.table import read_minutiae_table
from rankcast.fingerprints.readers.xyt import read_xyt_directory
from rankcast.formats.prints import Print

MIN_TYPICAL_WIDTH = 30  # pixels; a whole finger is hardly wider than this in millimetres


def read_minutiae(
    path: str | Path,
    dpi: float | None = None,
    full_turn: float | None = None,
    name_pattern: str | None = None,
) -> tuple[list[Print], list[str]]:
    """Read prints, and scale them to 500 dpi.

    Parameters
    ----------
    path, dpi, full_turn, name_pattern
        As for `rankcast.fingerprints.match_file`.

    Returns
    -------
    prints : list of Print
    notes : list of str
        How units and file names were interpreted.
    """
    for name, value in {"dpi": dpi, "full_turn": full_turn}.items():
        if value is not None and not 0 < value < np.inf:
            raise InputError(f"`{name}` must be a positive number, but got {value}.")
    path = Path(path)
    if path.is_dir():
        prints, resolutions, notes = read_xyt_directory(path, full_turn, name_pattern)
    elif path.suffix.lower() == ".xyt":
        raise InputError(f"{path} holds one print. Pass the directory of all the .xyt files.")
    elif name_pattern is not None:
        raise InputError(f"`name_pattern` needs a directory of .xyt files, but got {path}.")
    else:
        prints, notes = read_minutiae_table(path, full_turn)
        resolutions = [None] * len(prints)
    if dpi is None and set(resolutions) - {None, 500}:
        notes.append("Resolutions were taken from the file names. `dpi` overrides them.")
    scales = [500 / (dpi or resolution or 500) for resolution in resolutions]
    prints = [
        replace(finger, x=finger.x * scale, y=finger.y * scale)
        for finger, scale in zip(prints, scales, strict=True)
    ]
    widths = [max(np.ptp(finger.x), np.ptp(finger.y)) for finger in prints if len(finger) >= 10]
    if widths and np.median(widths) < MIN_TYPICAL_WIDTH:
        raise InputError(
            f"{path}: the median print is only {np.median(widths):.3g} pixels across at 500 dpi. "
            "Give the units in an inch with `dpi`, such as 25.4 for millimetres."
        )
    return prints, notes
