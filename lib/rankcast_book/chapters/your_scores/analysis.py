"""The report's computations. An unsupported section is omitted, and its reason is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

import rankcast as rc
from rankcast._validation import check_fraction, check_level, validate_positive_integer
from rankcast.errors import InputError
from rankcast.forecasting import MatcherComparison
from rankcast.scores import ScoreSet

EXAMPLE_DATASET = "spelling/jaro-winkler,spelling/trigram"
FUSED_NAME = "fused"
_EXAMPLE_SUBJECT_COUNT = 600
_MEASURED_RANKS = (1, 5, 10)
_CURVE_FPIRS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)


@dataclass(frozen=True)
class Settings:
    """The deployment that a report is about, and how its intervals are computed.

    Attributes
    ----------
    gallery_size : int
        Number of subjects in the deployed gallery.
    fpir : float
        Target false positive identification rate.
    max_fnir : float or None
        Largest acceptable false negative identification rate.
    level : float
        Confidence level of the intervals.
    seed : int
        Seed of every random step.
    """

    gallery_size: int
    fpir: float
    max_fnir: float | None
    level: float
    seed: int

    def __post_init__(self) -> None:
        gallery_size = validate_positive_integer(self.gallery_size, "gallery_size")
        object.__setattr__(self, "gallery_size", gallery_size)  # papermill reads 5e6 as a float
        check_fraction(self.fpir, "fpir")
        check_level(self.level)
        if self.max_fnir is not None:
            check_fraction(self.max_fnir, "max_fnir")

    @property
    def interval_options(self) -> dict[str, Any]:
        """The keyword arguments of every function that returns an interval."""
        return {"level": self.level, "seed": self.seed}


@dataclass
class Analysis:
    """The results for one system, or for the comparison of all systems.

    Attributes
    ----------
    name : str
    results : dict
        Each section's result, by section name.
    errors : dict of str to str
        For each omitted section, the reason.
    """

    name: str
    results: dict[str, Any] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    def run_section(
        self, section: str, function: Callable[..., Any], *args: Any, **options: Any
    ) -> Any:
        """Store and return the result of `function`, or store its `InputError` and return None."""
        try:
            self.results[section] = function(*args, **options)
        except InputError as error:
            self.errors[section] = str(error)
        return self.results.get(section)


def load_inputs(
    dataset: str, files: Sequence[str], read_options: dict[str, Any], seed: int
) -> list[ScoreSet]:
    """Return the scores in `files`, or else those of `dataset`, each with a unique name."""
    if isinstance(files, str):
        raise InputError(f'files must be a list of paths, such as ["a.csv"]; got "{files}".')
    if files and dataset not in ("", EXAMPLE_DATASET):
        raise InputError(f'Set files or dataset, not both; got {files} and "{dataset}".')
    for name in ("distractors", "non_mated", "candidate_indices"):
        if read_options.get(name) and len(files) > 1:
            raise InputError(f"`{name}` belongs to one matcher, but there are {len(files)} files.")
    matchers = [rc.read_scores(path, **read_options) for path in files]
    matchers = [s.evolve(origin="user-supplied") if s.origin == "real" else s for s in matchers]
    subject_count = _EXAMPLE_SUBJECT_COUNT if dataset == EXAMPLE_DATASET else None
    matchers = matchers or rc.load_matchers(dataset, subject_count, seed)
    if len({FUSED_NAME, *(scores.name for scores in matchers)}) > len(matchers):
        return matchers
    return [s.evolve(name=f"{s.name} ({number})") for number, s in enumerate(matchers, 1)]


def load_groups(metadata: str | None, by: str | None) -> pd.Series | None:
    """Return each subject's label in the column `by` of the table `metadata`, if both are given."""
    if metadata is None and by is None:
        return None
    if metadata is None or by is None:
        raise InputError("Give both `metadata` and `by`, or neither.")
    return rc.formats.read_metadata(metadata, by=by)


def analyze_systems(
    matchers: Sequence[ScoreSet], settings: Settings, groups: pd.Series | None
) -> tuple[list[Analysis], Analysis]:
    """Return the analysis of each matcher and of their fusion, and the comparison of them all."""
    size, options = settings.gallery_size, settings.interval_options
    if len(matchers) > 1:
        rc.fusion.AlignedScores.from_matchers(matchers)  # raises if the ids do not correspond
    systems = {scores.name: scores for scores in matchers}
    analyses = [_forecast_deployment(scores, settings) for scores in matchers]
    comparison = Analysis("all systems")
    if len(matchers) > 1:
        comparison.run_section("comparison of methods", rc.compare_fusion, matchers, **options)
        if fused := comparison.run_section("fused scores", _fuse_matchers, matchers, settings.seed):
            stored_scores, systems[FUSED_NAME] = fused
            analyses.append(_forecast_deployment(stored_scores, settings))
        comparison.run_section("differences", _compare_systems, systems, analyses, settings)
    for analysis in analyses:
        scores = systems[analysis.name]
        if groups is not None and "threshold" in analysis.results:
            thresholds = analysis.results["threshold"].table["threshold"].tolist()
            analysis.results["groups"] = rc.forecast_error_rates(
                scores, [size], thresholds, groups=groups, **options
            )
        if analysis.name != FUSED_NAME:
            _measure_pilot(analysis, scores, settings)
    return analyses, comparison


