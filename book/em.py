# %% [markdown]
# # EM: learning the score distributions
#
# [The prediction model](prediction-model.py) needs two densities, and a pilot gives only two lists
# of scores. How do we estimate a density without choosing its shape by eye? We fit a Gaussian
# mixture with the **expectation-maximisation (EM)** algorithm, and select its number of components
# by minimum message length. The fit is good where there are scores, and an extrapolation beyond
# them.
#
# **Learning objectives.** After this chapter you can:
#
# - implement the E-step and the M-step for a Gaussian mixture;
# - select the number of components with a penalised likelihood;
# - explain why tied scores make the likelihood unbounded, and bound the variance to prevent it;
# - say which part of a fitted tail the data supports.

# %% tags=["parameters"]
dataset = "spelling"  # a data set's name, or a score file
subjects = 2000  # use at most so many, as the paper did
seed = 0

# %%
import numpy as np
from scipy import stats

import rankcast as rc
from rankcast import prediction
from rankcast_book.chapters import wang_bhanu
from rankcast_book.chapters.em import figures, results
from rankcast_book.recording import describe_provenance, load_recorded_result
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
)

# %% [markdown]
# ## Gaussian mixtures
#
# Suppose that each score comes from one of $c$ **components**, such as clear prints and smudged
# ones. Component $i$ is chosen with probability $\pi_i$, its **weight**. The score then has the
# normal density $q_i$ with mean $\mu_i$ and variance $\sigma_i^2$. The scores' density is the
# **Gaussian mixture**
#
# $$
# q(x) = \sum_{i=1}^{c} \pi_i q_i(x). \qquad (9)
# $$
#
# The equation numbers are [Wang and Bhanu's](manual/references.md), who write $f$ for $q$. Their
# eq. 10 and 11 name the vector of all weights, means and variances. Here are scores from a known
# mixture.

# %%
true_mixture = results.TRUE_MIXTURE
x = true_mixture.sample(results.SAMPLE_SIZE, seed)
display_figure(
    figures.plot_mixture_fit(x, true_mixture),
    f"{len(x):,} simulated scores, and the mixture that generated them.",
    alt="A histogram with two modes, under two normal densities and their sum.",
)

# %% [markdown]
# ## The EM algorithm
#
# We want the **maximum-likelihood** mixture for the scores $x_1, \dots, x_m$: the one with the
# largest log-likelihood $\sum_j \ln q(x_j)$.
#
# If each score's component were known, we would take each component's fraction, mean and variance.
# Eq. 12 is the **complete-data log-likelihood**, with those latent labels known. Conversely, if the
# mixture were known, Bayes' rule would give the posterior probability, or **responsibility**, that
# component $i$ generated score $j$:
#
# $$
# \tau_{ji} = \frac{\pi_i q_i(x_j)}{q(x_j)}. \qquad (13)
# $$
#
# EM starts from an initial mixture and alternates. The **E-step** computes eq. 13. The **M-step**
# (eq. 14) maximises the expected complete-data log-likelihood, in which score $j$ belongs to
# component $i$ with weight $\tau_{ji}$. Write $m_i = \sum_j \tau_{ji}$ for the component's
# **support**. The maximum is at
#
# $$
# \pi_i = \frac{m_i}{m}, \qquad (15)
# $$
#
# $$
# \mu_i = \frac{1}{m_i} \sum_j \tau_{ji} x_j, \qquad
# \sigma_i^2 = \frac{1}{m_i} \sum_j \tau_{ji} (x_j - \mu_i)^2.
# $$
#
# In the code, `tau` has a row for each score and a column for each component. Leave `penalty` at 0
# until the next section.


# %%
def run_em_step(x, mixture, penalty=0):
    terms = mixture.weights * stats.norm.pdf(
        x[:, None], mixture.means, mixture.stds
    )
    tau = terms / terms.sum(axis=1, keepdims=True)  # E-step, eq. 13
    tau = tau[:, tau.sum(axis=0) > penalty]
    support = tau.sum(axis=0)  # M-step
    means = x @ tau / support
    variances = (tau * (x[:, None] - means) ** 2).sum(axis=0) / support
    # from_components normalises the weights to sum to 1, which gives eq. 15.
    return prediction.Mixture.from_components(
        support - penalty, means, variances**0.5
    )


