import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from scipy import special, stats

import rankcast as rc
from rankcast.forecasting.baselines.methods import METHODS
from rankcast.forecasting.intervals import RateEstimate
from rankcast.metrics.resampling import resample_rates


def forecast_rates(scores, sizes, rank=1, **options):
    return rc.forecast(scores, sizes, rank, **options).table[["rate", "lower", "upper"]].to_numpy()


def from_similarities(matrix):
    return rc.ScoreSet.from_matrix(matrix, higher_is_better=True)


def test_rate_inside_pilot_is_mean_over_all_subgalleries():
    matrix = np.random.default_rng(1).normal(size=(6, 6)) + np.eye(6)
    indicators = [
        matrix[i, i] > matrix[i, list(others)].max()
        for i in range(6)
        for others in combinations(set(range(6)) - {i}, 2)
    ]
    assert forecast_rates(from_similarities(matrix), 3)[0, 0] == pytest.approx(np.mean(indicators))


@pytest.mark.parametrize("rank", [1, 10])
@pytest.mark.parametrize("correlation", [0, 0.5])
def test_gaussian_rates_match_closed_form(rank, correlation):
    sizes = [3000, 30_000, 10**6]
    expected = np.array([rc.simulate.true_rate(size, 3, correlation, rank) for size in sizes])
    pilots = [rc.simulate.correlated(300, 3, correlation, seed) for seed in range(8)]
    rate, lower, upper = np.transpose([forecast_rates(p, sizes, rank) for p in pilots], (2, 0, 1))
    assert np.all(np.abs(rate.mean(axis=0) - expected) < [0.03, 0.05, 0.1])
    assert np.mean((lower <= expected) & (expected <= upper)) >= 0.8


def test_spelling_error_is_small_and_below_wang_bhanu():
    scores = rc.load_dataset("spelling/jaro-winkler", 3000)
    default_error, baseline_error = rc.backtest(scores, 100, 10, ["default", "wang-bhanu"]).summary[
        "error"
    ]
    assert default_error < min(0.04, baseline_error)


@pytest.mark.parametrize(
    ("transform", "separation", "size", "tolerance"),
    [
        pytest.param(special.ndtr, 3, 10_000, 0.05, id="p-value"),
        pytest.param(lambda s: np.exp(5 * s), 3, 10_000, 0.05, id="odds"),
        pytest.param(lambda s: special.softmax(4 * s, axis=1), 3, 10_000, 0.05, id="softmax"),
        pytest.param(
            lambda s: stats.rankdata(s).reshape(s.shape), 5, 30_000, 0.08, id="percentile"
        ),
        pytest.param(lambda s: (s + 10) * (s > 2.3), 5, 20_000, 0.06, id="cutoff-2.3"),
        pytest.param(lambda s: (s + 10) * (s > 3), 5, 20_000, 0.06, id="cutoff-3"),
    ],
)
def test_monotone_transform_keeps_closed_form_rate(transform, separation, size, tolerance):
    matrices = [rc.simulate.independent(300, separation, seed).to_matrix() for seed in range(8)]
    rates = [forecast_rates(from_similarities(transform(m)), size)[0, 0] for m in matrices]
    assert np.mean(rates) == pytest.approx(rc.simulate.true_rate(size, separation), abs=tolerance)


@pytest.mark.parametrize(
    "normalize",
    [
        lambda s: (s - s.min(axis=1, keepdims=True)) / np.ptp(s, axis=1, keepdims=True),
        lambda s: (s / s.max(axis=1, keepdims=True)).round(2),
        lambda s: s - s.max(axis=1, keepdims=True),
        lambda s: stats.rankdata(s, axis=1),
    ],
    ids=["min-max", "division", "subtraction", "rank"],
)
def test_scores_normalized_per_probe_raise(normalize):
    scores = from_similarities(normalize(10 + rc.simulate.independent(100, 4).to_matrix()))
    assert forecast_rates(scores, 100)[0, 0] == rc.cmc(scores)[1]
    with pytest.raises(rc.InputError, match="normalized per probe"):
        rc.forecast(scores, 1000)


def test_error_free_pilot_does_not_imply_error_free_gallery():
    pilot = rc.simulate.independent(100, separation=5.5, seed=0)
    assert rc.cmc(pilot)[1] == 1
    (_, pilot_lower, _), (rate, lower, upper) = forecast_rates(pilot, [100, 100_000])
    assert pilot_lower < 1 and rate < 0.97
    assert lower < rc.simulate.true_rate(100_000, 5.5) < upper