def collect_results(analyses: Sequence[Analysis], section: str) -> dict[str, Any]:
    """Return one section's results, by the name of each system that has them."""
    return {a.name: a.results[section] for a in analyses if section in a.results}


def _fuse_matchers(matchers: Sequence[ScoreSet], seed: int) -> tuple[ScoreSet, ScoreSet]:
    """Fit the default fusion, and return two sets of its out-of-fold scores.

    The first is the anonymous set that a saved model forecasts its threshold from. The second has
    the matchers' ids, which paired comparisons and groups need.
    """
    model = rc.fit_fusion(matchers, seed=seed)
    stored, identified = (
        model.get_cross_fitted_scores(),
        rc.fusion.cross_fit_scores(model, matchers, seed),
    )
    return stored.evolve(name=FUSED_NAME), identified.evolve(name=FUSED_NAME)


def _compare_systems(
    systems: dict[str, ScoreSet], analyses: Sequence[Analysis], settings: Settings
) -> MatcherComparison:
    """Return the paired differences, centred on the forecasts in `analyses`.

    The fused system is paired through other cross-fitted scores than those that its forecasts
    come from, so without centring, a difference would not match the report's first table.
    """
    size = settings.gallery_size
    result = rc.compare_matchers(systems, size, settings.fpir, **settings.interval_options)
    estimates = {
        (name, metric): forecast.table.set_index("gallery_size").at[size, metric]
        for section, metric in (("forecast", "rate"), ("threshold", "fnir"))
        for name, forecast in collect_results(analyses, section).items()
    }
    table = result.table[["first", "second", "metric", "difference", "lower", "upper"]].copy()
    shifts = [
        estimates.get((row.first, row.metric), row.first_value)
        - estimates.get((row.second, row.metric), row.second_value)
        - row.difference
        for row in result.table.itertuples()
    ]
    columns = ["difference", "lower", "upper"]
    table[columns] = table[columns].add(shifts, axis=0).clip(-1, 1)
    return replace(result, table=table)


def _forecast_deployment(scores: ScoreSet, settings: Settings) -> Analysis:
    """Return an analysis with the sections about the target gallery."""
    analysis, size, options = (
        Analysis(scores.name),
        settings.gallery_size,
        settings.interval_options,
    )
    # Candidate lists do not determine the rate in a gallery smaller than their own.
    min_size = scores.gallery_size if scores.top_k else 2
    sizes = np.unique([*np.geomspace(min_size, max(size, min_size), 30).round(), size])
    analysis.run_section("forecast", rc.forecast, scores, sizes, **options)
    fpirs = sorted({*_CURVE_FPIRS, settings.fpir})
    analysis.run_section("threshold", rc.forecast_threshold, scores, size, settings.fpir, **options)
    analysis.run_section("trade-off", rc.forecast_threshold, scores, size, fpirs, **options)
    return analysis


def _measure_pilot(analysis: Analysis, scores: ScoreSet, settings: Settings) -> None:
    """Add the sections about the tested gallery to `analysis`."""
    options = settings.interval_options
    ranks = [rank for rank in _MEASURED_RANKS if rank <= (scores.top_k or scores.gallery_size)]
    pilot_sizes = np.clip([scores.gallery_size // divisor for divisor in (10, 5, 2)], 20, 300)
    analysis.results["summary"] = rc.metrics.summarize_scores(scores)
    analysis.run_section("measured rates", rc.cmc_interval, scores, ranks, **options)
    analysis.run_section("cmc", rc.cmc, scores)
    analysis.run_section("DET", rc.det, scores)
    analysis.run_section("eer", rc.metrics.equal_error_interval, scores, **options)
    analysis.run_section("hardest probes", rc.metrics.find_hardest_probes, scores)
    analysis.run_section("duplicate check", rc.forecasting.find_suspected_duplicates, scores)
    analysis.run_section("pilot plan", rc.pilot_plan, scores, settings.gallery_size, **options)
    analysis.run_section(
        "back-test", rc.backtest, scores, pilot_sizes, methods="default", **options
    )
