"""`rankcast fuse`: compare ways to combine matchers and save a model, or apply a saved one."""

import argparse
from textwrap import fill
from typing import TYPE_CHECKING, Any

from rankcast.cli.inputs import (
    add_input_options,
    format_input_summary,
    get_read_options,
    list_auxiliary_files,
    summarize_input,
)
from rankcast.cli.output import add_output_options, print_json, print_table
from rankcast.cli.parser import Subparsers
from rankcast.cli.values import parse_count, parse_fraction
from rankcast.cli.workers import add_worker_options
from rankcast.errors import InputError

if TYPE_CHECKING:
    from rankcast.fusion import Comparison, FusionModel
    from rankcast.scores import ScoreSet

_TRAINING_OPTIONS = ("save", "method", "all_methods", "repeats")
_APPLYING_OPTIONS = ("out", "cohort", "cohort_labels", "gallery_cohort", "no_unit_check")
_DEFAULT_FPIR = 0.05
_COHORT_LABELS: dict[Any, str] = {False: "none", True: "probes", "gallery": "gallery"}


def add_parser(commands: Subparsers) -> None:
    """Add the `fuse` command to `commands`."""
    parser = commands.add_parser("fuse", help="combine matchers, and say whether that helps")
    parser.add_argument("files", nargs="*", metavar="FILE", help="one for each matcher")
    parser.add_argument(
        "--directions",
        nargs="+",
        choices=("similarity", "distance"),
        metavar="KIND",
        help='"similarity" or "distance" for each FILE, where the mates do not show it',
    )
    add = parser.add_argument_group("to compare and train").add_argument
    add("--save", metavar="MODEL", help="train on all the subjects, and write this JSON file")
    add("--method", help="the method to judge and to save (default context)")
    add("--all-methods", action="store_true", help="compare the paper's five methods too")
    add(
        "--repeats", type=parse_count, metavar="K", help="shuffles of the subjects (default 1 to 5)"
    )
    add = parser.add_argument_group("to apply a saved model").add_argument
    add("--model", metavar="MODEL", help="give the FILEs in the order of its training")
    add("--out", metavar="FILE", help="where the fused scores go: .npz, .csv or .tsv")
    add("--cohort", nargs="+", metavar="FILE", help="other people's probes against this gallery")
    add("--cohort-labels", metavar="FILE", help="what --labels is for the FILEs")
    add("--gallery-cohort", action="store_true", help="compare embeddings' gallery with itself")
    add("--no-unit-check", action="store_true", help="accept scores unlike those of training")
    add = parser.add_argument_group("to forecast the fused threshold").add_argument
    add("--gallery-size", nargs="+", type=parse_count, metavar="N", help="default: the FILEs' own")
    add("--fpir", type=parse_fraction, metavar="F", help=f"the target (default {_DEFAULT_FPIR})")
    add_output_options(parser)
    add_input_options(parser)
    add_worker_options(parser)
    parser.set_defaults(run=_run_command, parameter_flags={"check_units=False": "--no-unit-check"})


def _run_command(args: argparse.Namespace) -> None:
    """Compare and train, apply a saved model, or forecast a saved model's threshold."""
    _check_arguments(args)
    if not args.model:
        _compare_methods(args)
    elif args.files:
        _apply_model(args)
    else:
        from rankcast.fusion import load_fusion

        model = load_fusion(args.model)
        thresholds = _forecast_thresholds(model, args, args.gallery_size)
        if args.json:
            print_json({"method": model.method, **thresholds})
        else:
            _print_thresholds(thresholds, args.level)


def _check_arguments(args: argparse.Namespace) -> None:
    """Raise `InputError` for options that contradict each other or would overwrite an input."""
    from rankcast._files import check_output_is_not_input

    for name in _TRAINING_OPTIONS if args.model else _APPLYING_OPTIONS:
        if getattr(args, name):
            reason = "is for training, and cannot go with" if args.model else "needs a saved"
            raise InputError(f"--{name.replace('_', '-')} {reason} --model.")
    if not args.files and (args.out or not (args.model and args.gallery_size)):
        raise InputError("Give a FILE for each matcher, or --model and --gallery-size alone.")
    if args.model and args.files and not args.out:
        raise InputError("--model needs --out: the file to write the fused scores to.")
    if args.cohort and args.gallery_cohort:
        raise InputError("Give either --cohort or --gallery-cohort.")
    if len(args.files) > 1 and (args.distractors or args.non_mated):
        raise InputError(
            "--distractors and --non-mated name one matcher's scores. To fuse, include those "
            "scores in each matcher's FILE."
        )
    for name in "directions", "cohort":
        if (given := getattr(args, name)) and len(given) != len(args.files):
            raise InputError(
                f"--{name} needs one entry for each of the {len(args.files)} score files, "
                f"but has {len(given)}."
            )
    if output := args.out or args.save:
        inputs = [*args.files, *(args.cohort or ()), args.cohort_labels, args.model]
        check_output_is_not_input(output, [*filter(None, inputs), *list_auxiliary_files(args)])


def _read_matchers(paths: list[str], args: argparse.Namespace, **changes: Any) -> "list[ScoreSet]":
    """Read each of `paths` with the options of `args`, overridden by `changes`."""
    from rankcast.formats import read_scores

    sets = []
    for index, path in enumerate(paths):
        if args.directions:
            changes["higher_is_better"] = args.directions[index] == "similarity"
        sets.append(read_scores(path, **get_read_options(args) | changes))
    return sets


