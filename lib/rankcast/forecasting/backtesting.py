"""`backtest`: forecast a whole set of scores from random pilots of it, and compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankcast._validation import (
    check_choice,
    check_level,
    validate_positive_integer,
    validate_positive_integers,
)
from rankcast.errors import InputError
from rankcast.forecasting import forecast
from rankcast.forecasting.baselines.methods import METHODS
from rankcast.forecasting.summary import MIN_PILOT_SIZE
from rankcast.metrics import compute_rank_indicators
from rankcast.parallel import generate_batches, map_jobs
from rankcast.scores import ScoreSet, require_scores

ALL_METHODS = ("default", *METHODS)
DEFAULT_METHODS = tuple(method for method in ALL_METHODS if method != "cleanex")
"""CleaneX trains a network on every pilot, so it runs only on request."""
PILOT_SIZES = (50, 100, 300)
MAX_REPEATS = 10_000
MIN_GALLERY_SIZE_RATIO = 1.5
_MAX_BATCH_CELLS = 2**26


@dataclass(frozen=True, repr=False, eq=False)
class Backtest:
    """Forecasts from pilots, beside the rates measured in the whole gallery.

    Attributes
    ----------
    table : DataFrame
        A row for each pilot and method: pilot_size, repeat, method, rate, lower, upper, actual
        (the whole gallery's rate for the pilot's own probes) and overall (for all probes).
    gallery_size : int
        Number of subjects in the whole gallery.
    rank : int
        Largest rank that counts as an identification.
    level : float
        Nominal coverage of the intervals.
    notes : tuple of str
        The pilot sizes that were omitted, if any.
    """

    table: pd.DataFrame
    gallery_size: int
    rank: int
    level: float
    notes: tuple[str, ...]

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each pilot size and method, with its errors and interval measures.

        `error` (a root mean square) and `bias` are against the pilot's own probes, which excludes
        their sampling error. `overall_error` and `coverage` are against all probes.
        """
        return summarize_pilots(self.table, ["pilot_size", "method"])

    def __repr__(self) -> str:
        title = f"Back-test of the rank-{self.rank} rate in a gallery of {self.gallery_size:,}"
        rows = self.summary.to_string(index=False, float_format="{:.1%}".format, na_rep="")
        return "\n".join([title, rows, *self.notes])


