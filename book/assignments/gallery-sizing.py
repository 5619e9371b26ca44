# %% [raw]
# # ASSIGNMENT CONFIG
# name: gallery-sizing
# config_file: otter.yml

# %% [markdown]
# # Assignment: sizing a pilot with several probes for each subject
#
# The chapter's bounds assume independent probes. A second probe from an enrolled subject is cheaper
# than a new subject, but a subject who is hard to identify once tends to be hard again. Here you
# measure that dependence, and size a pilot exactly in spite of it.
#
# Read the chapter on gallery sizing first. Use NumPy and SciPy, but not `rankcast`.

# %% [markdown]
# Replace each `...` with your code, and keep the file name `gallery-sizing.ipynb`.
# `grader.check` runs one task's checks, and `rankcast grade gallery-sizing.ipynb` runs them all.

# %%
import numpy as np
from scipy import stats

# %% [raw]
# # BEGIN QUESTION
# name: design_effect

# %% [markdown]
# ## 1. The design effect
#
# A pilot has $n$ probes from $K$ subjects, and a rank-1 rate $\hat p$ over all probes. Subject $k$
# has $m_k$ probes, of which $c_k$ are correct. The cluster-robust variance of $\hat p$ is
#
# $$\frac{K}{K - 1} \cdot \frac{1}{n^2} \sum_k (c_k - m_k \hat p)^2.$$
#
# The design effect is its ratio to $\hat p (1 - \hat p) / n$. Compute it. Ids may be strings, in
# any order, and subjects may have different numbers of probes.

# %% [raw]
# # BEGIN SOLUTION


# %%
def estimate_design_effect(is_correct, subject_ids):
    """Return the design effect, from one boolean and one id for each probe."""
    # BEGIN SOLUTION
    rate, probe_count = np.mean(is_correct), len(is_correct)
    subject_indices = np.unique(subject_ids, return_inverse=True)[1]
    residuals = np.bincount(subject_indices, weights=is_correct - rate)
    correction = len(residuals) / (len(residuals) - 1)
    return correction * (residuals @ residuals) / (probe_count * rate * (1 - rate))
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_design_effect_equals_known_values(np, estimate_design_effect):
    is_correct = np.array([True, False, True, True, False, True])
    actual = estimate_design_effect(is_correct, np.array(list("bcbaab")))
    assert np.isclose(actual, 7 / 4), f"Unequal subjects: {actual}, not 1.75."
    outcomes = np.random.default_rng(0).random(50) < 0.7
    for copies in (1, 4):
        ids = np.tile(np.arange(50) * 7, copies)
        actual = estimate_design_effect(np.tile(outcomes, copies), ids)
        assert np.isclose(actual, copies * 50 / 49), f"{copies} copies: {actual}."


test_design_effect_equals_known_values(np, estimate_design_effect)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: risk

# %% [markdown]
# ## 2. The exact risk
#
# Each of $K$ subjects has a success probability drawn from a beta distribution with mean $p$, and
# gives $m$ probes that are independent given that probability. The correlation between two probes
# of one subject is $\rho = 1 / (\alpha + \beta + 1)$, with $0 \le \rho < 1$.
#
# Compute the risk $P(|\hat p - p| > \varepsilon)$ exactly, with no simulation and no normal
# approximation. An error that equals $\varepsilon$ to within $10^{-9}$ is acceptable.
#
# *Hint.* The distribution of a sum of independent counts is a convolution.

# %% [raw]
# # BEGIN SOLUTION


