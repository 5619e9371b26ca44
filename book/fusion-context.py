# %% [markdown]
# # Fusion with context
#
# The [five combiners](fusion-training.py) judge each candidate by its own scores alone. Can fusion
# do better? Yes, given a **cohort**: scores of other people's probes against the same gallery. They
# show which subjects attract everyone, and which patterns of scores identify nobody. This chapter
# builds the default method of `rc.fit_fusion` on that idea, measures it, and deploys it.
#
# **Learning objectives.** After this chapter you can:
#
# - compute row, column and whitening features from a score matrix and a cohort;
# - train a log-likelihood ratio by softmax regression with a Gaussian prior;
# - fuse candidate lists by treating an unlisted score as censored;
# - set a fused system's threshold by cross-fitting.

# %% tags=["parameters"]
dataset = "spelling"  # a data set's name, or two names or files: "first,second"
subjects = 1200  # at most this many
seed = 0

# %%
import numpy as np
import pandas as pd
from scipy import optimize, stats

import rankcast as rc
from rankcast.fusion.context import softmax
from rankcast_book.chapters.fusion_context import experiments, figures, results
from rankcast_book.chapters.fusion_training.score_pairs import load_matcher_pair
from rankcast_book.recording import describe_provenance, load_recorded_result
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
    escape_markdown,
)

# %% tags=["remove-input"]
headline = results.compute_headline()
without_cohort, with_cohort = (
    headline.loc[method, "strongest baseline"]
    for method in ("context", "context + cohort")
)
display_markdown(f"""
On {with_cohort.pairs} held-out pairs of real matchers, the method makes {with_cohort.ratio:.2f}
times the rank-1 errors of the strongest baseline given the same cohort (90% interval
{with_cohort.lower:.2f} to {with_cohort.upper:.2f}). With no cohort the ratio is
{without_cohort.ratio:.2f} ({without_cohort.lower:.2f} to {without_cohort.upper:.2f}). These are
recorded results.
""")

# %% [markdown]
# ## A column, by eye
#
# In a score matrix, a **row** is one probe and a **column** is one gallery subject. Here is one
# made-up probe, whose mate A loses to B. Below it is a cohort of three non-mated probes.

# %%
labels = ["probe of A", "cohort probe 1", "cohort probe 2", "cohort probe 3"]
example = pd.DataFrame(
    [[7, 8, 3], [2, 7, 3], [3, 8, 1], [1, 6, 2]], labels, list("ABC")
)
example.loc["probe minus cohort mean"] = example.iloc[0] - example.iloc[1:].mean()
display_table(example, "Made-up scores.", "{:.0f}")

# %% [markdown]
# Everyone scores well against B, which is called a **hub**. Subtracting each column's mean puts A
# first. Dividing by the column's standard deviation as well is **Z-norm**, from speaker
# recognition. **T-norm** standardises each row instead, by the probe's scores against the cohort's
# references. **Adaptive S-norm** averages the two, each computed from the top cohort scores only.
#
# The other *test* probes must never serve as the cohort. A live system sees one probe at a time,
# and in a test each column holds exactly one mate, so the other rows would leak the answer.
#
# ## The features
#
# Each matcher has its own features. Below, $s_{ij}$ is probe $i$'s similarity to subject $j$, so a
# distance is negated first. There are $N$ subjects and $M$ cohort probes. We check each step on a
# small simulated matcher, whose scores are dot products of noisy embeddings.

# %%
rng = np.random.default_rng(seed)
identities = rng.standard_normal((240, 12)) * np.linspace(2, 0.5, 12)
probes, references = identities + 0.4 * rng.standard_normal((2, 240, 12))
matrix = probes @ references.T
training, test, cohort = matrix[:120, :120], matrix[120:, 120:], matrix[:120, 120:]
non_mated = training[~np.eye(120, dtype=bool)]

