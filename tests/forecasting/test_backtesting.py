from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest

import rankcast as rc
from rankcast.forecasting.backtesting import draw_pilot, summarize_pilots


@pytest.fixture(scope="module")
def scores():
    return rc.simulate.correlated(200, separation=2)


def test_backtest_row_has_forecast_and_both_measured_rates(scores):
    table = rc.backtest(scores, [30, 60], repeats=2, methods=["pooled", "kde"], seed=5).table
    row, pilot = table.iloc[-1], draw_pilot(scores, 60, 1, 5)
    is_rank_one = scores.to_matrix().argmax(axis=1) == np.arange(200)
    assert len(table) == 8
    assert table["rate"].nunique() == 8
    assert row["rate"] == rc.forecast(pilot, 200, method="kde").table["rate"][0]
    assert row["actual"] == pytest.approx(is_rank_one[pilot.subjects.astype(int)].mean())
    assert row["overall"] == pytest.approx(is_rank_one.mean())


def test_summarize_pilots_matches_hand_computed_values():
    pilots = pd.DataFrame(
        {
            "method": ["default", "default", "baseline"],
            "rate": [0.8, 0.5, 0.6],
            "lower": [0.7, 0.4, np.nan],
            "upper": [0.9, 0.8, np.nan],
            "actual": [0.7, 0.6, 0.6],
            "overall": 0.5,
        }
    )
    default, baseline = summarize_pilots(pilots, ["method"]).drop(columns="method").to_numpy()
    assert default == pytest.approx([2, 0.1, 0, 0.045**0.5, 0.5, 0.3])
    assert baseline == pytest.approx([1, 0, 0, 0.1, np.nan, np.nan], nan_ok=True)


def test_backtest_is_identical_with_workers(scores):
    serial = rc.backtest(scores, 30, repeats=3)
    with joblib.parallel_config("threading", n_jobs=2):
        pd.testing.assert_frame_equal(rc.backtest(scores, 30, repeats=3).table, serial.table)
    assert serial.summary["coverage"].notna().tolist() == [True] + [False] * 7
    assert len(rc.plots.backtest(serial).legends[0].texts) == 9


def test_backtest_omits_oversized_pilots_with_note(scores):
    result = rc.backtest(scores, repeats=1, methods="pooled")
    assert result.summary["pilot_size"].tolist() == [50, 100]
    assert "Pilots of 300 were left out" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pilot_sizes": [150]}, "at least 225"),
        ({"pilot_sizes": [5]}, "at least 20"),
        ({"repeats": 0}, "`repeats` must be an integer"),
        ({"methods": ["guess"]}, "classexreg"),
        ({"distractor_count": -1}, "`distractor_count`"),
        ({"distractor_count": 100}, "at least 225"),
        ({"level": 90}, "between 0 and 1"),
    ],
)
def test_backtest_rejects_invalid_arguments(scores, options, message):
    with pytest.raises(rc.InputError, match=message):
        rc.backtest(scores, **options)


def test_backtest_rejects_candidate_lists(scores):
    with pytest.raises(rc.InputError, match="top 5"):
        rc.backtest(replace(scores, top_k=5))


def test_distractors_are_enrolled_without_their_probes(scores):
    pilot = draw_pilot(scores, 30, 0, 5, distractor_count=70)
    assert (pilot.probe_count, pilot.gallery_size) == (30, 100)
    assert set(pilot.probe_ids) == set(draw_pilot(scores, 30, 0, 5).probe_ids)
    row = rc.backtest(scores, 30, 1, "pooled", seed=5, distractor_count=70).table.iloc[0]
    is_rank_one = scores.to_matrix().argmax(axis=1) == np.arange(200)
    assert row["rate"] == rc.forecast(pilot, 200, method="pooled").table["rate"][0]
    assert row["actual"] == pytest.approx(is_rank_one[pilot.probe_ids.astype(int)].mean())
