"""`write_scores`: npz or text that reads back as the same score set."""

import csv
import gzip
import io
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from rankcast._files import write_atomically
from rankcast._typing import FloatArray, IntArray, StringArray
from rankcast.errors import InputError
from rankcast.formats import files, stored
from rankcast.formats.stored import StoredSettings
from rankcast.formats.tables.cells import is_comment, normalize_id, quote_value
from rankcast.parallel import generate_batches
from rankcast.scores import ScoreSet, require_scores
from rankcast.scores.sources import Pairs, split_row_blocks

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".csv.gz": ",", ".tsv.gz": "\t"}
_CELL_BATCH_SIZE = 2**20
_Labels = tuple[str, list[str], list[str]]  # the corner cell, the probes' and the gallery's


def check_output(path: str | Path) -> str:
    """Return the suffix that selects the format of `path`, or raise if `write_scores` has none."""
    suffixes = (".npz", *_SEPARATORS)
    if not (suffix := next(filter(str(path).lower().endswith, suffixes), None)):
        raise InputError(f"{path}: the name of a score file must end in {', '.join(suffixes)}.")
    return suffix


def write_scores(scores: ScoreSet, path: str | Path) -> None:
    """Write a score set, so that `read_scores` restores it. A failure leaves any old file intact.

    Parameters
    ----------
    scores : ScoreSet
        Complete scores are written as a matrix. Candidate lists and sampled pairs are written as
        a list, whose size follows the number of listed scores.
    path : path
        The file, ending in .npz, .csv, .tsv, .csv.gz or .tsv.gz.
    """
    require_scores(scores)
    suffix = check_output(path)
    settings = _collect_settings(scores, path)
    if suffix != ".npz" and scores.probe_cameras is not None:
        raise InputError(f"{path}: text would not keep the cameras. Write .npz.")
    with write_atomically(path) as temporary_path, open(temporary_path, "wb") as file:
        if suffix == ".npz":
            _write_npz(scores, settings, file)
            return
        labels = (
            settings.format_header_cell(),
            _encode_labels(scores.probe_ids, scores.probe_names, path),
            _encode_labels(scores.gallery_ids, scores.gallery_names, path),
        )
        stream = gzip.GzipFile("", "wb", 4, file, mtime=0) if suffix.endswith(".gz") else file
        with io.TextIOWrapper(stream, "utf-8", newline="") as text:
            write_text = _write_list if settings.list_coverage else _write_matrix
            write_text(scores, labels, text, _SEPARATORS[suffix])


def _collect_settings(scores: ScoreSet, path: str | Path) -> StoredSettings:
    """Return the settings to store, or raise if a file could not restore `scores`."""
    if not scores.has_ids:
        raise InputError(f"{path}: {scores.name} has no subject ids, which a score file needs.")
    if not scores.is_listed:
        files.check_limit(path, scores.shape[0] * scores.shape[1], files.MAX_SCORES, "scores")
    has_names = scores.probe_names is not None, scores.gallery_names is not None
    has_self = bool(np.any(scores.self_columns >= 0))
    is_diagonal = np.array_equal(scores.self_columns, np.arange(scores.shape[1]))
    if has_self and not (is_diagonal or all(has_names)):
        raise InputError(
            f"{path}: a file cannot record which of these scores compare a sample with itself. "
            "Write the whole all-against-all set, or a part with the same samples on both axes."
        )
    higher_is_better = None
    with suppress(InputError):  # without mates, the direction may be unknown
        higher_is_better = scores.sign > 0
    top_k = scores.top_k
    if scores.truncation is not None and scores.truncation.is_cut_at_length.any():
        # The lists' length in templates, from which reading derives the number of ranks.
        lengths = np.bincount(
            Pairs.from_source(scores.source).row_indices, minlength=scores.shape[0]
        )
        top_k = int(lengths[scores.truncation.is_cut_at_length].min())
    return StoredSettings(
        higher_is_better,
        has_self,
        top_k,
        *has_names,
        enrolled_count=scores.gallery_size
        if scores.top_k and scores.is_gallery_size_known
        else None,
        missing_values=tuple(map(float, scores.missing_values)),
        list_coverage=scores.coverage if scores.is_listed else None,
    )


