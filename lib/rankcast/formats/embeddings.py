"""Tables with a vector in each row."""

import re

import numpy as np

from rankcast.errors import InputError
from rankcast.formats.aliases import find_role, has_role
from rankcast.formats.contents import Embeddings, Samples
from rankcast.formats.options import ReadOptions
from rankcast.formats.tables import Table
from rankcast.formats.tables.cells import is_fractional


def read_embeddings(table: Table, options: ReadOptions) -> Embeddings:
    """Read one set of vectors, or probes and a gallery if a column says which row is which."""
    ignored = [table.resolve_column(column) for column in options.ignore_columns or ()]
    names = [("" if c in ignored else name) for c, name in enumerate(table.header or ())]
    roles = {role: find_role(names, role) for role in ("subject", "camera", "split", "attack")}
    if (chosen := (options.columns or {}).get("probe_subject")) is not None:
        roles["subject"] = table.resolve_column(chosen)
    if (attack := roles.pop("attack")) is not None:
        raise InputError(
            f"{table.name}: {table.describe_column(attack)} marks presentation attacks. Delete "
            "their rows, and leave the column out with `ignore_columns`."
        )
    free = [c for c in range(table.column_count) if c not in (*ignored, *roles.values())]
    dimensions = _find_dimensions(table, free)
    if roles["subject"] is None and not options.labels:
        others = [column for column in free if column not in dimensions]
        others = [column for column in others if not table.is_numeric[column]] or others
        if len(others) != 1:
            raise InputError(
                f"{table.name}: name the column of subjects with "
                f'`columns={{"probe_subject": ...}}`, or pass `labels`. {table.describe_columns()}'
            )
        roles["subject"] = others[0]
    columns = {role: column for role, column in roles.items() if column is not None}
    data = table.read_columns(list(columns.values()), dimensions)
    texts = {role: text.to_array() for role, text in zip(columns, data.texts, strict=True)}
    samples = Samples(texts["subject"], None, texts.get("camera")) if "subject" in texts else None
    span = " to ".join(table.describe_column(dimensions[index]) for index in (0, -1))
    notes = (*table.notes, f"The vectors are {span}.")
    if "split" not in texts or options.gallery_embeddings:
        return Embeddings([(data.numbers, samples)], name=table.name, notes=notes)
    splits = data.texts[list(columns).index("split")]
    is_probe, is_gallery = (
        splits.map_categories(lambda text, axis=axis: has_role(text, axis))  # type: ignore[misc]
        for axis in ("probe_axis", "gallery_axis")
    )
    if not (is_known := is_probe | is_gallery).all() or samples is None:
        raise InputError(
            f"{data.locate_row(int(np.argmin(is_known)))}: expected a subject, and probe or "
            f"gallery in {table.describe_column(columns['split'])}. See `ignore_columns`."
        )
    axes = [(data.numbers[rows], samples.take(rows)) for rows in (is_probe, is_gallery)]
    return Embeddings(axes, name=table.name, notes=notes)  # type: ignore[arg-type]


def _find_dimensions(table: Table, free: list[int]) -> list[int]:
    """Return the numeric columns among `free`, without row numbers, ids or other counts."""
    columns = [column for column in free if table.is_numeric[column]]
    if table.header:
        columns = [column for column in columns if not has_role(table.header[column], "index")]
        stems = [re.sub(r"\d+", "#", table.header[column]) for column in columns]
        modal = max(sorted(set(stems)), key=stems.count, default="")
        if "#" in modal and stems.count(modal) > 1:
            return [column for column, stem in zip(columns, stems, strict=True) if stem == modal]
    integral = [c for c in columns if not any(map(is_fractional, table.sample_columns[c]))]
    if len(integral) == 1 < len(columns) and integral[0] in (columns[0], columns[-1]):
        columns.remove(integral[0])
    if not columns:
        raise InputError(f"{table.name} has no columns of numbers. {table.describe_columns()}")
    return columns
