"""`read_scores`: detect a file's layout, read its contents and assemble a `ScoreSet`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rankcast.errors import InputError
from rankcast.formats import assembly
from rankcast.formats.aliases import has_role
from rankcast.formats.arrays import read_archive
from rankcast.formats.contents import (
    Comparisons,
    Contents,
    Embeddings,
    Samples,
    ScoreMatrix,
    VerificationScores,
)
from rankcast.formats.embeddings import read_embeddings
from rankcast.formats.files import InputFile, prefix_errors
from rankcast.formats.layouts import detect_layout, detect_numeric_header
from rankcast.formats.lists import read_list, read_verification_scores
from rankcast.formats.matrices import read_matrix
from rankcast.formats.options import ReadOptions
from rankcast.formats.tables import read_table
from rankcast.formats.tables.cells import is_word
from rankcast.formats.truth import Truth, read_truth
from rankcast.scores import ScoreSet
from rankcast.scores.sources import to_numeric_matrix


def read_scores(path: str | Path, truth: str | Path | None = None, **options: Any) -> ScoreSet:
    """Read a matrix, a list of comparisons, candidate lists or embeddings.

    An option wins. Otherwise the header, the arrays' names or the number of columns gives the
    layout. Otherwise the error names the option to pass.

    Parameters
    ----------
    path : path
        Text, xlsx, Parquet, npy, npz or MAT, which may be gzipped.
    truth : path, optional
        Mated pairs, a trial key or TREC judgements. By default equal subject ids are mated.
    format : str, optional
        "matrix", "bare", "long", "bob", "pyeer", "kaldi", "trec", "embeddings" or "scores".
    columns : dict, optional
        A column's name, or its number from 1, for any of "probe", "probe_subject", "gallery",
        "gallery_subject", "score", "label" and "rank".
    ignore_columns : list, optional
        Columns or arrays to leave out.
    id_order : {"probe-first", "gallery-first"}, optional
        The order of two id columns that have no names.
    sheet : str, optional
        The workbook's sheet.
    transpose : bool, optional
        Whether a matrix has its probes in columns.
    labels, gallery_labels : path, optional
        The subject of each probe, and of each enrolled template.
    gallery_embeddings, candidate_indices : path, optional
        The gallery's vectors, or FAISS's `I` array, if they are in a second file.
    metric : {"cosine", "euclidean", "dot"}, optional
        How to compare embeddings.
    distractors, non_mated : path, optional
        The scores or embeddings of further gallery subjects, or of probes that have no mate.
    **options
        `higher_is_better`, `all_against_all`, `coverage`, `top_k`, `enrolled_count`,
        `closed_set`, `missing_value`, `placeholder_id` and `validate`, as for
        `ScoreSet.from_matrix`.

    Returns
    -------
    ScoreSet
        Its `notes` say how the file was read.
    """
    read_options = ReadOptions(truth=truth, **options)
    pairs = read_truth(truth) if truth else None
    contents = _read_contents(path, read_options, pairs)
    scores = _assemble_scores(contents, read_options, pairs).evolve(name=Path(path).name)
    if isinstance(contents, VerificationScores):
        return scores
    return _add_anonymous_samples(scores, read_options, isinstance(contents, Embeddings))


def _read_contents(path: str | Path, options: ReadOptions, truth: Truth | None = None) -> Contents:
    """Read a file with the reader for its format and layout."""
    file = InputFile(path)
    if file.file_format != "xlsx":
        options.check_unused(file.name, "a file with no sheets", "sheet")
    if file.file_format in ("npz", "mat"):
        return read_archive(file, options)
    contents: Contents
    if file.file_format == "npy":
        options.check_unused(file.name, "an array", "columns", "id_order", "ignore_columns")
        if (array := file.load_array()).ndim == 1:
            return VerificationScores(array, name=file.name)
        contents = ScoreMatrix(to_numeric_matrix(array, f"values in {path}"), name=file.name)
    else:
        table = read_table(file, sheet=options.sheet)
        if not table.header and table.has_row_count(1) and is_word(table.sample_columns[-1][0]):
            raise InputError(f"{path} has no rows of scores. {table.describe_columns()}")
        table = replace(table, missing_markers=options.missing_markers)
        table = detect_numeric_header(table, options)
        match detect_layout(table, options):
            case "list":
                return read_list(table, options, truth)
            case "scores":
                return read_verification_scores(table, options)
            case "embeddings":
                return read_embeddings(table, options)
        contents = read_matrix(table, options)
    if not isinstance(contents, ScoreMatrix):
        return contents
    # With labels for its rows alone, an array that is not square cannot be scores.
    header = [] if contents.gallery is None else contents.gallery.subjects.tolist()
    has_header = any(is_word(name) and not has_role(name, "dimension") for name in header)
    has_columns = (
        has_header or options.gallery_labels or options.format or options.candidate_indices
    )
    is_rectangle = contents.values.shape[0] != contents.values.shape[1]
    if options.declares_embeddings or (options.labels and not has_columns and is_rectangle):
        return Embeddings([(contents.values, None)], name=file.name, notes=contents.notes)
    return contents


def _read_vectors(path: str | Path, options: ReadOptions) -> Embeddings:
    """Read a second file of embeddings."""
    if not isinstance(contents := _read_contents(path, options), Embeddings):
        raise InputError(f"{path} must hold embeddings, with one vector in each row.")
    return contents


def _assemble_scores(contents: Contents, options: ReadOptions, truth: Truth | None) -> ScoreSet:
    """Build the score set of a file's contents, with any second file that they need."""
    if isinstance(contents, ScoreMatrix):
        return assembly.assemble_matrix(contents, options, truth)
    if isinstance(contents, Comparisons):
        if options.non_mated:  # the file itself then holds the mated searches
            contents = replace(contents, declares={"closed_set": True} | contents.declares)
        return assembly.assemble_list(contents, options, truth)
    if isinstance(contents, Embeddings):
        if options.gallery_embeddings:
            gallery_options = replace(options, labels=options.gallery_labels)
            gallery = _read_vectors(options.gallery_embeddings, gallery_options)
            contents = replace(contents, axes=[contents.axes[0], gallery.axes[-1]])
        return assembly.assemble_embeddings(contents, options)
    assert isinstance(contents, VerificationScores)
    options.check_unused(contents.name, "scores with no ids", "truth", "labels", "distractors")
    non_mated = [] if contents.non_mated is None else [contents.non_mated]
    if options.non_mated:
        other = _read_contents(options.non_mated, replace(options, format="scores", sheet=None))
        if not isinstance(other, VerificationScores) or other.non_mated is not None:
            raise InputError(f"{options.non_mated} must hold non-mated scores, with no labels.")
        non_mated.append(other.mated)
    if not sum(map(len, non_mated)):
        raise InputError(
            f"{contents.name} has scores with no ids, and none is labelled as non-mated. If they "
            "are the mated scores, pass the others with `non_mated`."
        )
    with prefix_errors(contents.name):
        arguments = assembly.collect_arguments(contents, options)
        return ScoreSet.from_verification_scores(
            contents.mated, np.concatenate(non_mated), **arguments
        )


