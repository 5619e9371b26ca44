"""`forecast`: the identification rate in a gallery of any size, with an interval."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankcast._typing import FloatArray, IntArray
from rankcast._validation import check_choice, check_level, validate_positive_integers
from rankcast.forecasting.notes import generate_duplicate_notes, generate_range_notes
from rankcast.forecasting.rank_probability import estimate_rate
from rankcast.forecasting.results import Forecast
from rankcast.forecasting.summary import check_pilot, check_pilot_size
from rankcast.scores import ScoreSet


def _predict_baseline_rates(
    method: str, scores: ScoreSet, sizes: IntArray, ranks: IntArray, seed: int
) -> FloatArray:
    """Return a published method's rates, with NaN bounds, for each rank and size."""
    from rankcast.forecasting.baselines.methods import METHODS

    check_choice(method, ["default", *METHODS], "method")
    scores.require_complete(f'The method "{method}"')
    if sizes.max() > scores.gallery_size:
        check_pilot_size(scores, len(scores.mated_subjects))
    rates = np.concatenate([METHODS[method](scores, sizes, rank, seed) for rank in ranks.tolist()])
    return np.column_stack([rates, np.full((len(rates), 2), np.nan)])


def build_rate_notes(scores: ScoreSet, gallery_size: int, rank: int) -> tuple[str, ...]:
    """Return the notes for rates up to `gallery_size` and `rank`. Exact rates need none."""
    if gallery_size <= scores.gallery_size:
        return ()
    return *generate_duplicate_notes(scores), *generate_range_notes(scores, gallery_size, rank)


def forecast(
    scores: ScoreSet,
    gallery_sizes: ArrayLike,
    rank: ArrayLike = 1,
    level: float = 0.9,
    seed: int = 0,
    method: str = "default",
) -> Forecast:
    """Forecast the fraction of mated probes whose mate is within `rank`.

    The default method is exact up to the pilot's gallery size. Its interval holds both sampling
    error and model error, for a gallery drawn from the pilot's population.

    Parameters
    ----------
    scores : ScoreSet
        The pilot: a matrix, embeddings or candidate lists.
    gallery_sizes : int or list of int
        Numbers of enrolled subjects, from 1 to 10^9.
    rank : int or list of int, default 1
        Largest rank that counts as an identification.
    level : float, default 0.9
        Confidence level of the intervals.
    seed : int, default 0
        Seed for the published methods. The default method has no random step.
    method : str, default "default"
        Or a published method, which has no interval: "wang-bhanu", "pooled", "kde", "classexreg",
        "cleanex", "log-linear", "probit-line" or "power-law".

    Returns
    -------
    Forecast
    """
    sizes = validate_positive_integers(gallery_sizes, "gallery_sizes")
    ranks = validate_positive_integers(rank, "rank")
    check_level(level)
    check_pilot(scores)
    scores.require_mates()
    table = pd.DataFrame(
        {"gallery_size": np.tile(sizes, len(ranks)), "rank": np.repeat(ranks, len(sizes))}
    )
    if method == "default":
        table[["rate", "lower", "upper"]] = [
            estimate_rate(scores, size, row_rank, level).compute_interval(level)
            for size, row_rank in table.to_numpy().tolist()
        ]
        notes = build_rate_notes(scores, sizes.max(), ranks.max())
    else:
        table[["rate", "lower", "upper"]] = _predict_baseline_rates(
            method, scores, sizes, ranks, seed
        )
        notes = ("As published, this method has no interval.",)
    return Forecast(table, scores.gallery_size, level, notes, method)
