"""Tulyakov and Govindaraju's experiments, on real pairs of matchers and on simulations."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from rankcast import fusion, simulate
from rankcast.datasets import bssr1, load_matchers, sd4, spelling
from rankcast.fusion import NETWORK_METHODS, PAPER_METHODS
from rankcast.metrics import Estimate, compute_rank_indicators, equal_error_rate
from rankcast.scores import ScoreSet
from rankcast_book import benchmark_datasets
from rankcast_book.chapters.fusion_training.epochs import compute_epoch_curves
from rankcast_book.chapters.fusion_training.estimators import (
    LEVEL,
    estimate_kendall_tau,
    estimate_probe_correlation,
)
from rankcast_book.chapters.fusion_training.score_pairs import compute_weighted_sum
from rankcast_book.paths import get_project_root
from rankcast_book.recording import Experiment

_BSSR1_MATCHERS = {"li": "finger-left", "ri": "finger-right", "C": "face-C", "G": "face-G"}
_FAMILY_MATCHERS = {
    "patches": ("patches/resnet", "patches/bits"),
    "docstrings": ("docstrings/minilm", "docstrings/trigram"),
}
PAPER_PAIRS = ("li&C", "li&G", "ri&C", "ri&G")
BIOMETRIC_PAIRS = (*PAPER_PAIRS, "li&ri", "C&G", "sd4")
SPELLING_PAIRS = tuple(map("&".join, combinations(spelling.MATCHERS, 2)))
REAL_PAIRS = (*BIOMETRIC_PAIRS, *SPELLING_PAIRS, *_FAMILY_MATCHERS)
FOUR_MATCHERS = "li&ri&C&G"
WORD_ROW = "CMR&WMR"
LEXICON_SIZE = 1681  # as in the paper
STALL_RATE = 0.1
"""A run whose last epoch has a lower test rate has stalled."""

SEPARATIONS = (1.5, 3.0)
CORRELATIONS = {"independent": (0.0, 0.0), "dependent": (0.9, 0.0)}
TRUE_RATIO_WEIGHT = SEPARATIONS[0] / sum(SEPARATIONS)
"""The weighted sum with this weight ranks as the simulations' true likelihood ratio does."""
SIMULATED_TRAINING_SIZE, SIMULATED_TEST_SIZE, REPLICATE_COUNT = 300, 600, 16
_PAIRING_COUNT = 60


def load_published_table() -> pd.DataFrame:
    """Return the paper's Table 1, as fractions."""
    path = get_project_root() / "data" / "papers" / "tulyakov-govindaraju-table-1.csv"
    return pd.read_csv(path, index_col="matchers") / 100


def _load_matchers(part: str, seed: int) -> list[ScoreSet]:
    """Return a part's matchers without the subjects that any of them failed to enrol.

    Section 4.2 discards those too. Otherwise they would be errors for every fusion method, and
    not for the other single matcher.
    """
    if part in SPELLING_PAIRS:
        return load_matchers([f"spelling/{name}" for name in part.split("&")], LEXICON_SIZE, seed)
    if part in _FAMILY_MATCHERS:
        matchers = list(map(benchmark_datasets.load_scores, _FAMILY_MATCHERS[part]))
        subjects = matchers[0].shuffle_subjects(seed)[:LEXICON_SIZE]
        return [scores.select(subjects) for scores in matchers]
    if part == "sd4":
        return load_matchers("sd4")
    matchers = load_matchers([f"bssr1/{_BSSR1_MATCHERS[name]}" for name in part.split("&")])
    failed_ids = np.concatenate([s.gallery_ids[s.failed_enrolments] for s in matchers])
    return [scores.select(np.setdiff1d(scores.subjects, failed_ids)) for scores in matchers]


def _to_columns(name: str, estimate: Estimate) -> dict[str, float]:
    """Return `estimate` as the columns NAME, NAME_lower and NAME_upper."""
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), estimate, strict=True))


def _compare_methods(part: str, seed: int) -> pd.DataFrame:
    """Return a row for each matcher and method, from the paper's two- or three-way rotation."""
    matchers = _load_matchers(part, seed)
    repeats, parts = (2, 3) if matchers[0].gallery_size == LEXICON_SIZE else (10, 2)
    comparison = fusion.compare_fusion(
        matchers, PAPER_METHODS, seed, repeats=repeats, parts=parts, level=LEVEL
    )
    indicators, rows = comparison.rank_one_indicators, []
    for scores in matchers:
        correlation = _to_columns("correlation", estimate_probe_correlation(scores, seed))
        rows.append({"name": scores.name, "kind": "matcher", **correlation})
    baselines = {"matcher": comparison.best_matcher} | {name: name for name in PAPER_METHODS[:3]}
    for method in PAPER_METHODS:
        rows.append({"name": method, "kind": "fusion"})
        for key, baseline in baselines.items():
            rows[-1] |= _to_columns(f"over_{key}", comparison.compute_gain(method, baseline))
    table = pd.DataFrame(rows)
    table.insert(2, "rate", [indicators[name].mean() for name in table["name"]])
    if part in PAPER_PAIRS + SPELLING_PAIRS:
        published = load_published_table().loc[part if part in PAPER_PAIRS else WORD_ROW]
        by_method = np.column_stack([indicators[method] for method in published.index])
        table = table.assign(**_to_columns("tau", estimate_kendall_tau(by_method, published, seed)))
    sizes = {"subjects": matchers[0].gallery_size, "gallery_size": comparison.gallery_size}
    return table.assign(repeats=repeats, **sizes)


