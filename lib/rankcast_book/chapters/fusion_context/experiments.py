"""Recorded experiments on real pairs of matchers: errors, learning curves and thresholds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import rankcast.forecasting
from rankcast._typing import FloatArray, StringArray
from rankcast.fusion import PAPER_METHODS, fit_fusion
from rankcast.fusion.cohort import has_embeddings
from rankcast.metrics import compute_rank_indicators
from rankcast.scores import ScoreSet
from rankcast_book import benchmark_datasets
from rankcast_book.chapters.fusion_context.normalization import (
    NORMALIZATIONS,
    impute_failures,
    normalize_scores,
)
from rankcast_book.recording.experiment import Experiment

BASELINES = ("z-sum", "reciprocal-rank", "logistic")
# A part is a family and two of its matchers.
_SPELLING, _PATCHES = "spelling: jaro-winkler + trigram", "patches: resnet + bits"
_DOCSTRINGS, _LANGUAGES = "docstrings: minilm + trigram", "languages: minilm + bigram"
_GLYPHS = "glyphs: gradients + resnet"
DESIGN_PAIRS = (
    "bssr1: face-C + face-G",
    "bssr1: finger-left + finger-right",
    *(f"bssr1: finger-{hand} + face-{face}" for hand in ("left", "right") for face in "CG"),
    "sd4: triangles + bozorth3",
    "spelling: levenshtein + bigram",
    _SPELLING,
    _DOCSTRINGS,
    _LANGUAGES,
    _PATCHES,
    _GLYPHS,
    "sounds: narrow + wide",
)
HELD_OUT_PAIRS = (
    "stereo: resnet + bits",
    "places: minilm + jaro-winkler",
    "inflections: jaro-winkler + trigram",
    "translations: words + projection",
    "cities: jaro-winkler + bigram",
    "names: levenshtein + bigram",
    "code: trigram + simhash",
    "wallpapers: gradients + bits",
    "scenes: gradients + bits",
    "objects: gradients + bits",
    "music: spectrum + bits",
    "handwriting: gradients + lda",
)
"""Pairs that must never guide the design. Each new family gives its first two matchers."""
MAX_SUBJECTS, LIST_LENGTH = 1500, 50
LEARNING_SIZES, LEARNING_GALLERY_SIZE, LEARNING_COHORT_SIZE = (100, 300, 1000), 1200, 600
THRESHOLD_TRAINING_SIZE, THRESHOLD_GALLERY_SIZE, THRESHOLD_FPIR = 300, 1500, 0.1
_THRESHOLD_SPLIT_COUNT, _NON_MATED_PROBE_COUNT = 8, 400


def _load_pair(part: str, seed: int, max_subjects: int) -> list[ScoreSet]:
    """Return the pair's scores of at most `max_subjects` subjects that both matchers have."""
    family, members = part.split(": ")
    pair = [benchmark_datasets.load_scores(f"{family}/{name}") for name in members.split(" + ")]
    subjects = min(pair, key=lambda scores: scores.gallery_size).shuffle_subjects(seed)
    return _select_subjects(pair, subjects[:max_subjects])


def _select_subjects(
    pair: Sequence[ScoreSet], probes: StringArray, gallery: StringArray | None = None
) -> list[ScoreSet]:
    """Return each matcher's `probes` against `gallery`, by default their own references."""
    return [scores.select(probes, gallery) for scores in pair]


def _count_errors(scores: ScoreSet) -> float:
    """Return the number of rank-1 errors, with ties at their expected value."""
    return float((1 - compute_rank_indicators(scores)).sum())


def truncate_scores(scores: ScoreSet, length: int) -> ScoreSet:
    """Return each probe's best `length` subjects as candidate lists of similarities."""
    matrix = scores.to_similarities()
    indices = np.argsort(-matrix, axis=1, kind="stable")[:, :length]
    top = np.take_along_axis(matrix, indices, 1)
    return ScoreSet.from_candidates(
        scores.sign * np.where(top > -np.inf, top, np.nan),
        indices,
        scores.probe_ids,
        scores.subjects,
        higher_is_better=scores.sign > 0,
        missing_value="none",
        validate=False,
        name=scores.name,
        origin=scores.origin,
    )


