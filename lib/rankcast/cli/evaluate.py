"""`rankcast evaluate`: a score file's measured identification and verification rates."""

import argparse

from rankcast.cli.inputs import add_input_options, format_input_summary, read_input, summarize_input
from rankcast.cli.output import add_output_options, print_json, print_table
from rankcast.cli.parser import Subparsers
from rankcast.cli.values import parse_count, parse_fraction
from rankcast.cli.workers import add_worker_options


def add_parser(commands: Subparsers) -> None:
    """Add the `evaluate` command to `commands`."""
    parser = commands.add_parser("evaluate", help="print a score file's CMC and error rates")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--rank", type=parse_count, nargs="+", metavar="R", help="ranks to show")
    parser.add_argument(
        "--fpir",
        type=parse_fraction,
        nargs="+",
        metavar="F",
        help="show the threshold and the FNIR at these false positive identification rates",
    )
    parser.add_argument(
        "--ties",
        choices=("expected", "lose", "win"),
        default="expected",
        help="the rank of a mate that ties with a non-mate (default: its expected value)",
    )
    parser.add_argument("--no-eer", action="store_true", help="leave out the equal error rate")
    add_output_options(parser)
    add_input_options(parser)
    add_worker_options(parser)
    parser.set_defaults(run=_run_evaluate)


def _run_evaluate(args: argparse.Namespace) -> None:
    """Read the file, and print its evaluation as a table or as JSON."""
    from rankcast.metrics import evaluate_scores

    scores = read_input(args.file, args)
    options = {"ties": args.ties, "eer": not args.no_eer, "level": args.level, "seed": args.seed}
    evaluation = evaluate_scores(scores, args.rank, args.fpir, **options)
    if args.json:
        print_json(summarize_input(scores) | evaluation.to_dict())
        return
    print(format_input_summary(scores))
    header, *rows = evaluation.format_rows()
    print_table(header, rows)
    if notes := evaluation.format_notes():
        print("", *notes, sep="\n")
