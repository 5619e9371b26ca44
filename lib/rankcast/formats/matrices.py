"""Tables with a probe in each row and a gallery template in each column."""

import re
from dataclasses import replace

import numpy as np

from rankcast._typing import StringArray
from rankcast.errors import InputError
from rankcast.formats.aliases import find_role, has_role
from rankcast.formats.contents import Comparisons, Samples, ScoreMatrix
from rankcast.formats.ids import canonicalize_id
from rankcast.formats.options import ReadOptions
from rankcast.formats.stored import LIST_COLUMNS, StoredSettings, decode_labels
from rankcast.formats.tables import Table, quote_value
from rankcast.formats.tables.cells import is_counter, is_fractional, is_word
from rankcast.scores.axis_ids import restore_duplicate_column_ids

_AGGREGATES = (np.ma.sum, np.ma.mean, np.ma.max, np.ma.min, np.ma.median)
_MAX_COMPARED_IDS = 2000


def find_label_column(table: Table) -> int | None:
    """Return the column of row ids: of those that could be, the one most like the header."""
    if not (header := table.header):
        return None if table.is_numeric[0] else 0
    ids = {*header, *map(canonicalize_id, header[:_MAX_COMPARED_IDS])}
    word_count = sum(map(is_word, header[:_MAX_COMPARED_IDS]))
    subject = find_role(header, "subject") if word_count <= 3 else None
    priorities = {}
    for column in sorted({0, 1, 2, len(header) - 1, subject or 0} & set(range(len(header)))):
        name, cells = header[column], table.sample_columns[column]
        overlap = np.mean([cell in ids or canonicalize_id(cell) in ids for cell in cells])
        is_named = has_role(name, "index", "subject", "sample")
        is_first = column == 0 and is_word(name) and (overlap >= 0.5 or word_count == 1)
        has_fractions = any(map(is_fractional, cells)) and bool(column or name)
        if not table.is_numeric[column] or ((is_named or is_first) and not has_fractions):
            # Row numbers may resemble ids by chance, so a column named as the subject wins.
            is_subject = has_role(name, "subject") and overlap > 0
            priorities[column] = (is_subject + overlap, not table.is_numeric[column], bool(name))
    return max(priorities, key=priorities.__getitem__, default=None)


def read_matrix(table: Table, options: ReadOptions) -> ScoreMatrix | Comparisons:
    """Read the scores of a matrix and whichever ids it has."""
    if table.header and (settings := StoredSettings.parse(table.header[0])):
        return _read_written_table(table, settings)
    options.check_unused(table.name, "a matrix", "id_order")
    columns = options.columns or {}
    chosen = columns.get("probe_subject", columns.get("probe"))
    label = find_label_column(table) if chosen is None else table.resolve_column(chosen)
    if options.format:
        label = None if options.format == "bare" else label or 0
    ignored = [table.resolve_column(column) for column in options.ignore_columns or ()]
    descriptive = _find_descriptive_columns(table, label, ignored)
    if any(has_role((table.header or [])[c], "numbered_candidate") for c in descriptive):
        raise InputError(f"{table.name} has several candidates in a row. Give each its own row.")
    names = [c for c in descriptive if table.header and has_role(table.header[c], "sample")][:1]
    text_columns = [] if label is None else [label, *names]
    excluded = {*text_columns, *descriptive, *ignored}
    if not (number_columns := [c for c in range(table.column_count) if c not in excluded]):
        raise InputError(f"{table.name} has no column of scores. {table.describe_columns()}")
    data = table.read_columns(text_columns, number_columns)
    notes = (f"Left out {table.describe_column(c)}." for c in descriptive if c not in names)
    matrix = ScoreMatrix(
        data.numbers,
        Samples(*(text.to_array() for text in data.texts)) if data.texts else None,
        Samples(np.array(table.header)[number_columns]) if table.header else None,
        name=table.name,
        notes=(*table.notes, *notes),
    )
    if _has_default_names(matrix):
        return replace(matrix, probes=None, gallery=None)
    if matrix.probes is None or matrix.gallery is None:
        return matrix
    # Under a header of several rows, pandas gives the index's name a row of its own.
    if has_role(matrix.probes.subjects[0], "subject", "sample") and np.isnan(data.numbers[0]).all():
        matrix = replace(matrix, values=data.numbers[1:], probes=matrix.probes.take(np.s_[1:]))
    matrix = _drop_aggregates(matrix, options)
    assert matrix.probes and matrix.gallery and table.header and label is not None
    probes, gallery = matrix.probes.subjects, matrix.gallery.subjects
    if options.validate is not False:
        if not options.format:
            _check_not_embeddings(matrix.values, probes, gallery, table.name)
        _check_edge_ids(gallery, probes, "column", table.name)
        _check_edge_ids(probes, gallery, "row", table.name)
    return replace(
        matrix,
        gallery=Samples(restore_duplicate_column_ids(probes, gallery, table.name)),
        declares={"transpose": _has_gallery_in_rows(table.header[label], table.name, options)},
    )


