"""The flags for reading score files and metadata, and the summary of what was read."""

import argparse
import math
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankcast.cli.messages import translate_parameter_names
from rankcast.cli.values import parse_count
from rankcast.errors import InputError
from rankcast.formats.options import COLUMN_ROLES, ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from rankcast.scores import ScoreSet

_FLAG_OPTIONS = {option.name: option.metadata for option in fields(ReadOptions) if option.metadata}


def _parse_missing_value(text: str) -> float | str:
    """Parse a value of `--missing-value`: a finite number, or else a word in lower case."""
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    return text.lower()


_VALUE_PARSERS = {"enrolled_count": parse_count, "missing_value": _parse_missing_value}


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each field of `ReadOptions`."""
    group = parser.add_argument_group("how to read", "needed only where the file does not say")
    directions = group.add_mutually_exclusive_group()
    for flag, is_higher in (("--similarities", True), ("--distances", False)):
        description = f"{'higher' if is_higher else 'lower'} scores are better"
        directions.add_argument(
            flag, dest="higher_is_better", action="store_const", const=is_higher, help=description
        )
    for name, metadata in _FLAG_OPTIONS.items():
        arguments = dict(metadata)
        if arguments.get("type") is bool:
            arguments = {"action": argparse.BooleanOptionalAction, "help": metadata["help"]}
        elif name in _VALUE_PARSERS:
            arguments["type"] = _VALUE_PARSERS[name]
        flag = "--ignore-column" if name == "ignore_columns" else f"--{name.replace('_', '-')}"
        group.add_argument(flag, dest=name, **arguments)
    for role, description in COLUMN_ROLES.items():
        flag = f"--{role.replace('_', '-')}-column"
        group.add_argument(flag, metavar="NAME", help=f"holds {description}")


def get_read_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments for `read_scores` that were given, as plain JSON values."""
    options = {name: getattr(args, name) for name in ("higher_is_better", *_FLAG_OPTIONS)}
    columns = {role: name for role in COLUMN_ROLES if (name := getattr(args, f"{role}_column"))}
    options["columns"] = columns or None
    if options["missing_value"] == ["none"]:
        options["missing_value"] = "none"
    return {name: value for name, value in options.items() if value is not None}


def list_auxiliary_files(args: argparse.Namespace) -> list[str]:
    """Return the files, other than the score files, that the read options name."""
    names = (name for name, metadata in _FLAG_OPTIONS.items() if metadata.get("metavar") == "FILE")
    return [path for name in names if (path := getattr(args, name))]


def read_input(path: str | Path, args: argparse.Namespace) -> "ScoreSet":
    """Read a score file with the options of `add_input_options`."""
    from rankcast.formats import read_scores

    return read_scores(path, **get_read_options(args))


def add_metadata_options(parser: argparse.ArgumentParser) -> None:
    """Add `--metadata` and `--by`, which `read_groups` reads."""
    parser.add_argument("--metadata", metavar="FILE", help="a table with a row for each subject")
    parser.add_argument("--by", metavar="COLUMN", help="the metadata's column of group labels")


def read_groups(args: argparse.Namespace) -> "pd.Series | None":
    """Return each subject's group from `--metadata` and `--by`, or None if neither is given."""
    if args.metadata is None and args.by is None:
        return None
    if args.metadata is None or args.by is None:
        raise InputError("Give both --metadata and --by, or neither.")
    from rankcast.formats import read_metadata

    return read_metadata(args.metadata, by=args.by)


def summarize_input(scores: "ScoreSet") -> dict[str, Any]:
    """Return what was read, as plain JSON values. The direction must be given or inferable."""
    from rankcast.metrics import summarize_scores

    return {
        "file": scores.name,
        **asdict(summarize_scores(scores)),
        "direction_inferred": scores.higher_is_better is None,
        "notes": list(map(translate_parameter_names, scores.notes)),
    }


def format_input_summary(scores: "ScoreSet") -> str:
    """Return what was read, as a few lines for a terminal."""
    from rankcast.metrics import format_score_summary

    return translate_parameter_names(format_score_summary(scores))
