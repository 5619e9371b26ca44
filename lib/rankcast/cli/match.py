"""`rankcast match`: from fingerprint minutiae to a score file."""

import argparse

from rankcast.cli.parser import Subparsers


def add_parser(commands: Subparsers) -> None:
    """Add the `match` command."""
    parser = commands.add_parser(
        "match",
        help="score fingerprints from their minutiae",
        description="Enrol each subject's first impression, and score the others against them all.",
    )
    parser.add_argument(
        "minutiae", metavar="MINUTIAE", help="a table of minutiae, or a directory of .xyt files"
    )
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="the scores: .npz, .csv or .tsv"
    )
    parser.add_argument(
        "--dpi", type=float, help="the images' resolution (default: from the file names, or 500)"
    )
    parser.add_argument(
        "--angles",
        choices=("anticlockwise", "clockwise"),
        help="their direction, as seen in the image (default: tested on mated pairs)",
    )
    parser.add_argument(
        "--full-turn", type=float, metavar="N", help="the unit of angle: 360 for degrees"
    )
    parser.add_argument(
        "--name-pattern",
        metavar="PATTERN",
        help='the fields of the .xyt file names, such as "{subject}_{impression}_{finger}", or a '
        "regular expression with groups of those names",
    )
    parser.set_defaults(
        run=run_match,
        parameter_flags={
            "clockwise=True": "--angles clockwise",
            "clockwise=False": "--angles anticlockwise",
        },
    )


def run_match(args: argparse.Namespace) -> None:
    """Match the prints, write the scores, and print a summary."""
    from rankcast._files import check_output_is_not_input
    from rankcast.cli.inputs import format_input_summary
    from rankcast.fingerprints import match_file
    from rankcast.formats import check_output, write_scores
    from rankcast.metrics import compute_rank_indicators

    check_output(args.out)
    check_output_is_not_input(args.out, [args.minutiae])
    scores = match_file(
        args.minutiae,
        dpi=args.dpi,
        clockwise=args.angles and args.angles == "clockwise",
        full_turn=args.full_turn,
        name_pattern=args.name_pattern,
    )
    write_scores(scores, args.out)
    print(format_input_summary(scores))
    print(f"\nRank-1 rate: {compute_rank_indicators(scores).mean():.1%}. Wrote {args.out}.")
