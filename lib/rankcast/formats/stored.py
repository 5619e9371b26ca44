"""What `write_scores` stores beside the scores, and its encoding in a text file's header."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankcast._typing import StringArray

MATRIX_VERSION, LIST_VERSION = 1, 2
LIST_COLUMNS = ("probe_index", "gallery", "gallery_index", "score")
HEADER_PATTERN = (
    r"(?:(?P<better>higher|lower) is better|scores of unknown direction)"
    r"(?P<all> / all against all)?(?: / top (?P<top>\d+))?"
    r"(?P<probes> / named probes)?(?P<gallery> / named gallery)?"
    r"(?: / (?P<enrolled>\d+) enrolled)?(?: / missing (?P<missing>[-+\de. ]+\d))?"
    r"(?: / (?P<coverage>full|candidates|sampled) list)?"
)
_NAME_SEPARATOR = " | "
_ANONYMOUS_LABEL = "(no id)"
_FORMULA = r"'*[=+\-@]"


@dataclass(frozen=True)
class StoredSettings:
    """The attributes of a score set that its scores and ids do not show.

    `list_coverage` is the coverage of a set that is stored as a list, and None for a matrix.
    """

    higher_is_better: bool | None
    all_against_all: bool
    top_k: int | None
    has_probe_names: bool = False
    has_gallery_names: bool = False
    enrolled_count: int | None = None
    missing_values: tuple[float, ...] = ()
    list_coverage: str | None = None

    def format_header_cell(self) -> str:
        """Return the first cell of a text file, which `parse` reads."""
        directions = {True: "higher is better", False: "lower is better"}
        parts = [
            directions.get(self.higher_is_better, "scores of unknown direction"),  # type: ignore[arg-type]
            self.all_against_all and "all against all",
            self.top_k and f"top {self.top_k}",
            self.has_probe_names and "named probes",
            self.has_gallery_names and "named gallery",
            self.enrolled_count and f"{self.enrolled_count} enrolled",
            self.missing_values and f"missing {' '.join(map(str, self.missing_values))}",
            self.list_coverage and f"{self.list_coverage} list",
        ]
        return " / ".join(map(str, filter(None, parts)))

    @classmethod
    def parse(cls, cell: str) -> "StoredSettings | None":
        """Return the settings in a header cell, or None if another program wrote it."""
        if not (match := re.fullmatch(HEADER_PATTERN, cell)):
            return None
        return cls(
            {"higher": True, "lower": False}.get(match["better"]),
            bool(match["all"]),
            int(match["top"] or 0) or None,
            bool(match["probes"]),
            bool(match["gallery"]),
            int(match["enrolled"] or 0) or None,
            tuple(map(float, (match["missing"] or "").split())),
            match["coverage"],
        )

    def to_options(self) -> dict[str, Any]:
        """Return the read options that restore the set. It was validated when it was built."""
        return {
            "higher_is_better": self.higher_is_better,
            "all_against_all": self.all_against_all,
            "top_k": self.top_k,
            "coverage": self.list_coverage or ("candidates" if self.top_k else "full"),
            "enrolled_count": self.enrolled_count,
            "closed_set": False,
            "missing_value": self.missing_values or None,
            "validate": False,
        }


def encode_labels(subjects: StringArray, names: StringArray | None) -> list[str]:
    """Return "subject" or "subject | name", after an apostrophe if it resembles a formula."""
    labels = [subject or _ANONYMOUS_LABEL for subject in subjects.tolist()]
    if names is not None:
        pairs = zip(labels, names.tolist(), strict=True)
        labels = [f"{label}{_NAME_SEPARATOR}{name or _ANONYMOUS_LABEL}" for label, name in pairs]
    return ["'" * bool(re.match(_FORMULA, label)) + label for label in labels]


def decode_labels(labels: list[str], has_names: bool) -> list[StringArray]:
    """Invert `encode_labels`: return the subjects and, if `has_names`, the names."""
    labels = [label[1:] if re.match(f"'{_FORMULA}", label) else label for label in labels]
    columns = [np.array(labels)]
    if has_names:
        columns = list(np.array([label.partition(_NAME_SEPARATOR)[::2] for label in labels]).T)
    return [np.where(column == _ANONYMOUS_LABEL, "", column) for column in columns]
