import numpy as np
import pandas as pd
import pytest

import rankcast as rc
from rankcast.forecasting.backtesting import draw_pilot


@pytest.fixture(scope="module")
def pilot():
    return rc.simulate.independent(200, separation=4)


@pytest.mark.parametrize(("rate", "rank"), [(0.97, 1), (0.7, 1), (0.9, 5)])
def test_largest_gallery_is_last_size_that_keeps_rate(pilot, rate, rank):
    result = rc.largest_gallery(pilot, rate, rank)
    for size, column in ((result.size, "rate"), (result.cautious, "lower")):
        at_size, beyond_size = rc.forecast(pilot, [size, size + 1], rank).table[column]
        assert at_size >= rate > beyond_size


def test_largest_gallery_matches_closed_form(pilot):
    result = rc.largest_gallery(pilot, 0.7)
    assert rc.simulate.true_rate(result.cautious, 4) > 0.7
    assert rc.simulate.true_rate(result.size, 4) == pytest.approx(0.7, abs=0.06)


def test_largest_gallery_of_small_pilot_needs_no_extrapolation():
    # The rate is 1 in a gallery of one, 5/6 in a gallery of two and 2/3 in a gallery of three.
    scores = rc.ScoreSet.from_matrix([[3, 1, 1], [1, 3, 1], [1, 4, 3]])
    assert rc.largest_gallery(scores, 0.8).size == 2
    with pytest.raises(rc.InputError, match="too small"):
        rc.largest_gallery(scores, 0.5)


def test_largest_gallery_reports_both_search_limits():
    matrix = rc.simulate.independent(40, separation=50).to_matrix()
    assert "search stops" in repr(rc.largest_gallery(rc.ScoreSet.from_matrix(matrix), 0.01))
    matrix[0, 0] = np.nan
    result = rc.largest_gallery(rc.ScoreSet.from_matrix(matrix), 0.99)
    assert (result.size, result.cautious) == (0, 0)


def test_plan_starts_at_current_widths_and_narrows(pilot):
    plan, rates = rc.pilot_plan(pilot, 20_000), rc.forecast(pilot, 20_000).table.iloc[0]
    errors = rc.forecast_threshold(pilot, 20_000, 0.01).table.iloc[0]
    assert plan["pilot_size"].tolist() == [200, 400, 800, 2000]
    assert plan["width"][0] == pytest.approx(rates["upper"] - rates["lower"])
    assert plan["fnir_width"][0] == pytest.approx(errors["fnir_upper"] - errors["fnir_lower"])
    assert (plan[["width", "fnir_width"]].diff().dropna() < 0).all(axis=None)


def test_pilot_as_large_as_gallery_leaves_only_sampling_error(pilot):
    row = rc.pilot_plan(pilot, 5000, [5000]).iloc[0]
    rate = rc.forecast(pilot, 5000).table["rate"][0]
    assert row["model_width"] == 0
    assert row["width"] == pytest.approx(2 * 1.645 * np.sqrt(rate * (1 - rate) / 5000), rel=0.02)


@pytest.mark.parametrize(("pilot_size", "distractor_count"), [(600, 0), (100, 1900)])
def test_plan_anticipates_widths_of_larger_real_pilots(pilot_size, distractor_count):
    scores, size, planned, measured = rc.load_dataset("spelling/trigram", 2000), 10_000, [], []
    for seed in range(6):
        options = {"distractor_counts": distractor_count, "fpir": 0.05}
        planned.append(rc.pilot_plan(scores.sample(100, seed), size, pilot_size, **options))
        larger = draw_pilot(scores, pilot_size, 0, seed, distractor_count)
        measured.append(rc.pilot_plan(larger, size, larger.gallery_size, fpir=0.05))
    planned, measured = (pd.concat(p)[["width", "fnir_width"]].mean() for p in (planned, measured))
    assert planned.tolist() == pytest.approx(measured.tolist(), rel=0.35)


def test_invalid_plan_raises(pilot):
    with pytest.raises(rc.InputError, match="between 0 and 1"):
        rc.largest_gallery(pilot, 95)
    with pytest.raises(rc.InputError, match="must be one integer"):
        rc.pilot_plan(pilot, [1000, 2000])
    with pytest.raises(rc.InputError, match="at least 20"):
        rc.pilot_plan(pilot, 1000, [5])
    with pytest.raises(rc.InputError, match="`distractor_counts`"):
        rc.pilot_plan(pilot, 1000, distractor_counts=-1)


def test_figures_draw_results(pilot):
    forecast, plan = rc.forecast(pilot, [100, 10_000]), rc.pilot_plan(pilot, 10_000)
    result = rc.largest_gallery(pilot, 0.7)
    curve, *_, marker = rc.plots.largest_gallery(result, forecast).axes[0].lines
    assert list(curve.get_ydata()) == list(forecast.table["rate"])
    assert marker.get_xydata().tolist() == [[result.size, 0.7]]
    assert list(rc.plots.pilot_plan(plan).axes[0].lines[0].get_ydata()) == list(100 * plan["width"])
