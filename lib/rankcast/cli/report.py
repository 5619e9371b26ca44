"""`rankcast report`."""

import argparse

from rankcast.cli.inputs import add_input_options, add_metadata_options, get_read_options
from rankcast.cli.messages import translate_parameter_names
from rankcast.cli.output import add_interval_options
from rankcast.cli.parser import Subparsers
from rankcast.cli.values import parse_count, parse_fraction
from rankcast.cli.workers import add_worker_options

_CHAPTER_PARAMETERS = (
    *("gallery_size", "fpir", "max_fnir", "metadata", "by", "show_ids"),
    *("level", "seed", "jobs", "scheduler"),
)


def add_parser(commands: Subparsers) -> None:
    """Add the `report` command."""
    parser = commands.add_parser("report", help="write one offline HTML report on score files")
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="one for each matcher")
    add(
        "--gallery-size",
        type=parse_count,
        required=True,
        metavar="N",
        help="the number of subjects in the deployed gallery",
    )
    add(
        "--fpir",
        type=parse_fraction,
        default=0.05,
        metavar="F",
        help="the target false positive identification rate (default 0.05)",
    )
    add(
        "--max-fnir",
        type=parse_fraction,
        metavar="F",
        help="judge each system against this false negative identification rate",
    )
    add_metadata_options(parser)
    add("--show-ids", action="store_true", help="name the hardest probes and suspected duplicates")
    add("--out", default="report.html", metavar="FILE", help="default: report.html")
    add("--notebook", metavar="FILE", help="also write the executed notebook")
    add_interval_options(parser)
    add_input_options(parser)
    add_worker_options(parser)
    parser.set_defaults(run=_run_report, parameter_flags={"groups": "--metadata"})


def _run_report(args: argparse.Namespace) -> None:
    """Write the report and print its path."""
    from rankcast_book.rendering.report import write_report

    parameters = {name: getattr(args, name) for name in _CHAPTER_PARAMETERS}
    read_options = get_read_options(args)
    write_report(
        args.files, args.out, args.notebook, read_options, translate_parameter_names, **parameters
    )
    print(f"Open {args.out}")
