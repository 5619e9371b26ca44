# %% [markdown]
# # Scores and ranks
#
# A program picks out one face, finger or word among many that it knows, and is said to be "95%
# accurate". What does that mean? It means that the right one came first in 95% of the searches,
# *among that many candidates*. This chapter goes from a matrix of scores to that rate, and shows
# that the same scores give the exact rate for any smaller gallery too.
#
# **Learning objectives.** After this chapter you can:
#
# - compute ranks and the CMC from a score matrix, ties included;
# - derive the exact identification rate in a smaller gallery;
# - tell identification errors (FPIR, FNIR) from verification errors (FMR, FNMR);
# - explain why the equal error rate does not determine the rank-1 rate.

# %% tags=["parameters"]
dataset = "spelling"  # a data set's name, or a score file
subjects = None  # how many to use; None takes the set as it comes
seed = 0

# %%
import numpy as np
import pandas as pd
from scipy.special import comb

import rankcast as rc
from rankcast_book.chapters.scores_and_ranks import (
    plot_score_histograms,
    plot_subgallery_rates,
)
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
    escape_markdown,
)

# %% [markdown]
# ## Four probes, by eye
#
# A **subject** is one identity, such as a person or a word. The **gallery** holds a reference, or
# **template**, for each subject that a system has enrolled. A **probe** is a new sample, such as a
# new photograph. A **matcher** scores it against each template, and that row of scores is a
# **trial**. The probe's own subject is its **mate**, and their comparison gives the **mated**
# score. All the other scores are **non-mated**.
#
# Here are four made-up trials, in the library's `ScoreSet`. Higher is better, and the mated scores
# lie on the diagonal.

# %%
names = ["A", "B", "C", "D"]
matrix = np.array([[9, 2, 4, 1], [3, 8, 1, 2], [6, 2, 6, 3], [7, 1, 5, 4]])
toy = rc.ScoreSet.from_matrix(matrix, probe_ids=names, gallery_ids=names)
display_table(
    pd.DataFrame(matrix, pd.Index(names, name="probe"), names),
    "Made-up scores: a row for each probe, a column for each gallery subject.",
)

# %% [markdown]
# The mate's **rank** is its position when the row is sorted best first. Probes A and B have rank 1.
# Probe D has rank 3, behind the scores 7 and 5. Probe C ties with subject A. Breaking the tie at
# random would put it first half the time, so we count half a success, and no result depends on the
# order of the columns.
#
# In general, if $h$ non-mated scores are higher than the mated score and $t$ are equal to it, the
# ranks $h + 1, \dots, h + t + 1$ are equally likely:
#
# $$
# P(\text{rank} \le R) = \min\left(1, \max\left(0, \frac{R - h}{t + 1}\right)\right).
# $$
#
# The mean over the probes is the **identification rate** at rank $R$. As a function of $R$, it is
# the **cumulative match characteristic**, or CMC.

# %%
mated_scores = matrix.diagonal()[:, None]
higher_counts = np.sum(matrix > mated_scores, axis=1)
tied_counts = np.sum(matrix == mated_scores, axis=1) - 1
ranks = np.arange(1, 5)[:, None]
toy_cmc = np.clip((ranks - higher_counts) / (tied_counts + 1), 0, 1).mean(axis=1)
assert np.allclose(toy_cmc, rc.cmc(toy))

# %% [markdown]
# The library calls this rule for ties "expected". The mate could also lose every tie, or win it.

# %%
display_table(
    pd.DataFrame({ties: rc.cmc(toy, ties) for ties in ("lose", "expected", "win")}),
    "The CMC of the made-up scores, by the rule for ties.",
    "{:.1%}",
)

# %% [markdown]
# ## A full data set
#
# The book's default data is a spelling corrector's task. Each probe is a misspelling that someone
# really typed, the gallery is a list of words, and the mate is the word that was meant. The
# default matcher is the Levenshtein distance: how many letters must be inserted, deleted or
# substituted. For a distance, lower is better, and the library handles the direction.

# %%
scores = rc.load_dataset(dataset, subjects, seed)
source = describe_source(scores)
summary = rc.metrics.summarize_scores(scores)
display_markdown(f"""
This run uses {escape_markdown(source)}. It has {summary.probes:,} probes against
{summary.gallery_size:,} subjects, and each score is a {summary.direction}. The mated score ties
with a non-mated one in {summary.tied_probes:,} trials. A matcher can also fail to give a score,
which happened in {summary.missing_scores:,} comparisons here. A missing score ranks last, and a
probe whose mated score is missing is never identified.
""")
display_figure(
    plot_score_histograms(scores),
    f"Errors come from the overlap. A probe has one mate and many non-mated scores, so even a "
    f"thin non-mated tail matters ({source}).",
    alt="Histograms of mated and non-mated scores, on a logarithmic vertical axis.",
)

