"""`rankcast book`, `rerun` and `record`."""

import argparse
import sys
from pathlib import Path

from rankcast.cli.parser import Subparsers
from rankcast.cli.workers import add_worker_options
from rankcast.errors import InputError


def add_parser(commands: Subparsers) -> None:
    """Add the `book`, `rerun` and `record` commands."""
    book = commands.add_parser("book", help="run every chapter and build the book")
    book.add_argument("--out", default="_build/html", metavar="DIR", help="default: _build/html")
    book.add_argument(
        "--repository-url", metavar="URL", help="the book's repository, for launch buttons"
    )
    book.add_argument(
        "--site-url", metavar="URL", help="where the book is hosted, for links in its notebooks"
    )
    book.set_defaults(run=_run_book)

    rerun = commands.add_parser("rerun", help="run one chapter with other parameters")
    rerun.add_argument("chapter", metavar="CHAPTER")
    rerun.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter; may be repeated",
    )
    rerun.add_argument("--out", default="_build/rerun", metavar="DIR", help="default: _build/rerun")
    rerun.set_defaults(run=_run_rerun)

    record = commands.add_parser("record", help="recompute the book's recorded results")
    record.add_argument("names", nargs="*", metavar="NAME", help="default: every experiment")
    action = record.add_mutually_exclusive_group()
    action.add_argument(
        "--check", action="store_true", help="compare the quick parts; write nothing"
    )
    action.add_argument("--out", type=Path, metavar="DIR", help="default: data/results")
    record.add_argument("--all", action="store_true", help="with --check: compare every part")
    record.add_argument(
        "--part", nargs="+", default=(), metavar="PART", help="recompute only these parts of NAME"
    )
    add_worker_options(record)
    record.set_defaults(run=_run_record)


def _run_book(args: argparse.Namespace) -> None:
    """Build the book and its assignments, and print the path of its front page."""
    from rankcast_book.coursework.notebooks import write_assignments
    from rankcast_book.rendering.book import build_book

    front_page = build_book(args.out, args.repository_url, args.site_url)
    write_assignments(Path(args.out, "assignments"))
    print(f"Open {front_page}")


def _run_rerun(args: argparse.Namespace) -> None:
    """Run one chapter and print the path of its page."""
    from rankcast_book.rendering.rerun import rerun_chapter

    parameters: dict[str, str] = {}
    for name, value in args.parameter:
        if parameters.setdefault(name, value) != value:
            raise InputError(
                f"-p {name} was given twice: {parameters[name]} and {value}. "
                "Write a list as 100,400."
            )
    print(f"Open {rerun_chapter(args.chapter, args.out, **parameters)}")


def _run_record(args: argparse.Namespace) -> int:
    """Recompute or check the recorded results, and return the exit status."""
    from rankcast.datasets import DataUnavailableError
    from rankcast_book import recorder

    if args.all and not args.check:
        raise InputError("--all requires --check.")
    if args.part and (args.check or len(args.names) != 1):
        raise InputError("--part requires exactly one NAME, and cannot be combined with --check.")
    status = 0
    for experiment in recorder.find_experiments(args.names):
        try:
            if not args.check:
                message = f"Wrote {recorder.record_experiment(experiment, args.out, args.part)}"
            elif differences := recorder.check_experiment(experiment, args.all):
                message = "\n  ".join([f"{experiment.name} differs from its record:", *differences])
                status = 1
            else:
                checked_count = len(recorder.select_parts(experiment, args.all))
                message = (
                    f"{experiment.name} agrees with its record in "
                    f"{checked_count} of {len(experiment.parts)} parts"
                )
            print(message, flush=True)
        except DataUnavailableError as error:
            print(f"Skipped {experiment.name}: {error}", file=sys.stderr)
            status = status or (0 if args.check and not args.all else 2)
    return status
