"""Add distractors (gallery columns) or non-mated probes (rows) to a score set."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import FloatArray, IntArray, StringArray
from rankcast.errors import InputError
from rankcast.scores.failures import MissingValue, check_best_value, parse_missing_value
from rankcast.scores.ids import ANONYMOUS_ID, find_indices
from rankcast.scores.sampling import ScoreSample
from rankcast.scores.sources import Embeddings, Matrix, Pairs, Source, to_numeric_matrix
from rankcast.scores.statistics import ColumnRanges, mask_values

if TYPE_CHECKING:
    from rankcast.scores.scoreset import ScoreSet

_PARAMETER_NAMES = ("non_mated", "distractors")
_AXIS_NAMES = ("probe", "gallery")
_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 1000, 100_000


def extend_score_set(
    scores: "ScoreSet",
    added: "ScoreSet | ArrayLike | None",
    embeddings: ArrayLike | None,
    missing_value: MissingValue,
    axis: int,
) -> "ScoreSet":
    """Return `scores` with anonymous rows (`axis` 0) or columns (1) from scores or embeddings."""
    parameter_name = _PARAMETER_NAMES[axis]
    if (added is None) == (embeddings is None):
        raise InputError(f"Give `{parameter_name}` either as scores or as embeddings.")
    scores.require_identification(f"`{parameter_name}`")
    scores = scores.with_direction(scores.sign > 0) if scores.is_mated.any() else scores
    other = added if isinstance(added, type(scores)) else None
    if other is not None:
        _check_not_mated(scores, other, axis)
        if axis == 0 and scores.top_k is not None and other.top_k is not None:
            return _append_lists(scores, other)
        other.require_complete(f"`{parameter_name}`")
    scores.require_complete(f"`{parameter_name}` as a matrix or as embeddings")
    source: Source
    if embeddings is not None:
        if not isinstance(scores.source, Embeddings):
            raise InputError(
                f"{scores.name} holds scores, so `{parameter_name}` must be scores too, not "
                "embeddings."
            )
        source = scores.source.extend(embeddings, axis)
    else:
        matrix = _align_scores(scores, other, axis) if other is not None else added
        source = _concatenate_scores(scores, np.asanyarray(matrix), missing_value, axis)
    count = source.shape[axis] - scores.shape[axis]
    return append_samples(scores, source, np.full(count, ANONYMOUS_ID), axis)


def append_samples(scores: "ScoreSet", source: Source, ids: StringArray, axis: int) -> "ScoreSet":
    """Return `scores` with `source`, which has one more row or column for each of `ids`."""
    prefix = _AXIS_NAMES[axis]
    changes: dict[str, Any] = {f"{prefix}_ids": np.r_[getattr(scores, f"{prefix}_ids"), ids]}
    for field, filler in (f"{prefix}_names", ids), (f"{prefix}_cameras", np.full(len(ids), "")):
        if (values := getattr(scores, field)) is not None:
            changes[field] = np.r_[values, filler]
    statistics = replace(scores.statistics, has_missing=source.may_be_missing)
    if axis == 0:
        changes["self_columns"] = np.r_[scores.self_columns, np.full(len(ids), -1)]
    else:
        outlying = np.r_[statistics.outlying, np.zeros(len(ids), np.int8)]
        statistics = replace(statistics, outlying=outlying)
    return replace(scores, source=source, statistics=statistics, **changes)


def _check_not_mated(scores: "ScoreSet", other: "ScoreSet", axis: int) -> None:
    """Raise `InputError` if the added samples of `other` include a subject with a mate."""
    added_ids, opposite_ids = (
        (other.probe_ids, scores.gallery_ids)
        if axis == 0
        else (other.gallery_ids, scores.probe_ids)
    )
    is_mated = find_indices(added_ids, opposite_ids) >= 0
    if is_mated.any():
        raise InputError(
            f'`{_PARAMETER_NAMES[axis]}` includes the subject "{added_ids[is_mated][0]}", which is '
            f"also a {_AXIS_NAMES[1 - axis]} subject of {scores.name}. Remove it, or change its id."
        )


def _match_samples(scores: "ScoreSet", other: "ScoreSet", prefix: str) -> IntArray:
    """Return the index in `other` of each probe or gallery sample of `scores`, or -1."""
    sets = scores, other
    names = [getattr(item, f"{prefix}_names") for item in sets]
    ids = [getattr(item, f"{prefix}_ids") for item in sets]
    labels, other_labels = ids if names[0] is None or names[1] is None else names
    if np.array_equal(labels, other_labels):
        return np.arange(len(labels))
    if names[0] is not None and names[1] is None and np.isin(other_labels, names[0]).all():
        labels = names[0]
    if len(np.unique(labels)) < len(labels) or len(np.unique(other_labels)) < len(other_labels):
        raise InputError(
            f"{other.name}: {prefix} ids repeat, so they must be in the order of {scores.name}."
        )
    return find_indices(labels, other_labels)


def _align_scores(scores: "ScoreSet", other: "ScoreSet", axis: int) -> FloatArray:
    """Return the scores of `other`, with the shared axis in the order of `scores`."""
    prefix = _AXIS_NAMES[1 - axis]
    indices = _match_samples(scores, other, prefix)
    if np.any(indices < 0):
        absent_id = getattr(scores, f"{prefix}_ids")[indices < 0][0]
        raise InputError(f'{other.name} has no scores for the {prefix} id "{absent_id}".')
    return other.read_rows(slice(None)).take(indices, axis=1 - axis)


def _check_same_units(scores: FloatArray, added: FloatArray, parameter_name: str) -> None:
    """Raise `InputError` if the quartiles of the `added` scores are far from those of `scores`."""
    samples = [part.flat[:: 1 + part.size // _MAX_SAMPLE_SIZE] for part in (scores, added)]
    samples = [sample[~np.isnan(sample)] for sample in samples]
    if min(map(len, samples)) < _MIN_SAMPLE_SIZE or scores.shape[1] < 20:
        return
    lower, medians, upper = np.transpose([np.quantile(s, [0.25, 0.5, 0.75]) for s in samples])
    narrow, wide = np.sort(upper - lower)
    if narrow > 0 and (wide > 4 * narrow or np.ptp(medians) > 3 * wide):
        raise InputError(
            f"`{parameter_name}` seems to be in other units: its quartiles are {lower[1]:.3g} and "
            f"{upper[1]:.3g}, and the pilot's are {lower[0]:.3g} and {upper[0]:.3g}. Give scores "
            "of the same matcher, on the same scale."
        )


def _concatenate_scores(
    scores: "ScoreSet", added: ArrayLike, missing_value: MissingValue, axis: int
) -> Matrix:
    """Return the matrix of `scores` with the array `added` appended along `axis`."""
    parameter_name = _PARAMETER_NAMES[axis]
    matrix = Matrix(to_numeric_matrix(added, f"scores of `{parameter_name}`"))
    if matrix.shape[1 - axis] != scores.shape[1 - axis]:
        raise InputError(
            f"`{parameter_name}` needs {scores.shape[1 - axis]:,} {('columns', 'rows')[axis]}, "
            f"as in {scores.name} with anything already added, but its shape is {matrix.shape}."
        )
    # The failure rule needs the mates, so it is applied to the combined scores.
    values = np.concatenate([scores.to_matrix(), matrix.rows(slice(None))], axis=axis)
    values = mask_values(values, scores.missing_values)
    values.flags.writeable = False
    ids = [scores.probe_ids, scores.gallery_ids]
    ids[axis] = np.r_[ids[axis], np.full(matrix.shape[axis], ANONYMOUS_ID)]
    combined = type(scores).from_matrix(
        values,
        *ids,
        higher_is_better=scores.higher_is_better,
        all_against_all=False,
        coverage="full",
        missing_value=missing_value,
        origin=scores.origin,
        validate=False,
    )
    is_added = np.arange(values.shape[axis]) >= scores.shape[axis]
    result = np.where(np.expand_dims(is_added, 1 - axis), combined.read_rows(slice(None)), values)
    if parse_missing_value(missing_value)[1] and scores.origin != "simulated":
        extremes = ColumnRanges.from_source(Matrix(result)).extremes
        sample = ScoreSample.from_scores(combined.evolve(source=Matrix(result)))
        check_best_value(sample, extremes)
    original_scores, added_scores = np.split(result, [scores.shape[axis]], axis)
    _check_same_units(original_scores, added_scores, parameter_name)
    return Matrix(result)


def _append_lists(scores: "ScoreSet", other: "ScoreSet") -> "ScoreSet":
    """Return candidate lists with the lists of `other` appended as anonymous probes."""
    assert scores.truncation is not None
    assert other.truncation is not None
    columns = _match_samples(other, scores, "gallery")
    if len(new_columns := np.flatnonzero(columns < 0)):
        columns[new_columns] = scores.shape[1] + np.arange(len(new_columns))
        gallery_size, scores = (
            scores.gallery_size,
            scores.append_columns(other.gallery_ids[new_columns]),
        )
        scores = replace(scores, unlisted_subject_count=max(gallery_size - len(scores.subjects), 0))
    first, second = Pairs.from_source(scores.source), other.list_pairs()
    source = Pairs(
        (scores.probe_count + other.probe_count, scores.shape[1]),
        np.r_[first.row_indices, second[0] + scores.probe_count],
        np.r_[first.column_indices, columns[second[1]]],
        np.r_[first.scores, second[2]],
    )
    assert scores.truncation is not None
    truncation = scores.truncation.concatenate(other.truncation)
    extended = append_samples(scores, source, np.full(other.probe_count, ANONYMOUS_ID), axis=0)
    return replace(extended, truncation=truncation)
