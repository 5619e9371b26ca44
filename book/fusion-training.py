# %% [markdown]
# # Five ways to combine matchers
#
# Two matchers have scored the same probe. How should their scores be fused, so that the mate is
# at rank 1? [Tulyakov and Govindaraju (2009)](manual/references.md) train a neural network on each
# mate and its highest-scoring non-mated candidate. This chapter implements the five methods that
# they compare, and tests them on held-out subjects. On face and fingerprint scores, fusing at all
# matters far more than the method. The method matters when one probe's scores are strongly
# correlated.
#
# **Learning objectives.** After this chapter you can:
#
# - train a weighted sum by grid search on the rank-1 rate;
# - estimate a likelihood ratio with Gaussian kernels, and select the bandwidth by cross-validation;
# - implement backpropagation and one epoch of best-impostor training;
# - explain why the optimal function for verification need not be optimal for identification;
# - use paired intervals to decide whether a comparison of two methods is conclusive.

# %% tags=["parameters"]
dataset = "spelling"  # a data set's name, or two names or files: "first,second"
subjects = 1000  # at most this many
seed = 0

# %%
import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp
from scipy.stats import norm

import rankcast as rc
from rankcast.fusion import PAPER_METHODS, Trials
from rankcast_book.chapters.fusion_training import experiments, figures, results
from rankcast_book.chapters.fusion_training.epochs import (
    compute_epoch_curves,
    run_library_epoch,
)
from rankcast_book.chapters.fusion_training.score_pairs import (
    compute_surface,
    compute_weighted_sum,
    load_matcher_pair,
    sample_score_pairs,
)
from rankcast_book.recording import describe_provenance
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
)

# %% [markdown]
# ## Trials and score pairs
#
# A **trial** is one probe's scores against the whole gallery. With two matchers, gallery subject
# $i$ has a **score pair** $(s^1_i, s^2_i)$, where the superscript names the matcher. A combination
# function $f$ maps a pair to one **fused score**, and the system returns
#
# $$
# C = \underset{i}{\mathrm{argmax}} \; f(s^1_i, s^2_i). \qquad (1)
# $$
#
# Equation numbers are the paper's. It calls mated scores *genuine* and non-mated scores *impostor*,
# and its methods keep those names. In this constructed trial, each matcher alone ranks a non-mated
# candidate first. They rank different ones first, so the mate has the highest mean.

# %%
trial = pd.DataFrame(
    {"matcher 1": [0.7, 0.9, 0.3, 0.2], "matcher 2": [0.7, 0.2, 0.9, 0.1]},
    index=["mate", "B", "C", "D"],
)
display_table(
    trial.assign(mean=trial.mean(axis=1)), "One constructed trial.", "{:.2f}"
)

# %% [markdown]
# Matchers use different units, so each is first **min-max scaled**: its worst training score
# becomes 0 and its best becomes 1. We implement each method on a small simulated training set, and
# compare it with the library. `pairs[p, i]` is the score pair of probe `p` and subject `i`, so the
# mated pairs are on the diagonal.

# %%
small_set = rc.simulate.two_matchers(22, separations=(2, 1.5), seed=seed)
raw = np.stack([scores.to_matrix() for scores in small_set], axis=-1)
pairs = (raw - raw.min(axis=(0, 1))) / np.ptp(raw, axis=(0, 1))
is_mated = np.eye(len(pairs), dtype=bool)

# %% [markdown]
# ## The weighted sum
#
# The simplest function gives the first matcher a weight $w$ between 0 and 1:
#
# $$
# f(s^1, s^2) = w s^1 + (1 - w) s^2. \qquad (4)
# $$
#
# The training rank-1 rate is a step function of $w$, so it has no useful gradient. A **grid
# search** evaluates it at 1,000 weights. Several usually share the maximum, and we take their
# median. In the library call, `cross_fit=False` skips the extra fits that threshold forecasts need.


# %%
def compute_rank_one_rate(fused):
    return np.mean(fused.argmax(axis=1) == np.arange(len(fused)))


