# %% [raw]
# # ASSIGNMENT CONFIG
# name: prediction-model
# config_file: otter.yml

# %% [markdown]
# # Assignment: rank probabilities for tied scores
#
# Wang and Bhanu's model assumes continuous scores. Many matchers return integers, so a
# non-mated score often equals the mated score. Here you extend the model to ties and to open-set
# search, using empirical distributions in place of fitted mixtures. Higher scores are better, and
# non-mated scores are independent draws from one distribution.
#
# Read the chapter on the prediction model first. Use NumPy and SciPy, but not `rankcast`.

# %% [markdown]
# Replace each `...` with your code, and keep the file name `prediction-model.ipynb`.
# `grader.check` runs one task's checks, and `rankcast grade prediction-model.ipynb` runs them all.

# %%
import numpy as np
from scipy import special, stats

# %% [raw]
# # BEGIN QUESTION
# name: tail_probabilities

# %% [markdown]
# ## 1. Empirical tail probabilities
#
# For each mated score, compute the fraction $a$ of the non-mated scores that are strictly higher,
# and the fraction $t$ that are equal. Neither array is sorted, and neither may be modified. Aim for
# $O((n + m) \log m)$ time.

# %% [raw]
# # BEGIN SOLUTION


# %%
def compute_tail_probabilities(mated_scores, non_mated_scores):
    """Return two arrays shaped like `mated_scores`: the fractions a and t."""
    # BEGIN SOLUTION
    ordered = np.sort(non_mated_scores)
    lower = np.searchsorted(ordered, mated_scores, side="left")
    upper = np.searchsorted(ordered, mated_scores, side="right")
    return 1 - upper / len(ordered), (upper - lower) / len(ordered)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_fractions_equal_direct_counts(np, compute_tail_probabilities):
    rng = np.random.default_rng(0)
    mated, non_mated = rng.integers(-2, 14, 40), rng.integers(0, 10, 300)
    original = non_mated.copy()
    higher, tied = compute_tail_probabilities(mated, non_mated)
    assert np.array_equal(non_mated, original), "The input was modified."
    assert np.allclose(higher, (non_mated > mated[:, None]).mean(1)), "a is wrong."
    assert np.allclose(tied, (non_mated == mated[:, None]).mean(1)), "t is wrong."


test_fractions_equal_direct_counts(np, compute_tail_probabilities)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: rank_probability

# %% [markdown]
# ## 2. The rank under random tie-breaking
#
# A gallery holds the mate and $N - 1$ other subjects. Each of those scores higher than the mate
# with probability $a$, and the same with probability $t$. Tied candidates are put in a uniformly
# random order. Compute exactly the probability that the mate is within rank $r$, for $N$ up to a
# million and $r$ up to 20.
#
# *Hint.* Give each candidate an independent uniform tie-breaker, and condition on the mate's. The
# integral that results is a sum of $r$ incomplete beta functions. Treat $t = 0$ separately.

# %% [raw]
# # BEGIN SOLUTION


# %%
def compute_rank_probability(higher, tied, gallery_size, rank):
    """Return P(rank of the mate <= `rank`) for the scalars a = `higher`, t = `tied`."""
    # BEGIN SOLUTION
    if tied == 0:
        return stats.binom.cdf(rank - 1, gallery_size - 1, higher)
    ranks = np.arange(1, min(rank, gallery_size) + 1)
    bounds = np.minimum([[higher], [higher + tied]], 1)
    lower, upper = special.betainc(ranks, gallery_size - ranks + 1, bounds)
    return (upper - lower).sum() / (gallery_size * tied)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_small_galleries_equal_enumeration(np, compute_rank_probability):
    from itertools import product

    for higher, tied, rank in product((0, 0.15, 0.5), (0, 0.2, 0.5), (1, 2, 5)):
        expected, probabilities = 0, np.array([higher, tied, 1 - higher - tied])
        for outcome in product(range(3), repeat=4):
            first_rank = outcome.count(0) + 1
            ranks = np.arange(first_rank, first_rank + outcome.count(1) + 1)
            expected += probabilities[list(outcome)].prod() * np.mean(ranks <= rank)
        actual = compute_rank_probability(higher, tied, 5, rank)
        message = f"a={higher}, t={tied}, N=5, r={rank}: {actual}, not {expected}."
        assert np.isclose(actual, expected), message


test_small_galleries_equal_enumeration(np, compute_rank_probability)


# %%
def test_large_galleries_equal_closed_forms(np, compute_rank_probability):
    all_tied = compute_rank_probability(0, 1, 10**6, 20)
    assert np.isclose(all_tied, 2e-5), "If all scores tie, the rank is uniform."
    rarely_tied = compute_rank_probability(1e-6, 2e-6, 10**6, 1)
    expected = (np.exp(-1) - np.exp(-3)) / 2
    assert np.isclose(rarely_tied, expected, rtol=1e-4), "Not the Poisson limit."


test_large_galleries_equal_closed_forms(np, compute_rank_probability)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: open_set_rates

# %% [markdown]
# ## 3. Open-set error rates
#
# A search returns its top candidate if that score is at least `threshold`. Compute, under the
# model, FPIR (a probe with no mate among the $N$ subjects gets a candidate) and FNIR (a probe whose
# mate is one of the $N$ subjects does not get the mate). Each mated score is equally likely.

# %% [raw]
# # BEGIN SOLUTION


# %%
def predict_open_set_rates(mated_scores, non_mated_scores, gallery_size, threshold):
    """Return (fpir, fnir)."""
    # BEGIN SOLUTION
    fpir = 1 - np.mean(non_mated_scores < threshold) ** gallery_size
    tails = np.transpose(compute_tail_probabilities(mated_scores, non_mated_scores))
    rank_one = [compute_rank_probability(a, t, gallery_size, 1) for a, t in tails]
    return fpir, 1 - np.mean((mated_scores >= threshold) * rank_one)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_open_set_rates_equal_enumeration(np, predict_open_set_rates):
    from itertools import product

    mated, non_mated = np.array([5, 2, 3, 7]), np.array([0, 3, 1, 5, 3])
    for threshold in (0, 3, 4, 6):
        fpir = np.mean([max(r) >= threshold for r in product(non_mated, repeat=3)])
        searches = product(mated, non_mated, non_mated)
        correct = [(s[0] == max(s) >= threshold) / s.count(s[0]) for s in searches]
        actual = predict_open_set_rates(mated, non_mated, 3, threshold)
        assert np.isclose(actual[0], fpir), f"FPIR is wrong at {threshold}."
        assert np.isclose(actual[1], 1 - np.mean(correct)), "FNIR is wrong."


test_open_set_rates_equal_enumeration(np, predict_open_set_rates)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: discussion
# manual: true

# %% [markdown]
# ## 4. Discussion (marked by hand)
#
# A common shortcut counts half of the ties as higher scores, and uses the model without ties at
# $a + t/2$. Plot both rank-1 probabilities against $N$. Which is larger, and why?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# The exact one. It is the mean of $(1 - a - tu)^{N-1}$ over a uniform $u$, and the shortcut
# evaluates that convex function at the mean of $u$, so Jensen's inequality applies. At $a = 0$ the
# exact probability decays as $1/(Nt)$, and the shortcut decays exponentially.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
