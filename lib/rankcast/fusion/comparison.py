"""Compare single matchers and fusion methods on held-out subjects, with paired intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast._validation import check_level
from rankcast.errors import InputError
from rankcast.fusion.alignment import AlignedScores
from rankcast.fusion.cohort import has_embeddings
from rankcast.fusion.cross_fitting import GALLERY_COHORT, NO_COHORT, PROBE_COHORT
from rankcast.fusion.methods import get_combiner_class
from rankcast.fusion.model import Cohort
from rankcast.fusion.protocols import rotation
from rankcast.fusion.training import fit_fusion
from rankcast.metrics import (
    Estimate,
    compute_paired_difference,
    compute_rank_indicators,
    compute_rate_interval,
)
from rankcast.parallel import map_jobs
from rankcast.scores import ScoreSet

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_METHODS = ("context", "weighted-sum", "z-sum", "reciprocal-rank", "logistic", "z-norm-sum")
COHORT_SUFFIX = " + cohort"
_MAX_DISTRACTOR_SCORES = 2 * 10**6
# Repeats reduce the variance for a small set. A large set needs only one.
_MAX_DEFAULT_REPEATS, _REPEAT_SCORE_BUDGET = 5, 4 * 10**6


@dataclass(frozen=True, repr=False)
class Comparison:
    """Rank-1 results of single matchers and fusion methods on the same test trials.

    Attributes
    ----------
    matchers : tuple of str
        The matchers' names.
    methods : tuple of str
        The methods' names, with " + cohort" appended where a cohort was used.
    rank_one_indicators : dict of str to ndarray
        For each matcher and method, each mated probe's fraction of tests with the mate at rank 1.
    subject_indices : ndarray
        Each mated probe's subject, which is the unit of resampling.
    test_count : int
        Number of tests of each probe.
    gallery_size : int
        Mean number of subjects in a test gallery.
    level : float
        Confidence level of the intervals.
    seed : int
        Seed of the bootstrap.
    """

    matchers: tuple[str, ...]
    methods: tuple[str, ...]
    rank_one_indicators: dict[str, FloatArray]
    subject_indices: IntArray
    test_count: int
    gallery_size: int
    level: float
    seed: int

    def count_errors(self, name: str) -> float:
        """Return the rank-1 errors of `name` over all tests. A tie counts at its expected value."""
        return float((1 - self.rank_one_indicators[name]).sum() * self.test_count)

    @property
    def best_matcher(self) -> str:
        """The single matcher with the fewest test errors, which is biased against fusion."""
        return min(self.matchers, key=self.count_errors)

    def compute_gain(self, name: str, over: str | None = None) -> Estimate:
        """Return the rank-1 rate of `name` minus that of `over`, by default the best matcher."""
        indicators = self.rank_one_indicators
        baseline = indicators[over or self.best_matcher]
        return compute_paired_difference(
            indicators[name], baseline, self.subject_indices, self.level, self.seed
        )

    def to_rows(self) -> list[dict[str, Any]]:
        """Return `table` as a list of dictionaries."""
        rows = []
        for name, indicators in self.rank_one_indicators.items():
            rate = compute_rate_interval(indicators, self.subject_indices, self.level, self.seed)
            gain = (0.0, 0.0, 0.0) if name == self.best_matcher else self.compute_gain(name)
            rows.append(
                {
                    "name": name,
                    "kind": "matcher" if name in self.matchers else "fusion",
                    "errors": self.count_errors(name),
                    "trials": len(indicators) * self.test_count,
                    **dict(zip(("rate", "lower", "upper"), rate.tolist(), strict=True)),
                    **dict(zip(("gain", "gain_lower", "gain_upper"), gain, strict=True)),
                }
            )
        return rows

    @cached_property
    def table(self) -> "pd.DataFrame":
        """Errors, trials, the rate and the paired gain over the best matcher, with intervals."""
        import pandas as pd

        return pd.DataFrame(self.to_rows())

    @property
    def helps(self) -> bool:
        """Whether the interval of the first method's gain over the best matcher is above zero."""
        return self.compute_gain(self.methods[0]).lower > 0

    @property
    def verdict(self) -> str:
        """A summary of the first method, which was specified before any result was computed."""
        method, best = self.methods[0], self.best_matcher
        gain = self.compute_gain(method)
        method_errors, matcher_errors = self.count_errors(method), self.count_errors(best)
        if self.helps:
            conclusion = "Fusion helps"
        elif method_errors < matcher_errors:
            conclusion = "Fusion does not help by a statistically significant margin"
        else:
            conclusion = "Fusion does not help"
        return (
            f"{conclusion}. In {len(self.subject_indices) * self.test_count:,} trials on held-out "
            f"subjects, {method} made {method_errors:,.1f} rank-1 errors, and the best single "
            f"matcher, {best}, made {matcher_errors:,.1f}. The rate changes by "
            f"{100 * gain.value:+.1f} points ({100 * self.level:g}% interval "
            f"{100 * gain.lower:+.1f} to {100 * gain.upper:+.1f}), "
            f"in test galleries of {self.gallery_size:,}."
        )

    def __repr__(self) -> str:
        return f"{self.table.round(4).to_string(index=False)}\n\n{self.verdict}"