# %% [markdown]
# ### Two scales
#
# **Quantile normalisation** removes the matcher's units. Sort the $n$ non-mated training scores,
# and count from 0. For $c = -2.5, -2.25, \dots, 3$, take the score at index $\lfloor n \Phi(c)
# \rfloor$, where $\Phi$ is the standard normal distribution function. The distinct values are the
# knots $q_1 < \dots < q_L$. With $n_<$ scores below a knot and $n_\le$ at or below it, its normal
# value is
#
# $$
# v_l = \Phi^{-1}\left(\frac{n_< + n_\le}{2n}\right).
# $$
#
# Let $V(s)$ interpolate linearly from the $q_l$ to the $v_l$, and $Q(v)$ the other way. Both are
# constant beyond their ends. The feature `normal` extends $V$ logarithmically:
#
# $$
# \begin{aligned}
# z = V(s) &+ 2 \operatorname{asinh} \frac{\max(s - q_L, 0)}{2 b_+} \\
#          &- 2 \operatorname{asinh} \frac{\max(q_1 - s, 0)}{2 b_-}, \\
# b_+ &= \big(q_L - Q(v_L - 1)\big) / d, \\
# b_- &= \big(Q(v_1 + 1) - q_1\big) / d,
# \end{aligned}
# $$
#
# with $d = \min(1, v_L - v_1)$. The feature `linear` is a robust z-score with compressed outliers:
#
# $$
# y = 6 \operatorname{asinh}\left(\frac{s - Q(0)}{6} \cdot \frac{v_L - v_1}{q_L - q_1}\right).
# $$


# %% tags=["features"]
def normalize(s, non_mated):
    x, n = np.sort(non_mated), len(non_mated)
    q = np.unique(x[(n * stats.norm.cdf(np.arange(-2.5, 3.1, 0.25))).astype(int)])
    v = stats.norm.ppf((x.searchsorted(q) + x.searchsorted(q, "right")) / (2 * n))
    d = min(1, v[-1] - v[0])
    upper = (q[-1] - np.interp(v[-1] - 1, v, q)) / d
    lower = (np.interp(v[0] + 1, v, q) - q[0]) / d
    z = np.interp(s, q, v) + 2 * np.arcsinh((s - q[-1]).clip(0) / (2 * upper))
    z -= 2 * np.arcsinh((q[0] - s).clip(0) / (2 * lower))
    y = 6 * np.arcsinh((s - np.interp(0, v, q)) / 6 * np.ptp(v) / np.ptp(q))
    return z, y


# %% [markdown]
# ### Rows and columns
#
# Winsorise $z$ and $y$ to $[-3.5, 3.5]$, giving $\tilde z$ and $\tilde y$. Each score then has five
# terms, and the $n$ non-mated training scores give their prior mean $\bar t$:
#
# $$
# \begin{aligned}
# t &= (\tilde z, \tilde z^2, e^{2 \tilde z}, \tilde y, \tilde y^2), \\
# \bar t &= \frac{(0, 0, 1, 0, 0) + \sum t}{n + 1}.
# \end{aligned}
# $$
#
# For a set $A$ of scores, shrink the mean of the terms toward that prior, and derive five
# statistics:
#
# $$
# \begin{aligned}
# m &= \big(8 \bar t + \textstyle\sum_A t\big) / (8 + |A|), \\
# \mu &= m_1, \quad \sigma = \sqrt{m_2 - m_1^2 + 0.03}, \\
# \tau &= \tfrac12 \ln(m_3 / \bar t_3), \\
# \mu' &= m_4, \quad \sigma' = \sqrt{m_5 - m_4^2 + 0.03}.
# \end{aligned}
# $$
#
# The tail weight $\tau$ is a soft maximum. All five are averages, so they mean the same in a
# gallery of any size. A row's statistics, with subscript $i$, use the probe's scores *except its
# two highest*. A column's, with subscript $j$, use the cohort's $M$ scores against that subject.
#
# | Feature | Value |
# |---|---|
# | `row_normal` | $(z_{ij} - \mu_i) / \sigma_i$ |
# | `row_linear` | $u_{ij} = (y_{ij} - \mu'_i) / \sigma'_i$ |
# | `row_mean`, `row_spread`, `row_tail` | $\mu_i$, $\ln \sigma_i$, $\tau_i$ |
# | `column_mean`, `column_spread`, `column_tail` | $\mu_j$, $\ln \sigma_j$, $\tau_j$ |
# | `mean_gap` | $2 \lvert \mu_i - \mu_j \rvert$ |
# | `spread_gap` | $5 \lvert \ln \sigma_i - \ln \sigma_j \rvert$ |
# | `tail_gap` | $2 \lvert \tau_i - \tau_j \rvert$ |
# | `two_way` | $(u_{ij} - a_j) / b_j$ |
#
# The gaps are small for a mate, because two samples of one subject attract similar non-mated
# scores. `two_way` is Z-norm after row normalisation. Compute $u$ for each cohort probe $k$, from
# its own row's statistics, and clip it to $[-5, 5]$. Then
#
# $$
# a_j = \frac{\sum_k u_{kj}}{M + 8}, \quad
# b_j^2 = \frac{8 + \sum_k u_{kj}^2}{M + 8} - a_j^2.
# $$


