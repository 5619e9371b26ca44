"""From a file's contents and the read options to a `ScoreSet`."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from rankcast.errors import InputError
from rankcast.formats.contents import Comparisons, Contents, Embeddings, Samples, ScoreMatrix
from rankcast.formats.files import InputFile, prefix_errors
from rankcast.formats.ids import check_spellings, reconcile_ids
from rankcast.formats.labels import read_labels, read_samples
from rankcast.formats.options import ReadOptions
from rankcast.formats.tables import quote_value
from rankcast.formats.tables.cells import is_number, parse_number
from rankcast.formats.truth import Truth, apply_truth
from rankcast.scores import ScoreSet
from rankcast.scores.assembly import ScoreSetOptions
from rankcast.scores.ids import find_indices, to_id_array
from rankcast.scores.sources import to_numeric_matrix

MatrixOrList = TypeVar("MatrixOrList", ScoreMatrix, Comparisons)

_CONSTRUCTOR_OPTIONS = ScoreSetOptions.__annotations__.keys() & ReadOptions.__annotations__.keys()


def collect_arguments(contents: Contents, options: ReadOptions, *axes: Samples) -> dict[str, Any]:
    """Return a constructor's keyword arguments. An option overrides what the file declares."""
    given = options.select_given(*_CONSTRUCTOR_OPTIONS)
    declared = {k: v for k, v in contents.declares.items() if k in _CONSTRUCTOR_OPTIONS}
    if options.missing_markers not in ((), ("none",)):  # words were applied while parsing
        given["missing_value"] = [
            parse_number(m) for m in options.missing_markers if is_number(m)
        ] or None
    if "top_k" in given:
        declared.pop("coverage", None)
    arguments = declared | given | {"notes": contents.notes, "origin": contents.origin}
    for axis, samples in zip(("probe", "gallery"), axes, strict=False):
        arguments |= {f"{axis}_names": samples.names, f"{axis}_cameras": samples.cameras}
    return arguments


def _reconcile_axes(contents: MatrixOrList, options: ReadOptions) -> MatrixOrList:
    """Return a matrix or a list whose gallery subjects are spelt as its probes' are."""
    probes, gallery = contents.probes, contents.gallery
    if not (probes and gallery) or collect_arguments(contents, options).get("validate") is False:
        return contents
    subjects, notes = reconcile_ids(probes.subjects, gallery.subjects, contents.name)
    return replace(contents, gallery=replace(gallery, subjects=subjects)).add_notes(*notes)


def assemble_matrix(matrix: ScoreMatrix, options: ReadOptions, truth: Truth | None) -> ScoreSet:
    """Build the set of a matrix, or of FAISS's scores and indices."""
    if matrix.declares.get("transpose") if options.transpose is None else options.transpose:
        matrix = matrix.transpose().add_notes("Probes are in columns.")
    if options.labels:
        labels = read_labels(options.labels, len(matrix.values), f"rows of {matrix.name}")
        matrix = replace(matrix, probes=Samples(labels))
    list_options = replace(options, gallery_labels=None)
    if options.candidate_indices or matrix.candidate_indices is not None:
        return assemble_list(_list_candidates(matrix, options), list_options, truth)
    matrix = _complete_ids(matrix, options)
    if truth:
        rows, columns = np.nonzero(~np.isnan(matrix.values))
        pairs = matrix.to_list(rows, columns, matrix.values[rows, columns].astype(float))
        return assemble_list(pairs, list_options, truth)
    matrix = _reconcile_axes(matrix, options)
    assert matrix.probes and matrix.gallery
    arguments = collect_arguments(matrix, options, matrix.probes, matrix.gallery)
    ids = matrix.probes.subjects, matrix.gallery.subjects
    matrix.values.flags.writeable = False  # so that it is not copied
    with prefix_errors(matrix.name):
        return ScoreSet.from_matrix(matrix.values, *ids, **arguments)


