"""The stages that every constructor runs after it has a source and ids."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import BoolArray, StringArray
from rankcast._validation import check_choice, validate_positive_integer
from rankcast.errors import InputError
from rankcast.scores import checks
from rankcast.scores.coverage import (
    COVERAGE_NOTES,
    COVERAGES,
    EMPTY_LISTS_NOTE,
    MAX_FAILED_FRACTION,
    Truncation,
    compute_absent_fraction,
    count_exact_ranks,
    get_list_length,
    infer_coverage,
)
from rankcast.scores.failures import (
    MissingValue,
    check_best_value,
    detect_missing_values,
    parse_missing_value,
)
from rankcast.scores.ids import ANONYMOUS_ID, to_id_array
from rankcast.scores.sampling import MAX_SAMPLE_ROWS, ScoreSample, select_evenly
from rankcast.scores.self_comparisons import find_self_columns, mirror_scores
from rankcast.scores.sources import Embeddings, Matrix, Pairs, Source
from rankcast.scores.statistics import ColumnRanges, MatrixStatistics, mask_values

if TYPE_CHECKING:
    from rankcast.scores.scoreset import ScoreSet

_MIN_DENSE_FRACTION = 0.1
_MIN_LISTED_FRACTION = 0.1
_SAMPLE_FIELDS = ("probe_names", "gallery_names", "probe_cameras", "gallery_cameras")


class ScoreSetOptions(TypedDict, total=False):
    """The keyword arguments of every `ScoreSet` constructor. `from_matrix` documents them."""

    higher_is_better: bool | None
    all_against_all: bool | None
    coverage: str | None
    top_k: int | None
    enrolled_count: int | None
    closed_set: bool | None
    missing_value: MissingValue
    placeholder_id: str | Sequence[str] | None
    validate: bool
    probe_names: ArrayLike | None
    gallery_names: ArrayLike | None
    probe_cameras: ArrayLike | None
    gallery_cameras: ArrayLike | None
    name: str
    origin: str
    notes: tuple[str, ...]


def assemble_score_set(
    cls: "type[ScoreSet]",
    source: Source,
    ids: tuple[StringArray, StringArray],
    options: ScoreSetOptions,
    failed_searches: BoolArray | None = None,
) -> "ScoreSet":
    """Return a validated set. `failed_searches` marks the probes whose list is a failure."""
    coverage = _get_declared_coverage(options)
    all_against_all = options.get("all_against_all")
    scores = _create_raw_set(cls, source, ids, options, coverage or "full")
    scores = mirror_scores(scores, all_against_all)
    is_computed = isinstance(source, Embeddings)
    is_validated = options.get("validate", True) and scores.origin != "simulated"
    missing_values, detect = parse_missing_value(options.get("missing_value"))
    detect &= scores.origin != "simulated"
    ranges = None
    if not is_computed:
        scores, ranges = _mark_failures(scores, missing_values, detect)
    if not np.any(scores.self_columns >= 0):
        scores = scores.evolve(self_columns=find_self_columns(scores, all_against_all))
    if is_validated:
        sample = ScoreSample.from_scores(scores)
        if ranges is not None and detect:
            # The ranges include the excluded pairs, whose scores may be any filler.
            is_exact = not len(scores.excluded_pairs[0])
            check_best_value(sample, ranges.extremes if is_exact else np.empty(0))
        checks.check_template_counts(scores, sample)
        checks.check_mated_pair_counts(scores, sample)
        checks.check_dominant_column(scores, sample)
        if all_against_all is None:
            checks.check_self_comparisons(scores, sample)
    if ranges is not None:
        scores = _resolve_coverage(scores, coverage, ranges, options)
    if scores.coverage == "candidates":
        scores = _resolve_enrolment(scores, options)
        return _describe_truncation(scores, options.get("top_k"), failed_searches)
    if scores.coverage == "sampled":
        return scores
    if (options.get("enrolled_count") or scores.gallery_size) != scores.gallery_size:
        raise InputError(
            f"`enrolled_count` differs from the {scores.gallery_size:,} subjects that the probes "
            'were compared with. If only the best were kept, pass `coverage="candidates"`.'
        )
    return _store_densely(scores)


def _get_declared_coverage(options: ScoreSetOptions) -> str | None:
    """Validate `options`, and return the coverage that they state or imply."""
    if unknown := sorted(set(options) - set(ScoreSetOptions.__annotations__)):
        raise InputError(
            f'A ScoreSet has no argument "{unknown[0]}". Pass ids as `probe_ids` and '
            "`gallery_ids`, and see help(ScoreSet.from_matrix) for the rest."
        )
    coverage = options.get("coverage")
    if coverage is not None:
        check_choice(coverage, COVERAGES, "coverage")
    if (enrolled_count := options.get("enrolled_count")) is not None:
        validate_positive_integer(enrolled_count, "enrolled_count")
    if top_k := options.get("top_k"):
        validate_positive_integer(top_k, "top_k")
        if coverage not in (None, "candidates"):
            raise InputError(f'`top_k` applies to candidate lists, not to `coverage="{coverage}"`.')
        return "candidates"
    return coverage


def _create_raw_set(
    cls: "type[ScoreSet]",
    source: Source,
    ids: tuple[StringArray, StringArray],
    options: ScoreSetOptions,
    coverage: str,
) -> "ScoreSet":
    """Return a set that holds `source` as given, with placeholder ids made anonymous."""
    if (placeholder_id := options.get("placeholder_id")) is not None:
        placeholders = np.ravel(placeholder_id)
        placeholders = to_id_array(placeholders, len(placeholders), "placeholder ids")
        if len(unused := placeholders[~np.isin(placeholders, np.concatenate(ids))]):
            raise InputError(f'`placeholder_id` "{unused[0]}" is not a probe or gallery id.')
        probe_ids, gallery_ids = (np.where(np.isin(i, placeholders), ANONYMOUS_ID, i) for i in ids)
        ids = probe_ids, gallery_ids
    if (options.get("probe_cameras") is None) != (options.get("gallery_cameras") is None):
        raise InputError("Pass both `probe_cameras` and `gallery_cameras`, or neither.")
    names = (*_SAMPLE_FIELDS, "higher_is_better", "name", "origin", "notes")
    return cls(
        source,
        *ids,
        MatrixStatistics.create_unadjusted(source.shape[1], source.may_be_missing),
        np.full(source.shape[0], -1),
        coverage=coverage,
        **{name: value for name, value in options.items() if name in names},  # type: ignore[arg-type]
    )


def _mark_failures(
    scores: "ScoreSet", missing_values: tuple[float, ...], detect: bool
) -> "tuple[ScoreSet, ColumnRanges]":
    """Return `scores` with its failure markers, and the column ranges of the other scores."""
    source, notes = scores.source, scores.notes
    scores = scores.evolve(statistics=replace(scores.statistics, missing_values=missing_values))
    ranges = ColumnRanges.from_source(source, missing_values)
    ranges.check_finite(source, scores.probe_ids, scores.gallery_ids)
    if detect and (codes := detect_missing_values(scores, ScoreSample.from_scores(scores), ranges)):
        missing_values = tuple(sorted({*missing_values, *codes}))
        ranges = ColumnRanges.from_source(source, missing_values)
        listing = " and ".join(f"{code:g}" for code in codes)
        notes = (*notes, f"Scores of {listing} count as missing (see `missing_value`).")
    has_missing = bool(ranges.counts.min() < scores.probe_count)
    statistics = MatrixStatistics.create_unadjusted(scores.shape[1], has_missing)
    statistics = replace(statistics, missing_values=missing_values)
    if isinstance(source, Matrix):
        statistics = replace(statistics, outlying=ranges.find_outlying_columns())
        source = replace(source, may_be_missing=has_missing)
    return scores.evolve(source=source, statistics=statistics, notes=notes), ranges


def _list_present_pairs(scores: "ScoreSet") -> Pairs:
    """Return a list's pairs, failures included, or the cells of a matrix that hold a score."""
    if isinstance(scores.source, Pairs):
        return scores.source
    pairs = Pairs.from_source(scores.source)
    return pairs.filter(~np.isnan(mask_values(pairs.scores.copy(), scores.missing_values)))


