# %% [markdown]
# # Thresholds for open sets
#
# Some of your probes have no mate in the gallery, and only one in ten of those may return a
# candidate. Which threshold does that once the gallery has grown, and how many mates will it
# reject? The pilot's threshold will be too permissive, because every added subject is one more
# comparison that can exceed it. `rc.forecast_threshold` estimates the stricter one from the pilot
# alone.
#
# **Learning objectives.** After this chapter you can:
#
# - explain why FPIR grows with the gallery, and where the binomial model of that growth fails;
# - compute FPIR, FNIR and a threshold from each probe's non-mated tail;
# - check a vendor's threshold, and recognise duplicate enrolments;
# - say how many comparisons a pilot needs to support an operating point.

# %% tags=["parameters"]
dataset = "spelling/trigram"  # a data set's name, or a score file
pilot_size = 300
fpir = 0.1  # the target false positive identification rate
seed = 0

# %%
import numpy as np
import pandas as pd
from scipy import stats

import rankcast as rc
from rankcast.forecasting.backtesting import draw_pilot
from rankcast.forecasting.intervals import load_calibration
from rankcast.forecasting.network import COMPONENT_WEIGHTS
from rankcast.forecasting.tail_model import fit_tail_model
from rankcast_book.chapters.forecasts import figures, summaries, tables
from rankcast_book.chapters.forecasts.experiments import compute_pooled_threshold
from rankcast_book.recording import describe_provenance
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
    escape_markdown,
)

# %% [markdown]
# ## A threshold belongs to one gallery size
#
# Recall the two errors of [open-set identification](scores-and-ranks.py#open-set-identification).
# The false positive
# identification rate, **FPIR**, is the fraction of non-mated probes whose best score reaches the
# threshold $T$. The false negative identification rate, **FNIR**, is the fraction of mated probes
# whose mate is below $T$ or is not at rank 1. A mated probe serves as a non-mated one too, if we
# take its mate out of the gallery.
#
# We draw a pilot, set the threshold on it, and then use that threshold on the whole data set.

