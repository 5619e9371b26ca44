"""Ids that differ only in how they were typed or saved, which would cost a probe its mate."""

import re
import unicodedata

import numpy as np
import polars as pl

from rankcast._typing import StringArray
from rankcast.errors import InputError
from rankcast.formats.tables import quote_value


def canonicalize_id(text: str) -> tuple[str, ...]:
    """Return an id's letters and numbers, without case, punctuation or leading zeros.

    R's prefix, as in X007, and a float's suffix, as in 7.0, are removed too.
    """
    text = re.sub(r"^x(?=\d+$)|(?<=\d)\.0+$", "", unicodedata.normalize("NFKC", text).lower())
    letters_and_numbers = re.findall(r"\d+|\D+", text)
    parts = (re.sub(r"[\W_]|^0+(?=\d)", "", part) for part in letters_and_numbers)
    return tuple(filter(None, parts)) or (text,)


def fold_spelling(ids: pl.Series) -> pl.Series:
    """Return `ids` without letter case, full-width forms or a final period."""
    is_ascii = (ids.str.len_bytes() == ids.str.len_chars()).all()
    return (ids if is_ascii else ids.str.normalize("NFKC")).str.to_lowercase().str.strip_suffix(".")


def check_spellings(unmatched_ids: pl.Series, subjects: pl.Series, file_name: str) -> None:
    """Raise if an id that has no mate is another spelling of one of `subjects`."""
    first, second = (
        pl.DataFrame({"id": ids, "key": fold_spelling(ids)})
        for ids in (unmatched_ids.cast(pl.String), subjects)
    )
    pairs = first.join(second, on="key").filter(pl.col("id") != pl.col("id_right")).sort("id")
    if pairs.height:
        text, _, other = map(quote_value, pairs.row(0))
        raise InputError(
            f"{file_name}: {text} and {other} seem to be one id. Spell them alike or, if they are "
            "not, pass `validate=False`."
        )


def reconcile_ids(
    probe_ids: StringArray, gallery_ids: StringArray, file_name: str
) -> tuple[StringArray, tuple[str, ...]]:
    """Return `gallery_ids` in the probes' letter case, and a note if any id changed.

    Only ids that are absent from the other axis are examined. Any other near match raises.
    """
    probes, gallery = set(probe_ids.tolist()), pl.Series(gallery_ids.tolist(), dtype=pl.String)
    matched = gallery.filter(has_probe := gallery.is_in(probes)).unique()
    check_spellings(gallery.filter(~has_probe), matched, file_name)
    unmatched = sorted(probes.difference(matched, [""]))
    if not unmatched:
        return gallery_ids, ()
    # A vectorised, coarser key leaves few of a large gallery's ids to canonicalise.
    gallery_keys, unmatched_keys = (
        ids.str.to_lowercase().str.replace_all(r"[^a-wyz1-9]+", "")
        for ids in (gallery, pl.Series(unmatched).str.normalize("NFKC"))
    )
    spellings: dict[tuple[str, ...], list[str]] = {}
    for text in sorted(set(gallery.filter(gallery_keys.is_in(unmatched_keys.implode())))):
        spellings.setdefault(canonicalize_id(text), []).append(text)
    renamed: dict[str, str] = {}
    for text in unmatched:
        for other in spellings.get(canonicalize_id(text), ()):
            if other.lower() != text.lower() or other in probes or other in renamed:
                raise InputError(
                    f"{file_name}: the probe subject {quote_value(text)} is not in the gallery, "
                    f"but {quote_value(other)} is. Ids are compared as text, so spell them alike. "
                    "If they are different subjects, pass `validate=False`."
                )
            renamed[other] = text
    if not renamed:
        return gallery_ids, ()
    old, new = map(quote_value, min(renamed.items()))
    note = f"Ids that differ only in letter case, such as {old} and {new}, are one subject."
    return np.array([renamed.get(text, text) for text in gallery_ids.tolist()]), (note,)
