"""Parse .xyt file names by a pattern: the user's, or that of a public database."""

import re
from pathlib import Path
from typing import NamedTuple

from rankcast.errors import InputError

FINGER_FIELDS = ("subject", "hand", "finger", "position")

# Each matches a whole stem. The first impression in sort order is enrolled.
DATABASE_PATTERNS = {
    "NIST SD4": r"(?P<impression>[fs])(?P<subject>\d{4,})(?:_\d\d)?",
    "NIST SD302": (
        r"(?P<subject>\d{8})_(?P<impression>[a-z]+_(?:(?P<dpi>[1-9]\d{2,3})_)?"
        r"[a-z-]+)_(?P<finger>\d\d)"
    ),
    "SOCOFing": (
        r"(?P<subject>\d+)_+[mf]_(?P<hand>left|right)_(?P<finger>[a-z]+)_finger"
        r"(?:_(?P<alteration>[a-z]+))?"
    ),
}

_IMAGE_SUFFIX = re.compile(r"\.(tiff?|png|bmp|jpe?g|jp2|wsq|pgm|raw|an2)$", re.IGNORECASE)
_TEMPLATE_TOKEN = re.compile(r"\{(\w+)\}|(\*)|(.)", re.DOTALL)


class PrintName(NamedTuple):
    """What a file's name says about its print.

    Attributes
    ----------
    subject, impression : str
        Ids of the finger and of the impression.
    dpi : float or None
        The resolution, if the name has one.
    """

    subject: str
    impression: str
    dpi: float | None = None


def get_stem(path: Path) -> str:
    """Return the file name without .xyt, and without an image suffix before that."""
    return _IMAGE_SUFFIX.sub("", path.stem)


def parse_database_names(paths: list[Path]) -> list[PrintName] | None:
    """Return the names under the one of `DATABASE_PATTERNS` that all `paths` match, or None."""
    for database, pattern in DATABASE_PATTERNS.items():
        matches = [re.fullmatch(pattern, get_stem(path), re.IGNORECASE) for path in paths]
        fields = [match.groupdict("") for match in matches if match]
        if len(fields) < len(paths):
            continue
        if database == "NIST SD4" and len({row["impression"].lower() for row in fields}) == 1:
            continue  # names such as s0001_01 and s0001_02 are a subject and an impression
        for row, path in zip(fields, paths, strict=True):
            if "alteration" in row:  # SOCOFing repeats a name for each level of difficulty
                alteration = row.pop("alteration")
                row["impression"] = f"1 {alteration} {path.parent.name}" if alteration else "0"
        return list(map(_build_print_name, fields, paths))
    return None


def parse_names_by_pattern(paths: list[Path], directory: Path, pattern: str) -> list[PrintName]:
    """Return the names of `paths`, which are relative to `directory`, under `pattern`."""
    expression, names = _compile_pattern(pattern), []
    for path in paths:
        stem = get_stem(path)
        relative_name = path.with_name(stem).as_posix()
        candidates = stem, path.name, relative_name, path.as_posix()
        if not (match := next(filter(None, map(expression.fullmatch, candidates)), None)):
            raise InputError(f'{directory / path} does not match `name_pattern` "{pattern}".')
        fields = match.groupdict("")
        if not re.fullmatch(r"([1-9]\d*)?", fields.get("dpi", "")):
            raise InputError(f'{directory / path}: expected a dpi, but got "{fields["dpi"]}".')
        names.append(_build_print_name(fields, path))
    return names


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a regular expression with named groups, or a template with {fields} and *."""

    def translate_token(token: re.Match[str]) -> str:
        field, wildcard, literal = token.groups()
        return f"(?P<{field}>[^/]+?)" if field else "[^/]*?" if wildcard else re.escape(literal)

    source = pattern if "(?P<" in pattern else _TEMPLATE_TOKEN.sub(translate_token, pattern)
    try:
        expression = re.compile(source)
    except re.error as error:
        raise InputError(f'`name_pattern` "{pattern}" is invalid: {error.msg}.') from None
    if not {"subject", "finger"} & set(expression.groupindex):
        raise InputError(
            '`name_pattern` needs a subject field, as in "{subject}_{impression}_{finger}", '
            f'but got "{pattern}".'
        )
    return expression


def _build_print_name(fields: dict[str, str], path: Path) -> PrintName:
    """Join `FINGER_FIELDS` into the subject, and the other `fields` or `path` into the rest."""
    subject = "/".join(fields[name] for name in FINGER_FIELDS if fields.get(name))
    others = [value for name, value in fields.items() if name not in (*FINGER_FIELDS, "dpi")]
    impression = " ".join(others).strip() or path.with_suffix("").as_posix()
    return PrintName(subject, impression, float(fields["dpi"]) if fields.get("dpi") else None)
