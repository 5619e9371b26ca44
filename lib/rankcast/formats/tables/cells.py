"""The type and the value of a single cell."""

import math
import re
import unicodedata
from collections.abc import Sequence

MISSING_MARKERS = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-"})
GROUPED_DIGITS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
"""A number such as 1,234, whose mark may be a decimal or a thousands separator."""
_NUMBER = re.compile(
    r"[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+|[ \xa0\u202f]?%)?|inf(inity)?)", re.I | re.A
)
_FLOAT_SYNTAX = str.maketrans({",": ".", "−": "-", "%": "e-2", " ": "", "\xa0": "", "\u202f": ""})


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number, with a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Return whether `cell` is empty or a marker such as NA."""
    return cell.lower() in MISSING_MARKERS


def is_word(cell: str) -> bool:
    """Return whether `cell` is neither a number nor missing."""
    return not is_number(cell) and not is_missing(cell)


def is_fractional(cell: str) -> bool:
    """Return whether `cell` is a number that is not an integer."""
    return is_number(cell) and not parse_number(cell).is_integer()


def parse_number(cell: str) -> float:
    """Return the value of a number with a point, a comma or a percent sign, or else NaN."""
    return float(cell.translate(_FLOAT_SYNTAX)) if is_number(cell) else math.nan


def is_counter(cells: Sequence[str]) -> bool:
    """Return whether the cells are consecutive integers from 0 or 1."""
    return any(all(c == str(i) for i, c in enumerate(cells, start)) for start in (0, 1))


def is_comment(cells: Sequence[str]) -> bool:
    """Return whether a row is empty, a comment or a Markdown fence. The id #7 is none of these."""
    if not cells or cells[0].startswith(("#", "```")) or not cells[0]:
        return not any(cells[1:]) or cells[0] == "#" or cells[0].startswith("# ")
    return False


def normalize_id(text: str) -> str:
    """Return `text` in Unicode NFC, without surrounding whitespace or trailing NULs."""
    return unicodedata.normalize("NFC", text.strip().rstrip("\0"))


def normalize_column_name(name: str) -> str:
    """Return `name` without case, whitespace or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def quote_value(text: str) -> str:
    """Return a user's text for a message: quoted, truncated and on one line."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:61])
    return f'"{text[:60]}..."' if len(text) > 60 else f'"{text}"'