def _fuse_with_context(
    pair: list[ScoreSet], training: StringArray, test: StringArray, seed: int, has_ablation: bool
) -> Iterator[tuple[str, ScoreSet]]:
    """Yield the name and test scores of each way to apply the context method."""
    train_sets, test_sets = _select_subjects(pair, training), _select_subjects(pair, test)
    cohort = _select_subjects(pair, training, test)
    model = fit_fusion(train_sets, seed=seed, cross_fit=False)
    yield "context", model.apply(test_sets)
    yield "context + cohort", model.apply(test_sets, cohort)
    yield "context, lists", model.apply([truncate_scores(s, LIST_LENGTH) for s in test_sets])
    if has_embeddings(pair):
        yield "context + gallery cohort", model.apply(test_sets, "gallery")
    if has_ablation:
        model = fit_fusion(train_sets, seed=seed, cross_fit=False, context="column")
        yield "context + cohort, columns only", model.apply(test_sets, cohort)


def _fuse_with_baselines(
    pair: list[ScoreSet], training: StringArray, test: StringArray, seed: int
) -> Iterator[tuple[str, ScoreSet]]:
    """Yield the name and test scores of each baseline, with failed comparisons imputed."""
    subjects, count = np.concatenate([training, test]), len(training)
    matrices = impute_failures([_order_matrix(scores, subjects) for scores in pair], count)
    train, tested = matrices[:, :count, :count], matrices[:, count:, count:]

    def fuse(method: str, train: Sequence[FloatArray], tested: Sequence[FloatArray]) -> ScoreSet:
        train_sets, test_sets = (
            [
                ScoreSet.from_matrix(m, higher_is_better=True, missing_value="none", validate=False)
                for m in part
            ]
            for part in (train, tested)
        )
        model = fit_fusion(train_sets, method, seed, cross_fit=False)
        return model.apply(test_sets, check_units=False)

    for method in *PAPER_METHODS, *BASELINES:
        yield method, fuse(method, list(train), list(tested))
    non_mated = np.where(np.eye(count, dtype=bool), np.nan, train)
    cohorts = matrices[:, :count, count:], matrices[:, count:, :count]
    for method in NORMALIZATIONS:
        yield (
            f"{method} + cohort",
            fuse(
                "weighted-sum",
                [
                    normalize_scores(method, *a)
                    for a in zip(train, non_mated, non_mated, strict=True)
                ],
                [normalize_scores(method, *a) for a in zip(tested, *cohorts, strict=True)],
            ),
        )


def _order_matrix(scores: ScoreSet, subjects: StringArray) -> FloatArray:
    """Return the similarities of one probe a subject, with both axes in the order `subjects`."""
    rows = pd.Index(scores.probe_ids).get_indexer(pd.Index(subjects))
    return scores.to_similarities()[np.ix_(rows, scores.enrolment.find_subjects(subjects))]


def _compare_methods(part: str, seed: int) -> pd.DataFrame:
    """Return every method's rank-1 errors, pooled over two-way swaps of the subjects."""
    pair, rows = _load_pair(part, seed, MAX_SUBJECTS), []
    for shuffle in range(1 if pair[0].gallery_size > 1000 else 3):
        halves = np.array_split(pair[0].shuffle_subjects(seed + shuffle), 2)
        for training, test in halves, halves[::-1]:
            results = [
                *((f"matcher {i}", s) for i, s in enumerate(_select_subjects(pair, test), 1)),
                *_fuse_with_context(pair, training, test, seed, part in DESIGN_PAIRS),
                *_fuse_with_baselines(pair, training, test, seed),
            ]
            rows += [(name, _count_errors(scores), len(test)) for name, scores in results]
    table = pd.DataFrame(rows, columns=["name", "errors", "trials"])
    return table.groupby("name", sort=False).sum().reset_index()