# %% tags=["features"]
def compute_terms(z, y):
    z, y = z.clip(-3.5, 3.5), y.clip(-3.5, 3.5)
    return np.stack([z, z**2, np.exp(2 * z), y, y**2], axis=-1)


def compute_statistics(terms, prior, axis):
    m = (8 * prior + terms.sum(axis, keepdims=True)) / (8 + terms.shape[axis])
    m1, m2, m3, m4, m5 = np.moveaxis(m, -1, 0)
    tail = np.log(m3 / prior[2]) / 2
    return m1, np.sqrt(m2 - m1**2 + 0.03), tail, m4, np.sqrt(m5 - m4**2 + 0.03)


def compute_row_statistics(z, y, prior):
    terms = compute_terms(np.sort(z)[:, :-2], np.sort(y)[:, :-2])
    return compute_statistics(terms, prior, axis=1)


# %% [markdown]
# ### Regression and whitening
#
# A probe's *other* scores also say something about subject $j$. Two **profiles** describe a row,
# whether it is a test probe's or a cohort probe's:
#
# $$
# \begin{aligned}
# \text{peak: } & \min(\max(z_{ij} - \mu_i, 0.5), 8), \\
# \text{linear: } & y_{ij} - \mu'_i.
# \end{aligned}
# $$
#
# For each profile, subtract the cohort's column means. Then divide by $\sqrt{\kappa + 0.01}$, where
# $\kappa$ is the mean square of the centred cohort. This gives an $M \times N$ matrix $C$ for the
# cohort, and a row vector $x$ for a probe.
#
# On the peak profile, **ridge regression** predicts each column from all the others. If a
# misspelling close to *there* is usually close to *three* and *where*, then a probe close to those
# two supports *there*. One hat matrix gives every regression, and `peak_expected` is the prediction
# $e$:
#
# $$
# \begin{aligned}
# H &= C^\top (C C^\top + 3 N I)^{-1} C, \\
# e_j &= \frac{(x H)_j - H_{jj} x_j}{1 - H_{jj}}.
# \end{aligned}
# $$
#
# Let $\rho_j$ be the root mean square of $e_j$ over the rows of $C$, and let $g_j = e_j / (\rho_j +
# 0.02)$. Write $R(g)$ for the sum of the $g_j^2$ without the largest, which may be the mate's. Then
# `peak_agreement` is
#
# $$
# g_j \sqrt{(N - 1) / (R(g) + 8)}.
# $$
#
# On the linear profile, **whitening** shrinks the directions in which the cohort varies most, such
# as brightness or word length. With the covariance $S = C^\top C / (M N)$ and a ridge $r$,
#
# $$
# \begin{aligned}
# w &= r \, x (S + r I)^{-1}, \\
# D &= \operatorname{diag}\big(S^{1/2} (S + r I)^{-1}\big), \\
# n_j &= D_j / \operatorname{mean}(D) + 0.02, \\
# h_j &= w_j / \sqrt{n_j}.
# \end{aligned}
# $$
#
# If the scores are dot products, $w_j$ acts as the dot product of whitened embeddings and $n_j$ as
# subject $j$'s squared norm, so $h_j$ acts as a cosine. The ridge $r = 0.001$ gives `fine_whitened`
# and `fine_norm`, and $r = 0.02$ gives `coarse_whitened` and `coarse_norm`. They are
#
# $$
# 4 \operatorname{asinh} \frac{h_j / 4}{\sqrt{R(h) / (N - 1) + 10^{-4}}}
# \quad \text{and} \quad 3 \ln n_j.
# $$


