"""Argument validators. Messages put `parameter_name` in backticks, for the CLI to translate."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import FloatArray, IntArray
from rankcast.errors import InputError

MAX_GALLERY_SIZE = 10**9


def check_choice(value: object, choices: Iterable[object], parameter_name: str) -> None:
    """Raise `InputError` unless `value` is one of `choices`."""
    choices = list(choices)
    if value not in choices:
        listing = ", ".join(map(str, choices))
        raise InputError(f'`{parameter_name}` must be one of {listing}, but got "{value}".')


def validate_numbers(values: ArrayLike, parameter_name: str) -> FloatArray:
    """Return a number or a non-empty list of numbers as a 1-D float array. NaN is rejected."""
    try:
        numbers = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if numbers.ndim != 1 or not numbers.size or np.isnan(numbers).any():
        raise InputError(
            f"`{parameter_name}` must be a number or a list of numbers, but got {values!r:.80}."
        )
    return numbers


def validate_positive_integers(
    values: ArrayLike, parameter_name: str, max_value: int = MAX_GALLERY_SIZE
) -> IntArray:
    """Return one or more integers from 1 to `max_value` as a 1-D array, in the order given."""
    numbers = validate_numbers(values, parameter_name)
    is_valid = (numbers >= 1) & (numbers <= max_value) & (numbers == np.round(numbers))
    if not is_valid.all():
        raise InputError(
            f"`{parameter_name}` must be an integer from 1 to {max_value:,}, "
            f"but got {numbers[~is_valid][0]:,.12g}."
        )
    return numbers.astype(np.int64)


def validate_positive_integer(
    value: ArrayLike, parameter_name: str, max_value: int = MAX_GALLERY_SIZE
) -> int:
    """Return a single integer from 1 to `max_value`."""
    numbers = validate_positive_integers(value, parameter_name, max_value)
    if len(numbers) > 1:
        raise InputError(f"`{parameter_name}` must be one integer, but got {len(numbers)} values.")
    return int(numbers[0])


def validate_fractions(values: ArrayLike, parameter_name: str) -> FloatArray:
    """Return one or more numbers strictly between 0 and 1 as a 1-D array, in the order given."""
    numbers = validate_numbers(values, parameter_name)
    for number in numbers.tolist():
        check_fraction(number, parameter_name)
    return numbers


def check_fraction(value: float, parameter_name: str, *, inclusive: bool = False) -> None:
    """Raise `InputError` unless `value` is in (0, 1), or in [0, 1] if `inclusive`."""
    if not isinstance(value, Real) or not (0 <= value <= 1 if inclusive else 0 < value < 1):
        interval = "from 0 to 1" if inclusive else "between 0 and 1, exclusive"
        raise InputError(f"`{parameter_name}` must be a number {interval}, but got {value}.")


def check_level(level: float) -> None:
    """Raise `InputError` unless the confidence `level` is in (0, 1)."""
    check_fraction(level, "level")
