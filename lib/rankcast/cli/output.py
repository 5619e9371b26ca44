"""A command's output: a text table or JSON on standard output, and the paths that it writes."""

import argparse
import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rankcast._files import check_output_path
from rankcast.cli.values import parse_fraction, parse_seed
from rankcast.errors import InputError

_OUTPUT_FLAGS = ("--out", "--save", "--notebook")


def add_interval_options(parser: argparse.ArgumentParser) -> None:
    """Add --level and --seed to `parser`."""
    parser.add_argument(
        "--level",
        type=parse_fraction,
        default=0.9,
        help="the confidence level of the intervals (default 0.9)",
    )
    parser.add_argument(
        "--seed", type=parse_seed, default=0, help="the seed of every random step (default 0)"
    )


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Add --json, --level and --seed to `parser`."""
    add_interval_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def check_output_paths(args: argparse.Namespace) -> None:
    """Raise `InputError` unless the command can write each of its outputs. Create nothing.

    An output option whose metavar is DIR names a directory, and any other names a file.
    """
    for action in args.parser.optional_actions:
        flag = action.option_strings[-1]
        if flag in _OUTPUT_FLAGS and (path := getattr(args, action.dest)) is not None:
            _check_output_path(flag, os.fspath(path), is_directory=action.metavar == "DIR")


def _check_output_path(flag: str, path_text: str, is_directory: bool) -> None:
    """Raise `InputError` unless `path_text`, the value of `flag`, can be written."""
    path = Path(path_text)
    if not path_text:
        raise InputError(f"{flag} is empty; expected a path.")
    if not is_directory and path_text.endswith(("/", os.sep)):
        raise InputError(f"{flag} {path_text} is a directory; expected a file name.")
    if not is_directory and path.exists() and not path.is_file():
        raise InputError(f"{flag} {path_text} exists and is not a regular file.")
    check_output_path(path / "*" if is_directory else path)


def _convert_to_json_value(value: object) -> object:
    """Return `value` with NumPy values as Python ones, and non-finite floats as None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _convert_to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: Mapping[str, object]) -> None:
    """Print `result` as strict JSON, in which NaN and infinity are null."""
    print(json.dumps(_convert_to_json_value(result), indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print formatted cells, with the first column left-aligned and the rest right-aligned."""
    lines = [headers, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        cells = [cell.rjust(width) for cell, width in zip(line, widths, strict=True)]
        print("  ".join([line[0].ljust(widths[0]), *cells[1:]]))