# %% tags=["features"]
def standardize(profiles, cohort_profiles):
    means = cohort_profiles.mean(axis=0)
    scale = np.sqrt(np.mean((cohort_profiles - means) ** 2) + 0.01)
    return (profiles - means) / scale, (cohort_profiles - means) / scale


def sum_squares(g):
    return np.sort(g**2)[:, :-1].sum(axis=1, keepdims=True)


def regress(x, C):
    M, N = C.shape
    H = C.T @ np.linalg.solve(C @ C.T + 3 * N * np.eye(M), C)
    e, e_cohort = ((a @ H - np.diag(H) * a) / (1 - np.diag(H)) for a in (x, C))
    g = e / (np.sqrt(np.mean(e_cohort**2, axis=0)) + 0.02)
    agreement = g * np.sqrt((N - 1) / (sum_squares(g) + 8))
    return {"peak_expected": e, "peak_agreement": agreement}


def whiten(x, C, name, r):
    values, vectors = np.linalg.eigh(C.T @ C / C.size)
    D = vectors**2 @ (np.sqrt(values.clip(0)) / (values + r))
    n = D / D.mean() + 0.02
    h = (x @ vectors * r / (values + r)) @ vectors.T / np.sqrt(n)
    whitened = h / np.sqrt(sum_squares(h) / (C.shape[1] - 1) + 1e-4)
    whitened = 4 * np.arcsinh(whitened / 4)
    return {f"{name}_whitened": whitened, f"{name}_norm": 3 * np.log(n)}


# %% [markdown]
# Now we put the pieces together.


# %% tags=["features"]
def extract_features(test, cohort, non_mated):
    terms = compute_terms(*normalize(non_mated, non_mated))
    prior = (terms.sum(axis=0) + np.array([0, 0, 1, 0, 0])) / (len(terms) + 1)
    (z, y), (zc, yc) = normalize(test, non_mated), normalize(cohort, non_mated)
    mean, std, tail, y_mean, y_std = compute_row_statistics(z, y, prior)
    zc_mean, _, _, yc_mean, yc_std = compute_row_statistics(zc, yc, prior)
    column = compute_statistics(compute_terms(zc, yc), prior, axis=0)
    u, uc = (y - y_mean) / y_std, ((yc - yc_mean) / yc_std).clip(-5, 5)
    a = uc.sum(axis=0) / (len(uc) + 8)
    b = np.sqrt((8 + (uc**2).sum(axis=0)) / (len(uc) + 8) - a**2)
    peak = standardize((z - mean).clip(0.5, 8), (zc - zc_mean).clip(0.5, 8))
    linear = standardize(y - y_mean, yc - yc_mean)
    return {
        "normal": z,
        "linear": y,
        "row_normal": (z - mean) / std,
        "row_linear": u,
        "row_mean": mean,
        "row_spread": np.log(std),
        "row_tail": tail,
        "column_mean": column[0],
        "column_spread": np.log(column[1]),
        "column_tail": column[2],
        "mean_gap": 2 * np.abs(mean - column[0]),
        "spread_gap": 5 * np.abs(np.log(std / column[1])),
        "tail_gap": 2 * np.abs(tail - column[2]),
        "two_way": (u - a) / b,
        **regress(*peak),
        **whiten(*linear, "fine", 0.001),
        **whiten(*linear, "coarse", 0.02),
    }


# %% [markdown]
# `model.extract_features(matchers, cohort)` returns the library's features: a dictionary of
# probes-by-subjects arrays for each matcher. It rounds the profiles to 14 binary places, which
# makes a probe's result bit-identical alone and in a batch. So expect differences near $10^{-3}$.

