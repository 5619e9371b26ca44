# %% [markdown]
# # Forecasts that hold
#
# You tested a matcher on 300 subjects. What will its rank-1 rate be on a million, and how sure can
# you be? `rc.forecast` models the upper tail of each probe's non-mated scores with a small neural
# network, computes the rate from those tails, and puts an interval round it. This chapter builds
# that model, back-tests it on real scores against eight baselines, and shows where it loses.
#
# **Learning objectives.** After this chapter you can:
#
# - write the identification rate in terms of each probe's exceedance probability;
# - explain why a model that pools all probes' scores is biased;
# - describe the tail model's inputs, architecture, loss and intervals;
# - read a back-test: its truth, its baselines and its coverage.

# %% tags=["parameters"]
dataset = "spelling"  # a data set's name, or a score file
pilot_size = 300  # at most a fifth of the subjects are used, and at least 20
seed = 0

# %%
import numpy as np
import pandas as pd
from scipy import stats

import rankcast as rc
from rankcast.forecasting.backtesting import draw_pilot
from rankcast.forecasting.intervals import load_calibration
from rankcast.forecasting.network import COMPONENT_WEIGHTS, load_weights
from rankcast.forecasting.tail_model import fit_tail_model
from rankcast_book.chapters.forecasts import figures, summaries, tables
from rankcast_book.chapters.forecasts.experiments import truncate_to_candidates
from rankcast_book.recording import describe_provenance
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
    escape_markdown,
)

# %% tags=["remove-input"]
headline = summaries.compute_headline()
best_case, total = headline.loc["large, 1,000 + 10,000"], headline.loc["all"]
display_markdown(f"""
> On held-out real galleries of 100,000 to a million, from pilots of 1,000 subjects and 10,000
> distractors, the forecast's root mean square error (RMSE) against the pilot's own probes was
> {100 * best_case.rmse:.1f} points (90% interval {100 * best_case.rmse_lower:.1f} to
> {100 * best_case.rmse_upper:.1f}). The best baseline, `{best_case.best_baseline}`, had
> {100 * best_case.baseline_rmse:.1f}. Over all held-out pilots, the 90% intervals held the rate of
> all probes {total.rate_coverage:.0%} of the time. These results are recorded.
""")

# %% [markdown]
# ## One forecast
#
# To check a forecast we need to know the answer. So we take a large set of scores, and give the
# forecast only a **pilot**: $n$ of its subjects, chosen at random.