# %% [markdown]
# Other subjects would have given other rates. The **bootstrap** estimates by how much: it
# recomputes the rate many times on resampled data, and the central 90% of the results is a **90%
# interval**. The library uses the Bayesian bootstrap, which gives each subject a random weight
# from an exponential distribution. It weights subjects, not probes, because one subject's probes
# tend to fail together.

# %%
rates = rc.cmc_interval(scores, ranks=[1, 2, 5, 10], level=0.9, seed=seed)
display_table(
    rates.assign(gallery_size=scores.gallery_size)[["gallery_size", *rates]],
    f"The CMC at four ranks, with the bounds of its 90% interval ({source}).",
    "{:.1%}",
)
curves = {
    f"ties: {ties}": rc.cmc(scores, ties) for ties in ("expected", "win", "lose")
}
display_figure(
    rc.plots.cmc(curves),
    f"The whole CMC. Any gap between the curves is the effect of ties alone, and with no ties "
    f"they coincide ({source}).",
    alt="Three rising curves of identification rate against rank, one for each rule for ties.",
)

# %% [markdown]
# ## Smaller galleries are exact
#
# Suppose that a probe's mated score exceeds $b$ of its $m$ non-mated scores. Build a gallery of
# size $N$ from the mate and $N - 1$ of the other subjects, drawn without replacement. The mate
# comes first only if all of them are among those $b$, which is a **hypergeometric** probability:
#
# $$
# P(\text{rank } 1) = \binom{b}{N-1} \Big/ \binom{m}{N-1}.
# $$
#
# A tied mate has several equally likely values of $b$, and we average over them. The rank-1 rate
# is then the mean over the probes. In the made-up scores $m = 3$, and $b$ is 3 for probes A and B,
# 2 or 3 for C, and 1 for D.


# %%
def compute_subgallery_rate(gallery_size, non_mated_count=3):
    probabilities = []
    for higher_count, tied_count in zip(higher_counts, tied_counts, strict=True):
        b = non_mated_count - higher_count - np.arange(tied_count + 1)
        probabilities.append(np.mean(comb(b, gallery_size - 1)))
    return np.mean(probabilities) / comb(non_mated_count, gallery_size - 1)


toy_rates = [compute_subgallery_rate(size) for size in (2, 3, 4)]
assert np.allclose(toy_rates, rc.subgallery_rate(toy, [2, 3, 4]))
display_table(
    pd.DataFrame({"gallery_size": [2, 3, 4], "rank-1 rate": toy_rates}),
    "The exact rate of the made-up scores in smaller galleries.",
    "{:.1%}",
)

# %% [markdown]
# The same formula on the full data set gives a whole curve, with no model and no simulation.

# %%
sizes = np.unique(np.geomspace(2, scores.gallery_size, 40).round().astype(int))
exact_rates = rc.subgallery_rate(scores, sizes)
display_figure(
    plot_subgallery_rates(sizes, exact_rates),
    f"Each new subject adds a non-mated score to every trial, so the rate cannot rise: it goes "
    f"from {exact_rates[0]:.2%} among {sizes[0]} subjects to {exact_rates[-1]:.2%} among "
    f"{sizes[-1]:,} ({source}).",
    alt="Rank-1 rate against gallery size, on a logarithmic horizontal axis.",
)

# %% [markdown]
# The curve stops where the data stops. [The prediction model](prediction-model.py) and
# [the forecast](forecasts.py) both extrapolate it.
#
# ## Open-set identification
#
# So far every probe had a mate, which is called a **closed set**. In an **open set**, some probes
# are **non-mated**: their subject is not enrolled. The system then returns its best candidate only
# if the score reaches a **threshold**, and it can err in two ways
# ([Grother et al., 2019](manual/references.md)).
#
# - The **false positive identification rate** (FPIR) is the fraction of non-mated searches that
#   return a candidate.
# - The **false negative identification rate** (FNIR) is the fraction of mated searches that do not
#   return the mate, because it is not first or its score is below the threshold.
#
# A mated probe also gives a non-mated search, if its mate is left out of the gallery. The library
# pools those **leave-mate-out** searches with any non-mated probes. Here are both rates for the
# made-up scores, at a threshold of 6.

