from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import rankcast as rc

tied_matrices = arrays(float, (5, 5), elements=st.sampled_from([0, 1, 2, 3, np.nan])).filter(
    lambda matrix: not np.isnan(matrix).all()
)


def build_similarities(matrix, *ids, coverage="full", **options):
    return rc.ScoreSet.from_matrix(
        matrix, *ids, higher_is_better=True, coverage=coverage, **options
    )


def test_cmc_counts_a_two_way_tie_as_half():
    scores = rc.ScoreSet.from_matrix([[0.5, 0.5], [0.1, 0.9]])
    assert [rc.cmc(scores, ties)[1] for ties in ("lose", "expected", "win")] == [0.5, 0.75, 1]


@given(tied_matrices, st.permutations(range(5)), st.permutations(range(5)))
def test_no_rate_depends_on_the_order_of_rows_or_columns(matrix, rows, columns):
    shuffled = build_similarities(matrix[np.ix_(rows, columns)], rows, columns)
    np.testing.assert_allclose(rc.cmc(shuffled), rc.cmc(build_similarities(matrix)))
    np.testing.assert_allclose(
        rc.cmc_interval(shuffled), rc.cmc_interval(build_similarities(matrix))
    )


@given(tied_matrices, st.integers(1, 5), st.integers(1, 3))
def test_subgallery_rate_is_the_mean_over_every_subgallery(matrix, size, rank):
    scores = build_similarities(matrix)
    probabilities = []
    for probe, row in enumerate(scores.to_similarities()):
        for others in combinations(np.delete(row, probe), size - 1):
            above, tied = sum(o > row[probe] for o in others), others.count(row[probe])
            is_within_rank = [above + offset < rank for offset in range(tied + 1)]
            probabilities.append(np.mean(is_within_rank) * np.isfinite(row[probe]))
    assert rc.subgallery_rate(scores, size, rank)[0] == pytest.approx(np.mean(probabilities))


def test_subgallery_rate_rejects_a_larger_gallery():
    with pytest.raises(rc.InputError, match="forecast"):
        rc.subgallery_rate(build_similarities(np.eye(3)), 4)


def test_a_top_k_list_gives_ranks_up_to_k_and_nothing_that_needs_more():
    scores = build_similarities(
        [[9, 1, np.nan], [np.nan, 1, 2], [5, 4, np.nan]], coverage="candidates"
    )
    assert rc.cmc(scores).tolist() == pytest.approx([1 / 3, 2 / 3])
    for task in (rc.equal_error_rate, lambda s: rc.subgallery_rate(s, 2), lambda s: s.sample(2)):
        with pytest.raises(rc.InputError, match="top 2"):
            task(scores)


@pytest.mark.parametrize("error_count", [0, 20])
def test_cmc_interval_is_jeffreys_with_one_probe_per_subject(error_count):
    matrix = np.eye(100) * np.where(np.arange(100) < error_count, -1, 1)
    row = rc.cmc_interval(build_similarities(matrix)).iloc[0]
    expected = stats.beta.ppf([0.05, 0.95], 100.5 - error_count, error_count + 0.5)
    assert [row.lower, row.upper] == pytest.approx(expected, abs=0.008)


def test_repeating_each_probe_does_not_narrow_the_interval():
    scores = rc.simulate.independent(80, separation=2)
    repeated = scores.take(np.repeat(np.arange(80), 5))
    np.testing.assert_allclose(rc.cmc_interval(repeated), rc.cmc_interval(scores))


def test_find_hardest_probes_lists_the_worst_rank_first():
    scores = build_similarities([[9, 1, 2], [5, 3, 4], [1, 8, 7]], list("abc"))
    worst = rc.metrics.find_hardest_probes(scores, 2)
    assert worst[["subject", "rank", "best_non_mate"]].values.tolist() == [
        ["b", 3, "a"],
        ["c", 2, "b"],
    ]


@pytest.mark.parametrize("gallery_size", [4, 10**8])
def test_subgallery_indicators_of_lists_are_hypergeometric(gallery_size):
    scores = rc.ScoreSet.from_candidates(
        [[9, 8], [9, 8], [9, 8]], [[0, 1], [0, 1], [0, 1]], list("abc"), list("abcd"),
        higher_is_better=True, enrolled_count=gallery_size,
    )  # fmt: skip
    size = gallery_size // 2
    indicators = rc.metrics.compute_subgallery_rank_indicators(scores, np.array([size]))
    expected = [1, 1 - (size - 1) / (gallery_size - 1), 0]
    assert indicators[:, 0] == pytest.approx(expected, abs=1e-5)