def _read_written_table(table: Table, settings: StoredSettings) -> ScoreMatrix | Comparisons:
    """Read a matrix or a list that `write_scores` wrote."""
    if not settings.list_coverage:
        data = table.read_columns([0], range(1, table.column_count))
        labels = [data.texts[0].to_array().tolist(), (table.header or [])[1:]]
    elif tuple((table.header or [])[1:5]) != LIST_COLUMNS:
        raise InputError(
            f"{table.name} was edited after it was written. {table.describe_columns()}"
        )
    else:
        data = table.read_columns([0, 2], [1, 3, 4], nullable_columns=[0, 2])
        labels = []
        for text, indices in zip(data.texts, data.numbers.T, strict=False):
            rows = np.flatnonzero(indices >= 0)
            distinct, first_rows = np.unique(indices[rows], return_index=True)
            codes = text.codes[rows[first_rows]]
            has_gaps = not np.array_equal(distinct, np.arange(len(distinct)))
            if has_gaps or np.any(codes[indices[rows].astype(int)] != text.codes[rows]):
                raise InputError(f"{table.name} was edited: its ids and indices do not agree.")
            labels.append(text.categories[codes].tolist())
    probes = Samples(*decode_labels(labels[0], settings.has_probe_names))
    gallery = Samples(*decode_labels(labels[1], settings.has_gallery_names))
    details = {"name": table.name, "declares": settings.to_options()}
    if not settings.list_coverage:
        return ScoreMatrix(data.numbers, probes, gallery, **details)  # type: ignore[arg-type]
    pairs = data.numbers[~np.isnan(data.numbers[:, :2]).any(axis=1)]
    return Comparisons(probes, gallery, *pairs.T[:2].astype(int), pairs[:, 2], **details)  # type: ignore[arg-type, call-arg]


def _find_descriptive_columns(table: Table, label: int | None, ignored: list[int]) -> list[int]:
    """Return the columns of row numbers, sample names and comments, which affect no rate."""
    if not table.header or label is None:
        return []
    subjects, columns = set(table.sample_columns[label]), []
    for column, (name, cells) in enumerate(zip(table.header, table.sample_columns, strict=True)):
        is_text = not table.is_numeric[column] or not any(cells[:1])
        is_edge = column < label + 3 or column >= table.column_count - 3 or not name
        if column == label or column in ignored or name in subjects or not (is_text or is_edge):
            continue
        if has_role(name, "attack", "camera", "probe_camera"):
            raise InputError(
                f"{table.name}: {table.describe_column(column)} could change which comparisons "
                "count, and a matrix cannot apply it. Export a list, or leave it out with "
                "`ignore_columns`."
            )
        if not name and table.is_numeric[column] and column > label and any(cells):
            raise InputError(f"{table.name}: {table.describe_column(column)} has no gallery id.")
        is_text = any(cells) and all(is_word(cell) for cell in cells if cell)
        is_row_id = column < label and has_role(name, "index", "subject", "sample")
        if is_text or is_row_id or not name or re.fullmatch(r"(Unnamed: |\.\.\.)\d+", name):
            columns.append(column)
    return columns


def _has_default_names(matrix: ScoreMatrix) -> bool:
    """Return whether R or MATLAB generated the ids: V1, V2 and so on, over rows 1, 2 and so on."""
    if matrix.gallery is None or not (
        match := re.fullmatch("(V|X|Var)1", matrix.gallery.labels[0])
    ):
        return False
    numbers = [name.removeprefix(match[1]) for name in matrix.gallery.labels.tolist()]
    return is_counter(numbers) and (
        matrix.probes is None or is_counter(matrix.probes.subjects.tolist())
    )