# %%
threshold = 6
max_non_mated_scores = np.where(np.eye(4), -np.inf, matrix).max(axis=1)
rank_one_probabilities = (higher_counts == 0) / (tied_counts + 1)
fpir = np.mean(max_non_mated_scores >= threshold)
fnir = 1 - np.mean(rank_one_probabilities * (matrix.diagonal() >= threshold))
assert np.allclose(
    [fpir, fnir], rc.open_set(toy, threshold).loc[0, ["fpir", "fnir"]]
)
display_markdown(
    f"FPIR is {fpir:.1%} and FNIR is {fnir:.1%}. Varying the threshold traces a curve."
)
display_figure(
    rc.plots.open_set({scores.name: rc.open_set(scores)}),
    f"Each point on the curve is one threshold. A stricter one lies further left, with a lower "
    f"FPIR and a higher FNIR ({source}).",
    alt="FNIR against FPIR, on a logarithmic horizontal axis.",
)

# %% [markdown]
# ## Verification
#
# A single comparison, such as unlocking a phone, is **verification**, and has two errors of its
# own. The **false match rate** (FMR) is the fraction of non-mated scores that the threshold
# accepts. The **false non-match rate** (FNMR) is the fraction of mated scores that it rejects. One
# against the other is the detection error trade-off, or **DET curve**. Where the two are equal,
# their value is the **equal error rate**.
#
# These rates count every comparison, whereas a rank takes each subject's best template. A mated
# comparison that gives no score is a **failure to acquire**, and is reported apart.

# %%
eer = rc.metrics.equal_error_interval(scores, seed=seed)
failure_rate = rc.metrics.count_comparisons(scores).failure_to_acquire_rate
display_figure(
    rc.plots.det({scores.name: rc.det(scores)}),
    f"The DET curve. The equal error rate is {eer.value:.2%}, with a 90% interval from "
    f"{eer.lower:.2%} to {eer.upper:.2%}. The failure-to-acquire rate is {failure_rate:.2%} "
    f"({source}).",
    alt="False non-match rate against false match rate, on a logarithmic horizontal axis.",
)

# %% [markdown]
# ## Where one number misleads
#
# The equal error rate pools the scores of all probes, and a rank compares scores within one
# probe. So neither determines the other.
#
# Take two simulated matchers. In both, scores are Gaussian with standard deviation 1, and the
# mated mean is 3 higher than the non-mated mean. In the first, all scores are independent. In the
# second, a probe's scores are **correlated**: they rise and fall together, as when a poor
# photograph scores low against everyone.

# %%
rows = []
for correlation in 0.0, 0.7:
    simulated = rc.simulate.correlated(1000, 3, correlation, seed)
    rows.append((correlation, rc.equal_error_rate(simulated), rc.cmc(simulated)[1]))
display_table(
    pd.DataFrame(rows, columns=["correlation", "equal error rate", "rank-1 rate"]),
    "The same pooled distributions, and very different ranks (simulated data, 1,000 subjects).",
    {"equal error rate": "{:.1%}", "rank-1 rate": "{:.1%}"},
)

# %% [markdown]
# Why does the second matcher rank so much better? Most of its variance lies between probes, and
# shifting a whole row changes no rank. Less variance is left within a row, where it could put a
# non-mated score first.
#
# This is why [the prediction model](prediction-model.py) can fail, and why
# [combining matchers](fusion-training.py) calls for training on whole trials.
#
# ## Exercises
#
# **1.** Check the formula for smaller galleries by simulation. Draw 100 random sets of a tenth of
# the subjects, measure the rank-1 rate in each, and compare their mean with the exact rate.

# %% [markdown] tags=["solution"]
# With one probe for each subject and no distractors, the mean estimates the exact rate, and its
# standard error is a tenth of the standard deviation below. The formula needs no random draws.

# %% tags=["solution"]
size = max(2, len(scores.mated_subjects) // 10)
sampled_rates = [rc.cmc(scores.sample(size, seed + i))[1] for i in range(100)]
print(f"Mean: {np.mean(sampled_rates):.3f}")
print(f"Standard deviation: {np.std(sampled_rates):.3f}")
print(f"Exact: {rc.subgallery_rate(scores, size)[0]:.3f}")

# %% [markdown]
# **2.** Replace each made-up score by its logarithm. Then, instead, subtract each row's maximum
# from that row. Which of the CMC and the DET curve can change?

# %% [markdown] tags=["solution"]
# The logarithm is one increasing function for all scores. It keeps their order, so both curves
# stay as they are, and only the thresholds change. Subtracting a row's maximum keeps the order
# within each row, so the CMC stays. It changes the order between rows, so the DET curve can move.

# %% [markdown]
# **3.** A matcher's non-mated scores are independent, and its FMR at some threshold is 0.01%. What
# is its FPIR at that threshold in a gallery of 10,000?

# %% [markdown] tags=["solution"]
# A non-mated search returns nothing only if all 10,000 comparisons are rejected, so
#
# $$
# \text{FPIR} = 1 - (1 - 10^{-4})^{10{,}000} \approx 1 - e^{-1} \approx 63\%.
# $$
#
# A threshold that is strict for verification is far too permissive for identification.