def summarize_pilots(pilots: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Group the rows of `Backtest.table` by the columns `by`, as in `Backtest.summary`."""
    errors = pilots["rate"] - pilots["actual"]
    # The tolerance keeps a rounding error from excluding a rate at a bound, such as 100%.
    is_covered = pilots["overall"].between(pilots["lower"] - 1e-9, pilots["upper"] + 1e-9)
    groups = (
        pilots[by]
        .assign(
            error=errors**2,
            bias=errors,
            overall_error=(pilots["rate"] - pilots["overall"]) ** 2,
            coverage=is_covered.astype(float).where(pilots["lower"].notna()),
            width=pilots["upper"] - pilots["lower"],
        )
        .groupby(by, sort=False)
    )
    summary = groups.mean()
    summary[["error", "overall_error"]] **= 0.5
    summary.insert(0, "pilots", groups.size())
    return summary.reset_index()


def _select_pilot_sizes(
    scores: ScoreSet, pilot_sizes: ArrayLike, distractor_count: int
) -> list[int]:
    """Return the sizes whose pilots, with distractors, hold at most two thirds of the gallery."""
    sizes = np.unique(validate_positive_integers(pilot_sizes, "pilot_sizes"))
    if sizes[0] < MIN_PILOT_SIZE:
        raise InputError(f"`pilot_sizes` must be at least {MIN_PILOT_SIZE}, but got {sizes[0]}.")
    required_sizes = np.ceil((sizes + distractor_count) * MIN_GALLERY_SIZE_RATIO)
    is_usable = (required_sizes <= scores.gallery_size) & (sizes <= len(scores.mated_subjects))
    if not is_usable[0]:
        raise InputError(
            f"{scores.name}: a back-test with pilots of {sizes[0]:,} needs that many subjects with "
            f"a probe, in a gallery of at least {required_sizes[0]:,.0f}. There are "
            f"{len(scores.mated_subjects):,}, in a gallery of {scores.gallery_size:,}."
        )
    return sizes[is_usable].tolist()


def draw_pilot(
    scores: ScoreSet, size: int, repeat: int, seed: int, distractor_count: int = 0
) -> ScoreSet:
    """Return `size` random mated subjects' probes, against them and random distractors.

    The draw depends on `size`, `repeat` and `seed`, and not on the order of rows or columns.
    """
    subject_seed, distractor_seed = np.random.SeedSequence([seed, size, repeat]).generate_state(2)
    subjects = scores.shuffle_subjects(int(subject_seed))[:size]
    others = np.random.default_rng(distractor_seed).permutation(
        np.setdiff1d(scores.subjects, subjects)
    )
    return scores.select(subjects, gallery=np.r_[subjects, others[:distractor_count]])


def _forecast_with_methods(
    methods: Sequence[str], gallery_size: int, rank: int, level: float, seed: int, pilot: ScoreSet
) -> pd.DataFrame:
    """Return a row for each method: method, rate, lower, upper."""
    tables = [forecast(pilot, gallery_size, rank, level, seed, method).table for method in methods]
    return pd.concat(tables).assign(method=methods)[["method", "rate", "lower", "upper"]]


def backtest(
    scores: ScoreSet,
    pilot_sizes: ArrayLike = PILOT_SIZES,
    repeats: int = 20,
    methods: str | Sequence[str] = DEFAULT_METHODS,
    level: float = 0.9,
    seed: int = 0,
    rank: int = 1,
    distractor_count: int = 0,
) -> Backtest:
    """Forecast the whole gallery's rate from random pilots, and compare it with the measured rate.

    Parameters
    ----------
    scores : ScoreSet
        A complete matrix or embeddings. Candidate lists cannot be subsampled.
    pilot_sizes : int or sequence of int
        Numbers of mated subjects, drawn with their probes and templates. A size whose pilot would
        hold over two thirds of the gallery is omitted, and the notes say so.
    repeats : int
        Number of pilots of each size.
    methods : str or sequence of str
        Values of `forecast`'s `method`. The default is all but "cleanex", which is slow.
    level : float
        Nominal coverage of the intervals.
    seed : int
        Seed of the pilots, which are the same for every method.
    rank : int
        Largest rank that counts as an identification.
    distractor_count : int
        Number of other subjects enrolled in each pilot, without their probes.

    Returns
    -------
    Backtest
    """
    methods = [methods] if isinstance(methods, str) else list(dict.fromkeys(methods))
    for method in methods or [""]:
        check_choice(method, ALL_METHODS, "methods")
    check_level(level)
    require_scores(scores)
    scores.require_complete("A back-test")
    scores.require_mates()
    if distractor_count != 0:
        distractor_count = validate_positive_integer(distractor_count, "distractor_count")
    sizes = _select_pilot_sizes(scores, pilot_sizes, distractor_count)
    repeats = validate_positive_integer(repeats, "repeats", MAX_REPEATS)
    indicators, probe_ids = compute_rank_indicators(scores, rank), scores.probe_ids[scores.is_mated]
    job = partial(_forecast_with_methods, methods, scores.gallery_size, rank, level, seed)
    draws, tables = [(size, repeat) for size in sizes for repeat in range(repeats)], []
    # Workers receive only the pilots, in batches of bounded memory.
    batch_size = _MAX_BATCH_CELLS // (sizes[-1] * (sizes[-1] + distractor_count))
    for batch in generate_batches(len(draws), batch_size):
        pilots = [draw_pilot(scores, *draw, seed, distractor_count) for draw in draws[batch]]
        results = map_jobs(job, pilots, "Back-test")
        for (size, repeat), pilot, rates in zip(draws[batch], pilots, results, strict=True):
            actual = indicators[np.isin(probe_ids, pilot.probe_ids)].mean()
            measured = {"actual": actual, "overall": indicators.mean()}
            tables.append(pd.DataFrame({"pilot_size": size, "repeat": repeat, **rates, **measured}))
    notes = tuple(
        f"Pilots of {size:,.0f} were left out: the data is too small for them."
        for size in np.setdiff1d(pilot_sizes, sizes)
    )
    return Backtest(pd.concat(tables, ignore_index=True), scores.gallery_size, rank, level, notes)