# %%
model = rc.fit_fusion([rc.ScoreSet.from_matrix(training)], seed=seed)
cohort_set = rc.ScoreSet.from_matrix(cohort, range(120, 240), range(120))
(library,) = model.extract_features([rc.ScoreSet.from_matrix(test)], [cohort_set])
features = extract_features(test, cohort, non_mated)
difference = max(np.abs(features[name] - library[name]).max() for name in library)
display_markdown(f"""
Over all {len(library)} features, the largest difference from the library is {difference:.1g}
(simulated data).
""")

# %% [markdown]
# The library departs from these formulas only for missing scores and at scale. A missing score has
# $z = y = 0$, is left out of every count and sum, and is zero in $x$ and $C$. From $10^6$ training
# scores, the knots come from a sample. `two_way`, the regression and the whitening use at most
# 1,024 cohort probes, and fewer in galleries over 16,384.
#
# ## Training by softmax regression
#
# The fused score $f$ should be a log-[likelihood ratio](fusion-training.py#the-likelihood-ratio).
# Suppose that each of $N$ candidates has prior odds $1/N$, and "not enrolled" has prior odds $\nu$.
# By Bayes' rule the posterior is a **softmax**. Each training probe is used twice: as it is, and
# with its mate $j^*$ removed, when "not enrolled" is the right answer. With $o_j = e^{f_j} / N$,
# and $O$ the sum of the non-mated $o_j$, the probe's loss is
#
# $$
# \ell = -\ln \frac{o_{j^*}}{\nu + O + o_{j^*}} - \nu \ln \frac{\nu}{\nu + O}.
# $$
#
# The first term teaches the order within a row, and the second puts all rows on one scale. A probe
# with no mate has the second term alone. The weights $\theta$ have independent Gaussian priors,
# with means $\theta^0$ and precisions $\lambda$, some truncated at a lower bound. Training
# minimises
#
# $$
# \sum_\text{probes} \ell + \tfrac12 \sum_k \lambda_k (\theta_k - \theta^0_k)^2,
# $$
#
# which is convex when $f$ is linear in $\theta$, by Newton's method.
#
# We can check this where the answer is known. If non-mated scores are standard normal and mated
# ones are higher by 2, the log-likelihood ratio is $2s - 2$. Here are 2,000 simulated rows of 20
# candidates, with the mate first, $\nu = 1$ and a flat prior.

# %%
rows = np.random.default_rng(seed).standard_normal((2000, 20))
rows[:, 0] += 2


def compute_loss(theta):
    odds = np.exp(theta[0] * rows + theta[1]) / 20
    mated, others = odds[:, 0], odds[:, 1:].sum(axis=1)
    return np.sum(np.log((1 + others + mated) / mated) + np.log(1 + others))


expected = optimize.minimize(compute_loss, [1, 0]).x
flat_priors = [softmax.Prior(mean=0, precision=1e-6)] * 2
log_weights = np.full(rows.shape, -np.log(20))
fitted = softmax.fit_weights([rows, np.ones(1)], log_weights, flat_priors)
display_markdown(f"""
Minimising this loss gives ${expected[0]:.2f}s {expected[1]:+.2f}$, and the library's solver gives
${fitted[0]:.2f}s {fitted[1]:+.2f}$ (simulated data).
""")

