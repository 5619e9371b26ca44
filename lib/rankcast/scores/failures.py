"""The one rule for values that stand for a failed comparison.

A value is missing if it is declared in `missing_value`. Unless that includes "none", a value that
most mates do not have is also missing if it is

- a negative integer among scores that are otherwise non-negative, such as -1;
- a constant that lies beyond the worst score by more than the range of the scores;
- a frequent constant that mates have about as often as non-mates, and far more often than they
  have the scores around it, such as the cosine 0 of an empty embedding; or
- the filler of a top-k matrix: an extreme value in all but the same number of cells of each row.

A constant beyond the best score is never assumed to be missing: `check_best_value` raises.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from rankcast._typing import FloatArray
from rankcast._validation import validate_numbers
from rankcast.errors import InputError
from rankcast.scores.sampling import ScoreSample, select_evenly
from rankcast.scores.sources import Pairs
from rankcast.scores.statistics import ROUNDING_TOLERANCE, ColumnRanges

if TYPE_CHECKING:
    from rankcast.scores.scoreset import ScoreSet

MissingValue: TypeAlias = float | Literal["none"] | Sequence[float | str] | None

MIN_DISTINCT_SCORES = 6  # on a coarser scale, -1 or 999 may be just another step
_MAX_CODES = 4
_MIN_FILLER_CELLS = 50
_MIN_SPIKE_COUNT = 10


def parse_missing_value(missing_value: MissingValue) -> tuple[tuple[float, ...], bool]:
    """Return the declared missing values, and whether to look for others (no "none")."""
    entries = [] if missing_value is None else np.ravel(missing_value).tolist()
    values = [entry for entry in entries if entry != "none"]
    numbers = validate_numbers(values, "missing_value").tolist() if values else []
    return tuple(numbers), len(values) == len(entries)


def detect_missing_values(
    scores: "ScoreSet", sample: ScoreSample, ranges: ColumnRanges
) -> tuple[float, ...]:
    """Return the values that the module's rule takes for failure codes, in ascending order."""
    observed = np.r_[sample.scores, ranges.extremes]
    codes = _propose_codes(observed, sample)
    if codes:  # the sample only proposes: confirm against the exact range of the other scores
        other_ranges = ColumnRanges.from_source(scores.source, (*scores.missing_values, *codes))
        observed = np.r_[observed, other_ranges.extremes]
        codes = _propose_codes(observed, sample)
    return tuple(
        sorted({*codes, *_find_uninformative_constants(sample, codes), *_find_filler(scores)})
    )


def _propose_codes(observed: FloatArray, sample: ScoreSample) -> tuple[float, ...]:
    """Return the negative codes and the far constants at the worst end among `observed`."""
    values, counts = np.unique(observed, return_counts=True)
    codes = _propose_negative_codes(values, sample)
    values, counts = values[len(codes) :], counts[len(codes) :]
    worst_first = slice(None, None, sample.sign or 1)
    values, counts = values[worst_first], counts[worst_first]
    for index in range(min(_MAX_CODES, len(values) - MIN_DISTINCT_SCORES) if sample.sign else 0):
        # An outlier is seen twice: in the sample and as its column's extreme.
        if not (counts[index] > 2 or _is_lone_integer(values[index], values[index + 1 :])):
            break
        is_far = abs(values[index + 1] - values[index]) > abs(values[-1] - values[index + 1])
        if is_far and np.mean(sample.scores == values[index]) < 0.5:
            codes += values[: index + 1].tolist()
    mated_scores = sample.scores[sample.is_mated]
    return tuple({code for code in codes if 2 * np.sum(mated_scores == code) <= len(mated_scores)})


def _propose_negative_codes(values: FloatArray, sample: ScoreSample) -> list[float]:
    """Return the negative integers among the sorted distinct `values`, if no other is negative."""
    negatives, others = np.split(values, [np.searchsorted(values, -ROUNDING_TOLERANCE)])
    if not 0 < len(negatives) <= _MAX_CODES or np.any(negatives % 1):
        return []
    if len(others) < MIN_DISTINCT_SCORES:
        return []
    if np.all(others % 1 == 0) and others[0] - negatives[-1] == 1:
        # They continue an integer scale. That matters only among distances, where they would win.
        is_negative = sample.scores < 0
        mated_count = int(np.count_nonzero(is_negative & sample.is_mated))
        if sample.sign > 0 or _favours_mates(mated_count, is_negative.sum() - mated_count, sample):
            return []
    return negatives.tolist()


def _favours_mates(mated_count: int, non_mated_count: int, sample: ScoreSample) -> bool:
    """Return whether mates have a value far more often than a random failure would explain."""
    expected_count = non_mated_count * sample.is_mated.mean()
    return bool(mated_count >= min(max(non_mated_count, 1), 5 * expected_count + 3))


