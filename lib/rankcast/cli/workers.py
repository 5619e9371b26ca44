"""The options that say where a command's blocks and repeats run."""

import argparse
from contextlib import AbstractContextManager

from rankcast.cli.values import parse_count
from rankcast.parallel import running_on


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    """Add --jobs and --scheduler to `parser`."""
    group = parser.add_argument_group("where to run").add_mutually_exclusive_group()
    group.add_argument(
        "--jobs", type=parse_count, metavar="N", help="use N processes on this machine"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask scheduler's workers")


def configure_workers(args: argparse.Namespace) -> AbstractContextManager[None]:
    """Return a context in which parallel work runs as --jobs or --scheduler specify."""
    return running_on(getattr(args, "jobs", None), getattr(args, "scheduler", None))
