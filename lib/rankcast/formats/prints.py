"""`Print`: one impression of one finger, as a list of minutiae."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.errors import InputError

UNKNOWN, ENDING, BIFURCATION = 0, 1, -1
"""Minutia types. Two types agree if their product is 1, and negation flips a type."""

_ARRAY_FIELDS = ("x", "y", "angle", "minutia_type", "quality")


@dataclass(frozen=True, eq=False, repr=False)
class Print:
    """The minutiae of one impression. Build one with `Print.of`.

    Attributes
    ----------
    x, y : ndarray of shape (minutia_count,)
        Coordinates in pixels at 500 dpi, with y downwards.
    angle : ndarray of shape (minutia_count,)
        Direction in degrees, anticlockwise as seen in the image, in [0, 360).
    minutia_type : ndarray of shape (minutia_count,)
        1 for a ridge ending, -1 for a bifurcation and 0 for unknown.
    quality : ndarray of shape (minutia_count,)
        Reliability on any scale on which higher is better; NaN if unknown.
    subject, impression : str
        Ids of the finger and of this impression of it.
    """

    x: FloatArray
    y: FloatArray
    angle: FloatArray
    minutia_type: IntArray
    quality: FloatArray
    subject: str = ""
    impression: str = ""

    @classmethod
    def of(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        angle: ArrayLike,
        minutia_type: ArrayLike = UNKNOWN,
        quality: ArrayLike = np.nan,
        *,
        subject: str = "",
        impression: str = "",
    ) -> "Print":
        """Validate arrays and build a print from them.

        Parameters
        ----------
        x, y, angle, minutia_type, quality : array-like of shape (minutia_count,)
            The attributes of the same names. A scalar applies to every minutia.
        subject, impression : str
            Ids of the finger and of the impression.

        Returns
        -------
        Print
        """
        try:
            columns = np.broadcast_arrays(x, y, angle, minutia_type, quality)
            table = np.array(columns, float).reshape(len(_ARRAY_FIELDS), -1)
        except ValueError:
            raise InputError(
                f"{', '.join(_ARRAY_FIELDS)} must be numeric and have the same length."
            ) from None
        if not np.isfinite(table[:3]).all() or not np.isin(table[3], (-1, 0, 1)).all():
            raise InputError(
                "Each minutia needs a finite x, y and angle, and a minutia_type of 1 (ending), "
                "-1 (bifurcation) or 0 (unknown)."
            )
        minutia_types = table[3].astype(int)
        return cls(table[0], table[1], table[2] % 360, minutia_types, table[4], subject, impression)

    def __len__(self) -> int:
        return len(self.x)

    def __repr__(self) -> str:
        return f"<Print {self.name!r}: {len(self)} minutiae>"

    @property
    def name(self) -> str:
        """The subject and impression ids, joined by an underscore."""
        return f"{self.subject}_{self.impression}"

    def take(self, indices: IntArray | BoolArray | list[int] | slice) -> "Print":
        """Return a print with only the minutiae that `indices` selects."""
        return replace(self, **{field: getattr(self, field)[indices] for field in _ARRAY_FIELDS})

    def concatenate(self, other: "Print") -> "Print":
        """Return a print with these minutiae followed by those of `other`."""
        arrays = {
            field: np.r_[getattr(self, field), getattr(other, field)] for field in _ARRAY_FIELDS
        }
        return replace(self, **arrays)

    def transform(self, rotation: float = 0, shift_x: float = 0, shift_y: float = 0) -> "Print":
        """Return the print rotated by `rotation` degrees anticlockwise, then translated."""
        positions = (self.x + 1j * self.y) * np.exp(-1j * np.radians(rotation))
        positions += complex(shift_x, shift_y)
        return replace(
            self, x=positions.real, y=positions.imag, angle=(self.angle + rotation) % 360
        )
