"""`rankcast assignments` and `rankcast grade`."""

import argparse
from pathlib import Path

from rankcast.cli.parser import Subparsers
from rankcast.errors import InputError


def add_parser(commands: Subparsers) -> None:
    """Add the `assignments` and `grade` commands."""
    parser = commands.add_parser("assignments", help="write the assignments as notebooks")
    parser.add_argument("--out", required=True, metavar="DIR", help="where to write NAME.ipynb")
    parser.add_argument("--solutions", action="store_true", help="write the solution notebooks")
    parser.set_defaults(run=run_assignments)

    parser = commands.add_parser(
        "grade",
        help="run the checks on a student's notebook",
        description="Run a notebook and its assignment's checks. The exit status is 0 if all "
        "pass, 1 if a check or a cell fails, and 2 for invalid input.",
    )
    parser.add_argument("notebook", metavar="NOTEBOOK", help="an assignment's .ipynb file")
    parser.add_argument(
        "--assignment", metavar="NAME", help="default: from the notebook's metadata or file name"
    )
    parser.add_argument(
        "--timeout",
        type=int,
        default=60,
        metavar="SECONDS",
        help="the time limit for each cell and each check (default 60)",
    )
    parser.set_defaults(run=run_grade)


def run_assignments(args: argparse.Namespace) -> None:
    """Write the notebooks, unless that would replace one that a student may have edited."""
    from rankcast_book.coursework.notebooks import write_assignments
    from rankcast_book.coursework.sources import list_assignment_names

    for name in list_assignment_names():
        if (path := Path(args.out, f"{name}.ipynb")).exists():
            raise InputError(f"{path} exists. Delete it, or pass another directory as --out.")
    for path in write_assignments(args.out, solutions=args.solutions):
        print(f"Wrote {path}")


def run_grade(args: argparse.Namespace) -> int:
    """Print the result of each check, and return 0 if the notebook passes or 1 if it fails."""
    from rankcast._validation import validate_positive_integer
    from rankcast_book.coursework.grading import grade_notebook

    timeout = validate_positive_integer(args.timeout, "timeout")
    report = grade_notebook(args.notebook, args.assignment, timeout)
    for number, cell_error in report.cell_errors.items():
        print(f"FAIL  cell {number}: {cell_error}")
    for name, error in report.check_errors.items():
        print(f"FAIL  {name}: {error}" if error else f"PASS  {name}")
    passed_count = sum(error is None for error in report.check_errors.values())
    print(
        f"\n{report.assignment}: {'passed' if report.has_passed else 'failed'} "
        f"({passed_count} of {len(report.check_errors)} checks passed)."
    )
    return 0 if report.has_passed else 1