def _is_lone_integer(value: float, others: FloatArray) -> bool:
    """Return whether `value` is an integer among scores that mostly are not, or is all nines."""
    is_nines = abs(value) >= 99 and set(f"{abs(value):.0f}") == {"9"}
    is_exact = abs(value) < 2**23  # larger single-precision values are all integers
    return value % 1 == 0 and (is_nines or (is_exact and bool(np.mean(others % 1 == 0) < 0.5)))


def _find_uninformative_constants(sample: ScoreSample, codes: tuple[float, ...]) -> list[float]:
    """Return the worst value and the mode, without `codes`, if they are spikes of failures."""
    values, counts = np.unique(sample.scores[~np.isin(sample.scores, codes)], return_counts=True)
    if not sample.sign or len(values) <= MIN_DISTINCT_SCORES:
        return []
    values, counts = values[:: sample.sign], counts[:: sample.sign]
    spikes = set()
    if counts[0] >= _MIN_SPIKE_COUNT * counts[1:MIN_DISTINCT_SCORES].max():
        spikes.add(float(values[0]))
    # Ratios of small integers have many spikes, so one inside the range must be the only one.
    if counts[:-1].max() >= _MIN_SPIKE_COUNT * np.partition(counts, -2)[-2]:
        spikes.add(float(values[counts.argmax()]))
    return [value for value in spikes if _is_independent_of_mating(value, sample)]


def _is_independent_of_mating(value: float, sample: ScoreSample) -> bool:
    """Return whether mates have `value` as often as non-mates do, unlike the nearest scores."""
    is_value = sample.scores == value
    count, mated_count = int(is_value.sum()), int(np.sum(is_value & sample.is_mated))
    is_one_sample = not (np.ptp(sample.rows[is_value]) and np.ptp(sample.columns[is_value]))
    min_mated_count = max(count * sample.is_mated.mean() / 2, 1 if is_one_sample else 2)
    if mated_count < min_mated_count or 2 * count > len(is_value):
        return False
    if _favours_mates(mated_count, count - mated_count, sample):
        return False
    nearest = np.argsort(np.abs(sample.scores[~is_value] - value), kind="stable")[:count]
    return bool(mated_count >= 3 * sample.is_mated[~is_value][nearest].sum())


def _find_filler(scores: "ScoreSet") -> list[float]:
    """Return the value that fills a top-k matrix outside each row's list, if there is one."""
    if isinstance(scores.source, Pairs):
        return []
    rows = select_evenly(scores.probe_count, 20)
    block = scores.source.take(rows, np.arange(scores.shape[1])).rows(slice(None))
    for value in np.fmin.reduce(block, axis=None), np.fmax.reduce(block, axis=None):
        lengths = np.sum(block != value, axis=1)
        if scores.coverage == "candidates":
            is_filler = np.sum(block == value) > max(block.size / 10, _MIN_FILLER_CELLS)
            is_filler &= not np.isnan(block).any()
        else:
            is_equal = len(rows) >= 5 and np.mean(lengths == lengths.max()) >= 0.9
            is_filler = is_equal and 2 <= lengths.max() <= block.shape[1] / 2
        if is_filler and len(np.unique(block)) > MIN_DISTINCT_SCORES:
            return [float(value)]
    return []


def check_best_value(sample: ScoreSample, extremes: FloatArray) -> None:
    """Raise `InputError` if the best value is a constant that is no more common among mates.

    `extremes` are the columns' minima and maxima, which may lie outside `sample`.
    """
    values = np.unique(sample.sign * np.r_[sample.scores, extremes])[::-1] * sample.sign
    if len(values) <= MIN_DISTINCT_SCORES or not sample.is_mated.any():
        return
    best, is_best = values[0], sample.scores == values[0]
    mated_count = np.sum(is_best & sample.is_mated)
    count = is_best.sum() - mated_count if is_best.any() else np.sum(extremes == best)
    if _favours_mates(mated_count, count, sample):
        return  # saturation, which mates reach far more often than non-mates
    next_count = np.isin(sample.scores, values[1:6]).sum() / 5
    is_spike = count >= _MIN_SPIKE_COUNT * max(next_count, 1)
    is_constant = count > 1 or _is_lone_integer(best, values[1:])
    gaps = np.abs(np.diff(values[: _MAX_CODES + 1]))
    relative_gap = np.max(gaps / np.abs(values[1 : len(gaps) + 1] - values[-1]))
    # Duplicate enrolments also reach the best score, but rarely, and with no gap below it.
    is_spike &= relative_gap > 0.1 or is_best.mean() > 0.005
    if is_spike or (is_constant and relative_gap > 0.5):
        raise InputError(
            f"The value {best:g} is better than every other score (the next is {values[1]:g}), "
            "but mostly non-mated comparisons have it. If it marks a failed comparison, pass "
            f'`missing_value={best:g}`. If it is a real score, pass `missing_value="none"`.'
        )
