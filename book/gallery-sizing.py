# %% [markdown]
# # How large a pilot?
#
# How many probes does it take to measure a rate to within a few points? A few hundred, and three
# concentration inequalities say how many without any knowledge of the matcher. But they answer for
# the gallery size that you tested. **They do not bound the error of a forecast for a larger one.**
#
# **Learning objectives.** After this chapter you can:
#
# - derive a sample size from the Chernoff-Hoeffding, Chebyshev and Cantelli inequalities;
# - distinguish a one-sided from a two-sided guarantee;
# - compute the exact binomial risk of a sample size;
# - explain why these bounds cover sampling error and not a model's bias.

# %% tags=["parameters"]
dataset = "spelling"  # a data set's name, or a score file
subjects = 2000  # use at most so many, as the paper did
margin = 0.06
confidence = 0.95
seed = 0

# %%
import numpy as np
import pandas as pd
from scipy import stats

import rankcast as rc
from rankcast import prediction
from rankcast_book.chapters import wang_bhanu
from rankcast_book.chapters.gallery_sizing import figures, results
from rankcast_book.recording import describe_provenance, load_recorded_result
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
)

# %% [markdown]
# ## Margin, confidence and risk
#
# This chapter follows section 3.3 of [Wang and Bhanu](manual/references.md), and keeps their
# equation numbers. A pilot has $n$ subjects with one probe each. We model each probe as an
# independent Bernoulli trial, whose mate has rank 1 with probability $p$. The fraction of correct
# identifications, $\hat p$, estimates $p$ (eq. 20 and 27).
#
# We choose a **margin** $e$, such as 0.06 for 6 percentage points, and a **confidence** $\alpha$,
# such as 95%. Its complement $1 - \alpha$ is the **risk** that we accept of a larger error. (Most
# texts write $\alpha$ for the risk.) We want $n$ so large that
#
# $$
# P(|p - \hat p| > e) \le 1 - \alpha. \qquad (17)
# $$
#
# Take ten probes with $p = 0.5$ and a margin of 0.25. The error exceeds the margin if 0, 1 or 2 are
# correct, or 8, 9 or 10. Of the $2^{10}$ equally likely outcomes, 1 has none correct, 10 have one
# and 45 have two. So the risk is $2 \times 56 / 1024$, or 10.9%.
#
# The same sum over the binomial distribution gives the **exact risk** for any $n$ and $p$. Since
# $p$ is unknown, we take the worst case. The risk peaks where a count has just left the margin, so
# the only rates to try are those just above $k/n + e$.


# %%
def compute_exact_risk(n, e, sides):
    counts = np.arange(n + 1)
    rates = counts / n + e + 1e-10
    rates = rates[rates < 1, None]
    errors = rates - counts / n
    exceeds_margin = (abs(errors) if sides == 2 else errors) > e
    return (stats.binom.pmf(counts, n, rates) * exceeds_margin).sum(axis=1).max()


for n, sides in [(10, 2), (300, 1), (300, 2)]:
    library = prediction.compute_worst_case_risk(n, 0.06, sides)
    np.testing.assert_allclose(
        compute_exact_risk(n, 0.06, sides), library, atol=1e-6
    )

# %% [markdown]
# ## Chernoff's bound
#
# An inequality gives a formula in place of that search. Chernoff's bound, in the form that
# Hoeffding proved (eq. 21 and 22), says that the probability of an overestimate decays
# exponentially in $n$, whatever $p$ is. The same holds for an underestimate.
#
# $$
# P(\hat p \ge p + e) \le \exp(-2 n e^2).
# $$
#
# Set the right side to $1 - \alpha$. Solving for the margin gives eq. 23 to 25, and solving for $n$
# gives
#
# $$
# n = \frac{-\ln(1 - \alpha)}{2 e^2}. \qquad (26)
# $$
#
# The paper prints $\alpha$ on the right of eq. 24, where $1 - \alpha$ is meant. Rounded up, eq. 26
# gives its Table 2.

