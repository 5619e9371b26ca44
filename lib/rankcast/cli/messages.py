"""Translation of the Python parameter names in library messages to command-line flags."""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rankcast.cli.parser import ArgumentParser

_PARAMETER_PATTERN = re.compile(r"`(?P<name>[a-z_]+)(?:=(?P<value>[^`]*))?`")
_COLUMN_ROLE_PATTERN = re.compile(r"""["'](\w+)["']\s*:""")
_ACTIVE_PARSER: ContextVar[ArgumentParser | None] = ContextVar("active_parser", default=None)


@contextmanager
def activate_parser(parser: ArgumentParser) -> Iterator[None]:
    """Make `translate_parameter_names` use the flags of `parser` inside the block."""
    token = _ACTIVE_PARSER.set(parser)
    try:
        yield
    finally:
        _ACTIVE_PARSER.reset(token)


def translate_parameter_names(message: str) -> str:
    """Replace each backticked parameter in `message` with the running command's flag.

    A parameter matches the option whose `dest` is its name, in the singular or the plural. A
    command maps any other name with `parser.set_defaults(parameter_flags={name: flag})`.
    Text that matches no option is unchanged.
    """
    parser = _ACTIVE_PARSER.get()
    if parser is None:
        return message
    return _PARAMETER_PATTERN.sub(
        lambda match: _find_flags(parser, match["name"], match["value"]) or match[0], message
    )


def _find_flags(parser: ArgumentParser, name: str, value: str | None) -> str:
    """Return the command-line form of `name=value`, or "" if `parser` has none."""
    explicit_flags = parser.get_default("parameter_flags") or {}
    if flag := explicit_flags.get(f"{name}={value}") or explicit_flags.get(name):
        return flag
    if name == "columns" and (roles := _COLUMN_ROLE_PATTERN.findall(value or "")):
        return " and ".join(filter(None, (_find_flags(parser, f"{r}_column", None) for r in roles)))
    for destination in (name, name.removesuffix("s"), f"{name}s"):
        if actions := [action for action in parser.optional_actions if action.dest == destination]:
            return " or ".join(filter(None, (_format_flag(action, value) for action in actions)))
    return ""


def _format_flag(action: argparse.Action, value: str | None) -> str:
    """Return the arguments that make `action` store the Python literal `value`, or ""."""
    if value == "...":
        value = None
    if isinstance(action, argparse.BooleanOptionalAction):
        return action.option_strings[value == "False"]
    flag = action.option_strings[-1]
    if not value:
        return flag
    if action.nargs == 0:
        return flag if value == repr(action.const) else ""
    return " ".join([flag, *(item.strip(" \"'") for item in value.strip("[]()").split(","))])
