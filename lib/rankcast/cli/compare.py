"""`rankcast compare`."""

import argparse

from rankcast.cli.inputs import add_input_options, format_input_summary, read_input, summarize_input
from rankcast.cli.output import add_output_options, print_json
from rankcast.cli.parser import Subparsers
from rankcast.cli.values import parse_count, parse_fraction
from rankcast.errors import InputError


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = commands.add_parser("compare", help="compare matchers in a larger gallery")
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="each matcher's scores, on the same subjects")
    add("--gallery-size", type=parse_count, required=True, metavar="N", help="the target size")
    add("--fpir", type=parse_fraction, default=0.01, help="where FNIR is compared (default 1%%)")
    add("--rank", type=parse_count, default=1, metavar="R", help="default 1")
    add_output_options(parser)
    add_input_options(parser)
    parser.set_defaults(run=_run_command)


def _run_command(args: argparse.Namespace) -> None:
    import rankcast as rc

    if len(args.files) < 2 or len(set(args.files)) < len(args.files):
        raise InputError("compare needs two or more different score files.")
    if args.distractors or args.non_mated:
        raise InputError("--distractors and --non-mated hold one matcher's scores, not several.")
    score_sets = [read_input(path, args) for path in args.files]
    names = [scores.name for scores in score_sets]
    matchers = dict(
        zip(names if len(set(names)) == len(names) else args.files, score_sets, strict=True)
    )
    comparison = rc.compare_matchers(matchers, args.gallery_size, args.fpir, args.rank, args.level)
    if args.json:
        options = {name: getattr(args, name) for name in ("gallery_size", "fpir", "rank", "level")}
        print_json(
            {"read": [summarize_input(scores) for scores in score_sets], **options}
            | {"comparison": comparison.table.to_dict("records"), "notes": comparison.notes}
        )
    else:
        print(*map(format_input_summary, score_sets), "", comparison, sep="\n")