# %%
def compute_risk(subject_count, probes_per_subject, rate, correlation, tolerance):
    """Return the probability that the pilot's rate is off by over `tolerance`."""
    # BEGIN SOLUTION
    counts = np.arange(probes_per_subject + 1)
    if correlation == 0:
        subject_pmf = stats.binom.pmf(counts, probes_per_subject, rate)
    else:
        alpha, beta = np.array([rate, 1 - rate]) * (1 / correlation - 1)
        subject_pmf = stats.betabinom.pmf(counts, probes_per_subject, alpha, beta)
    pmf = np.ones(1)
    for _ in range(subject_count):
        pmf = np.convolve(pmf, subject_pmf)
    errors = np.abs(np.linspace(0, 1, len(pmf)) - rate)
    return pmf[errors > tolerance + 1e-9].sum()
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_risk_equals_enumeration_of_polya_urns(np, compute_risk):
    from itertools import product

    expected = 0
    for outcomes in product((0, 1), repeat=9):
        probability = 1
        for probes in np.reshape(outcomes, (3, 3)):
            urn = [1.2, 2.8]  # beta and alpha for p = 0.7 and rho = 0.2
            for outcome in probes:
                probability *= urn[outcome] / sum(urn)
                urn[outcome] += 1
        expected += probability * (abs(np.mean(outcomes) - 0.7) > 0.15)
    actual = compute_risk(3, 3, 0.7, 0.2, 0.15)
    assert np.isclose(actual, expected), f"Got {actual}, not {expected}."


test_risk_equals_enumeration_of_polya_urns(np, compute_risk)


# %%
def test_risk_without_dependence_is_binomial(np, compute_risk):
    from scipy.stats import binom

    expected = binom.cdf(149, 200, 0.8) + binom.sf(170, 200, 0.8)
    for design in ((50, 4, 0.8, 0), (200, 1, 0.8, 0.5)):
        actual = compute_risk(*design, 0.05)
        assert np.isclose(actual, expected), f"{design}: {actual}, not {expected}."


test_risk_without_dependence_is_binomial(np, compute_risk)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: subject_count

# %% [markdown]
# ## 3. The number of subjects
#
# Counts are integers, so the risk does not fall monotonically with $K$. Find the smallest $K$ for
# which every pilot of $K$ to `max_subject_count` subjects has a risk of at most `max_risk`. Return
# `None` if there is no such $K$.

# %% [raw]
# # BEGIN SOLUTION


# %%
def find_min_subject_count(
    probes_per_subject, rate, correlation, tolerance, max_risk, max_subject_count
):
    """Return the smallest K from which the risk stays at or below `max_risk`."""
    # BEGIN SOLUTION
    result = None
    for count in range(max_subject_count, 0, -1):
        risk = compute_risk(count, probes_per_subject, rate, correlation, tolerance)
        if risk > max_risk:
            break
        result = count
    return result
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_subject_count_follows_the_last_violation(np, find_min_subject_count):
    from scipy.stats import binom

    # Sizes are even, and 0.8 * size +- 0.1 * size gives the acceptable counts.
    sizes = 2 * np.arange(1, 61)
    acceptable = binom.cdf(9 * sizes // 10, sizes, 0.8)
    acceptable -= binom.cdf((7 * sizes - 1) // 10, sizes, 0.8)
    for max_risk in (0.05, 0.1, 0.2):
        expected = sizes[1 - acceptable > max_risk].max() // 2 + 1
        actual = find_min_subject_count(2, 0.8, 0, 0.1, max_risk, 60)
        assert actual == expected, f"Risk {max_risk}: {actual}, not {expected}."
    assert find_min_subject_count(2, 0.8, 0, 0.1, 0.05, 10) is None, (
        "Expected None."
    )
    correlated = find_min_subject_count(2, 0.8, 0.9, 0.1, 0.2, 60)
    assert correlated > 1.4 * expected, "Correlated probes need more subjects."


test_subject_count_follows_the_last_violation(np, find_min_subject_count)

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
# A subject costs ten times as much as a probe. For $p = 0.8$, $\rho = 0.3$, $\varepsilon = 0.05$
# and a risk of 5%, which $m$ is cheapest? Compare with the normal approximation.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# In the normal approximation $K$ is proportional to $(1 + (m - 1)\rho) / m$, and the cost to
# $K (10 + m)$. The minimum is at $m = \sqrt{10 (1 - \rho) / \rho}$, which is about 5. It is flat,
# so the discreteness of the exact risk can move the best $m$ by one or two.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
