"""The results that both the chapter and the ledger show. Differences are in percentage points."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from rankcast.datasets import load_matchers
from rankcast.fusion import NETWORK_METHODS, PAPER_METHODS, compare_fusion
from rankcast.fusion.paper.parzen import ParzenDensity
from rankcast.metrics import Estimate
from rankcast_book.chapters.fusion_training.estimators import estimate_mean
from rankcast_book.chapters.fusion_training.experiments import (
    BIOMETRIC_PAIRS,
    FOUR_MATCHERS,
    PAPER_PAIRS,
    REAL_PAIRS,
    REPLICATE_COUNT,
    SPELLING_PAIRS,
)
from rankcast_book.chapters.fusion_training.intervals import IntervalTable
from rankcast_book.chapters.fusion_training.score_pairs import reject_by_length
from rankcast_book.paths import get_project_root
from rankcast_book.recording import load_recorded_result

TIED_BANDWIDTH_GRID = np.geomspace(0.001, 1, 7)


def _read_estimates(rows: pd.DataFrame, column: str, scale: float = 100) -> dict[str, Estimate]:
    """Return `column` with its `_lower` and `_upper` columns as estimates, by row label."""
    values = scale * rows[[column, f"{column}_lower", f"{column}_upper"]]
    return {str(label): Estimate(*row) for label, row in values.iterrows()}


def _read_gains(method: str, baseline: str, pairs: Sequence[str]) -> dict[str, Estimate]:
    """Return the recorded paired gain of `method` over `baseline` on each of `pairs`."""
    rows = load_recorded_result("fusion-table").set_index(["name", "part"]).loc[method]
    return _read_estimates(rows.loc[list(pairs)], f"over_{baseline}")


def tabulate_rates() -> pd.DataFrame:
    """Return the gallery size and the rank-1 rate of the better matcher and of each method."""
    rows = load_recorded_result("fusion-table")
    table = rows.pivot(index="part", columns="name", values="rate")[list(PAPER_METHODS)]
    table.insert(0, "better matcher", rows[rows.kind == "matcher"].groupby("part").rate.max())
    table.insert(0, "gallery", rows.groupby("part").gallery_size.max())
    return table.loc[list(REAL_PAIRS)].rename_axis(index="pair", columns=None)


def tabulate_method_order() -> IntervalTable:
    """Return the rank correlation of our five rates with the published row."""
    rows = load_recorded_result("fusion-table").groupby("part").first()
    return IntervalTable(
        "Kendall's tau between our order of the five methods and the paper's: 1 is the same "
        "order, and -1 the reverse. Spelling pairs are compared with the row CMR&WMR.",
        "fusion-table",
        {"tau": _read_estimates(rows.loc[[*PAPER_PAIRS, *SPELLING_PAIRS]], "tau", scale=1)},
    )


def tabulate_gains(method: str) -> IntervalTable:
    """Return a network's gains over the paper's two baselines, on every real pair."""
    return IntervalTable(
        f"Rank-1 rate of {method} training minus each baseline's, in points.",
        "fusion-table",
        {
            f"over {baseline.replace('-', ' ')}": _read_gains(method, baseline, REAL_PAIRS)
            for baseline in PAPER_METHODS[:2]
        },
    )


def tabulate_word_gains() -> IntervalTable:
    """Return the two differences that the paper finds for words, on the spelling pairs."""
    return IntervalTable(
        "Differences in rank-1 rate on spelling, in points.",
        "fusion-table",
        {
            "ratio minus better matcher": _read_gains(
                "likelihood-ratio", "matcher", SPELLING_PAIRS
            ),
            "best-impostor minus traditional": _read_gains(
                "best-impostor", "traditional", SPELLING_PAIRS
            ),
        },
    )


def tabulate_biometric_gains() -> IntervalTable:
    """Return the likelihood ratio's gain over the weighted sum, on the biometric pairs."""
    return IntervalTable(
        "Difference in rank-1 rate on biometric pairs, in points.",
        "fusion-table",
        {
            "ratio minus weighted sum": _read_gains(
                "likelihood-ratio", "weighted-sum", BIOMETRIC_PAIRS
            )
        },
    )


def tabulate_four_matcher_gains() -> IntervalTable:
    """Return each method's gain over the best matcher, when it fuses all four of BSSR1."""
    rows = load_recorded_result("fusion-table").set_index(["part", "name"]).loc[FOUR_MATCHERS]
    return IntervalTable(
        "Rank-1 rate from fusing all four BSSR1 matchers minus the best one's, in points.",
        "fusion-table",
        {"gain": _read_estimates(rows.loc[list(PAPER_METHODS)], "over_matcher")},
    )