def _list_pairs(scores: ScoreSet) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the rows, columns and scores of a list, with column -1 for each failed search."""
    pairs = Pairs.from_source(scores.source)
    failed = np.empty(0, int)
    if (truncation := scores.truncation) is not None:
        is_cut = truncation.is_cut_at_length | truncation.is_cut_at_score
        failed = np.setdiff1d(np.flatnonzero(~is_cut), pairs.row_indices)
    return (
        np.r_[pairs.row_indices, failed],
        np.r_[pairs.column_indices, np.full(len(failed), -1)],
        np.r_[pairs.scores, np.full(len(failed), np.nan, pairs.scores.dtype)],
    )


def _write_npz(scores: ScoreSet, settings: StoredSettings, file: IO[bytes]) -> None:
    """Write the arrays. A matrix is written in blocks, because it may be computed or mapped."""
    names = ["probe_ids", "gallery_ids", "probe_names", "gallery_names", "origin"]
    arrays = {name: getattr(scores, name) for name in (*names, "probe_cameras", "gallery_cameras")}
    names = ["higher_is_better", "all_against_all", "top_k", "enrolled_count", "list_coverage"]
    arrays |= {name: getattr(settings, name) for name in names}
    arrays["missing_values"] = settings.missing_values or None
    arrays["rankcast_version"] = stored.LIST_VERSION if scores.is_listed else stored.MATRIX_VERSION
    with zipfile.ZipFile(file, "w") as archive:
        if scores.is_listed:
            names = ["probe_indices", "gallery_indices", "scores"]
            arrays |= dict(zip(names, _list_pairs(scores), strict=True))
        else:
            with archive.open("scores.npy", "w", force_zip64=True) as member:
                dtype = scores.source.rows(slice(0, 1)).dtype.str
                header = {"descr": dtype, "fortran_order": False, "shape": scores.shape}
                np.lib.format.write_array_header_1_0(member, header)
                for rows in split_row_blocks(scores.shape):
                    member.write(np.ascontiguousarray(scores.source.rows(rows), dtype).data)
        for name, array in arrays.items():
            if array is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def _encode_labels(subjects: StringArray, names: StringArray | None, path: str | Path) -> list[str]:
    """Return the text labels of samples, or raise if one would read back differently."""
    labels = stored.encode_labels(subjects, names)
    is_restored = stored.decode_labels(labels, names is not None)[0] == subjects
    for label, is_equal in zip(labels, is_restored.tolist(), strict=True):
        is_verbatim = normalize_id(label) == label and label.isprintable()
        if not (is_equal and is_verbatim) or is_comment([label, "0"]):
            raise InputError(
                f"{path}: text would not keep the id {quote_value(label)}. Write .npz."
            )
    return labels


def _write_matrix(scores: ScoreSet, labels: _Labels, file: IO[str], separator: str) -> None:
    """Write a labelled matrix, with empty cells for missing scores."""
    corner, probes, gallery = labels
    writer = csv.writer(file, delimiter=separator, lineterminator="")
    writer.writerow([corner, *gallery])
    for rows in generate_batches(len(probes), _CELL_BATCH_SIZE // len(gallery)):
        block = scores.source.rows(rows)
        cells = pl.Series(block.ravel(), nan_to_null=True).cast(pl.String).fill_null("")
        lines = cells.reshape(block.shape).arr.join(separator)
        for label, line in zip(probes[rows], lines, strict=True):
            file.write("\n")
            writer.writerow([label])
            file.write(separator + line)
    file.write("\n")


def _write_list(scores: ScoreSet, labels: _Labels, file: IO[str], separator: str) -> None:
    """Write a row for each pair, then one with an empty index for each sample in no pair."""
    rows, columns, values = _list_pairs(scores)
    pairs = pl.DataFrame({"probe_index": rows, "gallery_index": columns, "score": values})
    corner, probes, gallery = labels
    for column, key, ids in (corner, "probe_index", probes), ("gallery", "gallery_index", gallery):
        samples = pl.DataFrame({column: ids, key: np.arange(len(ids))})
        pairs = pairs.join(samples, on=key, how="full", coalesce=True, maintain_order="left_right")
    file.write(pairs.select(corner, *stored.LIST_COLUMNS).write_csv(separator=separator))