# %% [markdown]
# No iteration can lower the log-likelihood, so EM converges to a local maximum or a saddle point.

# %%
fits = [prediction.Mixture.from_components([0.5, 0.5], means=[0, 3], stds=[1, 1])]
for _ in range(200):
    fits.append(run_em_step(x, fits[-1]))
trace = {f"iteration {index}": fits[index] for index in (0, 1, 10, 200)}
display_table(
    results.compare_fits(x, seed, trace),
    "Our iterations, the library's fit and the true mixture. A maximum-likelihood fit has a "
    "slightly higher log-likelihood on its sample than the true mixture has (simulated data).",
    "{:,.2f}",
    anchor="em-convergence",
)

# %% [markdown]
# ## EM with an unknown number of components
#
# One more component always fits at least as well, so the log-likelihood cannot select $c$. The
# paper's eq. 16 adds a penalty, for which it cites [Figueiredo and Jain](manual/references.md).
# Their criterion is **minimum message length (MML)**: the length of a code that first describes the
# mixture, and then the scores given the mixture. With two parameters in each component, it is
#
# $$
# \sum_{i=1}^{c} \ln\frac{m \pi_i}{12} + \frac{c}{2} \ln\frac{m}{12} + \frac{3c}{2}
# \; - \; \sum_{j} \ln q(x_j).
# $$
#
# The first three terms encode each weight, mean and variance to the precision that $m$ scores can
# determine. The last is the negative log-likelihood. The unit is the nat, the natural-logarithm
# analogue of the bit. The search has three parts.
#
# 1. Start with many components.
# 2. Run EM with $\pi_i \propto \max(0, m_i - 1)$ in place of eq. 15. The penalty is half the number
#    of a component's parameters, and acts as a sparse Dirichlet prior on the weights. A component
#    with a support of one score or less is **annihilated**.
# 3. At convergence, note the message length, remove the component of least weight, and repeat.
#    Return the mixture with the shortest message.


# %%
def compute_message_length(x, mixture):
    m, c = len(x), len(mixture)
    cost = (
        np.log(m * mixture.weights / 12).sum() + c / 2 * np.log(m / 12) + 3 * c / 2
    )
    return cost - mixture.compute_log_density(x).sum()


def run_em(x, mixture, tolerance=0.01):
    length = np.inf
    for _ in range(300):
        mixture = run_em_step(x, mixture, penalty=1)
        previous_length, length = length, compute_message_length(x, mixture)
        if abs(previous_length - length) < tolerance:
            break
    return mixture, length


def search_component_counts(x, max_count):
    means = np.quantile(x, (np.arange(max_count) + 0.5) / max_count)
    components = np.broadcast_arrays(1, means, x.std() / 3)
    lengths = {}
    while len(components[0]):
        mixture, length = run_em(x, prediction.Mixture.from_components(*components))
        lengths[len(mixture)] = length
        components = [mixture.weights, mixture.means, mixture.stds]
        components = np.delete(components, mixture.weights.argmin(), axis=1)
    return lengths


lengths = search_component_counts(x, max_count=6)
candidates = prediction.search_mixtures(x, max_components=6, seed=seed)
library_lengths = {len(c.mixture): c.message_length for c in candidates}

# %% tags=["remove-input"]
count, library_count = (
    min(each, key=each.get) for each in (lengths, library_lengths)
)
display_figure(
    figures.plot_message_lengths(
        {"from scratch": lengths, "library": library_lengths}
    ),
    f"The search runs from right to left. Our search selects {count} components at "
    f"{lengths[count]:,.1f} nats, and the library's {library_count} at "
    f"{library_lengths[library_count]:,.1f}. The true mixture has {len(true_mixture)}. The "
    "vertical scale is logarithmic above 10 (simulated data).",
    alt="Message length against the number of components, for two searches.",
)

