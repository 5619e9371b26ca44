# %% [markdown]
# # The prediction model
#
# You tested a matcher on 300 subjects. How will it do on 30,000?
# [Wang and Bhanu](manual/references.md) answer with two distributions, one of mated scores and one
# of non-mated scores, and a binomial model that works for any gallery size. The answer is exact if
# all scores are independent and both distributions are known. Real scores meet neither condition,
# and this chapter measures the resulting error.
#
# **Learning objectives.** After this chapter you can:
#
# - derive the distribution of the mate's rank from the two score distributions;
# - compute the identification rate for any gallery size, rank and threshold;
# - reduce the paper's hypergeometric sum over sample quality to a two-group mixture;
# - explain why correlated scores bias the forecast, and measure that correlation.

# %% tags=["parameters"]
dataset = "spelling"  # a data set's name, or a score file
subjects = 2000  # use at most so many, as the paper did
seed = 0

# %%
import numpy as np
import pandas as pd
from scipy import integrate, special, stats

import rankcast as rc
from rankcast import prediction
from rankcast_book.chapters import wang_bhanu
from rankcast_book.chapters.prediction_model import figures, results
from rankcast_book.recording import describe_provenance
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
)

# %% [markdown]
# ## The rank of one mate
#
# The equations keep the paper's numbers. In all of them a higher score is better, so a distance is
# negated first. The paper says "match" and "non-match" for mated and non-mated.
#
# Take one probe, whose mated score is $x$. Write $ns$ for the density of non-mated scores. The
# probability that one non-mated score exceeds $x$ is the **survival function**
#
# $$
# NS(x) = \int_x^\infty ns(s)\,ds. \qquad (2)
# $$
#
# A gallery of $N$ subjects gives the probe $N - 1$ non-mated scores. If they are independent, each
# is a Bernoulli trial that exceeds $x$ with probability $NS(x)$. The mate has rank $r$ when exactly
# $r - 1$ of them do, which is the **binomial** probability
#
# $$
# B_r(x) = \binom{N-1}{r-1}\,(1 - NS(x))^{N-r}\,NS(x)^{r-1}. \qquad (3)
# $$
#
# Try a gallery of three, with $NS(x) = 0.1$. Rank 1 needs both non-mated scores to be lower, so its
# probability is $0.9 \times 0.9$. Rank 2 needs one higher and one lower, in either order.

# %%
ranks = np.array([1, 2, 3])
by_hand = [0.9 * 0.9, 2 * 0.9 * 0.1, 0.1 * 0.1]
library = prediction.compute_exact_rank_probability(0.1, gallery_size=3, rank=ranks)
display_table(
    pd.DataFrame({"rank": ranks, "by hand": by_hand, "library": library}),
    "Eq. 3 in a hypothetical gallery of three.",
    "{:.4f}",
)

# %% [markdown]
# ## Averaging over mated scores
#
# Write $ms$ for the density of mated scores. The expectation of $B_r(x)$ under it is the
# probability of rank $r$ (eq. 4). Summing over ranks 1 to $r$ gives the **identification rate**
# $P(N, r)$, the probability that the mate is within rank $r$ in a gallery of $N$ (eq. 6). A system
# may also require the mated score to reach a threshold $t$. Then the integral starts at $t$:
#
# $$
# P(N, r, t) = \sum_{i=1}^{r} \int_t^\infty B_i(x)\,ms(x)\,dx. \quad (7)
# $$
#
# Eq. 6 is the case $t = -\infty$. Eq. 8 is the case $r = 1$, where the sum has the one term
# $(1 - NS(x))^{N-1}$. To draw that term, let both densities be normal with standard deviation 1,
# and let the mated mean be 3.5 higher. The library holds a density as a
# [Gaussian mixture](em.py), here with one component.

# %%
mated = prediction.Mixture.from_components(weights=1, means=3.5, stds=1)
non_mated = prediction.Mixture.from_components(weights=1, means=0, stds=1)
display_figure(
    figures.plot_rank_one_probabilities(mated, non_mated, [10, 1000, 100_000]),
    "The probability of rank 1 is a sigmoid function of the mated score, and a larger gallery "
    "shifts it to the right. The rank-1 rate is roughly the fraction of mated scores beyond its "
    "midpoint (hypothetical distributions).",
    alt="Two normal densities, above three sigmoid curves that move right as the gallery grows.",
)

