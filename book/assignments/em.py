# %% [raw]
# # ASSIGNMENT CONFIG
# name: em
# config_file: otter.yml

# %% [markdown]
# # Assignment: EM for censored scores
#
# Many matchers report a fixed lower bound, such as 0, in place of any score below it. Fitting a
# Gaussian mixture to the reported values wastes a component on that spike, and dropping them biases
# the fit. Here you treat them as left-censored observations, and derive EM for that model.
#
# The data are the scores above `bound`, and `censored_count`, the number of the others. A mixture
# is a tuple `(weights, means, stds)` of arrays. Read the chapter on EM first. Use NumPy and SciPy,
# but not `rankcast` or scikit-learn.

# %% [markdown]
# Replace each `...` with your code, and keep the file name `em.ipynb`.
# `grader.check` runs one task's checks, and `rankcast grade em.ipynb` runs them all.

# %%
import numpy as np
from scipy import special, stats

# %% [raw]
# # BEGIN QUESTION
# name: log_likelihood

# %% [markdown]
# ## 1. The log-likelihood
#
# An observed score contributes the mixture's density, and a censored one contributes the mixture's
# probability of lying below the bound. Compute the total log-likelihood. It must stay finite 100
# standard deviations from every mean.

# %% [raw]
# # BEGIN SOLUTION


# %%
def compute_log_likelihood(scores, censored_count, bound, mixture):
    """Return the log-likelihood of all the observations, censored ones included."""
    # BEGIN SOLUTION
    weights, means, stds = mixture
    log_densities = np.log(weights) + stats.norm.logpdf(
        scores[:, None], means, stds
    )
    log_masses = np.log(weights) + stats.norm.logcdf(bound, means, stds)
    observed_term = special.logsumexp(log_densities, axis=1).sum()
    return observed_term + censored_count * special.logsumexp(log_masses)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_log_likelihood_equals_known_values(np, compute_log_likelihood):
    from statistics import NormalDist

    first, second = NormalDist(0, 1), NormalDist(3, 2)
    mixture = np.array([0.3, 0.7]), np.array([0.0, 3.0]), np.array([1.0, 2.0])
    likelihood = (0.3 * first.cdf(-0.5) + 0.7 * second.cdf(-0.5)) ** 3
    for score in (0.2, 4.0):
        likelihood *= 0.3 * first.pdf(score) + 0.7 * second.pdf(score)
    actual = compute_log_likelihood(np.array([0.2, 4.0]), 3, -0.5, mixture)
    assert np.isclose(actual, np.log(likelihood)), f"Got {actual}."
    standard = np.ones(1), np.zeros(1), np.ones(1)
    actual = compute_log_likelihood(np.array([100.0]), 1, -100.0, standard)
    assert np.isclose(actual, -10006.443, rtol=1e-6), "Work with logarithms."


test_log_likelihood_equals_known_values(np, compute_log_likelihood)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: em_step

# %% [markdown]
# ## 2. One EM step
#
# For a censored observation, both the component and the value are latent. Derive the E-step: each
# component's responsibility for it, and its conditional mean and variance under that component,
# which are those of a truncated normal distribution. Then derive the M-step, and implement both.

# %% [raw]
# # BEGIN SOLUTION


