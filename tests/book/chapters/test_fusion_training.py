import numpy as np
import pytest
from scipy import stats

import rankcast as rc
from rankcast.metrics import Estimate
from rankcast_book.chapters.fusion_training import estimators, experiments
from rankcast_book.chapters.fusion_training.intervals import IntervalTable
from rankcast_book.recording import load_recorded_result

PUBLISHED_RATES = [0.1, 0.2, 0.3, 0.4, 0.5]


def build_indicators(error_counts, subject_count=500):
    return (np.arange(subject_count)[:, None] >= np.array(error_counts)).astype(float)


def test_mean_interval_matches_scipy_t_test():
    values = np.random.default_rng(0).normal(size=9)
    expected = stats.ttest_1samp(values, 0).confidence_interval(estimators.LEVEL)
    assert estimators.estimate_mean(values)[1:] == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("step", "expected"), [(-1, 1), (1, -1)])
def test_kendall_tau_is_conclusive_for_large_differences(step, expected):
    indicators = build_indicators([20, 60, 100, 140, 180][::step])
    estimate = estimators.estimate_kendall_tau(indicators, PUBLISHED_RATES, seed=0)
    assert estimate == pytest.approx((expected,) * 3)


def test_kendall_tau_interval_contains_zero_when_methods_differ_by_one_trial():
    indicators = build_indicators([5, 5, 5, 5, 4])
    estimate = estimators.estimate_kendall_tau(indicators, PUBLISHED_RATES, seed=0)
    assert estimate.lower < 0 < estimate.value


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_probe_correlation_interval_contains_simulated_value(correlation):
    scores = rc.simulate.correlated(400, 3, correlation)
    estimate = estimators.estimate_probe_correlation(scores, seed=0)
    assert estimate.lower < correlation < estimate.upper < estimate.lower + 0.1


def test_column_summary_counts_intervals_that_exclude_zero():
    estimates = {"a": Estimate(2, 1, 3), "b": Estimate(1, -1, 3), "c": Estimate(-2, -3, -1)}
    summary = IntervalTable("", "", {"gain": estimates}).summarize_column("gain")
    assert summary == "Gain: -2.00 to 2.00. Of 3 intervals, 1 above zero and 1 below."


def test_failed_enrolment_is_removed_for_every_method_and_matcher():
    rows = load_recorded_result("fusion-table").set_index("part")
    for pair in experiments.PAPER_PAIRS:  # only face matcher C has a failed enrolment
        assert set(rows.subjects[pair]) == {516 if "C" in pair else 517}