# %% [markdown]
# The sum of $B_i$ over ranks is the binomial distribution function at $r - 1$. So the whole model
# is one integral, which the trapezoidal rule evaluates on a grid of scores.


# %%
def predict_rate(gallery_size, rank, threshold):
    x = np.linspace(max(threshold, -10), 15, 5001)
    exceedance = stats.norm.sf(x)  # eq. 2
    within_rank = stats.binom.cdf(rank - 1, gallery_size - 1, exceedance)  # eq. 3
    return integrate.trapezoid(within_rank * stats.norm.pdf(x, 3.5), x)  # eq. 7


sizes = 10 ** np.array([1, 3, 5, 7, 9])
cases = {"rank 1": (1, -np.inf), "rank 10": (10, -np.inf), "rank 1, t = 4": (1, 4)}
rates = {}
for name, (rank, threshold) in cases.items():
    rates[name] = [predict_rate(size, rank, threshold) for size in sizes]
    library = prediction.predict_rates(mated, non_mated, sizes, rank, threshold)
    np.testing.assert_allclose(rates[name], library, atol=1e-5)
display_table(
    pd.DataFrame(rates, pd.Index(sizes, name="gallery size")),
    "Eq. 6 to 8. The threshold matters less as the gallery grows, because the highest "
    "non-mated score then usually exceeds it (hypothetical distributions).",
    "{:.2%}",
)

# %% [markdown]
# The sigmoid's midpoint is where $NS(x)$ is about $1/N$, so a gallery of a billion depends on a
# probability of $10^{-9}$. The library therefore evaluates eq. 3 in logarithms. It also replaces
# the uniform grid by Gauss-Legendre quadrature, which resolves narrow mixture components.
#
# ## A forecast from scores
#
# In practice neither density is known. We run a small test, the **pilot**, and fit one density to
# its mated scores and another to its non-mated scores, pooled over all probes.
# [The next chapter](em.py) shows how. Eq. 6 then gives a **forecast** for any gallery size.
#
# To evaluate it, we draw the pilot from a larger set whose rates we can
# [measure exactly](scores-and-ranks.py). We also fit the model to the whole of that set, which
# removes the pilot's sampling error and leaves the model's bias.

