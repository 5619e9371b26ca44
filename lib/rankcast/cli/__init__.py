"""The `rankcast` command.

Each module of this package that defines `add_parser(commands)` adds commands. It imports the
library only when a command runs, so that `--help` and usage errors are fast.
"""

import gc
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from rankcast.cli.messages import activate_parser, translate_parameter_names
from rankcast.cli.output import check_output_paths
from rankcast.cli.parser import ArgumentParser
from rankcast.cli.workers import configure_workers
from rankcast.errors import InputError


def build_parser() -> ArgumentParser:
    """Return the parser of every command."""
    parser = ArgumentParser(
        prog="rankcast",
        description="Forecast how a matcher does on a larger gallery, and combine matchers.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module_info in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{module_info.name}")
        if hasattr(module, "add_parser"):
            module.add_parser(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status, which is 2 for invalid input."""
    args = build_parser().parse_args(arguments)
    with activate_parser(args.parser):
        try:
            check_output_paths(args)
            with configure_workers(args):
                return args.run(args) or 0
        except InputError as error:
            message = translate_parameter_names(str(error))
        except BrokenPipeError:
            return 141
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        except KeyboardInterrupt:
            return 130
    print(f"rankcast: {message}", file=sys.stderr)
    return 2


def command() -> int:
    """Run `main` as the console script, with garbage collection tuned for a short process."""
    gc.set_threshold(100_000)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # idle threads would spin on a core
    status = main()
    gc.freeze()
    return status