def _measure_training(part: str, seed: int) -> pd.DataFrame:
    """Return mean test rates under each rule for selecting the epoch, and counts of stalls."""
    matchers, rows = _load_matchers(part, seed), []
    run_count = 2 if matchers[0].gallery_size == LEXICON_SIZE else 10
    for run_seed in range(seed, seed + run_count):
        split = next(fusion.rotation(matchers, 2, run_seed))
        for method in NETWORK_METHODS:
            curves = compute_epoch_curves(split, method, run_seed)
            row = {
                "name": method,
                "test": curves.test[curves.is_selected].item(),
                "max_test": curves.test.max(),
                "max_test_by_epoch_100": curves.test.loc[:100].max(),
            }
            if method == "mixed":
                cold_start = compute_epoch_curves(split, method, run_seed, warm_up=0)
                row["stalled_with_warm_up"] = float(curves.test.iloc[-1] < STALL_RATE)
                row["stalled_without_warm_up"] = float(cold_start.test.iloc[-1] < STALL_RATE)
            rows.append(row)
        model = fusion.fit_fusion(split.train, "weighted-sum", run_seed, cross_fit=False)
        training_rate, test_rate = (
            compute_rank_indicators(model.apply(subset)).mean()
            for subset in (split.train, split.test)
        )
        rows.append({"name": "weighted-sum", "test": test_rate, "training": training_rate})
    means = pd.DataFrame(rows).groupby("name", sort=False).mean()
    return means.assign(runs=run_count).reset_index()


def _compare_virtual_persons(part: str, seed: int) -> pd.DataFrame:
    """Return the weighted sum's rate for real subjects minus its rates for random pairings."""
    matchers = _load_matchers(part, seed)

    def compute_rate(score_sets: list[ScoreSet], run_seed: int, repeats: int) -> float:
        comparison = fusion.compare_fusion(score_sets, ["weighted-sum"], run_seed, repeats=repeats)
        return float(comparison.rank_one_indicators["weighted-sum"].mean())

    real_rate = compute_rate(matchers, seed, 10)
    differences = [
        real_rate - compute_rate(fusion.create_virtual_persons(matchers, run_seed), run_seed, 1)
        for run_seed in range(seed, seed + _PAIRING_COUNT)
    ]
    bounds = np.quantile(differences, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    columns = _to_columns("difference", Estimate(float(np.mean(differences)), *bounds))
    return pd.DataFrame([{"real": real_rate, **columns, "pairings": _PAIRING_COUNT}])


def _center_rows(scores: ScoreSet) -> ScoreSet:
    """Return `scores` minus each trial's mean."""
    matrix = scores.to_matrix()
    return scores.with_scores(matrix - matrix.mean(axis=1, keepdims=True), name=scores.name)


def _simulate_replicate(part: str, seed: int) -> pd.DataFrame:
    """Return each method's rank-1 rate and equal error rate on one simulated test set."""
    scenario, replicate = part.split()
    seed = 2 * (REPLICATE_COUNT * seed + int(replicate))
    train, test = (
        simulate.two_matchers(size, SEPARATIONS, CORRELATIONS[scenario], seed + offset)
        for offset, size in enumerate((SIMULATED_TRAINING_SIZE, SIMULATED_TEST_SIZE))
    )
    systems = {"true ratio": compute_weighted_sum(test, TRUE_RATIO_WEIGHT)}
    systems |= {"matcher 1": test[0], "matcher 2": test[1]}
    for method in PAPER_METHODS:
        systems[method] = fusion.fit_fusion(train, method, seed, cross_fit=False).apply(test)
    model = fusion.fit_fusion(
        list(map(_center_rows, train)), "likelihood-ratio", seed, cross_fit=False
    )
    systems["centred ratio"] = model.apply(list(map(_center_rows, test)))
    return pd.DataFrame(
        {
            "scenario": scenario,
            "name": list(systems),
            "rate": [compute_rank_indicators(scores).mean() for scores in systems.values()],
            "eer": list(map(equal_error_rate, systems.values())),
        }
    )


def _list_bssr1_inputs() -> list[Path]:
    return list(map(bssr1.get_path, bssr1.CHECKSUMS))


def _list_inputs() -> list[Path]:
    sd4_paths = map(sd4.get_path, ("triangles", "bozorth3"))
    return [spelling.get_path(), *_list_bssr1_inputs(), *sd4_paths]


EXPERIMENTS = [
    Experiment(
        "fusion-table",
        "Table 1 of Tulyakov and Govindaraju: five combiners on held-out subjects.",
        (*REAL_PAIRS, FOUR_MATCHERS),
        _compare_methods,
        _list_inputs,
    ),
    Experiment(
        "fusion-epochs",
        "Epoch selection and stalls in the training of Tulyakov and Govindaraju's network.",
        (*PAPER_PAIRS, SPELLING_PAIRS[0]),
        _measure_training,
        _list_inputs,
        checked_parts=SPELLING_PAIRS[:1],
    ),
    Experiment(
        "fusion-virtual",
        "Fusion of real subjects against virtual persons with two subjects' finger and face.",
        PAPER_PAIRS,
        _compare_virtual_persons,
        _list_bssr1_inputs,
    ),
    Experiment(
        "fusion-simulation",
        "The five combiners against the true likelihood ratio, on Gaussian scores.",
        [f"{scenario} {index}" for scenario in CORRELATIONS for index in range(REPLICATE_COUNT)],
        _simulate_replicate,
        origin="simulated",
        checked_parts=[f"{scenario} 0" for scenario in CORRELATIONS],
    ),
]
