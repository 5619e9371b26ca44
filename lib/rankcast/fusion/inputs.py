"""What a model stores about each matcher: its direction, failure values and score distribution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from rankcast.errors import InputError
from rankcast.fusion.alignment import validate_matchers
from rankcast.fusion.codec import JsonKey
from rankcast.fusion.cohort import is_gallery_cohort
from rankcast.fusion.units import NonMatedDistribution, has_reversed_mates
from rankcast.scores import ScoreSet

_GALLERY_COHORT_TOLERANCE = 3  # references may be of better quality than probes
_ADVICE = "Give the matchers in the order, the units and the direction of training"


@dataclass(frozen=True)
class MatcherInput:
    """One input of a fusion model.

    Attributes
    ----------
    name : str
    sign : int
        1 for similarities and -1 for distances.
    failure_values : list of float
        The constants that marked a failed comparison in training, multiplied by `sign`.
    distribution : NonMatedDistribution, optional
        Of version 1 files, only those of the context method have it.
    """

    name: Annotated[str, JsonKey("name")]
    sign: Annotated[int, JsonKey("sign")]
    failure_values: Annotated[list[float], JsonKey("failures")]
    distribution: Annotated[NonMatedDistribution | None, JsonKey("non_mated")] = None

    @classmethod
    def from_scores(cls, scores: ScoreSet) -> Self:
        """Return the name, direction and failure values of training `scores`."""
        values = np.array(scores.missing_values)
        if not scores.is_listed and scores.failed_enrolments.any():
            values = np.union1d(values, scores.take(gallery=scores.failed_enrolments).to_matrix())
        return cls(scores.name, scores.sign, (scores.sign * values[~np.isnan(values)]).tolist())

    def prepare_scores(self, scores: ScoreSet) -> ScoreSet:
        """Return `scores` in the stored direction, with the stored failure values as missing.

        A column is not failed for being constant, which would depend on the other probes.
        """
        values = {*scores.missing_values, *(self.sign * value for value in self.failure_values)}
        statistics = replace(scores.statistics, missing_values=tuple(sorted(values)))
        if not scores.is_listed:
            statistics = replace(statistics, outlying=np.zeros_like(statistics.outlying))
        return scores.evolve(higher_is_better=self.sign > 0, parent=None, statistics=statistics)

    def check_direction(self, scores: ScoreSet, label: str) -> None:
        """Raise `InputError` if `scores`, called `label`, are declared in the other direction."""
        if scores.higher_is_better is not None and scores.sign != self.sign:
            raise InputError(
                f"The input for {label} ({scores.name}) holds {scores.direction} scores, but the "
                f"model was trained on the other kind ({self.name}). {_ADVICE}."
            )

    def check_units(self, scores: ScoreSet, label: str, tolerance_factor: float = 1) -> None:
        """Raise `InputError` if prepared `scores` are not distributed as in training."""
        problem = None
        if has_reversed_mates(scores):
            problem = "their mated scores are the worst ones, so the direction is reversed"
        elif self.distribution is not None:
            problem = self.distribution.describe_mismatch(scores, tolerance_factor)
        if problem:
            raise InputError(
                f"The scores given as {label} ({scores.name}) are unlike that matcher's in "
                f"training ({self.name}): {problem}. {_ADVICE}. If the population has changed "
                "instead, train again, or pass `check_units=False` and set a new threshold."
            )


def prepare_inputs(
    inputs: Sequence[MatcherInput], matchers: Sequence[ScoreSet], role: str, check_units: bool
) -> list[ScoreSet]:
    """Return `matchers` as `MatcherInput.prepare_scores` does, or raise if they do not fit."""
    score_sets, names = validate_matchers(matchers, role), [i.name for i in inputs]
    given_names = [scores.name for scores in score_sets]
    if len(score_sets) != len(names):
        raise InputError(
            f"The model combines {len(names)} matchers ({', '.join(names)}), but got scores "
            f"of {len(score_sets)}. Give one set of scores for each {role}, in that order."
        )
    if given_names != names and sorted(given_names) == sorted(names):
        raise InputError(
            f"The model expects its matchers in the order {', '.join(names)}, but got "
            f"{', '.join(given_names)}."
        )
    is_references = role != "matcher" and is_gallery_cohort(score_sets)
    tolerance_factor = _GALLERY_COHORT_TOLERANCE if is_references else 1
    for index, matcher_input in enumerate(inputs):
        label = f"{role} {index + 1}"
        matcher_input.check_direction(score_sets[index], label)
        score_sets[index] = matcher_input.prepare_scores(score_sets[index])
        if check_units:
            matcher_input.check_units(score_sets[index], label, tolerance_factor)
    return score_sets