grid = (np.arange(1000) + 0.5) / 1000
rates = np.array([compute_rank_one_rate(pairs @ [w, 1 - w]) for w in grid])
optimal_weights = grid[rates == rates.max()]
weight = optimal_weights[len(optimal_weights) // 2]

library_sum = rc.fit_fusion(small_set, "weighted-sum", cross_fit=False).combiner
display_markdown(f"""
Our search selects $w = {weight:.4f}$, with a training rank-1 rate of {rates.max():.1%}. The library
selects $w = {library_sum.weights[0]:.4f}$.
""")

# %% [markdown]
# The library avoids the loop over weights. The mate's margin over one candidate is linear in $w$,
# so each trial is correct on one interval of $w$, and it counts overlapping intervals. With more
# than two matchers it uses coordinate ascent, one weight at a time.
#
# ## The likelihood ratio
#
# **Verification** accepts or rejects one comparison. By the Neyman-Pearson lemma, the optimal
# function for that is the ratio of the mated and non-mated densities of score pairs:
#
# $$
# f(s^1, s^2) = \frac{p_{gen}(s^1, s^2)}{p_{imp}(s^1, s^2)}. \qquad (2)
# $$
#
# **Kernel density estimation**, or the Parzen window method, estimates each density as the mean of
# $n$ Gaussian **kernels**, one centred on each training pair $x_k$. With $\phi$ the standard normal
# density and $h_j$ the **bandwidth** for matcher $j$,
#
# $$
# \hat p(s) = \frac{1}{n} \sum_{k=1}^{n} \prod_{j=1}^{2}
# \frac{1}{h_j} \phi\!\left(\frac{s^j - x^j_k}{h_j}\right).
# $$
#
# The bandwidths are a common multiple of each matcher's standard deviation. **Leave-one-out
# cross-validation** selects the multiple: it maximises the mean log density of each training pair
# under the other pairs' kernels. We work with logarithms, because the densities underflow in the
# tails.


# %%
def compute_log_kernels(points, centers, bandwidths):
    return norm.logpdf(points[:, None], centers, bandwidths).sum(axis=-1)


def select_bandwidths(centers):
    def compute_leave_one_out_likelihood(bandwidths):
        log_kernels = compute_log_kernels(centers, centers, bandwidths)
        np.fill_diagonal(log_kernels, -np.inf)
        return logsumexp(log_kernels, axis=1).mean()

    candidates = np.outer(np.geomspace(0.02, 2, 21), centers.std(axis=0))
    return max(candidates, key=compute_leave_one_out_likelihood)


def compute_log_density(points, centers):
    log_kernels = compute_log_kernels(points, centers, select_bandwidths(centers))
    return logsumexp(log_kernels, axis=1) - np.log(len(centers))


# %%
points = pairs.reshape(-1, 2)
log_ratios = compute_log_density(points, pairs[is_mated])
log_ratios -= compute_log_density(points, pairs[~is_mated])

model = rc.fit_fusion(small_set, "likelihood-ratio", cross_fit=False)
differences = model.apply(small_set).to_matrix().ravel() - log_ratios
display_markdown(f"""
Our log ratios range from {log_ratios.min():.1f} to {log_ratios.max():.1f}. The library interpolates
its densities on a grid, and differs from them by at most {np.abs(differences).max():.2f}.
""")

# %% [markdown]
# The library departs from this in two ways. A real set has millions of non-mated pairs, so it keeps
# the 500 farthest from the mean, subsamples the rest, and weights each kernel by its inverse
# sampling rate. And tied scores break leave-one-out cross-validation (exercise 2), so it leaves out
# all copies of a pair together, and keeps each bandwidth above half the spacing of the scores.

# %% tags=["remove-input"]
display_table(
    results.select_tied_bandwidths(seed).to_frame(),
    "Bandwidths selected for integer scores from 0 to 4. The smallest candidate for leaving one "
    f"out is {results.TIED_BANDWIDTH_GRID[0]:g} (simulated data).",
    "{:.3f}",
    anchor="tied-bandwidths",
)

# %% [markdown]
# ## The network, and its best impostor
#
# The other three methods share a **multilayer perceptron** with 2 inputs, hidden layers of 8 and 9
# units, and 1 output. Layer $l$ has a weight matrix $W_l$ whose last column holds the biases. With
# the logistic sigmoid $\sigma(v) = 1 / (1 + e^{-v})$, and the score pair as $a_0$, the **forward
# pass** is
#
# $$
# a_l = \sigma\!\left(W_l \begin{bmatrix} a_{l-1} \\ 1 \end{bmatrix}\right), \qquad f = a_3.
# $$


# %%
def compute_activations(layers, inputs):
    activations = [inputs]
    for layer in layers:
        activations.append(expit(activations[-1] @ layer[:, :-1].T + layer[:, -1]))
    return activations


# %% [markdown]
# The target $t$ is 1 for a mated pair and 0 for a non-mated pair, and the residual is $d = t - f$.
# The paper says that it minimises the squared error. But it keeps the defaults of the FANN library
# ([Nissen 2003](manual/references.md)), and we follow those. FANN's loss is close to $d^2$ for a
# small residual, and steeper for a large one:
#
# $$
# L = (1 + d)\ln(1 + d) + (1 - d)\ln(1 - d).
# $$
#
# **Backpropagation** computes the **gradient** of $L$ by the chain rule. Let $\delta_l$ be its
# derivative with respect to the sigmoid's inputs in layer $l$, let $V_l$ be $W_l$ without the
# biases, and let $\odot$ be the elementwise product. Then
#
# $$
# \begin{aligned}
# \delta_3 &= -\ln\frac{1 + d}{1 - d} \; f (1 - f), \\
# \delta_{l-1} &= V_l^\top \delta_l \odot a_{l-1} \odot (1 - a_{l-1}), \\
# \partial L / \partial W_l &= \delta_l \begin{bmatrix} a_{l-1}^\top & 1 \end{bmatrix}.
# \end{aligned}
# $$
#
# **Stochastic gradient descent** subtracts the gradient, times a learning rate of 0.7, after every
# pair.


# %%
def update_layers(layers, pair, target, learning_rate=0.7):
    *inputs, output = compute_activations(layers, pair)
    residual = target - output
    delta = -np.log((1 + residual) / (1 - residual)) * output * (1 - output)
    updated = []
    for layer, activation in zip(layers[::-1], inputs[::-1], strict=True):
        gradient = np.outer(delta, np.append(activation, 1))
        updated.insert(0, layer - learning_rate * gradient)
        delta = delta @ layer[:, :-1] * activation * (1 - activation)
    return updated


# %% [markdown]
# Each trial contributes its mated pair and one non-mated pair. The three methods differ in which
# one, and in whether they update.
#
# | Training | Non-mated pair | Update |
# |---|---|---|
# | Traditional | A random one | Always |
# | Best impostor | The one with the highest current output | Always |
# | Mixed | The best impostor | Only if one matcher ranks it above the mate, and the other below |
#
# A trial is correct exactly when the mate outscores its best impostor, so the last two methods
# target the rank-1 error. Today this is called **hard negative mining**. It is the limit of a
# softmax-weighted cost over all non-mated pairs, as the softmax's temperature goes to zero.
#
# An **epoch** is one pass through the training trials. The best impostor depends on the weights, so
# it is found again in every trial. Here is one epoch from FANN's initial weights, which are uniform
# within 0.1 of zero.


# %%
def train_epoch(layers, pairs):
    for index, trial_pairs in enumerate(pairs):
        non_mated = np.delete(trial_pairs, index, axis=0)
        outputs = compute_activations(layers, non_mated)[-1]
        best_impostor = non_mated[outputs.argmax()]
        layers = update_layers(layers, trial_pairs[index], target=1)
        layers = update_layers(layers, best_impostor, target=0)
    return layers


rng = np.random.default_rng(seed)
initial = [rng.uniform(-0.1, 0.1, shape) for shape in [(8, 3), (9, 9), (1, 10)]]
trained = train_epoch(initial, pairs)

# %%
indices = np.arange(len(pairs))
trials = Trials(pairs.transpose(2, 0, 1), indices, indices)
before, after, expected = (
    np.concatenate(layers, axis=None)
    for layers in (initial, trained, run_library_epoch(initial, trials))
)
display_markdown(f"""
The epoch changes a weight by up to {np.abs(after - before).max():.3f}. To six decimals, the largest
difference from the library's weights is {np.abs(after - expected).max():.6f}.
""")

# %% [markdown]
# The library shuffles the trials in each of 300 epochs. It finds the best impostor by branch and
# bound: it sorts each trial's pairs once, and stops when interval arithmetic shows that no
# remaining pair can have a higher output. The [benchmarks](manual/benchmarks.md) compare it with
# FANN itself.

# %% tags=["remove-input", "nbval-ignore-output"]
timings = pd.concat(map(results.load_timings, ["combiners", "best_impostor"]))
display_table(
    timings[["Size", "Seconds", "Agrees"]].rename(
        columns={"Agrees": "Agrees with FANN"}
    ),
    "Training times from the benchmarks (simulated data). One epoch agrees with FANN if every "
    "weight is within 0.001 of FANN's.",
    anchor="training-times",
)

# %% [markdown]
# ## The five methods on a data set
#
# We now train all five on half of the subjects of `dataset`. The chapter uses its first two
# matchers, and simulates a second if there is only one. Only the order of $f$'s values matters in
# eq. 1, so the trained functions can be compared by their contours.

# %%
matchers = load_matcher_pair(dataset, subjects, seed)
split = next(rc.fusion.rotation(matchers, parts=2, seed=seed))
models = {
    m: rc.fit_fusion(split.train, m, seed, cross_fit=False) for m in PAPER_METHODS
}

# %% tags=["remove-input"]
mated, non_mated = sample_score_pairs(split.train, seed)
sampled_pairs = np.hstack([mated, non_mated])
surfaces = {m: compute_surface(model, sampled_pairs) for m, model in models.items()}
display_figure(
    figures.plot_contours(surfaces, mated, non_mated, matchers),
    "The training pairs, and each method's contours with the mated pairs in grey. Steep contours "
    "mean that the matcher on the horizontal axis dominates. Where training pairs are sparse, "
    f"kernel density estimates overfit single points ({describe_source(*matchers)}).",
    alt="Six panels: the training pairs, and the contours of each of the five methods.",
)

# %% [markdown]
# For words, the paper **rotates** three sets: each trains once, and the other two are tested. For
# biometric scores it swaps two halves. `compare_fusion` does either, and splits by subject, so a
# test gallery holds only held-out subjects.

# %%
comparison = rc.compare_fusion(matchers, PAPER_METHODS, seed, repeats=1, level=0.95)

# %% tags=["remove-input"]
gains = 100 * comparison.table[["gain", "gain_lower", "gain_upper"]]
display_table(
    comparison.table[["name", "rate"]].join(
        gains.set_axis(["gain", "lower", "upper"], axis=1)
    ),
    f"Rank-1 rates in {comparison.table.trials[0]:,} trials, in galleries of "
    f"{comparison.gallery_size:,}. The gain is over the better single matcher, in points, with its "
    f"95% interval ({describe_source(*matchers)}).",
    {"rate": "{:.2%}"} | dict.fromkeys(["gain", "lower", "upper"], "{:+.2f}"),
)

# %% [markdown]
# The intervals are **paired**: a bootstrap resamples subjects and averages each one's difference
# between two methods. A difficult probe is difficult for both, so this is narrower than comparing
# two separate intervals. It covers the sampling of test subjects, with the trained models fixed.
#
# ## Table 1
#
# The paper's first row fuses two handwritten word recognisers, CMR and WMR, whose scores were never
# published. The other rows fuse a left or right index finger (li, ri) with one of two face matchers
# (C, G), from NIST's BSSR1.

# %% tags=["remove-input"]
display_table(
    experiments.load_published_table(),
    "Table 1 as published, in galleries of up to 1,681 words or of 2,997 virtual persons. Quoted "
    "from Tulyakov and Govindaraju.",
    "{:.2%}",
    anchor="published-table-1",
)

# %% [markdown]
# A result whose caption says *recorded* was computed in advance, and this chapter's parameters do
# not change it. The recorded experiments use these real pairs of matchers.
#
# - **BSSR1:** all six pairs of its four matchers. We have the set with 517 people, and the paper
#   used larger ones. Like the paper, we remove a subject whose enrolment failed, for all methods
#   and single matchers alike.
# - **SD4:** our fingerprint matcher and NIST's Bozorth3.
# - **Spelling:** all six pairs of four string matchers, which stand in for the word recognisers.
# - **Image patches and docstrings:** a neural embedding with a classical matcher.
#
# The LFW and PTB-XL sets have one matcher each, so they have nothing to fuse. Our galleries are
# smaller than the paper's, so only the order of the methods can be compared with it.

# %% tags=["remove-input"]
rates = results.tabulate_rates()
display_table(
    rates,
    f"Our Table 1: rank-1 rates on held-out subjects. {describe_provenance('fusion-table')}",
    "{:.2%}",
    anchor="our-table-1",
)
paper_rows = rates.loc[list(experiments.PAPER_PAIRS)]
fused_rates = paper_rows[list(PAPER_METHODS)]
rate_ranges = rates[list(PAPER_METHODS)].apply(np.ptp, axis=1)
display_markdown(f"""
On the paper's four pairs, the worst method gains at least
{100 * (fused_rates.min(axis=1) - paper_rows["better matcher"]).min():.1f} points over the better
matcher. The five methods are within {100 * rate_ranges[paper_rows.index].max():.1f} points
of each other. Over all pairs, the largest difference between two methods is
{100 * rate_ranges.max():.1f} points, on {rate_ranges.idxmax()}.
""")

# %% [markdown]
# ### Is the order of the methods reproduced?
#
# **Kendall's tau** compares two orders. It is the fraction of pairs of methods that they order
# alike, minus the fraction that they order oppositely. Its interval comes from resampling subjects,
# and an interval that contains zero is inconclusive.

# %% tags=["remove-input"]
table = results.tabulate_method_order()
display_table(
    table.to_frame(), table.format_caption(summarize=True), anchor="method-order"
)

# %% [markdown]
# The paper concludes that both of its proposed methods can outperform the two baselines, and that
# mixed training does so in every case. It gives no intervals. Here are ours.

# %% tags=["remove-input"]
for method in "best-impostor", "mixed":
    table = results.tabulate_gains(method)
    display_figure(
        figures.plot_gains(table, method),
        table.format_caption(summarize=True),
        alt=f"Gains of {method} training over two baselines on each pair, with intervals.",
        anchor=f"{method}-gains",
    )
published = experiments.load_published_table().loc[list(experiments.PAPER_PAIRS)]
margins = published["mixed"] - published[list(PAPER_METHODS[:2])].max(axis=1)
display_markdown(f"""
On BSSR1, the paper's margins for mixed training are {100 * margins.min():.2f} to
{100 * margins.max():.2f} points. Our sample of 517 people is too small to confirm or refute margins
of that size. An interval below zero on another pair refutes the claim as a general one, and says
nothing against the paper's own data.
""")

# %% [markdown]
# The paper reports four more findings. For words, the likelihood ratio is worse than one matcher,
# and traditional training is well behind best-impostor training. For biometric scores, the ratio is
# slightly better than the weighted sum. And the methods extend to more than two matchers.

# %% tags=["remove-input"]
for anchor, table in {
    "word-gains": results.tabulate_word_gains(),
    "biometric-gains": results.tabulate_biometric_gains(),
    "four-matchers": results.tabulate_four_matcher_gains(),
}.items():
    display_table(
        table.to_frame(), table.format_caption(summarize=True), anchor=anchor
    )

# %% [markdown]
# The paper's large set consists of **virtual persons**, each with one person's finger and another's
# face. That assumes that the two modalities are independent. To test it, we pair our subjects at
# random and compare the result with their true pairing. The interval is the range of the middle 95%
# of the pairings. A positive difference means that virtual persons are harder than real ones.

# %% tags=["remove-input"]
table = results.tabulate_virtual_persons()
display_table(
    table.to_frame(), table.format_caption(summarize=True), anchor="virtual-persons"
)

# %% [markdown]
# ## Where it breaks
#
# ### The likelihood ratio can lose to one matcher
#
# The likelihood ratio pools the scores of all probes. That is optimal for identification too if the
# scores in a trial are independent. Real scores seldom are, because they share a probe.

# %% tags=["remove-input"]
table = results.tabulate_correlations()
display_table(
    table.to_frame(),
    table.format_caption(summarize=True),
    anchor="score-dependence",
)
ratio_gains = rates["likelihood-ratio"] - rates["better matcher"]
display_markdown(f"""
In our Table 1, the Parzen ratio is below the better single matcher on {(ratio_gains < 0).sum()} of
{len(ratio_gains)} pairs, and by {-100 * ratio_gains.min():.1f} points on {ratio_gains.idxmin()}.
Density estimation error in the non-mated tail may contribute to that. A simulation isolates the
effect of dependence.
""")

# %% [markdown]
# Suppose that each probe adds a random offset to all of one matcher's scores. Pooled, its mated and
# non-mated scores overlap, so the ratio gives it little weight. Within a trial the offset cancels,
# and that matcher may be nearly perfect.
#
# We simulate this with Gaussian scores of variance 1. Mated scores are higher by 1.5 for matcher 1
# and by 3 for matcher 2. Only matcher 1's scores are correlated within a trial, at 0.9. The log of
# the ratio of the two Gaussian densities is linear:
#
# $$
# \ln f = 1.5\,s^1 + 3\,s^2 + \text{constant}.
# $$
#
# So the true likelihood ratio ranks as the weighted sum with $w = 1/3$.

# %%
dependent = rc.simulate.two_matchers(400, (1.5, 3), (0.9, 0), seed)
sums = {w: compute_weighted_sum(dependent, w) for w in np.linspace(0, 1, 13)}
curves = pd.DataFrame(index=list(sums))
curves["eer"] = [rc.equal_error_rate(scores) for scores in sums.values()]
curves["rate"] = [rc.cmc(scores)[1] for scores in sums.values()]
marked_weights = {
    "likelihood ratio": 1 / 3,
    "best for rank 1": curves.rate.idxmax(),
}
display_figure(
    figures.plot_weight_curves(curves, marked_weights),
    "Verification (left, lower is better) and identification (right) have different optimal "
    "weights. Matcher 1 alone is at w = 1 (simulated data, 400 subjects).",
    alt="Equal error rate and rank-1 rate against the weight, with two weights marked.",
)

# %% [markdown]
# No better density estimate would remove that gap. Traditional training also optimises for
# verification, whereas the other three methods optimise whole trials. The next two tables repeat
# the simulation with and without the correlation, training on 300 subjects and testing on 600.
#
# They include one more method. The paper's eq. 3 lets class $i$ have its own function $f_i$ of
# *all* the scores in a trial, and dismisses that as infeasible for thousands of classes. But one
# function shared by all classes can also use the whole trial. The **centred ratio** subtracts each
# trial's mean score before it applies eq. 2. The [next chapter](fusion-context.py) develops this
# idea into the library's default.

# %% tags=["remove-input"]
for metric in "rate", "eer":
    table = results.tabulate_simulation(metric)
    display_table(
        table.to_frame(), table.format_caption(), anchor=f"simulated-{metric}"
    )

# %% [markdown]
# ### Selecting the epoch on the test set
#
# The paper reports the best of its 300 epochs *on the test set*. The test rate fluctuates between
# epochs, so its maximum is optimistically biased, and the two baselines get no such advantage. We
# hold out a quarter of the training subjects for **validation**, and keep the last epoch with the
# highest validation rate.

# %%
curves = compute_epoch_curves(split, "mixed", seed)
display_figure(
    figures.plot_epoch_selection(curves, "mixed"),
    "One run of mixed training. The epoch selected on validation subjects has a test rate of "
    f"{curves.test[curves.is_selected].item():.2%}. The paper's rule would report "
    f"{curves.test.max():.2%} ({describe_source(*matchers)}).",
    alt="Validation and test rates against the epoch, with the two selected epochs marked.",
)

# %% tags=["remove-input"]
table = results.tabulate_optimism()
display_table(table.to_frame(), table.format_caption(), anchor="optimism")
display_markdown(f"""
For comparison, the published margin of mixed training over the better baseline averages
{100 * margins.mean():.2f} points on BSSR1. The paper's test sets are larger than ours, so their
rates fluctuate less.
""")

# %% [markdown]
# ### Mixed training can stall
#
# Random initial weights can make the output decrease as the scores increase. The network's best
# impostor is then below the mate on *both* matchers, and mixed training skips the trial. If it
# skips every trial, the weights never change again. The paper does not say how it initialises. The
# library gives all three networks a **warm-up** of five traditional epochs.

# %% tags=["remove-input"]
display_table(
    results.count_stalls(),
    "Runs of mixed training on the same pairs. A stalled run ends with a rank-1 rate below "
    f"{experiments.STALL_RATE:.0%}. {describe_provenance('fusion-epochs')}",
    anchor="stalls",
)

# %% [markdown]
# ### Rejected mates
#
# The paper's word recognisers reject words that are too long or too short for the image. A rejected
# word has no score pair, so it cannot be returned. When it is the mate, the paper discards the
# trial. In operation that trial is an error, and the library counts it as one.

# %% tags=["remove-input"]
display_table(
    pd.DataFrame([results.count_rejected_trials(seed).to_dict()]),
    "Rank-1 rate of the weighted sum, when both matchers reject any word whose length differs "
    "from the probe's by more than one letter (real data: spelling/levenshtein and "
    "spelling/jaro-winkler, with our rule for rejection).",
    "{:.1%}",
    anchor="rejected-mates",
)

# %% [markdown]
# ## Exercises
#
# **1.** In the constructed trial, for which weights $w$ is the mate at rank 1?

# %% [markdown] tags=["solution"]
# The mate's fused score is 0.7 at every weight. It exceeds B's, $0.2 + 0.7 w$, when $w < 5/7$, and
# C's, $0.9 - 0.6 w$, when $w > 1/3$. D is lower on both matchers, so it never matters. The mate is
# at rank 1 for $1/3 < w < 5/7$. Every trial gives one such interval, which may be empty.

# %% [markdown]
# **2.** Suppose that every training score occurs at least twice. What happens to the leave-one-out
# likelihood as the bandwidth $h$ goes to zero?

# %% [markdown] tags=["solution"]
# When a score is left out, a copy of it remains. That copy's kernel contributes
# $\phi(0) / ((n - 1) h)$ to the density, so the mean log density grows as $-\ln h$ without bound.
# Cross-validation then selects the smallest bandwidth offered, and the estimate is almost zero
# between the observed values. Leaving out all copies together removes that term.

# %% [markdown]
# **3.** Check `update_layers` against a finite-difference gradient, for one weight of the first
# layer. Why is the first layer the best one to check?

# %% [markdown] tags=["solution"]
# With a learning rate of 1, the update equals minus the gradient. The central difference
# $(L(w + \epsilon) - L(w - \epsilon)) / 2\epsilon$ should match it. The first layer's gradient
# passes through every later layer's $\delta$, so an error in any of them shows up there.


# %% tags=["solution"]
def compute_loss(offset):
    layers = [layer.copy() for layer in trained]
    layers[0][0, 0] += offset
    d = 1 - compute_activations(layers, pairs[0, 0])[-1].item()
    return (1 + d) * np.log(1 + d) + (1 - d) * np.log(1 - d)


updated = update_layers(trained, pairs[0, 0], target=1, learning_rate=1)
print(f"backpropagation:   {(trained[0] - updated[0])[0, 0]:.3e}")
print(f"finite difference: {(compute_loss(1e-4) - compute_loss(-1e-4)) / 2e-4:.3e}")

# %% [markdown]
# **4.** Two methods are tested on the same 500 subjects. Method A is correct on 3 trials that B
# fails, and B on 1 that A fails. Is A better? About how many subjects would a conclusive test need,
# if those proportions held?

# %% [markdown] tags=["solution"]
# Only the 4 discordant trials are informative. If the methods were equal, each would favour A with
# probability 1/2, and a split at least as uneven as 3 to 1 has probability 10/16. So the result is
# inconclusive. The difference of 0.4 points has a standard error of about $\sqrt{4} / 500$, which
# is also 0.4 points. A 95% interval excludes zero at about two standard errors, so the test needs
# four times the subjects for even odds of a conclusive result, and eight times for 80% power.
