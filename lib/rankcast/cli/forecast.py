"""`rankcast forecast`."""

import argparse
from typing import TYPE_CHECKING

from rankcast.cli.inputs import (
    add_input_options,
    add_metadata_options,
    format_input_summary,
    read_groups,
    read_input,
    summarize_input,
)
from rankcast.cli.messages import translate_parameter_names
from rankcast.cli.output import add_output_options, print_json
from rankcast.cli.parser import Subparsers
from rankcast.cli.values import parse_count, parse_fraction
from rankcast.cli.workers import add_worker_options
from rankcast.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from rankcast.forecasting.results import TableResult
    from rankcast.scores import ScoreSet


def _parse_group_weight(text: str) -> tuple[str, float]:
    """Parse LABEL=WEIGHT, where the weight is a number or a percentage."""
    label, _, weight = text.rpartition("=")
    try:
        return label, float(weight.removesuffix("%")) / (100 if weight.endswith("%") else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is not LABEL=WEIGHT, such as f=70%') from None


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = commands.add_parser(
        "forecast", help="forecast rates and thresholds in a larger gallery"
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="the pilot's scores")
    add(
        "--gallery-size",
        type=parse_count,
        nargs="+",
        required=True,
        metavar="N",
        help="one or more",
    )
    add("--rank", type=parse_count, nargs="+", default=[1], metavar="R", help="default 1")
    add("--fpir", type=parse_fraction, nargs="+", metavar="F", help="give the threshold for each")
    add("--threshold", type=float, nargs="+", metavar="T", help="give FPIR and FNIR at each")
    add("--rate", type=parse_fraction, help="give the largest gallery that keeps this rate")
    add("--method", default="default", help="a published method, such as wang-bhanu or log-linear")
    add_metadata_options(parser)
    add(
        "--group-weights",
        type=_parse_group_weight,
        nargs="+",
        metavar="LABEL=WEIGHT",
        help="the deployment's mix of groups (default: the pilot's)",
    )
    add_output_options(parser)
    add_input_options(parser)
    add_worker_options(parser)
    parser.set_defaults(run=_run_command, parameter_flags={"groups": "--metadata"})


def _forecast_tables(
    scores: "ScoreSet", groups: "pd.Series | None", args: argparse.Namespace
) -> "list[tuple[str, TableResult]]":
    """Return each requested result with its JSON key."""
    import rankcast as rc

    sizes, options = args.gallery_size, {"level": args.level, "seed": args.seed}
    results: list[tuple[str, TableResult]] = []
    if scores.is_mated.any() or not (args.fpir or args.threshold):
        results += [
            ("forecast", rc.forecast(scores, sizes, args.rank, method=args.method, **options))
        ]
    options |= {"groups": groups, "group_weights": dict(args.group_weights or ()) or None}
    requests = [(sizes, args.threshold)] if args.threshold else []
    if args.fpir:
        thresholds = rc.forecast_threshold(scores, sizes, args.fpir, **options)
        results += [("thresholds", thresholds)]
        if groups is not None:
            requests += thresholds.table[["gallery_size", "threshold"]].to_numpy().tolist()
    return results + [
        ("error_rates", rc.forecast_error_rates(scores, *request, args.rank, **options))
        for request in requests
    ]


def _run_command(args: argparse.Namespace) -> None:
    import rankcast as rc
    from rankcast.forecasting.notes import DUPLICATE_NOTE_PREFIX

    if args.method != "default" and (args.fpir or args.threshold or args.rate):
        raise InputError("--fpir, --threshold and --rate need the default method. Omit --method.")
    if args.metadata and not (args.fpir or args.threshold):
        raise InputError("Groups are compared at one threshold. Add --fpir or --threshold.")
    if args.group_weights and len(dict(args.group_weights)) < len(args.group_weights):
        raise InputError("--group-weights gives one label more than one weight.")
    groups, scores = read_groups(args), read_input(args.file, args)
    if args.group_weights and groups is None:
        raise InputError("--group-weights needs --metadata and --by.")
    tables = _forecast_tables(scores, groups, args)
    largest = rc.largest_gallery(scores, args.rate, args.rank[0], args.level) if args.rate else None
    results = [result for _, result in tables] + ([largest] if largest else [])
    notes = list(dict.fromkeys(translate_parameter_names(n) for r in results for n in r.notes))
    if args.group_weights:
        notes.append("The identification rate is for the pilot's mix of groups.")
    if not args.json:
        sections = [format_input_summary(scores), *(result.format_table() for result in results)]
        print(*sections, *["\n".join(notes)] * bool(notes), sep="\n\n")
        return
    output: dict = {"read": summarize_input(scores)}
    output |= {"method": args.method, "level": args.level, "seed": args.seed}
    for key, result in tables:
        output.setdefault(key, []).extend(result.table.to_dict("records"))
    if largest:
        keys = ("rate", "rank", "size", "cautious")
        output["largest_gallery"] = {key: getattr(largest, key) for key in keys}
    if any(note.startswith(DUPLICATE_NOTE_PREFIX) for note in notes):
        duplicates = rc.forecasting.find_suspected_duplicates(scores)
        output["suspected_duplicates"] = duplicates.to_dict("records")
    print_json(output | {"notes": notes})
