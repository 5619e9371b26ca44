"""`rankcast size`."""

import argparse
from typing import TYPE_CHECKING

from rankcast.cli.inputs import add_input_options, format_input_summary, read_input, summarize_input
from rankcast.cli.output import add_output_options, print_json, print_table
from rankcast.cli.parser import Subparsers
from rankcast.cli.values import parse_count, parse_fraction
from rankcast.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from rankcast.scores import ScoreSet

_DISTRACTOR_COUNTS = (1000, 10_000, 100_000)


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = commands.add_parser("size", help="say how large a pilot to run")
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="the scores of a first pilot")
    add("--gallery-size", type=parse_count, metavar="N", help="with FILE: the gallery to forecast")
    add("--fpir", type=parse_fraction, default=0.01, help="where FNIR is taken (default 1%%)")
    add("--margin", type=parse_fraction, default=0.06, help="of error (default 0.06)")
    add("--confidence", type=parse_fraction, default=0.95, help="in that margin (default 0.95)")
    add("--sides", type=int, choices=(1, 2), default=2, help="default 2")
    add_output_options(parser)
    add_input_options(parser)
    parser.set_defaults(run=_run_command)


def _create_plans(scores: "ScoreSet", args: argparse.Namespace) -> "dict[str, pd.DataFrame]":
    """Return the plans for more subjects and for more distractors, by JSON key."""
    import rankcast as rc

    size, options = args.gallery_size, {"level": args.level, "fpir": args.fpir}
    plans = {"plan": rc.pilot_plan(scores, size, **options)}
    if counts := [count for count in _DISTRACTOR_COUNTS if scores.gallery_size <= count <= size]:
        plans["distractor_plan"] = rc.pilot_plan(
            scores, size, scores.gallery_size, distractor_counts=counts, **options
        )
    return plans


def _print_plans(plans: "dict[str, pd.DataFrame]", args: argparse.Namespace) -> None:
    print(
        f"A forecast for {args.gallery_size:,} would have {100 * args.level:g}% intervals about "
        "this wide, in points:"
    )
    print_table(
        ("Pilot size", "Added distractors", "Rate", f"FNIR at {100 * args.fpir:g}% FPIR"),
        [
            (
                f"{row.pilot_size:,}",
                f"{row.distractor_count:,}",
                f"{100 * row.width:.1f}",
                f"{100 * row.fnir_width:.1f}",
            )
            for plan in plans.values()
            for row in plan.itertuples()
        ],
    )


def _run_command(args: argparse.Namespace) -> None:
    import rankcast as rc

    if args.gallery_size and not args.file:
        raise InputError("--gallery-size needs a FILE: the scores of a first pilot.")
    options = {name: getattr(args, name) for name in ("margin", "confidence", "sides")}
    bounds = rc.prediction.compute_pilot_sizes(**options)
    scores = read_input(args.file, args) if args.file else None
    plans = _create_plans(scores, args) if scores and args.gallery_size else {}
    if args.json:
        print_json(
            ({"read": summarize_input(scores)} if scores else {})
            | {**options, "pilot_size": bounds["chernoff"], "bounds": bounds}
            | {key: plan.to_dict("records") for key, plan in plans.items()}
        )
        return
    if scores:
        print(format_input_summary(scores), end="\n\n")
    print(
        f"Independent probes that measure a rate to within {100 * args.margin:g} points, with "
        f"{100 * args.confidence:g}% confidence ({args.sides}-sided):"
    )
    print_table(("Bound", "Probes"), [(name, f"{size:,}") for name, size in bounds.items()])
    print("\nThese cover sampling error at the gallery size tested, not the error of a forecast.")
    if plans:
        _print_plans(plans, args)
    else:
        print("For that, give a first pilot: rankcast size FILE --gallery-size N")