# %% [markdown]
# The library's search differs in two ways. Like Figueiredo and Jain's, it is **component-wise**: it
# repeats the E-step after updating each component, so an annihilated component's support passes to
# the others at once. And in part 3 it also tries merging the two closest components into one with
# their joint mean and variance, then continues from the shorter message.
#
# ## Ties, failures and millions of scores
#
# Real scores need three more steps.
#
# - **Ties.** A component can collapse onto a repeated score, where the likelihood is unbounded. So
#   each score is treated as uniform over one quantisation step $\Delta$, the median gap between
#   distinct scores: with integers, a 3 stands for 2.5 to 3.5. That adds $\Delta^2 / 12$ to each
#   squared deviation, which is therefore a lower bound on every variance.
# - **Failed enrolments.** Some matchers give every probe a code such as $-1$ against an unusable
#   reference. The library marks such a column as missing, and EM never sees it.
# - **Size.** The scores are first binned into about 150 bins, finest in the tails. EM needs only
#   each bin's count, mean and variance, so its cost does not grow with the number of scores.
#
# Here is the first problem, on simulated integers.

# %%
integers = np.random.default_rng(seed).poisson(3, 5000)
unbounded = prediction.fit_mixture(integers, step=1e-6, seed=seed)
bounded = prediction.fit_mixture(integers, seed=seed)
display_markdown(f"""
With a negligible step, EM returns {len(unbounded)} components, and {(unbounded.stds < 0.01).sum()}
of them have collapsed onto single integers. With a step of 1 it returns {len(bounded)}, and the
smallest standard deviation is {bounded.stds.min():.2f}, against a lower bound of {12**-0.5:.2f}.
""")

# %% [markdown]
# ## The paper's Table 1 and Figure 2
#
# The paper lists the mixture of the mated scores as its pilot grows. Here is the same for this
# chapter's `dataset`.