# %% [markdown]
# The model minimises that loss four times in turn. The first two stages are for each matcher.
#
# 1. **Index**, with $\nu = 0.1$: a weighted sum of the features, plus an intercept. The index
#    $\eta$ is the sum without the intercept.
# 2. **Spline**, with $\nu = 1$: the matcher's log-likelihood ratio $L$ is a continuous, piecewise
#    linear function of $\eta$. Its knots are 0, 1.5, 3 and 4.5 standard deviations above the mean
#    of $\eta$. It is flat at low scores if mates sometimes fail outright.
# 3. **Sum**, with $\nu = 0.02$: $f$ is a weighted sum of each matcher's $\min(L, 0)$ and
#    $\max(L, 0)$, the highest $L$, the lowest $L$, and 1.
# 4. **Calibration**, with $\nu = 1$: a scale and a shift of $f$.
#
# | Stage | Weight | Mean | Precision | At least |
# |---|---|---|---|---|
# | 1 | `normal` | 2.5 | 2 | 0.05 |
# | 1 | `linear`, `row_normal`, `row_linear`, `two_way` | 0 | 2 | 0 |
# | 1 | `row_tail` | −1 | 2 | |
# | 1 | `column_tail` | −0.75 | 2 | |
# | 1 | `peak_agreement` | 0.25 | 2 | |
# | 1 | Other features | 0 | 2 | |
# | 2 | Each slope | 1 | 6 | 0.02 |
# | 3 | Both parts of a matcher's $L$ | $0.9 / c$ | $2.5 K$ | 0.001 |
# | 3 | Highest and lowest $L$ | 0 | 10 | 0 |
# | 4 | Scale | 1 | 5 | 0.01 |
#
# There are $K$ matchers, and $c$ is the sum of one matcher's positive within-row correlations of
# $L$ with all $K$, itself included. So independent matchers add, and copies share one weight.
# Intercepts have precision 0.01, which is nearly flat. Where only $k$ matchers have a score, the
# sum has weight $(k - 1) / (K - 1)$, the mean of their $L$ has the rest, and each missing score
# adds a fitted constant. For speed, $O$ is estimated from 20 top candidates and 11 strata of the
# others.
#
# One model holds a rule for use without a cohort, which has the first seven features, and a rule
# with all of them. To train the second, the subjects are split in half, and each half's probes are
# the other half's cohort. In use, a subject with $M$ cohort scores gives that rule the weight
# $M / (M + 10)$.
#
# ## Against the baselines
#
# `rc.compare_fusion` trains on half of the subjects, tests on the rest, and swaps. The cohort is
# the training half's probes. The baselines are the paper's weighted sum, the sum of z-scores,
# reciprocal rank fusion, logistic regression, and the weighted sum after Z-norm.

# %%
pair = load_matcher_pair(dataset, subjects, seed)
comparison = rc.compare_fusion(pair, seed=seed, repeats=1)
display_figure(
    rc.plots.fusion_comparison(comparison),
    "The gains are paired, so their intervals exclude the sampling variation that all methods "
    f"share ({describe_source(*pair)}).",
    alt="Each matcher's and method's rank-1 rate, and its gain over the best matcher.",
)
display_markdown(escape_markdown(comparison.verdict))

# %% [markdown]
# One pair has too few errors to rank methods, so we pool many. The **design** pairs guided the
# choice of features. The **held-out** pairs were named beforehand and guided nothing; the
# [evaluation protocol](manual/protocol.md) says how often they were run. Each pair has up to 1,500
# subjects. Every baseline gets our fallback for a failed enrolment: the other matcher decides.
#
# A ratio is the geometric mean over pairs, with a half added to each count of errors. Its interval
# is a bootstrap over the pairs. The strongest baseline is chosen on those same pairs, from the
# paper's five methods and the three other rules. With a cohort, Z-norm, T-norm and adaptive S-norm
# (top 20% of the cohort) compete too, each before a weighted sum.

# %% tags=["remove-input"]
display_table(
    pd.concat(
        {
            "held-out": headline,
            "design": results.compute_headline("context-design"),
        },
        names=["pairs of matchers"],
    )
    .drop(columns="pairs")
    .reset_index(),
    "Rank-1 errors relative to a baseline, with 90% intervals. Below 1 is better. "
    f"{describe_provenance('context-held-out')}",
    dict.fromkeys(["ratio", "lower", "upper"], "{:.2f}"),
    anchor="fusion-headline",
    cards=True,
)
held_out, design = results.load_errors(), results.load_errors("context-design")
best_of_paper = headline.baseline["context", "paper's best"]
display_figure(
    figures.plot_error_ratios(held_out, best_of_paper),
    "Each held-out pair. Further left is better, and the gain differs widely. "
    f"{describe_provenance('context-held-out')}",
    alt="Errors relative to the paper's best method on each held-out pair, for three methods.",
    anchor="fusion-held-out-pairs",
)