def _resolve_coverage(
    scores: "ScoreSet", declared: str | None, ranges: ColumnRanges, options: ScoreSetOptions
) -> "ScoreSet":
    """Return `scores` with its declared or inferred coverage, as `Pairs` unless that is full."""
    is_list = isinstance(scores.source, Pairs)
    present_fraction = ranges.counts[ranges.counts > 0].mean() / scores.probe_count
    is_nearly_full = not is_list and present_fraction >= 1 - MAX_FAILED_FRACTION
    if declared == "full" or (declared is None and is_nearly_full):
        return scores
    coverage, notes = declared, scores.notes
    if coverage is None:
        part = scores
        if not is_list and present_fraction > 0.5:  # listing every cell would triple the memory
            part = scores.take(select_evenly(scores.probe_count, MAX_SAMPLE_ROWS))
        if options.get("top_k") == 0:
            coverage = "sampled" if present_fraction < 0.5 else "full"
        else:
            coverage = infer_coverage(part, _list_present_pairs(part), is_list)
            notes = (*notes, COVERAGE_NOTES[coverage]) if coverage != "full" else notes
    if coverage == "full":
        return scores
    pairs = _list_present_pairs(scores)
    if coverage == "sampled" and not compute_absent_fraction(scores, pairs):
        return scores.evolve(coverage="full")
    statistics = replace(scores.statistics, outlying=np.zeros_like(scores.statistics.outlying))
    return scores.evolve(source=pairs, statistics=statistics, coverage=coverage, notes=notes)