# %%
scores = rc.load_dataset(dataset, subjects, seed)
smallest_pilot = min(100, len(scores.mated_subjects) // 4)
pilot_sizes = [smallest_pilot, 2 * smallest_pilot, 3 * smallest_pilot]
table = results.build_mixture_table(scores, pilot_sizes, seed)
display_table(table, f"One row for each component ({describe_source(scores)}).")
display_figure(
    figures.plot_mixture_curves({scores.name: results.parse_mixture_table(table)}),
    "The densities in that table. Each pilot includes the smaller ones, so where the curves "
    f"differ, the added subjects have changed the fit ({describe_source(scores)}).",
    alt="The fitted density of mated scores, for three pilot sizes.",
)

# %% [markdown]
# The paper's scores came from the fingerprints of NIST Special Database 4 (SD4). We summarise the
# skewness of each of its mixtures by the probability mass below the mean, which is 50% for a
# symmetric density.

# %% tags=["remove-input"]
published = wang_bhanu.load_published_table("table-1")
published_summary = results.summarize_published_mixtures()
display_table(
    published.sort_values(["pilot", "component"]),
    "Table 1, quoted from the paper, with each pilot's components in order of their means.",
    {"weight": "{:.3f}"},
)
display_table(
    published_summary,
    "A summary of the paper's Table 1. Weights must sum to 1, so we normalise them before "
    "computing or drawing anything else.",
    {"weight_sum": "{:.3f}", "mass_below_mean": "{:.0%}"},
    anchor="published-mixtures",
)

# %% [markdown]
# The rest of this section is recorded, and does not depend on the chapter's parameters. We have 200
# by 200 pixel crops of the same prints and [a matcher of the same kind](distortion.py), whose
# scores are in other units. The number of components and the skewness can still be compared.

# %% tags=["remove-input"]
recorded = load_recorded_result("wang-bhanu-mixtures")
panels = {
    "SD4, published": results.parse_mixture_table(published),
    "SD4, recorded": results.parse_mixture_table(
        recorded[recorded["part"] == wang_bhanu.SD4]
    ),
}
display_figure(
    figures.plot_mixture_curves(panels),
    "Figure 2, from the paper's table and from our matcher. The paper's matcher has a mode near "
    "zero and a long right tail. The overall shape depends on the matcher, and the narrow peaks "
    f"on the particular pilot. {describe_provenance('wang-bhanu-mixtures')}",
    alt="Two panels of fitted densities, each for pilots of 100, 200 and 300.",
)
repeats = load_recorded_result("wang-bhanu-repeats")
published_counts = published_summary["components"]
display_table(
    results.summarize_recorded_mixtures(repeats),
    f"Mated mixtures of {repeats.groupby('data').size().max()} random pilots of 300. The published "
    f"range is {published_counts.min()} to {published_counts.max()} components, and the published "
    f"mass below the mean is {published_summary.loc[300, 'mass_below_mean']:.0%}. "
    + describe_provenance("wang-bhanu-repeats"),
    {"in_published_range": "{:.0%}", "mass_below_mean": "{:.0%}"},
    anchor="real-mixtures",
)

# %% [markdown]
# ## Where it breaks
#
# **The selected count is unstable in small samples.** The message length is an asymptotic
# approximation. With few scores, a narrow component on a few close values costs almost nothing. A
# pilot has only one mated score for each probe, so do not interpret the components of Table 1 as
# classes of print.

# %% tags=["remove-input"]
display_table(
    results.count_selected_components(seed),
    f"The number of components selected in {results.SELECTION_SAMPLE_COUNT} samples of the "
    "two-component mixture, and how many of the selections were correct (simulated data).",
    anchor="component-selection",
)

# %% [markdown]
# **The tail is an extrapolation.** In a gallery of $N$, the forecast depends on the scores where
# $NS(x)$ is about $1/N$. An error there barely changes the log-likelihood, because it concerns so
# few scores. We fit a small pilot's non-mated scores, and compare the fit with a much larger set.

# %%
large_set = scores.sample(min(1000, len(scores.mated_subjects)), seed)
pilot = large_set.sample(max(5, smallest_pilot // 2), seed)
model = prediction.fit_model(pilot, seed)
tail = results.compare_tails(large_set.pool_scores()[1], model.non_mated)

# %% tags=["remove-input"]
display_figure(
    figures.plot_tail_fit(tail, resolution=1 / len(pilot.pool_scores()[1])),
    f"NS(x) from a pilot of {pilot.gallery_size}, and as measured on "
    f"{large_set.gallery_size:,} subjects with a tie counted as half. Below the dotted line the "
    f"pilot has no data, and the curve is a Gaussian extrapolation ({describe_source(scores)}).",
    alt="The empirical survival function as dots and the fitted one as a line, on a log axis.",
)
measured, fitted = tail.iloc[-1]
display_markdown(f"""
At the last dot, the fit is {"within" if 0.1 < fitted / measured < 10 else "not within"} a factor of
ten of the measured value. The pilot alone cannot tell you how large that error is. The third
exercise has a tail that no Gaussian mixture can follow.
""")

# %% [markdown]
# ## Exercises
#
# **1.** Start `run_em_step` with two identical components. What does it converge to, and why?

# %% [markdown] tags=["solution"]
# By eq. 13, each component has the same responsibility for every score. So the M-step gives both
# the mean and the variance of all the scores, and they stay identical. This is a stationary point
# of the likelihood and not its maximum, which is why the initial components must differ.

# %% [markdown]
# **2.** Show that after any M-step without a penalty, the mixture's mean $\sum_i \pi_i \mu_i$ is
# the mean of the scores.

# %% [markdown] tags=["solution"]
# The M-step gives $\pi_i \mu_i = \frac{1}{m} \sum_j \tau_{ji} x_j$. Sum over $i$. Each score's
# responsibilities sum to 1, which leaves $\frac{1}{m} \sum_j x_j$.

# %% [markdown]
# **3.** Exponential scores have $NS(x) = \exp(-x)$. Fit a mixture to 10,000 of them. How accurate
# is its $NS$ where the true one is $10^{-2}$, $10^{-4}$ and $10^{-7}$? Would a forecast for a very
# large gallery be too high or too low?

# %% [markdown] tags=["solution"]
# A Gaussian tail decays like $\exp(-x^2)$, which is faster than any exponential. Beyond the data,
# the fit therefore expects too few high non-mated scores, and the forecast is too high.

# %% tags=["solution"]
fit = prediction.fit_mixture(np.random.default_rng(seed).exponential(size=10_000))
for survival in (1e-2, 1e-4, 1e-7):
    print(
        f"true {survival:.0e}, fitted {fit.compute_survival(-np.log(survival)):.0e}"
    )