def _complete_ids(matrix: ScoreMatrix, options: ReadOptions) -> ScoreMatrix:
    """Return the matrix with ids on both axes. A square one may lack either, or both."""
    row_count, column_count = matrix.values.shape
    if options.gallery_labels:
        labels = read_labels(options.gallery_labels, column_count, f"columns of {matrix.name}")
        if matrix.probes is None:
            raise InputError(f"{matrix.name}: `gallery_labels` needs `labels` too, for the probes.")
        return replace(matrix, gallery=Samples(labels))
    if matrix.probes and matrix.gallery and not (options.labels and row_count == column_count):
        return matrix
    if row_count != column_count:
        raise InputError(
            f"{matrix.name} has {row_count:,} by {column_count:,} numbers and no ids for both "
            "axes, so the mates cannot be on a diagonal. For scores, add ids or pass `labels` "
            "and `gallery_labels`. For embeddings, pass `metric`."
        )
    given = matrix.probes or matrix.gallery or Samples(to_id_array(range(row_count), row_count, ""))
    note = "Probes are in rows, and the columns have the same subjects in the same order."
    return replace(matrix, probes=given, gallery=replace(given, names=None)).add_notes(note)


def _list_candidates(matrix: ScoreMatrix, options: ReadOptions) -> Comparisons:
    """Return FAISS's arrays as a list. Without gallery ids, an index is its own subject id."""
    path, gallery = options.candidate_indices, matrix.gallery
    array: Any = InputFile(path).load_array() if path else matrix.candidate_indices
    indices = to_numeric_matrix(array, f"candidate indices of {matrix.name}")
    if indices.shape != matrix.values.shape or np.any(indices % 1) or matrix.probes is None:
        raise InputError(
            f"{matrix.name}: expected scores and integer indices of one shape, and the probes' "
            f"subjects (see `labels`). The shapes are {matrix.values.shape} and {indices.shape}."
        )
    columns = indices.ravel().astype(int).clip(min=-1)
    gallery = read_samples(options.gallery_labels) if options.gallery_labels else gallery
    if not (is_gallery_complete := gallery is not None):
        listed, columns = np.unique(np.r_[-1, columns], return_inverse=True)
        gallery, columns = Samples(to_id_array(listed, len(listed), "")[1:]), columns[1:] - 1
    elif columns.max() >= len(gallery or ()):
        raise InputError(f"{matrix.name}: the index {columns.max()} is beyond the gallery's ids.")
    scores = np.where(indices < 0, np.nan, matrix.values)
    declares: dict[str, Any] = {"coverage": "candidates"}
    if np.any((steps := np.diff(scores)) < 0) != np.any(steps > 0):
        declares["higher_is_better"] = bool(np.any(steps < 0))
    rows = np.repeat(np.arange(len(scores)), scores.shape[1])
    pairs = replace(matrix, gallery=gallery).to_list(rows, columns, scores.ravel())
    return replace(pairs, is_gallery_complete=is_gallery_complete, declares=declares)


def _enrol_gallery(pairs: Comparisons, options: ReadOptions) -> Comparisons:
    """Return the list against every template in `gallery_labels`, listed or not."""
    assert options.gallery_labels
    gallery = read_samples(options.gallery_labels)
    subjects, names = gallery.subjects, gallery.names
    listed, listed_subjects = pairs.gallery.labels, pl.Series(pairs.gallery.subjects.tolist())
    enrolled = pl.Series(subjects.tolist())
    is_listed = enrolled.is_in(listed_subjects.implode())
    if names is not None and np.all((indices := find_indices(listed, names)) >= 0):
        pairs = pairs.add_notes(f"Candidates are the templates in {options.gallery_labels}.")
    elif enrolled.filter(is_listed).n_unique() == listed_subjects.n_unique():
        gallery = pairs.gallery.append(subjects[~is_listed.to_numpy()])
        indices = np.arange(len(listed))
    elif np.char.isdecimal(listed).all() and listed.astype(float).max() < len(subjects):
        indices = listed.astype(int)
        pairs = pairs.add_notes(f"Candidates are row numbers in {options.gallery_labels}, from 0.")
    else:
        absent = listed_subjects.filter(~listed_subjects.is_in(enrolled.implode()))[0]
        raise InputError(
            f"{pairs.name} lists {quote_value(absent)}, which is not among the enrolled ids in "
            f"{options.gallery_labels}."
        )
    indices = np.r_[indices, -1][pairs.gallery_indices]
    return replace(pairs, gallery=gallery, gallery_indices=indices, is_gallery_complete=True)