# %%
table = results.build_table_2()
by_formula = np.ceil(-np.log(table["risk"]) / (2 * table["margin"] ** 2))
np.testing.assert_array_equal(by_formula, table["computed_size"])
display_table(
    table.rename(columns={"size": "published size"}),
    "The first three columns are quoted from the paper's Table 2. The last is the exact "
    "one-sided risk of the computed size, at the worst-case rate.",
    {"risk": "{:.0%}", "exact_risk": "{:.1%}"},
    anchor="table-2",
)

# %% [markdown]
# ## One side or two
#
# Eq. 17 bounds errors in both directions. The paper splits it into eq. 18 and 19, one for each, and
# then gives the whole risk $1 - \alpha$ to one of them. But the two probabilities add, so by the
# union bound each may have only half:
#
# $$
# n = \frac{-\ln((1 - \alpha)/2)}{2 e^2}.
# $$
#
# That is the default of `rc.pilot_size`. The table also has the pilot of section 4.3, to which the
# paper gives a higher confidence than to the larger pilot of its Table 2.

# %% tags=["remove-input"]
published = wang_bhanu.load_published_values()
risks = results.compare_chernoff_risks()
display_table(
    risks,
    f"Risks at a margin of {published['margin']}: as claimed, as guaranteed by Chernoff's bound, "
    "and exactly, at the worst-case rate.",
    "{:.1%}",
    anchor="chernoff-risks",
)
display_markdown(f"""
The bound fails to support {(risks["bound"] > risks["claimed"]).sum()} of these claims. It is
conservative, though, and the exact risk is within the claimed one in
{(risks["exact"] <= risks["claimed"]).sum()} of the {len(risks)} rows. The text of section 4.3 also
gives the first size as {published["chernoff_size"]:.0f}, which rounds down.
""")

# %% [markdown]
# ## Chebyshev's bound
#
# Chebyshev's inequality uses only the variance of one trial, $\sigma^2 = p(1 - p)$. When $p$ is
# unknown we take the worst case, $p = 0.5$, where the variance is $1/4$. The inequality is
#
# $$
# P(|\hat p - p| \ge e) \le \frac{\sigma^2}{n e^2}. \qquad (28)
# $$
#
# Setting the right side to $1 - \alpha$ (eq. 29 and 30) gives the two-sided size
# $\sigma^2 / ((1 - \alpha) e^2)$. For one side, the paper halves the bound (eq. 31 and 32):
#
# $$
# n = \frac{\sigma^2}{2 (1 - \alpha) e^2}. \qquad (33)
# $$
#
# Halving is valid only if the error's distribution is symmetric. For an accurate matcher it is
# skewed: the estimate can fall much further than it can rise. The valid one-sided form is
# **Cantelli's inequality**, $P(\hat p \le p - e) \le \sigma^2 / (\sigma^2 + n e^2)$, which gives
#
# $$
# n = \frac{\alpha\,\sigma^2}{(1 - \alpha) e^2}.
# $$

# %% tags=["remove-input"]
display_table(
    results.compare_chebyshev_risks(),
    f"Sizes for a margin of {published['margin']} and a claimed risk of "
    f"{1 - results.CONFIDENCE:.0%}. The first row is two-sided. The others are one-sided, at a "
    f"true rate of {results.HIGH_RATE:.1%}, where eq. 33 exceeds its claimed risk.",
    "{:.3%}",
    anchor="chebyshev-risks",
)

# %% [markdown]
# ## Which bound is tighter?
#
# The paper calls Chernoff's bound much tighter, and Chebyshev's the distribution-free one. In fact
# Hoeffding's form is distribution-free too: it holds for any independent variables between 0 and 1.
# And which bound is **tighter**, or needs fewer probes, depends on the confidence.