# %%
scores = rc.load_dataset(dataset, seed=seed)
n, N = (
    min(pilot_size, max(20, len(scores.mated_subjects) // 3)),
    scores.gallery_size,
)
pilot, source = draw_pilot(scores, n, repeat=0, seed=seed), describe_source(scores)
pilot_threshold = rc.forecast_threshold(pilot, n, fpir).table["threshold"][0]
before, after = (
    rc.open_set(s, pilot_threshold)["fpir"][0] for s in (pilot, scores)
)
display_markdown(f"""
In a pilot of {n:,} subjects, a threshold of {pilot_threshold:.4g} gives an FPIR of {before:.1%}. In
the whole gallery of {N:,}, it gives {after:.1%} ({escape_markdown(source)}).
""")

# %% [markdown]
# ## The pooled binomial model
#
# The false match rate, FMR, is the fraction of all non-mated scores that reach $T$. If each of a
# probe's $N$ comparisons has that same probability, independently, then
#
# $$
# \text{FPIR} = 1 - (1 - \text{FMR})^N.
# $$
#
# The baseline solves this for FMR, and takes that quantile of the pilot's pooled non-mated scores
# as the threshold. It has two weaknesses.
#
# The first is that probes differ. Here are four made-up non-mated probes against four subjects,
# with a threshold of 5. A quarter of the scores reach it, but three of them belong to one probe.

# %%
example = np.array([[7, 6, 8, 1], [2, 5, 1, 3], [1, 2, 0, 2], [3, 1, 2, 0]])
matches = example >= 5
modelled, counted = 1 - (1 - matches.mean()) ** 4, matches.any(axis=1).mean()
display_markdown(
    f"The model gives an FPIR of {modelled:.0%}. Counting gives {counted:.0%}."
)

# %% [markdown]
# A probe with three false matches is only one false positive. So at a given FMR the model
# overstates FPIR, which makes its threshold too strict.
#
# The second weakness is that the pool ends. A large gallery needs a tiny FMR. Where the last column
# below is under one, the threshold probably lies above every score in the pilot, and the pool's
# maximum is too permissive.

# %%
sizes = np.array([3, 30, 300, 3000]) * n
required_fmr = 1 - (1 - fpir) ** (1 / sizes)
expected_counts = required_fmr * pilot.outcomes.non_mated_counts.sum()
display_table(
    pd.DataFrame(
        {
            "gallery size": sizes,
            "FMR": required_fmr,
            "pilot scores": expected_counts,
        }
    ),
    f"The FMR that gives an FPIR of {fpir:.1%}, and the number of this pilot's non-mated scores "
    f"expected to reach its threshold ({source}).",
    {"FMR": "{:.1e}", "pilot scores": "{:.3f}"},
)

# %% [markdown]
# ## Up to the pilot's size, count
#
# Suppose that $k$ of a probe's scores against $n$ subjects are non-mated and reach $T$. A random
# sub-gallery of $M$ subjects gives no false positive only if it omits all $k$, which is a
# hypergeometric probability:
#
# $$
# P(\text{false positive}) = 1 - \binom{n-k}{M} \Big/ \binom{n}{M}.
# $$
#
# FPIR is the mean of this over the probes. We check it at half the pilot's size. Multiplying by
# `sign` turns a distance into a similarity.

# %%
block = pilot.get_block()
block.pop_mated_scores()  # leaves only the non-mated scores
k = (block.scores >= pilot.sign * float(pilot_threshold)).sum(axis=1)
from_scratch = 1 - stats.hypergeom.pmf(0, n, k, n // 2).mean()
library = rc.forecast_error_rates(pilot, n // 2, pilot_threshold).table["fpir"][0]
display_markdown(
    f"From scratch FPIR is {from_scratch:.1%}, and the library gives {library:.1%}."
)

# %% [markdown]
# ## Beyond the pilot, use the tails
#
# [The tail model](forecasts.py#the-tail-model) gives $\lambda_{ic}(T)$, the expected number of
# probe $i$'s non-mated scores at or above $T$ in another gallery of $n$, for components $c$ with
# probabilities $w_c$. Let $b_i$ be the probe's best non-mated score in the pilot. The probe gives
# no false positive if $b_i < T$ and the Poisson count among the $N - n$ added subjects is zero:
#
# $$
# \text{FPIR}(N, T) = 1 - \operatorname{mean}_i \Bigl(
# [b_i < T] \sum_c w_c\, e^{-(N/n - 1)\lambda_{ic}(T)} \Bigr).
# $$
#
# The square brackets are 1 if their condition holds, and 0 otherwise. FPIR falls as $T$ rises, so
# bisection finds the threshold for a target. A mate must then reach $T$ and stay at rank 1, which
# has the last chapter's probability $p_i$:
#
# $$
# \text{FNIR}(N, T) = 1 - \operatorname{mean}_i \bigl( [x_i \ge T]\, p_i \bigr).
# $$
#
# One model gives all three quantities, so they agree with each other and with the rank-1 rate.
# For FPIR, the tails are moved part of the way to the heavy scenario, by a constant that makes the
# forecast as often too high as too low on the validation families.

# %%
row = rc.forecast_threshold(pilot, N, fpir).table.iloc[0]
model, T = fit_tail_model(pilot), pilot.sign * row["threshold"]
is_below = model.summary.top_scores[:, 0] < T
exceedances = model.predict_exceedances(T, load_calibration().median_scenario)
none_added = np.exp(-(N / n - 1) * exceedances) @ COMPONENT_WEIGHTS
display_markdown(f"""
At the forecast threshold, {row["threshold"]:.4g}, FPIR from scratch is
{1 - np.mean(is_below * none_added):.1%}, and the library gives {row["fpir"]:.1%}.
""")

# %% [markdown]
# The library refines this in three ways. It discounts suspected duplicates, as shown below. Where
# fewer than three false positives are expected among the pilot's probes, it uses the tails for the
# pilot's own subjects too, if that gives a higher rate: seeing no event does not make a rate zero.
# For discrete scores, it returns the attainable threshold whose FPIR is nearest in ratio.
#
# FPIR's interval adds two margins in quadrature, on the log-odds scale. One is the change in the
# light or heavy scenario, and the other is the sampling error over subjects. Solving each bound for
# the target gives the threshold's interval. FNIR's model error comes from those two thresholds,
# each with its scenario, and its sampling error is added as for the rate.

# %%
sizes = np.unique(np.geomspace(10, 3 * N, 16).astype(int))
result = rc.forecast_threshold(pilot, sizes, fpir)
measured = rc.forecast_threshold(scores, np.geomspace(n, N, 4).round(), fpir).table
display_figure(
    rc.plots.thresholds(result, actual=measured),
    f"Holding FPIR at {fpir:.1%} raises FNIR as the gallery grows. The line comes from the pilot "
    f"alone, and the crosses from the whole data set ({source}).",
    alt="Two panels against gallery size: the threshold and FNIR, each with an interval that "
    "widens beyond the pilot's size, and with measured values as crosses.",
)

# %% [markdown]
# We now have three ways to set the threshold. Here each is measured on the whole gallery.

# %%
thresholds = {
    "the pilot's, unchanged": pilot_threshold,
    "pooled binomial model": compute_pooled_threshold(pilot, N, fpir),
    "forecast": row["threshold"],
}
rates = rc.open_set(scores, list(thresholds.values()))[
    ["threshold", "fpir", "fnir"]
]
display_table(
    rates.set_axis(list(thresholds)).rename(
        columns={"fpir": "FPIR", "fnir": "FNIR"}
    ),
    f"Thresholds for an FPIR of {fpir:.1%}, in a gallery of {N:,} ({source}).",
    {"threshold": "{:.4g}", "FPIR": "{:.1%}", "FNIR": "{:.1%}"},
)

# %% [markdown]
# ## Checking a vendor's threshold
#
# Often the threshold is given, and the question is what it will do in your gallery.
# `rc.forecast_error_rates` evaluates the same two equations at that threshold. Like every forecast,
# it accepts [distractors and candidate lists](forecasts.py#distractors-and-candidate-lists). A
# pilot with no mates at all still gives FPIR.

# %%
vendor = rc.forecast_error_rates(pilot, [n, N, 10 * N], thresholds=row["threshold"])
display_table(
    vendor.table.drop(columns=["threshold", "rank"]),
    f"Error rates with 90% intervals at the fixed threshold {row['threshold']:.4g} ({source}).",
    "{:.1%}",
)

# %% [markdown]
# ## Suspected duplicates
#
# Real registers hold some people twice, under different ids. Such a pair scores like mates, far
# above the other non-mated scores. Taken as evidence of a heavy tail, two pairs would push the
# threshold above most mated scores. So the network gives each probe the probability that its best
# non-mated candidate is its own subject. That score counts fully in FPIR below a probability of
# 0.15, and not at all above 0.9. Here we enrol two of 300 simulated subjects a second time.

# %%
rng = np.random.default_rng(seed)
people = rng.standard_normal((5000, 128))
probes = people[:300] + 0.8 * rng.standard_normal((300, 128))
duplicated = people.copy()
duplicated[-2:] = people[:2] + 0.3 * rng.standard_normal((2, 128))
registers = {
    name: rc.ScoreSet.from_embeddings(
        probes, gallery, range(300), range(5000), origin="simulated"
    )
    for name, gallery in {"clean": people, "two duplicates": duplicated}.items()
}
results = [
    rc.forecast_threshold(register, 10**6, 0.01) for register in registers.values()
]
display_table(
    pd.concat(r.table for r in results).set_axis(list(registers))[
        ["threshold", "fnir"]
    ],
    "The threshold for 1% FPIR in a gallery of a million, and its FNIR (simulated data).",
    {"threshold": "{:.3f}", "fnir": "{:.1%}"},
)
display_markdown(
    "\n\n".join(f"> {escape_markdown(note)}" for note in results[1].notes)
)

# %% [markdown]
# Scores cannot tell a duplicate from a true look-alike, so check the listed pairs. If they are
# different people, the deployment's FPIR will be higher than the forecast.
#
# ## The back-test
#
# We set a threshold from each pilot of [the forecast's back-test](forecasts.py#the-back-test), and
# measured FPIR over all probes in the whole gallery. A threshold succeeds if that FPIR is between
# half and double the target. The [evaluation protocol](manual/protocol.md) has the details.

# %% tags=["remove-input"]
headline, held_out = summaries.compute_headline(), summaries.load_pilots("held-out")
provenance = describe_provenance("backtest-held-out")
for suffix in ("10", "1"):
    display_table(
        tables.tabulate_fpir(headline, suffix),
        f"Thresholds for {suffix}% FPIR on the held-out families, with 90% bootstrap intervals. A "
        "pilot is subjects + distractors. The bias is the geometric mean of FPIR over its target, "
        f"so above 1 is permissive. {provenance}",
        anchor=f"held-out-fpir-{suffix}",
    )

# %% tags=["remove-input"]
designs = ["large, 300 + 10,000", "small, 300"]
display_figure(
    figures.plot_fpir(held_out[held_out["design"].isin(designs)], "1"),
    "Thresholds for 1% FPIR from pilots of 300, with 10,000 distractors in the large galleries. A "
    "marker is the median pilot, and its bar spans the middle 80%. Rates too low for the axis are "
    f"at its left end. {provenance}",
    alt="For each held-out data set, the FPIR that the forecast and the pooled binomial model "
    "gave, against a band from 0.5% to 2%.",
    anchor="held-out-fpir-sets",
)

# %% [markdown]
# The forecast gives two 90% intervals. One should hold the threshold that is right for the whole
# gallery, and the other FNIR at that threshold. The second can be wide, because a small change in
# the threshold moves many mated scores across it.

# %% tags=["remove-input"]
display_table(
    tables.tabulate_coverage(headline, "threshold"),
    "The threshold's 90% intervals on the held-out families, over both targets. Widths are in "
    f"standard deviations of the probes' best non-mated scores. {provenance}",
    anchor="held-out-threshold-coverage",
)
display_table(
    tables.tabulate_coverage(headline, "fnir"),
    f"FNIR's 90% intervals, over both targets. Widths are in points. {provenance}",
    anchor="held-out-fnir-coverage",
)
display_markdown(f"""
For FPIR, calibration on the validation families multiplies the scenarios' deviations by
{load_calibration().fpir_scale:.2f}.
""")

# %% [markdown]
# ## Where it breaks

# %% tags=["remove-input"]
successes = (
    summaries.compute_fpir_outcomes(held_out).groupby(held_out["dataset"]).mean()
)
weakest = successes["within_twofold_1"].nsmallest(3)
display_markdown(f"""
**A small pilot cannot locate a rare event.** A pilot of 300 holds about 90,000 non-mated scores,
and 1% FPIR in a gallery of a million needs an FMR near one in a hundred million. From such pilots,
{headline.loc["large, 300", "within_twofold_1"]:.0%} of the recorded thresholds came within a factor
of two of 1%. There the interval is the answer. Add distractors, or use its stricter bound and
measure again as the gallery fills.

**Thresholds for rare false positives can be biased.** Over all held-out pilots, FPIR at the
threshold for 1% was {np.exp(headline.loc["all", "log_ratio_1"]):.1f} times its target, as a
geometric mean. Above 1 is permissive.

**Some tails are unlike any in training.** At 1% FPIR, the forecast succeeded least often on
{", ".join(f"{escape_markdown(name)} ({rate:.0%})" for name, rate in weakest.items())}.
""")

# %% [markdown]
# **Gaussian tails are lighter than the model expects.** It was calibrated on real scores, whose
# tails are heavier. For independent Gaussian scores the true FPIR is known, so we can measure this.

# %%
gaussian_threshold = stats.norm.ppf(0.99 ** (1 / 10_000))  # gives 1% FPIR in 10,000
gaussian_pilots = [rc.simulate.independent(300, seed=seed + i) for i in range(5)]
forecasts = [
    rc.forecast_error_rates(p, 10_000, gaussian_threshold) for p in gaussian_pilots
]
median_fpir = np.median([result.table["fpir"][0] for result in forecasts])
display_markdown(f"""
Where the true FPIR is 1%, the median forecast from five simulated pilots of 300 is
{median_fpir:.1%}. A forecast above the truth makes the threshold too strict.
""")

# %% [markdown]
# **Discrete scores leave few thresholds.** An edit distance is an integer, so no threshold may give
# the target. Read the FPIR column before you rely on the result.

# %%
words = rc.load_dataset("spelling/levenshtein", 1000, seed)
discrete = rc.forecast_threshold(words, [30, 100, 300, 1000], fpir=0.05).table
display_table(
    discrete[["gallery_size", "threshold", "fpir", "fnir"]],
    f"The nearest that integer thresholds come to 5% FPIR ({describe_source(words)}).",
    {"threshold": "{:g}", "fpir": "{:.1%}", "fnir": "{:.1%}"},
)

# %% [markdown]
# **Your non-mated probes may differ from the pilot's.** Every figure here takes them to come from
# the same population as the enrolled subjects. It says nothing about their relatives, or about
# presentation attacks.
#
# ## Exercises
#
# **1.** If non-mated scores are independent and standard normal, the binomial model is exact. Find
# the true threshold for 10% FPIR in a gallery of 10,000. Is it inside the interval that a simulated
# pilot of 300 gives?

# %% [markdown] tags=["solution"]
# All 10,000 scores must be below $T$ with probability 0.9, so $\Phi(T)^{10000} = 0.9$. The maximum
# of so many scores is close to a Gumbel distribution, whose location grows only like
# $\sqrt{2 \ln N}$. That slow growth is what makes extrapolation possible. The interval can lie
# above the truth, because the model expects heavier tails than a Gaussian's.

# %% tags=["solution"]
exact = stats.norm.ppf(0.9 ** (1 / 10_000))
gaussian = rc.forecast_threshold(
    rc.simulate.independent(300, seed=seed), 10_000, 0.1
)
lower, upper = gaussian.table.loc[0, ["threshold_lower", "threshold_upper"]]
print(f"True threshold: {exact:.2f}. Interval: {lower:.2f} to {upper:.2f}")

# %% [markdown]
# **2.** What does caution cost? Measure the stricter bound of the interval on the whole gallery,
# beside the forecast threshold.

# %% [markdown] tags=["solution"]
# The stricter bound is the upper one for similarities and the lower one for distances. It should
# keep FPIR below the target in about 95% of pilots, and the price is a higher FNIR.

# %% tags=["solution"]
bound = "threshold_upper" if scores.direction == "similarity" else "threshold_lower"
cautious = rc.open_set(scores, [row["threshold"], row[bound]])
print(cautious[["threshold", "fpir", "fnir"]].round(3))

# %% [markdown]
# **3.** You have 1,000 probes. How many enrolled subjects does the pilot need, to expect ten
# non-mated scores above the threshold for 1% FPIR in a gallery of a million?

# %% [markdown] tags=["solution"]
# For a small rate, $\text{FPIR} \approx N \cdot \text{FMR}$, so FMR is $10^{-8}$. Ten events need
# $10^9$ comparisons, which for 1,000 probes is the whole million. With 10,000 distractors the pilot
# has $10^7$ comparisons and expects 0.1 events, so the tail is still extrapolated by a factor of
# 100.