def _resolve_enrolment(scores: "ScoreSet", options: ScoreSetOptions) -> "ScoreSet":
    """Return candidate lists with the enrolled subjects that are in no list accounted for."""
    assert isinstance(scores.source, Pairs)
    closed_set, enrolled_count = options.get("closed_set"), options.get("enrolled_count")
    unlisted_ids = np.unique(scores.probe_ids[scores.enrolled_indices < 0])
    unlisted_ids = unlisted_ids[unlisted_ids != ANONYMOUS_ID]
    notes = scores.notes
    if closed_set is None and len(unlisted_ids) and scores.is_mated.any():
        closed_set = _infer_closed_set(scores, unlisted_ids, enrolled_count)
        note = f"Probe subjects in no list count as enrolled: {len(unlisted_ids):,} (`closed_set`)."
        notes = (*notes, note) if closed_set else notes
    if len(unlisted_ids) and closed_set:
        scores = scores.append_columns(unlisted_ids)
    if enrolled_count and enrolled_count < scores.gallery_size:
        raise InputError(
            f"`enrolled_count` is {enrolled_count:,}, but the input names "
            f"{scores.gallery_size:,} enrolled subjects."
        )
    unlisted_count = int(enrolled_count or scores.gallery_size) - scores.gallery_size
    return scores.evolve(unlisted_subject_count=unlisted_count, notes=notes)


def _infer_closed_set(
    scores: "ScoreSet", unlisted_ids: StringArray, enrolled_count: int | None
) -> bool:
    """Return whether the probe subjects in no list are enrolled, or raise if that is unknown."""
    if enrolled_count and enrolled_count <= scores.gallery_size:
        return False
    max_count = 1.0  # a single subject is not an open-set design
    listed_fraction = scores.gallery_size / enrolled_count if enrolled_count else 0
    if listed_fraction >= _MIN_LISTED_FRACTION:
        # A mate that was cut off is in another probe's list as often as any subject is, so the
        # number of those bounds the number in no list.
        rows, columns, _ = scores.list_pairs()
        listed_ids = scores.probe_ids[rows[scores.is_mated_pair(rows, columns)]]
        cut_count = len(np.setdiff1d(scores.mated_subjects, listed_ids))
        odds = 1 / listed_fraction - 1
        max_count += (cut_count + 1) * odds + 4 * np.sqrt((cut_count + 1) * odds * (1 + odds))
    if len(unlisted_ids) <= max_count:
        return True
    raise InputError(
        f'{len(unlisted_ids):,} probe subjects, such as "{unlisted_ids[0]}", are in no '
        "candidate list, so they are either not enrolled or enrolled and missed. Name the "
        "enrolled subjects with `gallery_labels`. Otherwise pass `closed_set=True` if every "
        "probe's subject is enrolled, or `closed_set=False` if none of these is."
    )


def _describe_truncation(
    scores: "ScoreSet", top_k: int | None, failed_searches: BoolArray | None
) -> "ScoreSet":
    """Return candidate lists with `top_k` and `truncation` set, or as full if nothing was cut."""
    pairs = scores.source
    assert isinstance(pairs, Pairs)
    length = int(top_k or get_list_length(pairs))
    if length >= scores.shape[1] + scores.unlisted_subject_count and (
        len(pairs.scores) == length * np.count_nonzero(np.bincount(pairs.row_indices))
    ):
        return _store_densely(scores.evolve(coverage="full"))
    pairs = replace(pairs, scores=mask_values(pairs.scores.copy(), scores.missing_values))
    is_failed = np.zeros(scores.probe_count, bool) if failed_searches is None else failed_searches
    is_failed = is_failed.copy()
    is_failed[pairs.row_indices] = True
    is_failed[pairs.row_indices[~np.isnan(pairs.scores)]] = False
    truncation = Truncation.from_pairs(pairs, length, is_failed)
    is_kept = scores.is_usable(pairs.row_indices, pairs.column_indices, pairs.scores)
    has_self = bool(np.any(pairs.column_indices == scores.self_columns[pairs.row_indices]))
    rank_count = count_exact_ranks(scores, pairs.filter(is_kept), max(length - has_self, 1))
    lengths = np.bincount(pairs.row_indices, minlength=scores.probe_count)
    may_omit_probes = (
        truncation.is_cut_at_score.any() and lengths.min() == 1 and not is_failed.any()
    )
    notes = (*scores.notes, EMPTY_LISTS_NOTE) if may_omit_probes else scores.notes
    return scores.evolve(top_k=rank_count, truncation=truncation, notes=notes)


def _store_densely(scores: "ScoreSet") -> "ScoreSet":
    """Return a set of full coverage as a `Matrix`, unless that would be mostly empty."""
    pairs = scores.source
    if not isinstance(pairs, Pairs) or len(pairs.scores) < _MIN_DENSE_FRACTION * np.prod(
        pairs.shape
    ):
        return scores
    matrix = Matrix(pairs.rows(slice(None)))
    outlying = ColumnRanges.from_source(matrix, scores.missing_values).find_outlying_columns()
    return scores.evolve(source=matrix, statistics=replace(scores.statistics, outlying=outlying))
