"""The learning loop of Figure 1, and the bounds from repeated pilots (section 4.3)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import BoolArray, FloatArray
from rankcast._validation import check_fraction, validate_positive_integer
from rankcast.errors import InputError
from rankcast.metrics import compute_rank_indicators
from rankcast.parallel import map_jobs
from rankcast.prediction.model import fit_model, predict_wang_bhanu_rates
from rankcast.scores import ScoreSet, require_scores


@dataclass(frozen=True)
class LoopIteration:
    """One comparison of a pilot's forecast with the rate of a validation subset.

    Attributes
    ----------
    pilot_size, subset_size : int
        Numbers of subjects in the pilot and in the subset.
    predicted_rate, measured_rate : float
        Identification rate of the subset, by the model and by measurement.
    error : float
        Absolute difference of the two rates.
    passed : bool
        Whether `error` is within the margin.
    """

    pilot_size: int
    subset_size: int
    predicted_rate: float
    measured_rate: float
    error: float
    passed: bool


@dataclass(frozen=True)
class LearningResult:
    """The trace of the learning loop.

    Attributes
    ----------
    iterations : list of LoopIteration
        Every comparison, in order.
    """

    iterations: list[LoopIteration]

    @property
    def pilot_size(self) -> int | None:
        """The pilot size at which the loop converged, or None if it exhausted the subjects."""
        last = self.iterations[-1]
        return last.pilot_size if last.passed else None

    def __str__(self) -> str:
        last = self.iterations[-1]
        ending = "converged at" if last.passed else "exhausted the subjects at"
        return (
            f"The loop {ending} a pilot of {last.pilot_size:,}, with an error of "
            f"{100 * last.error:.1f} points on {last.subset_size:,} subjects."
        )


def _generate_pilot_sizes(initial_size: int) -> Iterator[int]:
    """Yield `initial_size` times 1, 2, 4, 6, 8, 12, 16, 24 and so on."""
    yield from (initial_size, 2 * initial_size)
    for exponent in count():
        yield from (4 * initial_size * 2**exponent, 6 * initial_size * 2**exponent)


def run_learning_loop(
    scores: ScoreSet,
    margin: float = 0.06,
    *,
    initial_pilot_size: int = 50,
    held_out: bool = False,
    rank: int = 1,
    seed: int = 0,
) -> LearningResult:
    """Grow a pilot until its forecast is within `margin` on subsets of up to all subjects.

    The subset starts at twice the initial pilot size. It doubles after each pass, and whenever
    the pilot reaches its size. The pilot grows after each failure.

    Parameters
    ----------
    scores : ScoreSet
        A complete score matrix. Only its mated subjects are used.
    margin : float
        Largest absolute error that passes, between 0 and 1.
    initial_pilot_size : int
        Number of subjects in the first pilot, at least 2.
    held_out : bool
        Whether subsets exclude the pilot's subjects. As published, they include them.
    rank : int
        Largest rank that counts as an identification.
    seed : int
        Seed of the subjects' order and of EM.

    Returns
    -------
    LearningResult
        Every iteration, and the final pilot size.
    """
    require_scores(scores)
    check_fraction(margin, "margin")
    subjects = scores.shuffle_subjects(seed)
    max_initial_size = (len(subjects) - 1) // (2 if held_out else 1)
    if not 2 <= initial_pilot_size <= max_initial_size:
        raise InputError(
            f"{scores.name}: with {len(subjects):,} mated subjects, `initial_pilot_size` must be "
            f"from 2 to {max_initial_size:,}, but got {initial_pilot_size:,}."
        )
    target_size = 2 * initial_pilot_size
    iterations: list[LoopIteration] = []
    for pilot_size in _generate_pilot_sizes(initial_pilot_size):
        validation_subjects = subjects[pilot_size:] if held_out else subjects
        if pilot_size >= len(validation_subjects):
            break
        model = fit_model(scores.select(subjects[:pilot_size]), seed)
        while target_size <= pilot_size:
            target_size *= 2
        while True:
            subset = scores.select(validation_subjects[:target_size])
            measured = float(compute_rank_indicators(subset, rank).mean())
            predicted = float(model.predict_rates(subset.gallery_size, rank)[0])
            error = abs(predicted - measured)
            passed = error <= margin
            iterations.append(
                LoopIteration(pilot_size, subset.gallery_size, predicted, measured, error, passed)
            )
            if not passed:
                break
            if subset.gallery_size == len(validation_subjects):
                return LearningResult(iterations)
            target_size *= 2
    return LearningResult(iterations)


@dataclass(frozen=True)
class RepeatedForecasts:
    """Forecasts from several random pilots.

    The paper calls their extremes bounds. They reflect sampling variance, and not model bias.

    Attributes
    ----------
    rates : ndarray of shape (run_count, gallery_size_count)
        Each pilot's predicted rates.
    """

    rates: FloatArray

    @property
    def lower(self) -> FloatArray:
        """The lowest forecast at each gallery size."""
        return self.rates.min(axis=0)

    @property
    def upper(self) -> FloatArray:
        """The highest forecast at each gallery size."""
        return self.rates.max(axis=0)

    def contains(self, rates: ArrayLike) -> BoolArray:
        """Return whether each gallery size's entry of `rates` is between the bounds."""
        return np.less_equal(self.lower, rates) & np.less_equal(rates, self.upper)


def _predict_from_random_pilot(
    scores: ScoreSet, pilot_size: int, gallery_sizes: ArrayLike, rank: int, seed: int
) -> FloatArray:
    """Return the rates predicted from one random pilot of `pilot_size` subjects."""
    return predict_wang_bhanu_rates(scores.sample(pilot_size, seed), gallery_sizes, rank, seed)


def repeat_forecast(
    scores: ScoreSet,
    pilot_size: int,
    gallery_sizes: ArrayLike,
    run_count: int = 7,
    rank: int = 1,
    seed: int = 0,
) -> RepeatedForecasts:
    """Compute Wang and Bhanu's forecast from each of several random pilots.

    Parameters
    ----------
    scores : ScoreSet
        The population from which pilots are drawn.
    pilot_size : int
        Number of subjects in each pilot.
    gallery_sizes, rank
        As for `PredictionModel.predict_rates`.
    run_count : int
        Number of pilots.
    seed : int
        Seed from which each pilot's seed is derived.

    Returns
    -------
    RepeatedForecasts
        The forecasts and their range.
    """
    run_count = validate_positive_integer(run_count, "run_count")
    seeds = np.random.SeedSequence(seed).generate_state(run_count).tolist()
    job = partial(_predict_from_random_pilot, scores, pilot_size, gallery_sizes, rank)
    return RepeatedForecasts(np.array(list(map_jobs(job, seeds, "Pilots"))))