# %% tags=["remove-input"]
errors = pd.concat([design, held_out])
gallery = results.compute_error_ratio(errors, "context + gallery cohort", "context")
embedded = errors.dropna(subset="context + gallery cohort")
probe_cohort = results.compute_error_ratio(embedded, "context + cohort", "context")
ablation = results.compute_error_ratio(
    design, "context + cohort", "context + cohort, columns only"
)
loss_count = (held_out["context + cohort"] > held_out[best_of_paper]).sum()
display_markdown(f"""
With a cohort, the method makes more errors than the paper's best on {loss_count} of the
{len(held_out)} held-out pairs. On the design pairs, the gaps, the regression and the whitening
leave {ablation["ratio"]:.2f} of the errors that remain with row and column statistics alone
({ablation["lower"]:.2f} to {ablation["upper"]:.2f}).

Every gallery has a cohort of its own: its references' scores against each other, which embeddings
give for free. On the {gallery["pairs"]} pairs of embedding matchers, `cohort="gallery"` leaves
{gallery["ratio"]:.2f} of the errors without a cohort ({gallery["lower"]:.2f} to
{gallery["upper"]:.2f}), and a cohort of probes leaves {probe_cohort["ratio"]:.2f}.
""")
display_figure(
    figures.plot_learning_curves(load_recorded_result("context-learning-curve")),
    f"Errors in a gallery of {experiments.LEARNING_GALLERY_SIZE:,}, with a cohort of "
    f"{experiments.LEARNING_COHORT_SIZE:,}. The weighted sum has one weight to learn, and the "
    f"context method has dozens. {describe_provenance('context-learning-curve')}",
    alt="Error rate against the number of training subjects, for three methods on two pairs.",
)

# %% [markdown]
# ## Candidate lists
#
# A search engine returns only its top candidates, and two engines list different ones. An unlisted
# score is **censored**: we know only that its normal value $z$ is below $b$, that of the list's
# last score. Given the other matcher's value $z'$, model a non-mated $z$ as Gaussian, with mean
# $\mu = \rho z'$ and variance $\sigma^2 = 1 - \rho^2$. The correlation $\rho$ is estimated from how
# much the training lists overlap. If the log-likelihood ratio has slope $a = 3$ there, the score
# that carries the same information as the event $z < b$ is
#
# $$
# \begin{aligned}
# \hat z &= \tfrac1a \ln \mathrm{E}[e^{a z} \mid z < b] \\
# &= \mu + \frac{a \sigma^2}{2} + \frac1a \ln \frac{\Phi(\beta - a \sigma)}{\Phi(\beta)},
# \end{aligned}
# $$
#
# with $\beta = (b - \mu) / \sigma$. A rule without row features fuses the imputed scores.

# %%
split = next(rc.fusion.rotation(pair, seed=seed))
model = rc.fit_fusion(split.train, seed=seed)
lists = [experiments.truncate_scores(scores, 50) for scores in split.test]
rates = [rc.cmc(model.apply(scores))[1] for scores in (split.test, lists)]

# %% tags=["remove-input"]
list_ratio = results.compute_error_ratio(held_out, "context, lists", "context")
display_markdown(f"""
The rank-1 rate is {rates[0]:.1%} from whole rows and {rates[1]:.1%} from top-50 lists
({escape_markdown(describe_source(*pair))}). On the recorded held-out pairs, lists make
{list_ratio["ratio"]:.2f} times the errors of whole rows ({list_ratio["lower"]:.2f} to
{list_ratio["upper"]:.2f}).
""")

# %% [markdown]
# ## A threshold for deployment
#
# A model's scores on its own training probes are optimistic. So `rc.fit_fusion` **cross-fits**: it
# refits on each half of the subjects, scores the other half, and maps those scores to the final
# model's scale by their quantiles. It stores each probe's mated score and 16 best non-mated scores,
# from which [the forecast model](forecasts.py) extrapolates to a larger gallery.
#
# The regression and the whitening sharpen as the gallery grows, which would raise the top non-mated
# scores. So the model fuses the cohort's own probes by both rules, each probe left out of its
# cohort. It shifts the rule with a cohort until the top quarters of their row maxima have equal
# means. A shift changes no rank, and one threshold then serves both rules.