def _measure_learning_curve(part: str, seed: int) -> pd.DataFrame:
    """Return error rates in one test gallery, with one cohort, by number of training subjects."""
    pair, rows = _load_pair(part, seed, LEARNING_GALLERY_SIZE + 2 * max(LEARNING_SIZES)), []
    test, others = np.split(pair[0].shuffle_subjects(seed), [LEARNING_GALLERY_SIZE])
    test_sets = _select_subjects(pair, test)
    cohort = _select_subjects(pair, others[:LEARNING_COHORT_SIZE], test)
    for size in LEARNING_SIZES:
        for training in others[:size], others[-size:]:
            train_sets = _select_subjects(pair, training)
            for method in "weighted-sum", "context":
                model = fit_fusion(train_sets, method, seed, cross_fit=False)
                rows.append((method, size, _count_errors(model.apply(test_sets))))
            rows.append(("context + cohort", size, _count_errors(model.apply(test_sets, cohort))))
    table = pd.DataFrame(rows, columns=["name", "subjects", "error_rate"])
    return (table.groupby(["name", "subjects"], sort=False).mean() / len(test)).reset_index()


def _test_thresholds(part: str, seed: int) -> pd.DataFrame:
    """Return the FPIR that a model's own threshold gives in a larger gallery, for each split.

    The non-mated probes are of subjects in neither the training set nor the gallery.
    """
    sizes = np.cumsum([THRESHOLD_TRAINING_SIZE, THRESHOLD_GALLERY_SIZE, _NON_MATED_PROBE_COUNT])
    pair, rows = _load_pair(part, seed, 4000), []
    for split in range(_THRESHOLD_SPLIT_COUNT):
        training, gallery, others, _ = np.split(pair[0].shuffle_subjects(seed + split), sizes)
        model = fit_fusion(_select_subjects(pair, training), seed=seed)
        searches = _select_subjects(pair, others, gallery)
        thresholds = {
            option: model.forecast_threshold(len(gallery), THRESHOLD_FPIR, option).table.threshold[
                0
            ]
            for option in model.cohort_options
        }
        lists = [truncate_scores(scores, LIST_LENGTH) for scores in searches]
        cohort = _select_subjects(pair, training, gallery)
        results = {
            "no cohort": (model.apply(searches), thresholds[False]),
            "cohort": (model.apply(searches, cohort), thresholds[True]),
            "lists": (model.apply(lists), thresholds[False]),
        }
        if "gallery" in thresholds:
            results["gallery cohort"] = model.apply(searches, "gallery"), thresholds["gallery"]
        for name, (fused, threshold) in results.items():
            rows.append((name, split, np.mean(fused.outcomes.best_non_mate >= threshold)))
    return pd.DataFrame(rows, columns=["name", "split", "fpir"])


def _list_forecast_inputs() -> list[Path]:
    """Return the data files and the forecast model's files."""
    directory = Path(rankcast.forecasting.__file__).parent
    model_paths = directory / "weights.npz", directory / "calibration.json"
    return [*benchmark_datasets.list_input_paths(), *model_paths]


EXPERIMENTS = [
    Experiment(
        "context-design",
        "Rank-1 errors of fusion methods on the pairs that guided the context method's design.",
        DESIGN_PAIRS,
        _compare_methods,
        benchmark_datasets.list_input_paths,
    ),
    Experiment(
        "context-held-out",
        "Rank-1 errors of fusion methods on pairs that played no part in the design.",
        HELD_OUT_PAIRS,
        _compare_methods,
    ),
    Experiment(
        "context-learning-curve",
        "Fusion's error rate by the number of training subjects.",
        (_SPELLING, _PATCHES),
        _measure_learning_curve,
        benchmark_datasets.list_input_paths,
    ),
    Experiment(
        "context-thresholds",
        "The FPIR at a fusion model's own threshold, in a gallery five times its training set.",
        (_SPELLING, _PATCHES, _DOCSTRINGS, _LANGUAGES, _GLYPHS),
        _test_thresholds,
        _list_forecast_inputs,
    ),
]