def compare_fusion(
    matchers: Sequence[ScoreSet],
    methods: Sequence[str] = DEFAULT_METHODS,
    seed: int = 0,
    *,
    repeats: int | None = None,
    parts: int = 2,
    level: float = 0.9,
) -> Comparison:
    """Train each method on some subjects and test it on the others, with the single matchers.

    Above 10^7 scores for each matcher, a random sample of the subjects is used. Distractors are
    included up to 2 x 10^6 scores.

    Parameters
    ----------
    matchers : sequence of ScoreSet
        One to ten matchers' scores of the same probes and subjects.
    methods : sequence of str
        Names from `rankcast.fusion.METHODS`. A method that accepts a cohort is also tested with
        the training subjects' probes as its cohort and, given embeddings, with the gallery's own.
    seed : int
        Seed of the splits, the training and the bootstrap.
    repeats : int, optional
        Number of shuffles of the subjects. The default is 5, and fewer for large sets.
    parts : int
        Number of parts in each `rotation`, at least 2.
    level : float
        Confidence level. The intervals resample subjects and hold the trained models fixed.

    Returns
    -------
    Comparison
        Its `table` has a row for each matcher and method, and its `verdict` summarises the first
        method.
    """
    check_level(level)
    methods = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    if not methods or (repeats is not None and repeats < 1) or parts < 2:
        raise InputError(
            "A comparison needs at least 1 method, `repeats` of at least 1 and `parts` of at "
            f"least 2; got {len(methods)}, {repeats} and {parts}."
        )
    aligned = AlignedScores.from_matchers(matchers).subsample(seed, _MAX_DISTRACTOR_SCORES)
    aligned = aligned.with_directions([scores.sign for scores in aligned.score_sets])
    if aligned.has_lists:
        aligned = aligned.with_common_gallery()
    first = aligned.first_set
    labels = [label for method in methods for label, _ in _list_variants(method, aligned)]
    if not labels:
        raise InputError(f'The "{methods[0]}" method needs a cohort, which lists do not provide.')
    if repeats is None:
        score_count = len(aligned.score_sets) * first.probe_count * first.gallery_size
        repeats = int(np.clip(_REPEAT_SCORE_BUDGET // score_count, 1, _MAX_DEFAULT_REPEATS))
    split_seeds = np.random.default_rng(seed).integers(2**31, size=repeats).tolist()
    jobs = [(split_seed, part) for split_seed in split_seeds for part in range(parts)]
    evaluate = partial(_evaluate_split, aligned.score_sets, methods, parts)
    indicators, gallery_sizes = zip(*map_jobs(evaluate, jobs, "Comparing"), strict=True)
    test_count = repeats * (parts - 1)
    names = [scores.name for scores in aligned.score_sets]
    if len({*names, *labels}) < len(names) + len(labels):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    mean_indicators = np.sum(indicators, axis=0)[:, first.is_mated] / test_count
    return Comparison(
        matchers=tuple(names),
        methods=tuple(labels),
        rank_one_indicators=dict(zip(names + labels, mean_indicators, strict=True)),
        subject_indices=first.probe_subject_indices[first.is_mated],
        test_count=test_count,
        gallery_size=round(np.mean(gallery_sizes)),
        level=level,
        seed=seed,
    )


def _list_variants(method: str, aligned: AlignedScores) -> list[tuple[str, str]]:
    """Return the row name and the cohort mode of each way that `method` is tested."""
    combiner_class = get_combiner_class(method)
    variants = [] if combiner_class.requires_cohort else [(method, NO_COHORT)]
    if combiner_class.accepts_cohort and not aligned.has_lists:
        variants.append((method + COHORT_SUFFIX, PROBE_COHORT))
        if has_embeddings(aligned.score_sets) and not combiner_class.requires_cohort:
            variants.append((f"{method} + gallery cohort", GALLERY_COHORT))
    return variants


def _evaluate_split(
    score_sets: Sequence[ScoreSet], methods: list[str], parts: int, job: tuple[int, int]
) -> tuple[FloatArray, int]:
    """Return rank-1 indicators as (matcher or method, probe), and the test gallery's size."""
    seed, part = job
    split = next(islice(rotation(score_sets, parts, seed), part, None))
    results = [compute_rank_indicators(scores) for scores in split.test]
    cohorts: dict[str, Cohort] = {
        NO_COHORT: None,
        PROBE_COHORT: split.cohort,
        GALLERY_COHORT: "gallery",
    }
    for method in methods:
        if variants := _list_variants(method, AlignedScores(tuple(score_sets))):
            model = fit_fusion(split.train, method, seed, cross_fit=False)
        for _, mode in variants:
            fused = model.apply(split.test, cohorts[mode], check_units=False)
            results.append(compute_rank_indicators(fused))
    indicators = np.zeros((len(results), len(split.is_tested)))
    indicators[:, split.is_tested & score_sets[0].is_mated] = results
    return indicators, split.test[0].gallery_size