def _compare_methods(args: argparse.Namespace) -> None:
    """Print the comparison of methods, and save a model and print its thresholds if requested."""
    from rankcast import fusion
    from rankcast.fusion.comparison import DEFAULT_METHODS

    method, sets = args.method or DEFAULT_METHODS[0], _read_matchers(args.files, args)
    methods = [method, *(fusion.METHODS if args.all_methods else DEFAULT_METHODS)]
    result = fusion.compare_fusion(sets, methods, args.seed, repeats=args.repeats, level=args.level)
    thresholds = {}
    if args.save or args.gallery_size or args.fpir:
        model = fusion.fit_fusion(sets, method, args.seed)
        thresholds = _forecast_thresholds(model, args, [sets[0].gallery_size])
        if args.save:
            model.save(args.save)
    if args.json:
        print_json(
            {
                "read": list(map(summarize_input, sets)),
                "method": method,
                "helps": result.helps,
                "verdict": result.verdict,
                "best_matcher": result.best_matcher,
                "gallery_size": result.gallery_size,
                "level": result.level,
                "comparison": result.to_rows(),
                "saved": args.save,
                **thresholds,
            }
        )
        return
    print(*map(format_input_summary, sets), sep="\n")
    _print_comparison(result)
    _print_thresholds(thresholds, args.level)
    if args.save:
        print(f"\nSaved the {method} model to {args.save}.")


def _print_comparison(result: "Comparison") -> None:
    """Print each matcher's and method's errors and gain, and the verdict."""
    lines = []
    for row in result.to_rows():
        gain, lower, upper = (f"{100 * row[key]:+.1f}" for key in row if key.startswith("gain"))
        change = ["", ""] if row["name"] == result.best_matcher else [gain, f"{lower} to {upper}"]
        lines.append([row["name"], f"{row['errors']:,.1f}", f"{row['rate']:.2%}", *change])
    print_table(["", "Errors", "Rank 1", "Gain", f"{100 * result.level:g}% interval"], lines)
    notes = (
        "Each method trains on half of the subjects and is tested on the rest. The gain is in "
        "points over the best matcher, on the same trials. A cohort is the training half's probes."
    )
    for paragraph in notes, result.verdict:
        print("", fill(paragraph, 88, break_long_words=False, break_on_hyphens=False), sep="\n")


def _forecast_thresholds(
    model: "FusionModel", args: argparse.Namespace, default_sizes: list[int]
) -> dict[str, list[dict[str, Any]]]:
    """Return the JSON field of thresholds, for each kind of cohort, if `args` request them."""
    if not (args.gallery_size or args.fpir):
        return {}
    sizes, fpir, rows = args.gallery_size or default_sizes, args.fpir or _DEFAULT_FPIR, []
    for cohort in model.cohort_options or [False]:
        table = model.forecast_threshold(sizes, fpir, cohort, args.level, args.seed).table
        rows += [{"cohort": _COHORT_LABELS[cohort], **row} for row in table.to_dict("records")]
    return {"thresholds": rows}


def _print_thresholds(thresholds: dict[str, list[dict[str, Any]]], level: float) -> None:
    """Print the result of `_forecast_thresholds`, if it is not empty."""
    from rankcast.fusion.model import LIST_NOTE

    if not thresholds:
        return
    lines = [
        [
            row["cohort"],
            f"{row['gallery_size']:,}",
            f"{row['threshold']:.6g}",
            f"{row['threshold_lower']:.4g} to {row['threshold_upper']:.4g}",
            f"{100 * row['fpir']:.3g}%",
            f"{row['fnir']:.1%}",
            f"{row['fnir_lower']:.1%} to {row['fnir_upper']:.1%}",
        ]
        for row in thresholds["thresholds"]
    ]
    interval = f"{100 * level:g}% interval"
    print("\nAccept a fused score at or above the threshold.")
    print_table(["Cohort", "Gallery", "Threshold", interval, "FPIR", "FNIR", interval], lines)
    print("", fill(LIST_NOTE, 88), sep="\n")


def _apply_model(args: argparse.Namespace) -> None:
    """Write the fused scores of a saved model, and print its thresholds if requested."""
    from rankcast.formats import check_output, write_scores
    from rankcast.fusion import load_fusion

    check_output(args.out)
    model, sets = load_fusion(args.model), _read_matchers(args.files, args)
    if (args.cohort or args.gallery_cohort) and not model.combiner.accepts_cohort:
        raise InputError(f'{args.model} holds a "{model.method}" model, which uses no cohort.')
    # The options that identify the probes or describe their lists do not apply to the cohort.
    options = dict.fromkeys(["truth", "all_against_all", "coverage", "top_k", "enrolled_count"])
    cohort = _read_matchers(args.cohort or [], args, **options, labels=args.cohort_labels)
    thresholds = _forecast_thresholds(model, args, [sets[0].gallery_size])
    fused = model.apply(
        sets,
        "gallery" if args.gallery_cohort else cohort or None,
        check_units=not args.no_unit_check,
    )
    write_scores(fused, args.out)
    sets = [s.with_direction(i.sign > 0) for s, i in zip(sets, model.inputs, strict=True)]
    cohort_size = cohort[0].probe_count if cohort else 0
    if args.json:
        result = {"method": model.method, "cohort_probes": cohort_size, "out": args.out}
        print_json({"read": list(map(summarize_input, sets)), **result, **thresholds})
        return
    description = f"a cohort of {cohort_size:,}" if cohort else "no cohort"
    print(*map(format_input_summary, sets), sep="\n")
    print(
        f"\nFused by the {model.method} model of {', '.join(i.name for i in model.inputs)}, "
        f"with {'the gallery as its cohort' if args.gallery_cohort else description}.\n"
        f"Wrote {args.out}, in which higher is better."
    )
    _print_thresholds(thresholds, args.level)