# %%
scores = rc.load_dataset(dataset, seed=seed)
n, N = (
    max(20, min(pilot_size, len(scores.mated_subjects) // 5)),
    scores.gallery_size,
)
pilot = draw_pilot(scores, n, repeat=0, seed=seed)
source = describe_source(scores)

# %% [markdown]
# We forecast every gallery size up to the whole set's $N$, and measure the same sizes.

# %%
sizes = np.unique(np.geomspace(10, N, 40).round().astype(int))
result = rc.forecast(pilot, gallery_sizes=sizes)
measured = pd.Series(rc.subgallery_rate(scores, sizes), sizes)
last = result.table.iloc[-1]
display_figure(
    rc.plots.forecast(result, actual=measured),
    f"From a pilot of {n:,}, the forecast for {N:,} subjects is {last.rate:.1%}, with a 90% "
    f"interval from {last.lower:.1%} to {last.upper:.1%}. All the scores give {measured[N]:.1%} "
    f"({source}).",
    alt="Forecast and measured rank-1 rates against gallery size, with a band for the interval.",
)

# %% [markdown]
# Up to the pilot's size there is no model: the rate for the pilot's probes
# [is exact](scores-and-ranks.py#smaller-galleries-are-exact). It still has an interval, because
# other subjects would have given another rate.
#
# ## Every probe has its own exceedance probability
#
# Take one probe and its mated score. Let $u$ be the **exceedance probability**: the probability
# that a random non-mated score of this probe is higher. In a gallery of $N$, the mate is at rank 1
# if none of the $N - 1$ non-mated scores is higher. Leaving ties aside, the rank-1 rate is
#
# $$
# P(N, 1) = \operatorname{E}_{\text{probes}}\left[(1 - u)^{N-1}\right].
# $$
#
# This assumes only that the gallery's subjects are drawn at random. Here are three made-up probes.

# %%
u = np.array([1e-2, 1e-4, 1e-6])
probabilities = pd.DataFrame(
    {f"N = {k:,}": (1 - u) ** (k - 1) for k in (100, 10_000)}
)
probabilities.index = pd.Index([f"1 in {1 / value:,.0f}" for value in u], name="u")
display_table(
    probabilities, "The probability of rank 1 (made-up probes).", "{:.0%}"
)

# %% [markdown]
# A mate stays at rank 1 until $N$ nears $1/u$. In a pilot of 100 the last two probes look alike,
# and in a gallery of 10,000 they differ widely. A forecast must tell them apart, which means
# estimating probabilities far smaller than the pilot can count.
#
# ## The baselines
#
# [Wang and Bhanu](prediction-model.py) pool the non-mated scores of all probes. For a mated score
# $x$ they take $u = NS(x)$, the survival function of a Gaussian mixture fitted to that pool. This
# has two faults.
#
# 1. **Probes differ.** A short word is close to many words, and a long word to few. The same mated
#    score is safe for one and not for the other, but the pool gives both the same $u$.
# 2. **The tail is extrapolated from the bulk.** The answer depends on the highest of $N$ scores.
#    Real tails may stop at a bound, or hold a cluster of near-duplicates.
#
# We can measure the first fault alone. Pool the scores of a large set, and predict the rate at that
# set's own size, where no tail has to be extrapolated.

# %%
subset = scores.sample(min(len(scores.mated_subjects), 2000), seed)
pooled = rc.forecast(subset, subset.gallery_size, method="pooled").table.rate[0]
display_markdown(f"""
With {subset.gallery_size:,} subjects the rate is {rc.cmc(subset)[1]:.1%}. The pool of those
same scores gives {pooled:.1%} ({escape_markdown(source)}). A larger pilot would not close a gap
between the two.
""")

# %% [markdown]
# Each of these baselines is a value of `method`. Their sources are in the
# [references](manual/references.md).
#
# | Method | Source | Idea |
# |---|---|---|
# | `wang-bhanu` | Wang and Bhanu 2005 | Gaussian mixtures on the pooled scores |
# | `pooled` | Grother and Phillips 2004 | The pool's empirical distribution |
# | `kde` | Kay and others 2008 | A kernel density estimate for each probe |
# | `classexreg` | Zheng and others 2018 | A basis expansion of the exact curve |
# | `cleanex` | Slavutsky and Benjamini 2021 | A network from scores to $u$, trained on the pilot |
# | `log-linear` | Friedman and others 2022 | The rate is linear in $\ln N$ |
# | `probit-line` | | The probit of the error rate is linear in that of $1/(N+1)$ |
# | `power-law` | Grother and others 2019 | The log of the error rate is linear in $\ln N$ |
#
# The first two pool the probes, and in `kde` the kernel's bandwidth sets the tail. The rest are
# fitted to the pilot's ranks, which say little about a $u$ far below $1/n$.
#
# Our CleaneX is smaller than its authors', which takes minutes for each pilot: it has 32 order
# statistics as inputs, hidden layers of 32 and 16 units, and 1,500 Adam steps. The last three
# methods fit a line by least squares to the exact curve over the pilot's last decade of sizes. The
# **probit** is $\Phi^{-1}$, the inverse of the standard normal distribution function.

# %%
fitted_sizes = np.unique(np.geomspace(max(n / 10, 2), n, 20).round())
error_rates = (1 - rc.subgallery_rate(pilot, fitted_sizes)).clip(1e-12, 1 - 1e-12)
line = np.polyfit(
    stats.norm.ppf(1 / (fitted_sizes + 1)), stats.norm.ppf(error_rates), 1
)
from_scratch = stats.norm.sf(np.polyval(line, stats.norm.ppf(1 / (N + 1))))
library = rc.forecast(pilot, N, method="probit-line").table.rate[0]
display_markdown(
    f"The probit line gives {from_scratch:.2%} from scratch, and {library:.2%} in the library."
)

# %%
methods = ["wang-bhanu", "kde", "classexreg", "log-linear", "probit-line"]
baselines = [rc.forecast(pilot, sizes, seed=seed, method=name) for name in methods]
display_figure(
    rc.plots.forecast(baselines, actual=measured),
    f"Five of the baselines, given the same pilot. None of them has an interval ({source}).",
    alt="Five forecast curves and the measured curve of rank-1 rate against gallery size.",
)

# %% [markdown]
# ## The tail model
#
# The pilot says more about $u$ than the baselines use: how far the mate leads, how closely the top
# non-mated scores are spaced, how much probes differ, and whether scores approach a bound. No
# formula weighs all that for every matcher, so we learn one from many matchers whose large
# galleries are known. This is **amortized inference**: the network is trained once, and a forecast
# is one forward pass.
#
# The model has one output. For probe $i$ and score $s$, $\lambda_i(s)$ is the expected number of
# non-mated scores at or above $s$, in another gallery of the pilot's size $n$. A pilot cannot
# determine it exactly, so each probe has four tails $\lambda_{ic}$, from the lightest to the
# heaviest, with fixed probabilities $w = (0.3, 0.5, 0.17, 0.03)$.
#
# ### From tails to the rate
#
# Growing the gallery from $n$ to $N$ adds $g = N/n - 1$ such galleries. Exceedances are rare and
# nearly independent, so their count is Poisson with mean $m_{ic} = g\,\lambda_{ic}(x_i)$ at the
# mated score $x_i$. Without ties, a mate at rank 1 stays there with probability $e^{-m_{ic}}$.
#
# For discrete scores the network also gives $\tau_i$, the fraction of those exceedances that equal
# $x_i$. Ties are broken at random. If the mate has $k_i$ ties in the pilot and no higher score,
#
# $$
# p_i = \frac{1}{k_i + 1} \sum_c w_c\, e^{-m_{ic}(1 - \tau_i)}\, \frac{1 - e^{-t_{ic}}}{t_{ic}},
# \qquad t_{ic} = \frac{m_{ic}\,\tau_i}{k_i + 1}.
# $$
#
# Otherwise $p_i = 0$. The forecast is the mean of $p_i$ over the mated probes.

# %%
model = fit_tail_model(pilot)
higher = pilot.outcomes.higher_ranked_counts[model.probe_indices]
k = pilot.outcomes.tied_counts[model.probe_indices, None]
mated_scores, tau = model.summary.mated_scores, model.tie_fractions[:, None]

m = (N / n - 1) * model.predict_exceedances(mated_scores)  # probes by components
t = m * tau / (k + 1) + 1e-12
retention = np.exp(-m * (1 - tau)) * -np.expm1(-t) / t
p = (
    (higher == 0)
    * (mated_scores > -np.inf)
    * (retention / (k + 1) @ COMPONENT_WEIGHTS)
)
display_markdown(f"""
From scratch the forecast is {p.sum() / pilot.is_mated.sum():.1%}, and the library gives
{last.rate:.1%}.
""")

# %% [markdown]
# Whatever the network returns, this equals the pilot's rate at $N = n$ and never rises with $N$.
# For rank $r$, a mate with $h_i$ higher scores in the pilot may gain up to $r - 1 - h_i$ more, and
# the Poisson distribution function replaces the exponential. [The next chapter](thresholds.py)
# computes FPIR, FNIR and thresholds from the same tails.
#
# Are the probabilities calibrated? We group the pilot's probes by $p_i$, and measure each group in
# the whole gallery.

# %% tags=["remove-input"]
whole_gallery = scores.select(pilot.subjects, gallery=scores.subjects)
indicators = rc.metrics.compute_rank_indicators(whole_gallery)[model.probe_indices]
labels = ["0–10%", "10–50%", "50–90%", "90–100%"]
groups = pd.DataFrame({"forecast": p, "measured": indicators}).groupby(
    pd.cut(p, [-1, 0.1, 0.5, 0.9, 1.1], labels=labels), observed=True
)
display_table(
    groups.mean().assign(probes=groups.size()).rename_axis("forecast probability"),
    f"The probability of rank 1 among {N:,} subjects. For a calibrated model, the two columns "
    f"agree up to sampling error ({source}).",
    "{:.0%}",
)

# %% [markdown]
# ### Inputs
#
# The network reads only each probe's mated score and its 16 highest non-mated scores, with the
# gallery's size. So matrices, embeddings and candidate lists take the same path.
#
# 1. **Standardize.** Pool the top scores of the $P$ probes. Subtract the $P$-th highest, and divide
#    by the difference between the $P/8$-th and the $4P$-th highest. Order statistics are continuous
#    in every score, and they remove the matcher's units. Rounded scores are detected as a lattice.
# 2. **Choose a grid** of 52 scores at which to tabulate the tails: 16 order statistics of the pool,
#    14 quantiles of the mated scores, 20 points that continue the pool's tail, and 2 just above the
#    highest score. $\ln \lambda$ is interpolated between them.
# 3. **Express every score in six coordinates.** Four are $\operatorname{asinh}$ transforms, linear
#    near the pool's centre, its tail, the typical best score and the maximum. Two depend on ranks
#    alone: the log count of pooled scores above it, and the logit of its quantile among mated
#    scores.
#
# Each grid point's input is its 6 coordinates. Each probe has 66 inputs: the coordinates of its
# mated score and of its 1st, 2nd, 3rd, 5th, 9th and 16th non-mated scores, the gaps between them in
# the probe's own scale, its ties, and whether it is mated. The pilot has 217: the coordinates and
# log gaps of the first 30 grid scores, the logs of the gallery size, the probe count, the tail's
# scale and the lattice step, and counts of ties, of mated probes and of probes per subject.
#
# ### Architecture
#
# The network is **permutation equivariant**: reordering the probes reorders its outputs and changes
# nothing else. Each MLP below is a perceptron with one hidden ReLU layer, each $L$ is a linear
# layer, and a bar divides a vector by its root mean square. MLPs first embed each probe as $h_i$,
# the pilot as $z$ and each grid point as $q_j$, all of width 64. Two blocks then pass information
# from the probes to the pilot and back:
#
# $$
# \begin{aligned}
# a_{ik} &= \operatorname{softmax}_i \bigl(6 \tanh(L_k \bar h_i / 6)\bigr), \quad k = 1, \dots, 4 \\
# z &\leftarrow z + \operatorname{MLP}\Bigl(\bar z,\ \operatorname{mean}_i \bar h_i,\,
# \sum_i a_{ik} \bar h_i\Bigr) \\
# h_i &\leftarrow h_i + \operatorname{MLP}\bigl(\bar h_i \odot (1 + L \bar z) + L' \bar z\bigr).
# \end{aligned}
# $$
#
# The first two lines are attention pooling with four heads, and the third is feature-wise linear
# modulation. The grid states are modulated by $\bar z$ in the same way, and an MLP reduces them to
# width 32. Let $d_{ij}$ hold half the $\operatorname{asinh}$ of the distances from grid point $j$
# to probe $i$'s mated, best and 16th scores, in the probe's own scale. Each pair gives six outputs,
#
# $$
# o_{ij} = \operatorname{MLP}\Bigl(\operatorname{ReLU}\bigl(
# L d_{ij} + L' \bar h_i + q_j \odot (1 + L'' \bar h_i)\bigr)\Bigr).
# $$
#
# The first sets the second component,
# $\ln \lambda_{i2}(s_j) = 4 o_{ij1} - 3 \operatorname{asinh} s_j$. The other five pass through a
# softplus. Three are the gaps between adjacent components. Two are the deviations that lower all
# four to a **light scenario** and raise them to a **heavy scenario**. One more MLP on $\bar h_i$
# gives the logits of $\tau_i$, and of the probability that the probe's best non-mated candidate is
# a duplicate enrolment. A running minimum over the grid makes each tail
# decrease. If duplicates are suspected, the network runs a second time without their scores.

# %% tags=["remove-input"]
parameter_count = sum(values.size for values in load_weights().values())
display_markdown(
    f"The network has {parameter_count:,} parameters. Inference needs only NumPy."
)

# %% [markdown]
# ### Training
#
# Three quarters of the training pilots come from about 1,300 simulated matchers: clustered
# embeddings, token overlaps and edit distances with galleries up to 160,000, and parametric tails
# with galleries up to a billion. The rest
# come from the real [training families](manual/protocol.md). Each pilot has 10 to 2,048 probes, and
# about half have distractors. At random, its scores are transformed monotonically, rounded or
# saturated, its lists are shortened, and duplicates and label errors are added.
#
# Three nested sets of further distractors give each pilot's targets. The loss is a weighted sum.
#
# | Term | Weight | Loss |
# |---|---|---|
# | Exceedance | 4 | Cross-entropy of whether a probe's best added score reaches a grid point |
# | Retention | 2 | Cross-entropy of whether a mate stays at rank 1 |
# | Rate | 12 | Smooth L1 loss of the pilot's rank-1 rate |
# | FPIR | 2 | Smooth L1 loss of the log odds of FPIR, at each grid point |
# | Rate interval | 12 | Pinball loss of the 5% and 95% quantiles, from the two scenarios |
# | FPIR interval | 2 | The same, for the log odds of FPIR |
# | Duplicate | 0.15 | Cross-entropy of the duplicate label, summed over probes |
# | Monotonicity | 0.5 | The mean rise of $\ln \lambda$ between adjacent grid points |
#
# The first two terms average the light, median and heavy scenarios with weights 0.185, 0.63 and
# 0.185. The **pinball loss** of a residual $e$ at level $q$ is $\max(qe, (q - 1)e)$, whose
# minimiser is the $q$ quantile. Each pilot is scored at 12 of its grid points. Gradients come from
# backpropagation, in two runs of 10,000 AdamW steps with about 16 pilots a step. That takes under
# an hour on two cores, and [the manual](manual/rerunning.md) has the commands.
#
# ### Two errors, one interval
#
# **Model error** comes from misjudging the tails. It is shared by all of a pilot's probes, so it
# does not average out. The rates in the light and heavy scenarios give its two margins. It is zero
# at the pilot's size, and grows with the gallery.
#
# **Sampling error** comes from which subjects are in the pilot. We take the variance of the mean of
# $p_i$, counting one subject's probes as a cluster, and convert it to an effective number of
# Bernoulli trials. Jeffreys' interval at that number gives two more margins.
#
# The errors are taken as independent, so on each side the two margins add in quadrature.

# %%
distant = rc.forecast(pilot, gallery_sizes=[n, 10 * n, 100 * n, 10_000 * n])
display_table(distant.table, f"Forecasts with 90% intervals ({source}).", "{:.1%}")
display_markdown(
    "\n\n".join(f"> {escape_markdown(note)}" for note in distant.notes)
)

# %% tags=["remove-input"]
display_markdown(f"""
Calibration on the validation families multiplies the scenarios' deviations by
{load_calibration().rate_scale:.2f} for rates. Levels other than 90% scale the deviations by the
ratio of normal quantiles.
""")

# %% [markdown]
# ## Distractors and candidate lists
#
# A **distractor** is an enrolled subject with no probe. Distractors need no second sample, so they
# are cheap, and each one shortens the extrapolation. A search engine usually returns only each
# probe's top candidates, and `rc.ScoreSet.from_candidates` takes those. The model reads only the
# top 16 non-mated scores, so longer lists lose almost nothing. A mate that was cut off is
# **censored**: it is known to lie below the end of its list.

# %%
distractor_count = (N - n) // 3
extended = draw_pilot(
    scores, n, repeat=0, seed=seed, distractor_count=distractor_count
)
list_length = min(50, extended.gallery_size // 2)
pilots = {
    "pilot alone": pilot,
    f"with {distractor_count:,} distractors": extended,
    f"the same, as top-{list_length} lists": truncate_to_candidates(
        extended, list_length
    ),
}
rows = pd.concat([rc.forecast(variant, N).table for variant in pilots.values()])
display_table(
    rows.set_axis(list(pilots))[["rate", "lower", "upper"]].rename_axis("input"),
    f"Forecasts for {N:,} subjects from the same probes. All the scores give {measured[N]:.1%} "
    f"({source}).",
    "{:.1%}",
)

# %% [markdown]
# ## The back-test
#
# One pilot proves little. A **back-test** draws many, forecasts the whole gallery from each, and
# compares. You can run one on any scores of your own.

# %%
methods = ["default", "wang-bhanu", "log-linear", "probit-line"]
backtest = rc.backtest(scores, [max(20, n // 3), n], 8, methods, seed=seed)
display_figure(
    rc.plots.backtest(backtest),
    "Each marker is one pilot's forecast. A method whose markers lie on one side of the line is "
    f"biased. About nine in ten of the default method's intervals should cross it ({source}).",
    alt="Forecasts from eight pilots for each method and pilot size, around the measured rate.",
)

# %% [markdown]
# The recorded back-test does this on real scores, by the [evaluation protocol](manual/protocol.md).
# Its **held-out** families took no part in training, design or calibration. The large ones are
# names, source code and image patches, with galleries of 100,000 to a million. The small ones are
# faces, electrocardiograms and handwriting, with 1,323 to 18,469 subjects.
#
# There are two truths to compare a forecast with. The rate of the pilot's **own probes** in the
# whole gallery leaves out sampling error, and so judges the method alone. The rate of **all
# probes** is what a user wants to know. In each row, the best of the eight baselines is chosen with
# hindsight.

# %% tags=["remove-input"]
provenance = describe_provenance("backtest-held-out")
for truth, name in {"actual": "own probes", "overall": "all probes"}.items():
    display_table(
        tables.tabulate_rmse(summaries.compute_headline(truth=truth)),
        f"Rank-1 RMSE in points against {name}, on the held-out families, with 90% bootstrap "
        f"intervals. A pilot is subjects + distractors. {provenance}",
        anchor=f"held-out-rmse-{truth}",
    )

# %% tags=["remove-input"]
held_out = summaries.load_pilots("held-out")
display_table(
    100 * summaries.compute_rmse(held_out, "design").T.rename_axis("method"),
    f"Every method's RMSE in points against own probes, on the held-out families. {provenance}",
    "{:.1f}",
    anchor="held-out-methods",
)

# %% [markdown]
# The `cleanex` row is for our reduced network, and may understate the published method.
#
# An interval is judged against all probes. Its **coverage** is how often it holds that rate. Any
# interval covers if it is wide enough, so read its width too: for normal errors, a 90% interval
# should be $2 \times 1.645 \approx 3.3$ times the RMSE. The validation families are
# shown for comparison. They flatter the model, whose intervals were calibrated on them.

# %% tags=["remove-input"]
display_table(
    tables.tabulate_coverage(headline, "rate"),
    f"The rate's 90% intervals on the held-out families. Widths are in points. {provenance}",
    anchor="held-out-rate-coverage",
)
display_table(
    tables.tabulate_roles(),
    "RMSE in points against own probes, and coverage, over all pilots of each role. "
    f"{describe_provenance('backtest')}",
    anchor="roles",
)
differences = 100 * summaries.compute_list_differences(held_out)
display_markdown(f"""
On {len(differences)} of the held-out pilots, the forecast was repeated from top-50 lists. The rate
changed by at most {differences["rate"].max():.2f} points, and FNIR at 1% FPIR by at most
{differences["fnir_1"].max():.2f}.
""")

# %% [markdown]
# ## Where it loses
#
# ### To a baseline that suits the data
#
# A baseline that suits one data set can beat the model there, though you would not know beforehand
# which baseline that is.

# %% tags=["remove-input"]
errors = summaries.compute_rmse(held_out, "dataset")
display_figure(
    figures.plot_errors(errors),
    f"RMSE against own probes on each held-out set. Further left is better. {provenance}",
    alt="For each held-out data set, a row of markers shows the errors of the nine methods.",
    anchor="held-out-sets",
)
losses = errors.index[errors.idxmin(axis=1) != "default"]
worst = errors["default"].idxmax()
bias = summaries.compute_errors(held_out)["default"][
    held_out["dataset"] == worst
].mean()
display_markdown(f"""
Some baseline has a lower error on {len(losses)} of these {len(errors)} sets
({escape_markdown(", ".join(losses) or "none")}). The model's largest RMSE is
{100 * errors["default"].max():.1f} points, on `{worst}`, where its forecasts were on average
{100 * abs(bias):.1f} points too {"high" if bias > 0 else "low"}.
""")

# %% [markdown]
# ### When the pilot is not a random sample
#
# Suppose that a third of the subjects have a twin, but the pilot took one person from each
# household. Nothing in its scores can show that. We simulate each person as a point in 40
# dimensions, and each probe as that point plus noise.

# %%
rng = np.random.default_rng(seed)
people = rng.standard_normal((1500, 40))
people[1250:] = people[:250] + 0.1 * rng.standard_normal((250, 40))  # near-copies
samples = people + 0.9 * rng.standard_normal(people.shape)
population = rc.ScoreSet.from_embeddings(samples, people, origin="simulated")
biased_pilot = population.take(slice(300), slice(300))
steps = np.geomspace(30, 1500, 30).round().astype(int)
display_figure(
    rc.plots.forecast(
        rc.forecast(biased_pilot, steps),
        pd.Series(rc.subgallery_rate(population, steps), steps),
    ),
    "A pilot without twins, and a population with them. The interval does not allow for a "
    "different population (simulated data).",
    alt="A forecast that stays high while the measured rate falls below its interval.",
)

# %% [markdown]
# The same goes for a pilot with better cameras or more recent photographs than the deployment will
# have. Draw the pilot as the gallery will be drawn.
#
# ### When scores were transformed
#
# A monotone transform changes no rank, but it changes the gaps that the model reads. Training
# includes such transforms, yet percentiles and confidences rounded near 1 discard information that
# no model can restore. Scores normalised by each probe's best score depend on the pilot's gallery,
# and are rejected. Use the matcher's raw scores when you have them.
#
# The recorded back-test covers rank 1, and galleries up to a million. Other ranks use the same
# tails, and exercise 3 tests one.
#
# ## Planning
#
# **How large may the gallery grow?** Read the curve the other way, from a target rate to a size.
# The curve is shallow, so a few points of uncertainty in the rate are a large factor in the size.
# Plan with the interval's lower bound.

# %%
target_rate = round(0.9 * rc.cmc(pilot)[1], 2)
capacity = rc.largest_gallery(pilot, rate=target_rate)

# %% tags=["remove-input"]
plotted_sizes = np.unique(
    np.geomspace(2, min(10 * max(capacity.size, n), 1e9), 60).round()
)
display_figure(
    rc.plots.largest_gallery(capacity, rc.forecast(pilot, plotted_sizes)),
    f"The forecast keeps a rate of {target_rate:.0%} up to {capacity.size:,} subjects, and the "
    f"interval's lower bound keeps it up to {capacity.cautious:,} ({source}).",
    alt="A falling forecast and its interval crossing a level line at two marked sizes.",
)

# %% [markdown]
# **More subjects, or more distractors?** Four times the subjects halve the sampling error, as in
# [the paper's sizing rules](gallery-sizing.py). Those rules leave out model error, which
# distractors reduce too.

# %%
plan = rc.pilot_plan(pilot, 1000 * n, [n, 4 * n], distractor_counts=[0, 30 * n])
display_table(
    plan,
    f"Anticipated widths of the 90% intervals for a gallery of {1000 * n:,}: of the rate, of its "
    f"two parts, and of FNIR at 1% FPIR ({source}).",
    "{:.1%}",
)

# %% [markdown]
# ## Exercises
#
# **1.** In matcher A, every probe has $u = 1/1000$. In matcher B, one probe in ten has $u = 1/100$
# and the rest have $u = 0$. Show that they make equally many errors in a gallery of 2. Which is
# better in a gallery of 10,000?

# %% [markdown] tags=["solution"]
# In a gallery of 2 the error rate is the mean of $u$, which is $1/1000$ for both. In a gallery of
# 10,000, A's rate is $(1 - 0.001)^{9999} \approx e^{-10}$, which is nearly zero. B loses its tenth
# of difficult probes and keeps the rest, so its rate is 90%. The function $(1 - u)^{N-1}$ is
# convex, so by Jensen's inequality, variation in $u$ at a fixed mean always raises the rate.

# %% [markdown]
# **2.** For independent Gaussian scores, `rc.simulate.true_rate` gives the true curve, and Wang and
# Bhanu's model is exactly right. Compare both forecasts with the truth, from a pilot of 300 to a
# gallery of 30,000. What does it cost not to assume Gaussian scores?

# %% [markdown] tags=["solution"]
# The parametric model estimates a few parameters from 90,000 scores, so its error is mostly the
# sampling error of the mated scores. The tail model sees only the top scores and must allow for
# other tails, so expect a larger bias or variance from it.

# %% tags=["solution"]
gaussian_pilots = [rc.simulate.independent(300, 4, seed=seed + i) for i in range(6)]
for name in ("default", "wang-bhanu"):
    rates = [
        rc.forecast(p, 30_000, method=name).table.rate[0] for p in gaussian_pilots
    ]
    print(
        f"{name}: mean {np.mean(rates):.0%}, standard deviation {np.std(rates):.0%}"
    )
print(f"truth: {rc.simulate.true_rate(30_000, separation=4):.0%}")

# %% [markdown]
# **3.** An examiner will check the first five candidates. Back-test the forecast of the rank-5
# rate. Do its intervals cover?

# %% [markdown] tags=["solution"]
# Pass `rank=5`. With ten pilots, a true coverage of 90% gives seven or more successes about 99% of
# the time, so this test detects only a gross failure.

# %% tags=["solution"]
rank_five = rc.backtest(scores, n, 10, methods="default", rank=5, seed=seed).summary
print(
    f"RMSE: {100 * rank_five.error[0]:.1f} points. Coverage: {rank_five.coverage[0]:.0%}"
)
