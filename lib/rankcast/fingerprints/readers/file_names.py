"""Determine the subject and the impression of each .xyt file from its path.

A user's pattern wins, then a public database's, then the generic layouts here. Names that have
more than one reasonable reading are an error.
"""

import re
from pathlib import Path

from rankcast.errors import InputError
from rankcast.fingerprints.readers.name_patterns import (
    PrintName,
    get_stem,
    parse_database_names,
    parse_names_by_pattern,
)

NamePairs = list[tuple[str, str]]

_SEPARATOR = re.compile(r"[-_. ]+")
_PREFIX_AND_LAST_FIELD = re.compile(r"(.+)[-_. ]([^-_. ]+)")
_GALLERY_ROLE = re.compile(r"(gallery|ref|references?|enroll?(ed|ment)?)[-_ ]?\d*")
_OTHER_ROLE = re.compile(
    r"(probes?|query|queries|test|search|session|visit|day|impression|capture)[-_ ]?\d*"
)
_COUNTER = re.compile(r"(im[a-z]*|scan|print|sample|capture|session)?[-_ ]?\d\d?", re.I)
_DATABASE = re.compile(r".*db\d(_?[ab])?", re.I)
_FINGER_NAME = re.compile(
    r"(l|r|left|right)?[-_ ]?(thumb|index|middle|ring|little|(f|finger)?[-_ ]?\d\d?)?", re.I
)


def parse_file_names(paths: list[Path], directory: Path, pattern: str | None) -> list[PrintName]:
    """Return a distinct name for each of `paths`, which are relative to `directory`."""
    if pattern is not None:
        names = parse_names_by_pattern(paths, directory, pattern)
    else:
        names = parse_database_names(paths) or [
            PrintName(*pair) for pair in _parse_generic_names(paths, directory)
        ]
    first_paths: dict[tuple[str, str], Path] = {}
    for path, (subject, impression, _) in zip(paths, names, strict=True):
        if (first_path := first_paths.setdefault((subject, impression), path)) != path:
            raise _build_ambiguity_error(
                directory,
                f'{first_path} and {path} are both impression "{impression}" of "{subject}"',
            )
    return names


def _build_ambiguity_error(directory: Path, problem: str) -> InputError:
    """Return an error that states `problem`, and names the option that resolves it."""
    return InputError(
        f"{directory}: {problem}. Describe the names with `name_pattern`, such as "
        '"{subject}_{finger}_{impression}" or "{impression}/{subject}".'
    )


def _parse_generic_names(paths: list[Path], directory: Path) -> NamePairs:
    """Return (subject, impression) pairs from ROLE/SUBJECT, SUBJECT_IMPRESSION or SUBJECT/NAME."""
    stems, parents = list(map(get_stem, paths)), [path.parent.as_posix() for path in paths]
    matches = list(map(_PREFIX_AND_LAST_FIELD.fullmatch, stems))
    splits = [(match[1], match[2]) for match in matches if match]
    roles = [parent.lower() for parent in parents]
    if len(set(roles)) > 1 and (set(roles) == {"f", "s"} or all(map(_is_role, set(roles)))):
        return _parse_role_directories(roles, stems, splits, directory)
    has_distinct_splits = len(set(splits)) == len(paths) and len(dict(splits)) > 1
    if not has_distinct_splits and "." not in parents and len(set(parents)) > 1:
        return _parse_subject_directories(parents, stems, splits, directory)
    if None in matches:
        problem = f"cannot tell the subject and the impression of {paths[matches.index(None)]}"
        raise _build_ambiguity_error(directory, problem)
    _check_last_field_is_impression(splits, directory)
    return splits


def _check_last_field_is_impression(splits: NamePairs, directory: Path) -> None:
    """Raise `InputError` if an earlier field of the names could be the impression instead.

    That is so if a field varies within the subject that the first varying field names, unless it
    plainly names a finger, as "L" or "left_index" does, and the last field is a counter.
    """
    prefixes = [_SEPARATOR.split(prefix) for prefix in dict(splits)]
    columns = [set(column) for column in zip(*prefixes, strict=False)]
    first = next((index for index, column in enumerate(columns) if len(column) > 1), 0)
    if len({fields[first] for fields in prefixes}) == len(prefixes):
        return
    middles = {"_".join(fields[first + 1 :]) for fields in prefixes}
    names_fingers = all(_FINGER_NAME.fullmatch(name) and not name.isdecimal() for name in middles)
    if not (names_fingers and all(_COUNTER.fullmatch(last) for _, last in splits)):
        example = "_".join(splits[0])
        problem = f'cannot tell which fields of "{example}" are the finger and the impression'
        raise _build_ambiguity_error(directory, problem)


def _is_role(directory_name: str) -> bool:
    """Return whether `directory_name` names a gallery, a probe set or a session."""
    return bool(_GALLERY_ROLE.fullmatch(directory_name) or _OTHER_ROLE.fullmatch(directory_name))


def _parse_role_directories(
    roles: list[str], stems: list[str], splits: NamePairs, directory: Path
) -> NamePairs:
    """Return name pairs where each directory is a role, so that the stems name the subjects."""
    stem_is_subject = len(splits) < len(stems) or len(set(stems)) < len(stems)
    numbered_prefixes = {prefix for prefix, last in splits if last.isdecimal()}
    if any(map(_GALLERY_ROLE.fullmatch, roles)):
        roles = list(map(_prefix_role, roles))
    elif stem_is_subject and 1 < len(numbered_prefixes) < len(set(stems)):
        problem = f'cannot tell whether "{stems[0]}" ends in a finger or an impression'
        raise _build_ambiguity_error(directory, problem)
    if not stem_is_subject:
        _check_last_field_is_impression(splits, directory)
    pairs = [(stem, "") for stem in stems] if stem_is_subject else splits
    return [
        (subject, f"{role} {impression}".strip())
        for (subject, impression), role in zip(pairs, roles, strict=True)
    ]


def _prefix_role(role: str) -> str:
    """Return `role` with the prefix "gallery" or "probe", so that the gallery sorts first."""
    prefix = "gallery" if _GALLERY_ROLE.fullmatch(role) else "probe"
    return role if role.startswith(prefix) else f"{prefix} {role}"


def _parse_subject_directories(
    parents: list[str], stems: list[str], splits: NamePairs, directory: Path
) -> NamePairs:
    """Return name pairs where each directory is one finger, unless its stems name several."""
    parent_count = len(set(parents))
    if len(splits) == len(stems):
        pairs = [
            (f"{parent}/{prefix}", last)
            for parent, (prefix, last) in zip(parents, splits, strict=True)
        ]
        if len(dict(pairs)) > parent_count:
            prefixes = dict(splits)
            names_fingers = len(prefixes) <= min(10, 2 * parent_count) and all(
                map(_FINGER_NAME.fullmatch, prefixes)
            )
            if names_fingers or all(map(_DATABASE.fullmatch, parents)):
                return pairs
            problem = f'cannot tell whether "{splits[0][0]}" is the same finger in every directory'
            raise _build_ambiguity_error(directory, problem)
    distinct_stems = set(stems)
    are_counters = len(distinct_stems) <= 12 and all(map(_COUNTER.fullmatch, distinct_stems))
    if 2 * parent_count < len(distinct_stems) < 0.75 * len(stems) and not are_counters:
        problem = "a few directories hold the same many names, so either could be the subjects"
        raise _build_ambiguity_error(directory, problem)
    return list(zip(parents, stems, strict=True))