def assemble_list(pairs: Comparisons, options: ReadOptions, truth: Truth | None) -> ScoreSet:
    """Build the set of a list. Mates come from `truth`, or else from equal subject ids."""
    if np.isnan(pairs.scores[0]) and np.isnan(pairs.scores).all():
        raise InputError(f"{pairs.name}: every score is missing.")
    if options.coverage == "sampled" and not truth and pairs.probes.names is None:
        rows = np.arange(len(pairs.scores))  # subjects may repeat, so each row is its own probe
        pairs = replace(pairs, probes=pairs.probes.take(pairs.probe_indices), probe_indices=rows)
    pairs = pairs.remove_duplicates()
    if collect_arguments(pairs, options).get("validate") is not False:
        for samples in (s for s, _ in pairs.get_axes() if truth or s.names is not None):
            names = pl.Series(samples.labels.tolist()).unique()
            check_spellings(names, names, pairs.name)
    if options.gallery_labels:
        pairs = _enrol_gallery(pairs, options)
    if truth:
        if truth.fits_better_swapped(pairs.probes.labels, pairs.gallery.labels):
            truth = truth.swap_axes()
        pairs = apply_truth(pairs, truth, options.all_against_all)
    elif not pairs.has_assigned_subjects:
        pairs = _reconcile_axes(pairs, options)
    arguments = collect_arguments(pairs, options, pairs.probes, pairs.gallery)
    ids = pairs.probes.subjects, pairs.gallery.subjects
    if pairs.is_gallery_complete and options.closed_set is None:
        arguments["closed_set"] = False
    is_candidates = arguments.get("coverage") == "candidates" or arguments.get("top_k")
    with prefix_errors(pairs.name):
        if not is_candidates and (values := pairs.to_full_matrix()) is not None:
            arguments.setdefault("coverage", "full")  # every pair is listed, so NaN is a failure
            return ScoreSet.from_matrix(values, *ids, **arguments)
        indices = pairs.probe_indices, pairs.gallery_indices
        scores = ScoreSet.from_pairs(pairs.scores, *indices, *ids, **arguments)
    return scores.evolve(is_gallery_size_known=True) if pairs.is_gallery_complete else scores


def assemble_embeddings(embeddings: Embeddings, options: ReadOptions) -> ScoreSet:
    """Build the set of the first vectors against the second, or of one set against itself."""
    name, axes = embeddings.name, list(embeddings.axes)
    options.check_unused(name, "embeddings", "truth", "top_k", "id_order", "transpose")
    metric = options.metric or embeddings.declares.get("metric") or "cosine"
    if options.higher_is_better == (metric == "euclidean"):
        raise InputError(f"{name}: the metric sets the direction. Omit `higher_is_better`.")
    if len(axes) == 1:
        options.check_unused(name, "one set of embeddings", "gallery_labels")
    samples = []
    for (values, given), option in zip(axes, ("labels", "gallery_labels"), strict=False):
        if path := getattr(options, option):
            given = Samples(read_labels(path, len(values), f"vectors for `{option}`"))
        if given is None:
            raise InputError(f"{name}: embeddings need the subject of each row. Pass `{option}`.")
        samples.append(given)
    probe_ids, gallery_ids = samples[0].subjects, samples[-1].subjects
    if options.validate is not False and len(axes) == 1:
        subjects, counts = np.unique(probe_ids, return_counts=True)
        check_spellings(pl.Series(subjects[counts == 1]), pl.Series(subjects), name)
    elif options.validate is not False:
        gallery_ids, notes = reconcile_ids(probe_ids, gallery_ids, name)
        embeddings = embeddings.add_notes(*notes)
    embeddings = embeddings.add_notes(f"Scores come from embeddings, by the {metric} metric.")
    arguments = collect_arguments(embeddings, options, samples[0], samples[-1])
    vectors = axes[0][0], axes[1][0] if len(axes) > 1 else None
    with prefix_errors(name):
        return ScoreSet.from_embeddings(*vectors, probe_ids, gallery_ids, metric, **arguments)