# %%
size = 5 * split.train[0].gallery_size
tables = {
    label: model.forecast_threshold([size], fpir=0.1, cohort=has_cohort).table.iloc[
        0
    ]
    for label, has_cohort in (("no cohort", False), ("cohort", True))
}
display_table(
    pd.DataFrame(tables).T[["threshold", "fnir", "fnir_lower", "fnir_upper"]],
    f"The threshold for 10% FPIR in a gallery of {size:,}, and the FNIR at it with a 90% interval "
    f"({describe_source(*pair)}).",
    {"threshold": "{:.2f}"}
    | dict.fromkeys(["fnir", "fnir_lower", "fnir_upper"], "{:.1%}"),
)

# %% [markdown]
# Does such a threshold hold? We apply it in a gallery five times the training set, to non-mated
# probes of subjects that are in neither.

# %% tags=["remove-input"]
display_table(
    results.summarize_thresholds(),
    f"The FPIR at a threshold forecast for {experiments.THRESHOLD_FPIR:.0%}, from "
    f"{experiments.THRESHOLD_TRAINING_SIZE} training subjects to a gallery of "
    f"{experiments.THRESHOLD_GALLERY_SIZE:,}, on design pairs. "
    f"{describe_provenance('context-thresholds')}",
    dict.fromkeys(["median FPIR", "highest FPIR", "within 2x"], "{:.0%}"),
    anchor="fusion-thresholds",
)

# %% [markdown]
# ## Where it breaks
#
# - **The cohort must be like the probes**: other people, but the same camera or kind of text.
#   Enrolling a subject costs one comparison with each cohort probe.
# - **With no cohort, expect about the weighted sum's rank-1 rate.** All of a probe's candidates
#   share its row features, so those mainly help a threshold. They can also raise FNIR at low FPIR.
# - **Short lists lose information** when the matchers are weak and independent, because one often
#   omits the mate. No rule can recover a score that was not returned. In a much larger gallery, the
#   threshold forecast for whole rows gives lists a higher FNIR and a lower FPIR than it states.
# - **It cannot recover what no matcher measured.** When a misspelling is equally close to two
#   words, context adds little.
#
# [Fusion models](manual/fusion-models.md) shows how to save a model and apply it to new scores.
#
# ## Exercises
#
# **1.** One candidate has a fused score of 9, and all the others are far below zero. Half of all
# probes are non-mated. What is that candidate's posterior probability in a gallery of 1,000, and in
# one of a million?

# %% [markdown] tags=["solution"]
# Here $\nu = 1$, so the odds against "not enrolled" are $e^9 / N$. That is 8.1 for 1,000 subjects,
# a probability of 89%, and 0.0081 for a million, a probability of 0.8%. To keep the posterior, the
# threshold must grow with $\ln N$.

# %% [markdown]
# **2.** Can context lower a *single* matcher's rank-1 errors without a cohort? And with one?

# %% [markdown] tags=["solution"]
# Not without one. The row statistics are constant within a row, and the lower bounds keep the index
# increasing in the score, so the order of the candidates cannot change. A cohort's features differ
# between columns, so they can reorder a row.

# %% tags=["solution"]
single = rc.fit_fusion(split.train[:1], seed=seed, cross_fit=False)
print(f"Matcher:   {rc.cmc(split.test[0])[1]:.1%}")
print(f"No cohort: {rc.cmc(single.apply(split.test[:1]))[1]:.1%}")
print(f"Cohort:    {rc.cmc(single.apply(split.test[:1], split.cohort[:1]))[1]:.1%}")

# %% [markdown]
# **3.** A simpler rule gives an unlisted candidate the list's last score. Why does that fail for
# independent matchers in a very large gallery?

# %% [markdown] tags=["solution"]
# The 50th of a million non-mated scores has a normal value near 3.9, which is strong support for a
# candidate. Yet nearly every unlisted score is far lower. The rule would rank a candidate that one
# matcher lists by accident almost as high as one that both list. With $\rho = 0$, $\hat z$ stays
# below $a / 2$, however high $b$ is.