def _add_anonymous_samples(scores: ScoreSet, options: ReadOptions, is_embeddings: bool) -> ScoreSet:
    """Add the files `distractors` and `non_mated`. With both, the latter covers the former."""
    paths = options.distractors, options.non_mated
    contents: list[Any] = [p and _read_addition(p, scores, options, is_embeddings) for p in paths]
    distractors, non_mated = contents
    if isinstance(distractors, ScoreSet) and isinstance(non_mated, ScoreSet):
        # The distractors are about to lose the ids by which these columns are aligned.
        parts = (part.with_non_mated_probes(non_mated) for part in (scores, distractors))
        non_mated = np.hstack([part.to_matrix()[-non_mated.probe_count :] for part in parts])
    methods = ScoreSet.with_distractors, ScoreSet.with_non_mated_probes
    for add, added in zip(methods, (distractors, non_mated), strict=True):
        if added is not None:
            scores = add(scores, embeddings=added) if is_embeddings else add(scores, added)
    return scores


def _read_addition(
    path: str | Path, scores: ScoreSet, options: ReadOptions, is_embeddings: bool
) -> np.ndarray | ScoreSet:
    """Return a file's vectors, its bare scores, or its scores with ids to align them by."""
    if is_embeddings:
        return _read_vectors(path, ReadOptions(format="embeddings", labels=path)).axes[0][0]
    is_list = scores.top_k is not None
    shared = options.select_given("missing_value", *["columns", "id_order", "format"] * is_list)
    added_options = ReadOptions(**shared, validate=False, all_against_all=False)
    contents = _read_contents(path, added_options)
    if isinstance(contents, Comparisons):
        coverage = "candidates" if is_list else "full"
        added_options = replace(added_options, coverage=coverage, closed_set=False)
        if is_list:
            added_options = replace(added_options, gallery_labels=options.gallery_labels)
    elif not isinstance(contents, ScoreMatrix):
        raise InputError(f"{path} must hold a matrix or a list of scores, as {scores.name} does.")
    elif contents.candidate_indices is not None:
        anonymous = Samples(np.full(len(contents.values), ""))
        contents = replace(contents, probes=anonymous, gallery=Samples(scores.gallery_ids))
    elif not (contents.probes and contents.gallery):
        return contents.values
    return _assemble_scores(contents, added_options, None).evolve(name=str(path))
