"""`match_file`: from a user's minutiae to scores."""

from pathlib import Path

from rankcast.errors import InputError
from rankcast.fingerprints.angles import has_clockwise_angles, reverse_angles
from rankcast.fingerprints.matcher import MIN_MINUTIA_COUNT, match
from rankcast.fingerprints.points import MAX_MINUTIA_COUNT
from rankcast.fingerprints.readers.minutiae import read_minutiae
from rankcast.formats.prints import Print
from rankcast.scores import ScoreSet


def match_file(
    path: str | Path,
    *,
    dpi: float | None = None,
    clockwise: bool | None = None,
    full_turn: float | None = None,
    name_pattern: str | None = None,
) -> ScoreSet:
    """Read minutiae, enrol each subject's first impression, and search with the others.

    Parameters
    ----------
    path : str or Path
        A table with a row for each minutia, or a directory of .xyt files.
    dpi : float, optional
        Coordinate units in an inch. The default is the resolution in a file's name, or 500.
    clockwise : bool, optional
        Whether the angles are clockwise. By default this is tested on mated pairs.
    full_turn : float, optional
        Value of a full turn, such as 360. By default it is inferred from the angles' range.
    name_pattern : str, optional
        The fields of the .xyt file names, such as "{subject}_{impression}_{finger}", or a regular
        expression with groups of those names.

    Returns
    -------
    ScoreSet
        Its `notes` say how the input was interpreted.
    """
    prints, notes = read_minutiae(path, dpi, full_turn, name_pattern)
    notes += _build_size_notes(prints)
    try:
        if clockwise is None and (clockwise := has_clockwise_angles(prints)):
            notes.append("The mated pairs show that the angles are clockwise.")
        prints = list(map(reverse_angles, prints)) if clockwise else prints
        return match(prints, name=str(path), notes=tuple(notes))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _build_size_notes(prints: list[Print]) -> list[str]:
    """Return notes on the prints that have too few minutiae to match, or more than are used."""
    notes = []
    if names := [finger.name for finger in prints if len(finger) < MIN_MINUTIA_COUNT]:
        notes.append(
            f'Prints with under {MIN_MINUTIA_COUNT} minutiae: {len(names):,}, such as "{names[0]}".'
            " Their comparisons failed."
        )
    if names := [finger.name for finger in prints if len(finger) > MAX_MINUTIA_COUNT]:
        notes.append(
            f'Prints with over {MAX_MINUTIA_COUNT} minutiae: {len(names):,}, such as "{names[0]}". '
            f"Each kept its {MAX_MINUTIA_COUNT} of highest quality, or else the most central."
        )
    return notes
