import numpy as np
import pytest
from scipy import stats

import rankcast as rc
from rankcast import simulate


def test_true_rate_matches_closed_forms():
    assert simulate.true_rate(2, 1.5) == pytest.approx(stats.norm.cdf(1.5 / np.sqrt(2)))
    assert simulate.true_rate(50, 0, rank=5) == pytest.approx(0.1)


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_simulated_scores_have_their_true_rate(correlation):
    scores = simulate.correlated(2000, 2, correlation)
    expected = simulate.true_rate(100, 2, correlation)
    assert rc.subgallery_rate(scores, 100)[0] == pytest.approx(expected, abs=0.025)


def test_two_groups_puts_the_poor_group_first():
    mated = np.diag(simulate.two_groups(1000, good=5, poor=1, share=0.3).to_matrix())
    assert [mated[:300].mean(), mated[300:].mean()] == pytest.approx([1, 5], abs=0.2)


def test_ragged_trials_keep_their_mates():
    matrix = simulate.ragged(300, missing=0.4).to_matrix()
    assert np.isnan(matrix).mean() == pytest.approx(0.4, abs=0.04)
    assert not np.isnan(np.diag(matrix)).any()


def test_two_matchers_are_uncorrelated():
    first, second = (scores.to_matrix().ravel() for scores in simulate.two_matchers(300))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