def test_large_separation_keeps_rate_near_one():
    rate, lower, upper = forecast_rates(rc.simulate.independent(200, separation=12), 10**6)[0]
    assert lower < 0.995 < rate <= upper == pytest.approx(1)


def test_mate_tied_with_all_subjects_has_chance_rate():
    rates = forecast_rates(from_similarities(np.ones((50, 50))), [50, 500])[:, 0]
    assert rates == pytest.approx([1 / 50, 1 / 500], abs=0.002)


def test_missing_mates_and_failed_enrolments_stay_false_negatives():
    matrix = rc.simulate.independent(50, separation=30).to_matrix()
    matrix[:, 0], matrix[1, 1] = -100, np.nan
    rates = forecast_rates(rc.ScoreSet.from_matrix(matrix), [1, 50, 100], rank=100)[:, 0]
    assert rates == pytest.approx(48 / 50)


def test_result_does_not_depend_on_other_requested_sizes():
    scores, sizes = rc.simulate.independent(60), [1, 20, 60, 61, 10**4, 10**9]
    expected = np.vstack([forecast_rates(scores, size) for size in sizes])
    assert forecast_rates(scores, sizes[::-1])[::-1] == pytest.approx(expected)


def test_interval_widens_with_gallery_size_and_level():
    scores, sizes = rc.simulate.independent(300, separation=4.5), [300, 3000, 30_000, 300_000]
    narrow, wide = (np.ptp(forecast_rates(scores, sizes, level=x), axis=1) for x in (0.9, 0.99))
    assert np.all(np.diff(narrow) > 0) and np.all(wide > narrow)


def test_repeated_probes_do_not_narrow_interval():
    scores = rc.simulate.independent(80)
    repeated = scores.take(np.tile(np.arange(80), 4))
    assert forecast_rates(repeated, [40, 80]) == pytest.approx(forecast_rates(scores, [40, 80]))


def test_interval_at_pilot_size_is_jeffreys():
    scores = rc.simulate.independent(200, separation=3)
    correct_count = round(200 * rc.cmc(scores)[1])
    expected = stats.beta.interval(0.9, correct_count + 0.5, 200 - correct_count + 0.5)
    assert forecast_rates(scores, 200)[0, 1:] == pytest.approx(expected)


def test_sampling_width_matches_subject_bootstrap():
    rng = np.random.default_rng(0)
    subject_indices = rng.integers(60, size=200)
    values = rng.random(60)[subject_indices] * rng.random(200)
    draws = resample_rates(values[:, None], np.ones(200), subject_indices, seed=0)
    estimate = RateEstimate(values, subject_indices, values.mean(), values.mean())
    expected_width = np.ptp(np.quantile(draws, [0.05, 0.95]))
    assert np.ptp(estimate.compute_interval(0.9)) == pytest.approx(expected_width, rel=0.05)


def test_notes_report_requests_outside_validated_range():
    scores = rc.simulate.independent(100)
    assert rc.forecast(scores, 10**6).notes == ()
    assert "beyond the validated range" in rc.forecast(scores, 10**7).notes[0]
    assert "below the validated range" in rc.forecast(scores.sample(25), 100).notes[-1]
    assert "are missing" in rc.forecast(rc.simulate.ragged(100), 5000).notes[-1]


@pytest.mark.parametrize("method", ["wang-bhanu", "log-linear"])
def test_baseline_method_gives_its_rates_without_interval(method):
    scores = rc.simulate.independent(60)
    table = forecast_rates(scores, [100, 1000], method=method)
    assert table[:, 0] == pytest.approx(METHODS[method](scores, np.array([100, 1000]), 1, 0))
    assert np.isnan(table[:, 1:]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gallery_sizes": []}, "`gallery_sizes` must be a number"),
        ({"gallery_sizes": 10.5}, "`gallery_sizes` must be an integer"),
        ({"gallery_sizes": 10**9 + 1}, "1,000,000,000"),
        ({"rank": 0}, "`rank` must be an integer"),
        ({"rank": 10**5}, "at most 10,000"),
        ({"level": 90}, "between 0 and 1"),
        ({"method": "guess"}, "one of default, wang-bhanu"),
    ],
)
def test_invalid_argument_raises(options, message):
    with pytest.raises(rc.InputError, match=message):
        rc.forecast(rc.simulate.independent(30), **{"gallery_sizes": 1000} | options)


def test_small_pilot_raises():
    with pytest.raises(rc.InputError, match="needs at least 20"):
        rc.forecast(rc.simulate.independent(10), 11)


def test_forecast_imports_no_heavy_library():
    code = (
        "import sys, rankcast as rc; rc.forecast(rc.simulate.independent(50), 1000);"
        "print(*{'torch', 'numba', 'sklearn', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