def _drop_aggregates(matrix: ScoreMatrix, options: ReadOptions) -> ScoreMatrix:
    """Drop the last rows and columns that are named as aggregates and equal one of the rest."""
    assert matrix.probes and matrix.gallery
    axes, values, notes = [matrix.probes, matrix.gallery], matrix.values, list(matrix.notes)
    counts = [len(samples) for samples in axes]
    for axis, samples in enumerate(axes):
        while counts[axis] > 1 and has_role(
            samples.subjects[counts[axis] - 1], "aggregate", "aggregate_or_subject"
        ):
            counts[axis] -= 1
    for axis, noun in enumerate(("row", "column")):
        if counts[axis] == len(axes[axis]):
            continue
        lines = np.ma.masked_invalid(np.moveaxis(matrix.values, axis, 0)[:, : counts[1 - axis]])
        aggregates = [function(lines[: counts[axis]], axis=0) for function in _AGGREGATES]
        tolerance = 0.02 * lines[: counts[axis]].std()  # for rounding
        is_kept = np.ones(len(lines), bool)
        for index, name in enumerate(axes[axis].subjects[counts[axis] :].tolist(), counts[axis]):
            if any(np.ma.allclose(lines[index], a, rtol=1e-3, atol=tolerance) for a in aggregates):
                is_kept[index] = False
                notes.append(f"Left out the {noun} {quote_value(name)}, an aggregate of the rest.")
            elif has_role(name, "aggregate") and options.validate is not False:
                is_subject = name in axes[1 - axis].subjects and name.islower()
                if not is_subject:
                    raise InputError(
                        f"{matrix.name}: the {noun} {quote_value(name)} is not a sum or a mean of "
                        "the rest. Delete it or, if it is a subject, pass `validate=False`."
                    )
        axes[axis], values = axes[axis].take(is_kept), values.compress(is_kept, axis)
    return replace(matrix, values=values, probes=axes[0], gallery=axes[1], notes=tuple(notes))


def _check_edge_ids(ids: StringArray, others: StringArray, noun: str, file_name: str) -> None:
    """Raise for a first or last id with no mate that is an attribute's name or lacks a digit."""
    has_digit = [re.search(r"\d", name) is not None for name in ids[:_MAX_COMPARED_IDS].tolist()]
    for name in ids[[0, -1]].tolist():
        is_unlike = noun == "column" and np.mean(has_digit) >= 0.75 and not re.search(r"\d", name)
        is_alone = name not in others and np.sum(ids == name) == 1
        if is_alone and (is_unlike or has_role(name, "attribute")):
            remedy = "Leave it out with `ignore_columns`" if noun == "column" else "Delete it"
            raise InputError(
                f"{file_name}: the {noun} {quote_value(name)} has no mate, and its name is unlike "
                f"the other ids. {remedy} or, if it is a subject, pass `validate=False`."
            )


def _check_not_embeddings(
    values: np.ndarray, probes: StringArray, gallery: StringArray, file_name: str
) -> None:
    """Raise if numbered columns identify a row's subject far worse than the nearest row does."""
    is_numbered = np.char.isdecimal(gallery)
    if is_numbered.sum() < max(2, len(gallery) - 3) or not is_counter(
        gallery[is_numbered].tolist()
    ):
        return
    rows = np.argsort(probes, kind="stable")[:300]
    subjects, vectors = probes[rows], np.nan_to_num(values[rows][:, is_numbered])
    is_same = (subjects[:, None] == subjects) & ~np.eye(len(rows), dtype=bool)
    if (has_partner := is_same.any(axis=1)).sum() < 10:
        return
    column_rate = max(
        np.mean((gallery[is_numbered][best] == subjects)[has_partner])
        for best in (vectors.argmax(axis=1), vectors.argmin(axis=1))
    )
    vectors -= vectors.mean(axis=0)
    products = vectors @ vectors.T / np.linalg.norm(vectors, axis=1).clip(1e-300)
    np.fill_diagonal(products, -np.inf)
    row_rate = is_same[np.arange(len(rows)), products.argmax(axis=1)][has_partner].mean()
    if row_rate > 0.25 + 2 * column_rate:
        raise InputError(
            f"{file_name} seems to hold embeddings: a subject's rows resemble each other, and the "
            'column with its number does not stand out. Pass `metric`, or `format="matrix"`.'
        )


def _has_gallery_in_rows(corner: str, file_name: str, options: ReadOptions) -> bool:
    r"""Return whether the corner cell is like "gallery\probe". Raise for one like "gallery"."""
    first, *others = re.split(r"[\\/]| vs\.? ", corner)
    is_gallery_first = re.match(
        r"(?i)((?!probe|query|test).)*(gallery|reference|enrol|template)", first
    )
    is_transposed = bool(is_gallery_first) or any(has_role(word, "probe_axis") for word in others)
    if is_transposed and "\\" not in corner and options.transpose is None:
        raise InputError(
            f"{file_name}: the corner cell {quote_value(corner)} suggests that the rows are the "
            "gallery. Pass `transpose=True` if they are, or `transpose=False` if they are probes."
        )
    return is_transposed
