"""The options of `read_scores`. Each field also defines its command-line flag."""

# ruff: noqa: RUF009 (`_define_option` returns a `dataclasses.field`)

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from rankcast.errors import InputError

FORMATS = ("matrix", "bare", "long", "bob", "pyeer", "kaldi", "trec", "embeddings", "scores")
COLUMN_ROLES = {
    "probe": "the probe's name",
    "probe_subject": "the probe's subject",
    "gallery": "the template's name",
    "gallery_subject": "the template's subject",
    "score": "the score",
    "label": "the mated label",
    "rank": "the matcher's rank",
}


def _define_option(description: str, **flag_arguments: Any) -> Any:
    """Return a field that defaults to None, with its arguments for `argparse` as metadata."""
    return field(default=None, metadata={"help": description, **flag_arguments})


@dataclass(frozen=True)
class ReadOptions:
    """What a user can declare about a score file. None leaves a choice to the file."""

    truth: str | Path | None = _define_option(
        "mated pairs, a trial key or TREC judgements", metavar="FILE"
    )
    format: str | None = _define_option("the layout", choices=FORMATS)
    higher_is_better: bool | None = None
    columns: Mapping[str, str | int] | None = None
    ignore_columns: Sequence[str | int] | None = _define_option(
        "columns or arrays to leave out", metavar="NAME", nargs="+"
    )
    id_order: str | None = _define_option(
        "in a list with no header", choices=("probe-first", "gallery-first")
    )
    sheet: str | None = _define_option("the workbook's sheet", metavar="NAME")
    transpose: bool | None = _define_option("the matrix has probes in columns", type=bool)
    all_against_all: bool | None = _define_option(
        "the probes are the gallery's own samples", type=bool
    )
    coverage: str | None = _define_option(
        "whether an absent pair failed (full), scored too low (candidates) or was not compared "
        "(sampled)",
        choices=("full", "candidates", "sampled"),
    )
    top_k: int | None = _define_option(
        "each list was truncated at K; 0 if it was not", metavar="K", type=int
    )
    enrolled_count: int | None = _define_option(
        "the number of subjects that candidate lists were searched against", metavar="N"
    )
    closed_set: bool | None = _define_option(
        "a probe's subject is enrolled even if it is in no candidate list", type=bool
    )
    labels: str | Path | None = _define_option(
        "the subject of each row of an array", metavar="FILE"
    )
    gallery_labels: str | Path | None = _define_option(
        "the subject of each enrolled template", metavar="FILE"
    )
    gallery_embeddings: str | Path | None = _define_option("the gallery's vectors", metavar="FILE")
    candidate_indices: str | Path | None = _define_option(
        "FAISS's I array, if the score file is its D array", metavar="FILE"
    )
    metric: str | None = _define_option(
        "compare rows as embeddings", choices=("cosine", "euclidean", "dot")
    )
    distractors: str | Path | None = _define_option(
        "the probes' scores against distractors, or their embeddings", metavar="FILE"
    )
    non_mated: str | Path | None = _define_option(
        "the scores or embeddings of non-mated probes, or non-mated scores", metavar="FILE"
    )
    placeholder_id: str | Sequence[str] | None = _define_option(
        "an id that unidentified samples share, such as unknown", metavar="ID", nargs="+"
    )
    missing_value: float | str | Sequence[float | str] | None = _define_option(
        "the score or word that marks a failed comparison, or none", metavar="VALUE", nargs="+"
    )
    validate: bool | None = _define_option(
        "stop at input that looks mislabelled (the default)", type=bool
    )

    def __post_init__(self) -> None:
        from rankcast._validation import check_choice, validate_positive_integer

        for option in fields(self):
            if "choices" in option.metadata and (value := getattr(self, option.name)) is not None:
                check_choice(value, option.metadata["choices"], option.name)
        for role in self.columns or ():
            check_choice(role, COLUMN_ROLES, "columns")
        if self.top_k:
            validate_positive_integer(self.top_k, "top_k")
        if isinstance(self.ignore_columns, str | int):
            object.__setattr__(self, "ignore_columns", [self.ignore_columns])

    @property
    def declares_embeddings(self) -> bool:
        """Whether an option says that the file holds vectors."""
        return self.format == "embeddings" or bool(self.metric or self.gallery_embeddings)

    @property
    def missing_markers(self) -> tuple[str, ...]:
        """The values of `missing_value` as a table's cells would have them, in lower case."""
        values = (
            self.missing_value
            if isinstance(self.missing_value, list | tuple)
            else [self.missing_value]
        )
        return tuple(str(value).lower() for value in values if value is not None)

    def select_given(self, *names: str) -> dict[str, Any]:
        """Return those of the named options that are not None, as keyword arguments."""
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def check_unused(self, file_name: str, layout: str, *names: str) -> None:
        """Raise if one of the named options, which `layout` would ignore, was given."""
        for name in names:
            if getattr(self, name):
                raise InputError(f"{file_name} was read as {layout}, so `{name}` does not apply.")
