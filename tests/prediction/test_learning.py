from itertools import pairwise

import numpy as np
import pytest

import rankcast as rc
from rankcast.prediction import RepeatedForecasts, repeat_forecast, run_learning_loop

INDEPENDENT = rc.simulate.independent(900)


@pytest.mark.parametrize("held_out", [False, True])
def test_pass_grows_subset_and_failure_grows_pilot(held_out):
    iterations = run_learning_loop(INDEPENDENT, 0.02, held_out=held_out).iterations
    assert (iterations[0].pilot_size, iterations[0].subset_size) == (50, 100)
    assert {iteration.passed for iteration in iterations} == {False, True}
    for before, after in pairwise(iterations):
        assert before.passed == (abs(before.predicted_rate - before.measured_rate) <= 0.02)
        assert (after.pilot_size == before.pilot_size) == before.passed
        assert after.subset_size > (before.subset_size if before.passed else after.pilot_size)


def test_loop_converges_on_independent_scores():
    result = run_learning_loop(INDEPENDENT)
    last = result.iterations[-1]
    assert (last.subset_size, last.measured_rate) == (900, pytest.approx(rc.cmc(INDEPENDENT)[1]))
    assert result.pilot_size == last.pilot_size and last.error <= 0.06


def test_held_out_subsets_share_no_subject_with_the_pilot():
    # Only the first pilot's own probes fail.
    matrix = INDEPENDENT.to_matrix() + 50 * np.eye(900)
    pilot_indices = INDEPENDENT.shuffle_subjects()[:50].astype(int)
    matrix[pilot_indices, pilot_indices] = -50
    scores = rc.ScoreSet.from_matrix(matrix)
    assert run_learning_loop(scores).iterations[0].measured_rate == 0.5
    assert run_learning_loop(scores, held_out=True).iterations[0].measured_rate == 1


def test_loop_exhausts_subjects_on_correlated_scores():
    result = run_learning_loop(rc.simulate.correlated(900))
    assert [iteration.pilot_size for iteration in result.iterations] == [
        50,
        100,
        200,
        300,
        400,
        600,
        800,
    ]
    assert result.pilot_size is None and "exhausted" in str(result)


def test_loop_rejects_initial_pilot_of_all_subjects():
    with pytest.raises(rc.InputError, match="initial_pilot_size"):
        run_learning_loop(INDEPENDENT.sample(50))


def test_bounds_are_the_extremes_of_the_runs():
    runs = RepeatedForecasts(np.array([[0.9, 0.5], [0.8, 0.7], [0.85, 0.6]]))
    assert (runs.lower.tolist(), runs.upper.tolist()) == ([0.8, 0.5], [0.9, 0.7])
    assert runs.contains([0.9, 0.71]).tolist() == [True, False]


def test_repeat_forecast_depends_only_on_seed():
    first, again, other = (repeat_forecast(INDEPENDENT, 40, [900], seed=s).rates for s in (0, 0, 1))
    assert np.array_equal(first, again) and len(np.unique([first, other])) == 14
