"""Infer the unit of a file's angles from their range: many minutiae point in every direction."""

import numpy as np

from rankcast._typing import FloatArray
from rankcast.errors import InputError

STEP_COUNTS = (32, 64, 128, 180, 256)  # 32 is MINDTCT's, 180 ANSI 378's and 256 ISO 19794-2's
MAX_RADIANS = 6.3
MAX_DEGREES = 720
MIN_COVERAGE = 0.8  # the angles must span this fraction of a unit's full turn
SIGNIFICANCE_LEVEL = 1e-6
ANGLES_PER_INDEPENDENT_DRAW = 2  # neighbouring minutiae have similar directions


def infer_full_turn(angles: FloatArray, source_name: str) -> float:
    """Return the value of a full turn in the unit of `angles`: 360, 2 pi or one of `STEP_COUNTS`.

    The unit is degrees unless degrees would hardly fall in so narrow a range. Raises `InputError`,
    naming `source_name`, if the range then fits no other unit.
    """
    if not len(angles):
        return 360
    span = angles.max() - min(angles.min(), 0)
    draw_count = len(angles) / ANGLES_PER_INDEPENDENT_DRAW
    is_narrow = span <= max(STEP_COUNTS) and (span / 360) ** draw_count < SIGNIFICANCE_LEVEL
    if not is_narrow and span <= MAX_DEGREES:
        return 360
    is_integer = not (angles % 1).any()
    if 1 < np.abs(angles).max() < MAX_RADIANS and not is_integer:
        return 2 * np.pi
    for step_count in STEP_COUNTS:
        if MIN_COVERAGE * step_count < span <= step_count and (is_integer or step_count == 180):
            return step_count
    raise InputError(
        f"{source_name}: the angles range from {angles.min():g} to {angles.max():g}, which fits no "
        "known unit. Give the value of a full turn with `full_turn`, such as 360 for degrees."
    )


def describe_angle_unit(full_turn: float) -> list[str]:
    """Return a note on an inferred `full_turn`, or no note for degrees."""
    unit = "radians" if full_turn == 2 * np.pi else f"{full_turn} steps to a full turn"
    return [] if full_turn == 360 else [f"From their range, the angles were read as {unit}."]