def tabulate_correlations() -> IntervalTable:
    """Return each real matcher's correlation between the non-mated scores of one trial."""
    rows = load_recorded_result("fusion-table")
    matchers = rows[rows.kind == "matcher"].groupby("name", sort=False).first()
    return IntervalTable(
        "Intraclass correlation of the non-mated scores of one trial.",
        "fusion-table",
        {"correlation": _read_estimates(matchers, "correlation", scale=1)},
    )


def tabulate_virtual_persons() -> IntervalTable:
    """Return the weighted sum's rate for real subjects minus its rate for virtual persons."""
    rows = load_recorded_result("fusion-virtual").set_index("part")
    return IntervalTable(
        f"Rank-1 rate of the weighted sum, in points, over {rows.pairings.max()} random pairings.",
        "fusion-virtual",
        {"real minus virtual": _read_estimates(rows, "difference")},
    )


def tabulate_simulation(metric: str) -> IntervalTable:
    """Return each system's "rate" or "eer" minus the true likelihood ratio's, by scenario."""
    columns = {}
    for scenario, rows in load_recorded_result("fusion-simulation").groupby("scenario", sort=False):
        values = 100 * rows.pivot(index="part", columns="name", values=metric)
        columns[str(scenario)] = {
            name: estimate_mean(values[name] - values["true ratio"])
            for name in rows["name"].unique()[1:]
        }
    label = {"rate": "Rank-1 rate", "eer": "Equal error rate"}[metric]
    return IntervalTable(
        f"{label} minus the true likelihood ratio's, in points, over {REPLICATE_COUNT} replicates.",
        "fusion-simulation",
        columns,
    )


def tabulate_optimism() -> IntervalTable:
    """Return the optimism of selecting on evaluation data, as a mean over the recorded pairs."""
    rows = 100 * load_recorded_result("fusion-epochs").set_index(["name", "part"])
    weighted_sum, networks = rows.loc["weighted-sum"], rows.loc[list(NETWORK_METHODS)]
    differences = {
        "weighted sum: training minus test": weighted_sum.training - weighted_sum.test,
        "mixed: epoch from test set minus from validation": (
            rows.loc["mixed"].max_test - rows.loc["mixed"].test
        ),
        "networks: best of 300 epochs minus of 100": (
            (networks.max_test - networks.max_test_by_epoch_100).groupby("part").mean()
        ),
    }
    return IntervalTable(
        "Differences in rank-1 rate, in points, as a mean over the pairs "
        f"{', '.join(weighted_sum.index)}.",
        "fusion-epochs",
        {"difference": {name: estimate_mean(values) for name, values in differences.items()}},
    )


def count_stalls() -> pd.DataFrame:
    """Return the recorded runs of mixed training, and how many stalled, for each start."""
    rows = load_recorded_result("fusion-epochs").query("name == 'mixed'")
    fractions = rows[["stalled_without_warm_up", "stalled_with_warm_up"]]
    table = pd.DataFrame({"runs": rows.runs.sum(), "stalled": (rows.runs @ fractions).round()})
    return table.astype(int).set_axis(["random start", "warm-up"])


def count_rejected_trials(seed: int) -> pd.Series:
    """Return the weighted sum's counts on spelling, when matchers reject words by their length."""
    matchers = load_matchers("spelling/levenshtein,spelling/jaro-winkler", 600, seed)
    matchers = list(map(reject_by_length, matchers))
    comparison = compare_fusion(matchers, ["weighted-sum"], seed, repeats=1)
    indicators = comparison.rank_one_indicators["weighted-sum"]
    is_kept = matchers[0].outcomes.has_mated_score
    return pd.Series(
        {
            "trials": len(is_kept),
            "mate rejected": int((~is_kept).sum()),
            "rate if discarded": float(indicators[is_kept].mean()),
            "rate if errors": float(indicators.mean()),
        },
        dtype=object,
    )


def select_tied_bandwidths(seed: int) -> pd.Series:
    """Return the bandwidths for integer scores, when one score or all its ties are left out."""
    scores = np.random.default_rng(seed).binomial(4, 0.5, 300).astype(float)
    squared_distances = np.square(scores[:, None] - scores) + np.diag(np.full(len(scores), np.inf))
    likelihoods = [
        special.logsumexp(-squared_distances / 2 / bandwidth**2, axis=1).mean() - np.log(bandwidth)
        for bandwidth in TIED_BANDWIDTH_GRID
    ]
    return pd.Series(
        {
            "leave one out": TIED_BANDWIDTH_GRID[np.argmax(likelihoods)],
            "leave all ties out": ParzenDensity.fit(scores[None], np.zeros(1)).bandwidths[0],
        },
        name="bandwidth",
    )


def load_timings(benchmark_name: str) -> pd.DataFrame:
    """Return one of the manual's timing tables as text, indexed by job."""
    path = get_project_root() / "book" / "manual" / "timings" / f"{benchmark_name}.csv"
    return pd.read_csv(path, index_col="Job", dtype=str)