# %%
def run_em_step(scores, censored_count, bound, mixture):
    """Return the mixture after one E-step and one M-step."""
    # BEGIN SOLUTION
    weights, means, stds = mixture
    log_densities = np.log(weights) + stats.norm.logpdf(
        scores[:, None], means, stds
    )
    responsibilities = special.softmax(log_densities, axis=1)
    z = (bound - means) / stds
    log_masses = stats.norm.logcdf(z)
    censored = censored_count * special.softmax(np.log(weights) + log_masses)
    mills_ratio = np.exp(stats.norm.logpdf(z) - log_masses)
    tail_means = means - stds * mills_ratio
    tail_variances = stds**2 * (1 - z * mills_ratio - mills_ratio**2)

    counts = responsibilities.sum(axis=0) + censored
    means = (scores @ responsibilities + censored * tail_means) / counts
    squares = (responsibilities * (scores[:, None] - means) ** 2).sum(axis=0)
    squares += censored * (tail_variances + (tail_means - means) ** 2)
    return counts / counts.sum(), means, np.sqrt(squares / counts)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_step_equals_ordinary_em_on_imputed_scores(np, run_em_step):
    from scipy.stats import norm

    scores = np.random.default_rng(0).gamma(2, 1.5, 200)
    mixture = np.array([0.6, 0.4]), np.array([0.5, 3.0]), np.array([1.0, 2.0])
    # Quadrature: spread the censored observations over a grid below the bound.
    values = np.r_[scores, -np.arange(0.0005, 15, 0.001)][:, None]
    masses = mixture[0] * norm.pdf(values, mixture[1], mixture[2])
    masses[:200] /= masses[:200].sum(axis=1, keepdims=True)
    masses[200:] *= 120 / masses[200:].sum()
    means = (masses * values).sum(0) / masses.sum(0)
    stds = np.sqrt((masses * (values - means) ** 2).sum(0) / masses.sum(0))
    actual = run_em_step(scores, 120, 0.0, mixture)
    assert np.allclose(actual[0], masses.sum(0) / 320, atol=1e-4), "Wrong weights."
    assert np.allclose(actual[1], means, atol=1e-4), "Wrong means."
    assert np.allclose(actual[2], stds, atol=1e-4), "Wrong standard deviations."


test_step_equals_ordinary_em_on_imputed_scores(np, run_em_step)


# %%
def test_step_without_censoring_gives_sample_moments(np, run_em_step):
    scores = np.random.default_rng(1).normal(70, 2, 50)
    actual = run_em_step(scores, 0, 5.0, (np.ones(1), np.full(1, 65.0), np.ones(1)))
    expected = [1, scores.mean(), scores.std()]
    assert np.allclose(np.ravel(actual), expected), f"Got {actual}."


test_step_without_censoring_gives_sample_moments(np, run_em_step)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: fit

# %% [markdown]
# ## 3. Iterate to convergence
#
# Repeat the step until it raises the log-likelihood by less than `tolerance`. Return the last
# mixture, and the log-likelihoods of the initial mixture and of each later one.

# %% [raw]
# # BEGIN SOLUTION


# %%
def fit_censored_mixture(scores, censored_count, bound, mixture, tolerance):
    """Return (mixture, log_likelihoods), starting from `mixture`."""
    # BEGIN SOLUTION
    data = scores, censored_count, bound
    history = [compute_log_likelihood(*data, mixture)]
    while len(history) < 2 or history[-1] - history[-2] >= tolerance:
        mixture = run_em_step(*data, mixture)
        history.append(compute_log_likelihood(*data, mixture))
    return mixture, history
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_fit_recovers_a_mostly_censored_component(np, fit_censored_mixture):
    rng = np.random.default_rng(2)
    sample = np.r_[rng.normal(1, 1, 3000), rng.normal(7, 1.5, 1000)]
    initial = np.full(2, 0.5), np.array([2.0, 5.0]), np.full(2, 2.0)
    scores = sample[sample > 1.2]
    arguments = scores, len(sample) - len(scores), 1.2, initial, 1e-4
    mixture, history = fit_censored_mixture(*arguments)
    gains = np.diff(history)
    assert gains.min() > -1e-8, "EM never lowers the log-likelihood."
    assert gains[-1] < 1e-4 <= gains[:-1].min(), "The stopping rule is wrong."
    expected = [[0.75, 0.25], [1, 7], [1, 1.5]]
    assert np.allclose(mixture, expected, atol=0.1), f"Got {mixture}."


test_fit_recovers_a_mostly_censored_component(np, fit_censored_mixture)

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
# Fit one simulated sample with the bound at several quantiles, and count the iterations. Why does
# EM slow down as more of the scores are censored?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# EM converges linearly, at a rate equal to the largest fraction of missing information. A censored
# score is imputed from the current parameters, so it pulls the next estimate towards the current
# one. As the censored fraction of a component approaches 1, so does the rate.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
