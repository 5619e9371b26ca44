"""An argument parser that never discards the value of a repeated option."""

import argparse
import re
from typing import Any, TypeAlias

Subparsers: TypeAlias = "argparse._SubParsersAction[ArgumentParser]"


def _register_use(action: argparse.Action, namespace: argparse.Namespace) -> bool:
    """Record that `action` was parsed, and return whether it had been parsed before."""
    parsed_actions = vars(namespace).setdefault("_parsed_actions", [])
    parsed_actions.append(action)
    return parsed_actions.count(action) > 1


class _StoreAction(argparse.Action):
    """Store a value. A repeated list option accumulates, and any other repeat is an error."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if _register_use(self, namespace):
            previous = getattr(namespace, self.dest)
            if self.nargs in ("+", "*"):
                values = [*previous, *values]
            elif values != previous:
                raise argparse.ArgumentError(
                    self, f"takes one value, but was given twice: {previous} and {values}"
                )
        setattr(namespace, self.dest, values)


class _BooleanAction(argparse.BooleanOptionalAction):
    """Store `--flag` or `--no-flag`. Giving both is an error."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        previous = getattr(namespace, self.dest, None)
        super().__call__(parser, namespace, values, option_string)
        if _register_use(self, namespace) and getattr(namespace, self.dest) != previous:
            raise argparse.ArgumentError(self, "both forms were given; choose one")


class ArgumentParser(argparse.ArgumentParser):
    """The parser of `rankcast` and of each of its commands."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _StoreAction)
        self.register("action", argparse.BooleanOptionalAction, _BooleanAction)
        self.set_defaults(parser=self)
        # By default, argparse takes "-1e9" and "-inf" for flags.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf(inity)?$)", re.IGNORECASE)

    @property
    def optional_actions(self) -> list[argparse.Action]:
        """The actions that have a flag."""
        return [action for action in self._actions if action.option_strings]
