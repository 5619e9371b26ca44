"""Files that give the subject of each row of an array, or a group label for each subject."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rankcast._typing import StringArray
from rankcast.errors import InputError
from rankcast.formats.aliases import find_role
from rankcast.formats.contents import Samples
from rankcast.formats.files import InputFile, prefix_errors
from rankcast.formats.ids import fold_spelling
from rankcast.formats.tables import normalize_column_name, quote_value, read_table
from rankcast.formats.tables.cells import is_counter, normalize_id
from rankcast.scores.ids import to_id_array

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_HEADERS = ("0", "x", "V1")  # what pandas and R write above an unnamed column


def convert_ids(values: np.ndarray, count: int, description: str) -> StringArray:
    """Return `count` ids from an array, which MATLAB may store as a column, in cells or padded."""
    if values.dtype.kind == "O":
        values = np.array([cell.item() if np.size(cell) == 1 else "" for cell in values.flat])
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "backslashreplace")
    ids = to_id_array(values.ravel() if values.size in values.shape else values, count, description)
    if values.dtype.kind == "U":
        ids = np.array(list(map(normalize_id, ids.tolist())))
    return ids


def read_labels(path: str | Path, count: int, counted: str) -> StringArray:
    """Read `count` subjects, one for each of the `counted`."""
    labels = read_samples(path, count).subjects
    if len(labels) != count:
        raise InputError(f"{path} has {len(labels):,} labels for the {count:,} {counted}.")
    return labels


def read_samples(path: str | Path, count: int | None = None) -> Samples:
    """Read the subjects in a .npy array, a list or a table, and any column of sample names.

    `count` is the expected number, which tells a header from a label.
    """
    file = InputFile(path)
    if file.file_format == "npy":
        array = file.load_array()
        with prefix_errors(file.name):
            return Samples(convert_ids(array, array.size, "labels"))
    table = read_table(file, has_numbers=False, separators="\t;,")
    if not table.header and table.has_row_count(1):
        return Samples(np.array(table.sample_rows[0].cells))
    if table.column_count > 1 or count is None or not table.has_row_count(count):
        table = table.with_header_where(_has_subject_name)
    subject = find_role(table.header, "gallery_subject")
    name = find_role(table.header, "template")
    if subject is None and table.column_count > 1 + is_counter(table.sample_columns[0]):
        raise InputError(f'{path}: name the column of labels "subject". {table.describe_columns()}')
    columns = [table.column_count - 1 if subject is None else subject]
    columns += [name] if name is not None and name not in columns else []
    samples = Samples(*(text.to_array() for text in table.read_columns(columns).texts))
    has_default_header = len(samples) - 1 == count and samples.subjects[0] in _DEFAULT_HEADERS
    return samples.take(np.s_[1:]) if has_default_header else samples


def _has_subject_name(cells: list[str]) -> bool:
    """Return whether a row could be a header with a column of subjects."""
    return find_role(cells, "gallery_subject") is not None


def read_metadata(path: str | Path, by: str) -> "pd.Series":
    """Read a label for each subject, such as a demographic group.

    Parameters
    ----------
    path : path
        A table with a header. Subject ids are in a column such as "subject", or else the first.
    by : str
        The column of labels. A subject whose cell is empty has no label.

    Returns
    -------
    pandas.Series
        Labels as strings, indexed by subject id.
    """
    import pandas as pd

    table = read_table(path, has_numbers=False)
    name = normalize_column_name(str(by))
    table = table.with_header_where(lambda cells: name in map(normalize_column_name, cells))
    table = table if table.header else table.with_header()
    column = table.resolve_column(by)
    names = ["" if index == column else cell for index, cell in enumerate(table.header or ())]
    subject = find_role(names, "subject") or 0
    if subject == column:
        raise InputError(f'{path}: name the column of ids "subject". {table.describe_columns()}')
    data = table.read_columns([subject, column], nullable_columns=[column])
    labels: dict[str, str] = {}
    subjects, values = (text.to_array().tolist() for text in data.texts)
    keys = fold_spelling(pl.Series(values))
    counts = Counter(zip(keys, values, strict=True))
    spellings = dict(pair for pair, _ in counts.most_common()[::-1])  # the most common wins
    for row, (subject_id, key) in enumerate(zip(subjects, keys, strict=True)):
        if key in ("", "na", "n/a", "nan"):
            continue
        label = spellings[key]
        if labels.setdefault(subject_id, label) != label:
            raise InputError(
                f"{data.locate_row(row)}: subject {quote_value(subject_id)} has both "
                f"{quote_value(labels[subject_id])} and {quote_value(label)}. Keep one label."
            )
    return pd.Series(labels, name=by, dtype=object).rename_axis("subject")