# %%
scores = rc.load_dataset(dataset, subjects, seed)
pilot = scores.sample(min(300, len(scores.mated_subjects) // 2), seed)
curves = wang_bhanu.measure_rate_curve(scores, max_size_ratio=10).to_frame()
for name, sample in {"pilot": pilot, "all scores": scores}.items():
    model = prediction.fit_model(sample, seed)
    curves[f"model of {name}"] = model.predict_rates(curves.index)

# %% tags=["remove-input"]
measured, from_pilot, from_all = curves.loc[scores.gallery_size]
display_figure(
    figures.plot_model_curves(curves),
    f"At {scores.gallery_size:,} subjects the measured rate is {measured:.1%}. The model "
    f"predicts {from_pilot:.1%} from a pilot of {pilot.gallery_size:,}, and {from_all:.1%} from "
    "all the scores. A pilot may be closer by sampling error. An error that remains with all the "
    f"scores is bias, which no larger pilot removes ({describe_source(scores)}).",
    alt="Measured rank-1 rate and two forecasts against gallery size.",
)

# %% [markdown]
# For your own scores, this forecast is `rc.forecast(pilot, sizes, method="wang-bhanu")`, and
# `model.predict_rates(sizes, rank, threshold)` adds a threshold. For missing scores, the library
# multiplies the rate by the fraction of mated scores that exist, and $NS$ by the fraction of
# non-mated scores that exist.
#
# ## Good and distorted probes
#
# Besides the gallery's size, the paper models sample quality. Each subject gives a pair of samples,
# a reference and a probe. A population holds $n_1$ good pairs and $n_2$
# [distorted](distortion.py) ones. A pilot draws $n$ pairs without replacement, so the number $y$ of
# distorted pairs in it has the **hypergeometric** distribution
#
# $$
# h(y) = \binom{n_1}{n-y} \binom{n_2}{y} \Big/ \binom{n_1 + n_2}{n}. \qquad (1)
# $$

# %%
n1, n2, n = 700, 300, 50
y = np.arange(n + 1)
h = special.comb(n1, n - y) * special.comb(n2, y) / special.comb(n1 + n2, n)
np.testing.assert_allclose(h, prediction.compute_distorted_count_pmf(n1, n2, n))
display_figure(
    figures.plot_distorted_counts(h),
    f"Eq. 1 for a pilot of {n}, from a hypothetical population of {n1} good and {n2} distorted "
    f"pairs. The mode is {h.argmax()}, and pilots vary widely around it.",
    alt="A bar chart of the number of distorted pairs in a pilot, with one mode.",
)

# %% [markdown]
# The mated density now depends on $y$, and we write it $ms(x \mid y)$. Eq. 5 to 8 replace $ms(x)$
# by the marginal density $\sum_y ms(x \mid y)\,h(y)$. The paper, which writes $f(y)$ for $h(y)$,
# also prints that factor inside eq. 2. That is a misprint: $NS(-\infty)$ would be less than 1.
#
# The sum simplifies. With $y$ distorted pairs, $ms(x \mid y)$ is a mixture of the two groups'
# densities, with weight $y/n$ on the distorted one. The expectation of $y/n$ is the population's
# fraction $n_2 / (n_1 + n_2)$. So the marginal density is one two-group mixture, whatever $n$ is.

# %%
distorted = prediction.Mixture.from_components(weights=1, means=2, stds=1)


def predict_mixed_rate(distorted_fraction):
    weights = [1 - distorted_fraction, distorted_fraction]
    mixture = prediction.Mixture.from_mixtures([mated, distorted], weights)
    return prediction.predict_rates(mixture, non_mated, 1000)[0]


summed = h @ [predict_mixed_rate(count / n) for count in y]
mixed = predict_mixed_rate(n2 / (n1 + n2))
display_markdown(f"""
At rank 1 in a gallery of 1,000, the sum over $y$ gives {summed:.4%} and the single mixture
{mixed:.4%}.
""")

# %% [markdown]
# The paper uses one $NS$ for both groups. But a poor sample often scores low against every
# reference. To see the effect, we simulate the two groups and lower *all* the scores of the
# distorted probes by 2. No rank changes, so the forecast should not change either. The alternative
# applies eq. 6 to each group with its own $NS$, and weights the two rates by the groups' fractions.

# %%
curves = results.compare_non_mated_pooling(seed)

# %% tags=["remove-input"]
pooled_error, per_group_error = results.compute_max_errors(curves)
display_figure(
    figures.plot_model_curves(curves),
    "A pooled NS compares the distorted probes' mated scores with the good probes' non-mated "
    f"scores. Its error is up to {pooled_error:.1f} percentage points, against "
    f"{per_group_error:.1f} with one NS for each group (simulated data).",
    alt="The measured curve, one forecast close to it, and one below it.",
    anchor="non-mated-pooling",
)

# %% [markdown]
# ## Every equation against simulation
#
# Each equation is the probability of an event, so a Monte Carlo simulation can check it. We draw
# independent scores from known mixtures and count the trials in which the event occurs. The
# z-score is the difference from the formula, in standard errors of that count.

# %% tags=["remove-input"]
display_table(
    results.compare_equations_with_simulation(seed),
    f"Formulas against {results.TRIAL_COUNT:,} trials in a gallery of {results.GALLERY_SIZE}. "
    "A z-score between −4 and 4 is consistent with sampling error (simulated data).",
    {"formula": "{:.3f}", "simulated": "{:.3f}", "z": "{:.1f}"},
    anchor="equation-checks",
)

# %% [markdown]
# ## Where it breaks
#
# Two groups were enough above because the simulation had only two. In real data every probe has a
# score level of its own: a short word is close to many words, and a clear print scores well against
# many prints. Then a probe's scores are **correlated**, and the trials of eq. 3 are not
# independent.
#
# Let every score be $\sqrt{\rho}\,u + \sqrt{1 - \rho}\,v$, where $u$ is drawn once for each probe
# and $v$ once for each comparison, both standard normal. Add 3 to the mated scores. The densities
# $ms$ and $ns$ are the same for every correlation $\rho$, so the model cannot tell the cases apart.
# But $u$ changes no rank, so the true rate rises with $\rho$.

# %%
rows = []
for correlation in (0.0, 0.25, 0.5, 0.75):
    simulated = rc.simulate.correlated(1000, 3.0, correlation, seed)
    predicted = prediction.fit_model(simulated, seed).predict_rates(2000)[0]
    true_rate = rc.simulate.true_rate(2000, 3.0, correlation)
    rows.append((correlation, true_rate, predicted))
display_table(
    pd.DataFrame(rows, columns=["correlation", "true rate", "predicted"]),
    "The rank-1 rate in a gallery of 2,000. Correlation raises the true rate, and the "
    "forecast does not follow it (simulated data, pilots of 1,000).",
    {"true rate": "{:.0%}", "predicted": "{:.0%}"},
)

# %% [markdown]
# How large is the dependence in real scores? The next two tables are **recorded**: they were
# computed ahead of time by the command in their captions, and this chapter's parameters do not
# change them. BSSR1 is NIST's set of fingerprint and face scores. SD4 is the paper's fingerprint
# database, scored by [our matcher](distortion.py) with half of its pairs distorted. LFW is a set of
# faces, PTB-XL of electrocardiograms, and spelling of misspelt words. Each set is restricted to
# subjects that have a probe, and to at most 2,000 of them.

# %% tags=["remove-input"]
check = results.load_model_check()
display_table(
    check.filter(like="correlation").set_axis(["mated", "non-mated"], axis=1),
    "Correlations within a probe, which the model takes to be zero. The first is between the "
    "mated score and the mean non-mated score, and the second between two non-mated scores "
    f"(the intraclass correlation). {describe_provenance('wang-bhanu-check')}",
    "{:.2f}",
    anchor="score-correlations",
)
display_table(
    check[["subjects", "measured", "predicted", "error"]],
    "The rank-1 rate on the full gallery, and the model fitted to all the scores. The error is "
    f"in percentage points. {describe_provenance('wang-bhanu-check')}",
    {"measured": "{:.1%}", "predicted": "{:.1%}", "error": "{:.1f}"},
    anchor="model-bias",
)
display_markdown(f"""
With no extrapolation at all, the predicted rate is too low on {(check["error"] < 0).sum()} of these
{len(check)} sets, by up to {-check["error"].min():.1f} points. Correlation is one cause. A low
correlation does not ensure independence: probes may also differ in the variance or the tail of
their non-mated scores, and [the fitted tail](em.py#where-it-breaks) has errors of its own.
[The default forecast](forecasts.py) models each probe separately, and has an interval.
""")

# %% [markdown]
# ## Exercises
#
# **1.** Mated and non-mated scores have the same distribution. What is $P(N, r)$?

# %% [markdown] tags=["solution"]
# The probe's $N$ scores are then exchangeable, so each of the $N$ ranks is equally likely for the
# mate. Hence $P(N, r) = r / N$, whatever the distribution is.

# %% [markdown]
# **2.** A mated score has $NS(x) = 1/N$. Show that its probability of rank 1 in a gallery of $N$
# converges as $N$ grows, and find the limit.

# %% [markdown] tags=["solution"]
# By eq. 3 the probability is $(1 - 1/N)^{N-1}$, which tends to $\exp(-1) \approx 0.37$. In general
# the number of higher non-mated scores tends to a Poisson distribution with mean $N \cdot NS(x)$.

# %% [markdown]
# **3.** Subtract from each row of the correlated scores its own mean. No rank changes. What happens
# to the forecast, and why?

# %% [markdown] tags=["solution"]
# The row's mean estimates the probe's shared term $\sqrt{\rho}\,u$. Subtracting it leaves almost
# independent scores, so the model's assumption holds and its forecast approaches the measured rate.

# %% tags=["solution"]
raw = rc.simulate.correlated(1000, 3.0, 0.5, seed).to_matrix()
centred = raw - raw.mean(axis=1, keepdims=True)
for name, matrix in {"raw": raw, "centred": centred}.items():
    simulated = rc.ScoreSet.from_matrix(matrix)
    predicted = prediction.fit_model(simulated, seed).predict_rates(1000)[0]
    print(f"{name}: predicted {predicted:.2f}, measured {rc.cmc(simulated)[1]:.2f}")
