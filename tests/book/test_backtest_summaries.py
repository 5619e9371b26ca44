import numpy as np
import pandas as pd
import pytest

import rankcast as rc
from rankcast.metrics import compute_rank_indicators
from rankcast_book.chapters.forecasts import summaries
from rankcast_book.chapters.forecasts.experiments import Truth, truncate_to_candidates


def test_truth_matches_open_set_rates():
    matrix = rc.simulate.correlated(200, separation=3).to_matrix().astype(np.float32)
    scores = rc.ScoreSet.from_matrix(matrix)
    arrays = scores.outcomes.mated_scores, scores.outcomes.best_non_mate
    truth = Truth(200, *arrays, compute_rank_indicators(scores))
    threshold = truth.find_threshold(0.1)
    expected = rc.open_set(scores, threshold).iloc[0]
    assert truth.compute_fpir(threshold) == pytest.approx(expected["fpir"]) == 0.1
    assert truth.compute_fnir(threshold) == pytest.approx(expected["fnir"])


def test_truncate_to_candidates_keeps_cmc_up_to_list_length():
    scores = rc.simulate.correlated(60, separation=1)
    lists = truncate_to_candidates(scores, 5)
    assert lists.gallery_size == 60
    assert rc.cmc(lists)[:5].tolist() == pytest.approx(rc.cmc(scores)[:5].tolist())


def test_best_baseline_comparison_matches_hand_computed_rmse():
    pilots = pd.DataFrame(
        {"dataset": ["a", "a", "b"], "actual": 0.5, "rate": [0.51, 0.49, 0.57]}
        | dict.fromkeys(summaries.BASELINES, 0.9)
        | {"kde": 0.6}
    )
    result = summaries.compare_with_best_baseline(pilots)
    assert result["best_baseline"] == "kde"
    expected = {"rmse": 0.05, "ratio": 0.5, "ratio_lower": 0.1, "ratio_upper": 0.7}
    assert result[list(expected)].to_dict() == pytest.approx(expected)


def test_bootstrap_includes_variation_within_a_set():
    values = pd.DataFrame({"error": np.random.default_rng(0).normal(size=100)})
    samples = summaries.bootstrap_means(values.assign(dataset="a"), values)
    assert samples.std() == pytest.approx(values["error"].std() / 10, rel=0.1)