# %% tags=["remove-input"]
bound_sizes = results.compare_bound_sizes(margin)
chernoff, halved = bound_sizes["chernoff"], bound_sizes["chebyshev-halved"]
display_figure(
    figures.plot_bound_sizes(bound_sizes),
    f"One-sided sizes for a margin of {margin}, at the worst-case rate. Eq. 26 and eq. 33 need "
    f"{chernoff[0.95]:,} and {halved[0.95]:,} probes at 95% confidence, and {chernoff[0.85]:,} "
    f"and {halved[0.85]:,} at 85%. The exact size is defined below.",
    alt="Four rising curves of pilot size against confidence. Two of them cross.",
    anchor="bound-sizes",
)

# %% [markdown]
# It also depends on the rate. An accurate matcher has a small variance, which Chebyshev's bound
# uses and eq. 26 ignores. The margin cancels in the ratio of two sizes.

# %%
p, confidences = np.linspace(0.5, 0.995, 100), np.linspace(0.7, 0.99, 59)
alpha = confidences[:, None]
halved_ratio = p * (1 - p) / ((1 - alpha) * -np.log(1 - alpha))  # eq. 33 / eq. 26
size_ratios = {"Eq. 33": halved_ratio, "Cantelli": 2 * alpha * halved_ratio}
display_figure(
    figures.plot_tighter_regions(p, confidences, size_ratios),
    "Each region is labelled with the tighter one-sided bound. Chernoff's is tighter at high "
    "confidence and at rates near 50%. To gain from a small variance, you must know in advance "
    "that the rate is high.",
    alt="Two maps over rate and confidence, each split into two regions by a curve.",
)

# %% [markdown]
# ## The exact size
#
# The **exact size** is the smallest $n$ at which the exact risk is within $1 - \alpha$, and stays
# so for all larger $n$.

# %%
sizes = prediction.compute_pilot_sizes(margin, confidence)
grid = np.unique(np.linspace(1, 1.1 * sizes["chernoff"], 600).astype(int))
risks = {
    "exact": [prediction.compute_worst_case_risk(n, margin) for n in grid],
    "chernoff": 2 * np.exp(-2 * grid * margin**2),
}
display_figure(
    figures.plot_risk_curves(pd.DataFrame(risks, grid), 1 - confidence),
    f"Two sides, a margin of {margin} and {100 * confidence:g}% confidence. The exact size is "
    f"{sizes['exact']:,}, against {sizes['chernoff']:,} for Chernoff and {sizes['chebyshev']:,} "
    "for Chebyshev. The exact risk is not monotone, because the count is discrete.",
    alt="A jagged falling curve that crosses the allowed risk before a smooth one does.",
)

# %% [markdown]
# Do the sizes attain their confidence on this chapter's `dataset`? We fix the gallery, and take the
# rate over all the probes as $p$. Then we **bootstrap**: for each size, we draw that many probes
# with replacement, 10,000 times. A probe tied for rank 1 counts as a fraction of an identification.

# %%
scores = rc.load_dataset(dataset, subjects, seed)
indicators = rc.metrics.compute_rank_indicators(scores)
values, counts = np.unique(indicators, return_counts=True)
rng, rows = np.random.default_rng(seed), []
for name, n in sizes.items():
    resampled_counts = rng.multinomial(n, counts / len(indicators), 10_000)
    errors = abs(resampled_counts @ values / n - indicators.mean())
    quantile = np.quantile(errors, confidence)
    rows.append((name.capitalize(), n, np.mean(errors <= margin), 100 * quantile))

# %% tags=["remove-input"]
display_table(
    pd.DataFrame(rows, columns=["size", "probes", "within the margin", "error"]),
    f"The guarantee is {100 * confidence:g}% of the draws within {100 * margin:g} points. The last "
    "column is that quantile of the error, in points. The sizes allow for a rate near 50%, which "
    f"has the largest variance, and this one is {indicators.mean():.1%} "
    f"({describe_source(scores)}).",
    {"within the margin": "{:.1%}", "error": "{:.1f}"},
)

# %% [markdown]
# ## Where it breaks
#
# The paper substitutes the model's *forecast* for $\hat p$. But a forecast is not a mean of
# independent trials, and its expectation need not be $p$. A larger pilot reduces the forecast's
# variance and leaves its bias.
#
# Here are [correlated scores](prediction-model.py#where-it-breaks), whose true rate is known at
# every gallery size. From each pilot we take its own rate, and the model's forecast for 10,000
# subjects.

# %%
rows = []
for n in (100, 500, 2000):
    pilot = rc.simulate.correlated(n, 3, correlation=0.5, seed=seed)
    forecast = prediction.fit_model(pilot, seed).predict_rates(10_000)[0]
    rate_error = rc.cmc(pilot)[1] - rc.simulate.true_rate(n, 3, correlation=0.5)
    forecast_error = forecast - rc.simulate.true_rate(10_000, 3, correlation=0.5)
    guaranteed = results.compute_chernoff_margin(n)
    rows.append((n, guaranteed, abs(rate_error), abs(forecast_error)))

# %% tags=["remove-input"]
columns = ["pilot", "margin at 95%", "error of its rate", "error of its forecast"]
display_table(
    100 * pd.DataFrame(rows, columns=columns).set_index("pilot"),
    "In percentage points. The margin bounds the error of the pilot's own rate. The forecast "
    "stays outside it, however large the pilot (simulated data).",
    "{:.1f}",
)

# %% [markdown]
# The same test on real scores uses the recorded repeats of [the next chapter](learning-loop.py),
# which do not depend on this chapter's parameters.

# %% tags=["remove-input"]
repeats = load_recorded_result("wang-bhanu-repeats")
display_table(
    results.compute_forecast_coverage(repeats).to_frame(),
    "Chernoff's two-sided margin for 300 probes is "
    f"{100 * results.compute_chernoff_margin(300):.1f} "
    f"points at {results.CONFIDENCE:.0%} confidence. The table gives how many of "
    f"{repeats.groupby('data').size().max()} pilots of 300 forecast the full gallery's rank-1 rate "
    f"that closely. {describe_provenance('wang-bhanu-repeats')}",
    "{:.0%}",
    anchor="forecast-coverage",
)

# %% [markdown]
# So use `rc.pilot_size` to plan a *measurement*. If a subject gives several probes, they are not
# independent, so count subjects. To plan a *forecast*, use `rc.pilot_plan` with
# [the default forecast](forecasts.py), whose interval includes the model's error.
#
# ## Exercises
#
# **1.** A margin of 0.06 at 95% confidence takes 513 probes on two sides. How many do you need for
# half the margin? And for a tenth of the risk?

# %% [markdown] tags=["solution"]
# The size is proportional to $1/e^2$, so half the margin takes about four times as many: 2,050. It
# grows only with the logarithm of the risk, so a tenth of the risk takes
# $\ln(400) / (2 \times 0.06^2)$, or 833.

# %% [markdown]
# **2.** At the worst-case rate, above what confidence does eq. 26 need fewer probes than eq. 33?

# %% [markdown] tags=["solution"]
# Write $d = 1 - \alpha$. With $\sigma^2 = 1/4$, the two sizes are equal where $-\ln d = 1 / (4d)$,
# at any margin. The smaller root is $d \approx 0.116$, so Chernoff's bound is tighter above a
# confidence of 88.4%.

# %% [markdown]
# **3.** You collect 500 probes from only 50 subjects, and each subject's ten probes are all correct
# or all wrong. What two-sided confidence does Chernoff's bound give to a margin of 0.15?

# %% [markdown] tags=["solution"]
# There are only 50 independent trials. The confidence is
# $1 - 2 \exp(-2 \times 50 \times 0.15^2)$, or 78.9%. Counting 500 would give almost 100%.
