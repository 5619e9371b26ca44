# %% [markdown]
# # The learning loop
#
# Can the data itself tell us when a pilot is large enough?
# [Wang and Bhanu](manual/references.md) grow the pilot until its forecasts are accurate on subsets
# whose rates they can measure. Then they repeat the forecast seven times, and call the extremes its
# bounds. The loop is a useful test of the model. The bounds show the variation between pilots, but
# they are not a confidence interval, and this chapter measures their coverage.
#
# **Learning objectives.** After this chapter you can:
#
# - implement the learning loop and the seven-run bounds;
# - separate a forecast's error into bias and variance;
# - compute the coverage of a range of repeated runs;
# - explain what validation on the pilot's own subjects can and cannot show.

# %% tags=["parameters"]
dataset = "spelling"  # a data set's name, or a score file
subjects = 2000  # use at most so many, as the paper did
margin = 0.06
seed = 0

# %%
import numpy as np
import pandas as pd

import rankcast as rc
from rankcast import prediction
from rankcast_book.chapters import wang_bhanu
from rankcast_book.chapters.learning_loop import experiments, figures, results
from rankcast_book.recording import describe_provenance, load_recorded_result
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_table,
)

# %% [markdown]
# ## The loop
#
# Suppose that we have scores for $M$ subjects, more than a pilot needs. A pilot of $n$ of them
# gives [two mixtures](em.py), and [the model](prediction-model.py) turns those into a forecast
# $\hat p$ for a **validation subset** of $N$ subjects (the paper's $M_1$). We measure that subset's
# rank-1 rate $p$. The forecast passes if $|\hat p - p|$ is at most a margin $e$. If it fails, more
# subjects' scores are fed back into the pilot.

# %% tags=["remove-input"]
display_figure(
    figures.plot_loop_diagram(),
    "The paper's Figure 1, redrawn. A failure enlarges the pilot, and a pass enlarges the "
    "validation subset.",
    alt="A flow chart. Draw a pilot, fit mixtures, forecast a subset and compare with its "
    "measured rate. On a failure, enlarge the pilot. On a pass, enlarge the subset, and stop "
    "when it holds all subjects.",
)

# %% [markdown]
# The paper starts with $n = 50$ and $N = 100$, and does not state the increments. These are ours:
#
# - The subjects are shuffled once. The pilot is the first $n$, and the subset the first $N$.
# - After a failure, $n$ takes the next of 50, 100, 200, 300, 400, 600, 800, 1,200 and so on. A
#   small data set starts lower, with the same ratios.
# - $N$ doubles after a pass, and whenever $n$ reaches it. It is capped at $M$.
# - The loop **converges** on a pass with $N = M$. It gives up when $n$ reaches $M$.


# %%
def generate_pilot_sizes(initial_size, subject_count):
    ratios = [1, 2] + [ratio * 2**k for k in range(20) for ratio in (4, 6)]
    return [r * initial_size for r in ratios if r * initial_size < subject_count]


def run_loop(scores, margin, initial_size, seed):
    order = scores.shuffle_subjects(seed)
    subset_size, rows = 2 * initial_size, []
    for pilot_size in generate_pilot_sizes(initial_size, len(order)):
        model = prediction.fit_model(scores.select(order[:pilot_size]), seed)
        while subset_size <= pilot_size:
            subset_size *= 2
        while True:
            subset = scores.select(order[:subset_size])
            predicted = model.predict_rates(subset.gallery_size)[0]
            measured = rc.cmc(subset)[1]
            error = abs(predicted - measured)
            rows.append(
                (pilot_size, subset.gallery_size, predicted, measured, error)
            )
            if error > margin:
                break  # feed back more subjects
            if subset_size >= len(order):
                return rows  # converged
            subset_size *= 2
    return rows  # the pilot reached the number of subjects


# %% [markdown]
# We run it on this chapter's `dataset`, and check every iteration against the library.

# %%
scores = rc.load_dataset(dataset, subjects, seed)
initial_size = int(np.clip(len(scores.mated_subjects) // 10, 2, 50))
rows = run_loop(scores, margin, initial_size, seed)

options = {"initial_pilot_size": initial_size, "seed": seed}
loop = prediction.run_learning_loop(scores, margin, **options)
iterations = pd.DataFrame(loop.iterations)
np.testing.assert_allclose(rows, iterations.drop(columns="passed"), atol=1e-9)


# %% tags=["remove-input"]
def display_iterations(iterations, caption):
    table = iterations.assign(error=100 * iterations["error"])
    table.columns = [name.split("_")[0] for name in table.columns]
    formats = {"predicted": "{:.1%}", "measured": "{:.1%}", "error": "{:.1f}"}
    display_table(table, f"{caption} Errors are in percentage points.", formats)


display_iterations(
    iterations,
    f"One row for each iteration, at a margin of {100 * margin:g} points "
    f"({describe_source(scores)}). {loop}",
)

# %% [markdown]
# A smaller margin makes failures more likely. Here is the loop with a third of the margin.

# %%
strict_loop = prediction.run_learning_loop(scores, margin / 3, **options)

# %% tags=["remove-input"]
display_iterations(
    pd.DataFrame(strict_loop.iterations),
    f"A margin of {100 * margin / 3:.2g} points ({describe_source(scores)}). {strict_loop}",
)

# %% [markdown]
# ## Errors by pilot size
#
# The paper's Figure 3 shows the first pilot's error, and Figure 4 adds larger pilots. We compare
# each forecast with the [exact rate](scores-and-ranks.py) averaged over all galleries of each size,
# which has less variance than the rate of one subset.

# %%
pilot_sizes = [ratio * initial_size for ratio in (1, 2, 4, 6)]
curves = experiments.compute_error_curves(scores, pilot_sizes, seed)

# %% tags=["remove-input"]
measurable = curves.dropna()
errors = ", ".join(
    f"{100 * measurable[f'error_{n}'].iloc[-1]:.1f}" for n in pilot_sizes
)
display_figure(
    figures.plot_forecast_errors(curves, pilot_sizes, margin),
    f"Figures 3 (solid line) and 4. On the full gallery the errors are {errors} points, from the "
    "smallest pilot to the largest. Each line is one random pilot, so a small one can have a "
    f"lower error than a large one ({describe_source(scores)}).",
    alt="Absolute error against gallery size for four pilots, and a line at the margin.",
)

# %% [markdown]
# ## Bounds from seven runs
#
# Another random pilot gives another forecast. The paper draws seven pilots of 300, and takes the
# lowest and the highest forecast at each gallery size as bounds. Being forecasts, the bounds extend
# beyond the data.

# %%
forecasts = []
for run_seed in np.random.SeedSequence(seed).generate_state(7).tolist():
    model = prediction.fit_model(scores.sample(pilot_sizes[-1], run_seed), run_seed)
    forecasts.append(model.predict_rates(curves["gallery_size"]))
lower, upper = np.min(forecasts, axis=0), np.max(forecasts, axis=0)
np.testing.assert_allclose([lower, upper], [curves["lower"], curves["upper"]])

# %% tags=["remove-input"]
is_covered = measurable["measured"].between(
    measurable["lower"], measurable["upper"]
)
display_figure(
    figures.plot_run_bounds(curves),
    f"Figure 5, from seven pilots of {pilot_sizes[-1]}. The measured rate is inside at "
    f"{is_covered.sum()} of {len(is_covered)} gallery sizes, and "
    f"{'inside' if is_covered.iloc[-1] else 'outside'} at the largest ({describe_source(scores)}).",
    alt="A band of forecasts against gallery size, and the measured curve.",
)

# %% [markdown]
# ## The paper's experiment on SD4
#
# **From here to the exercises, every result is recorded.** Each was computed ahead of time by the
# command in its caption, on the data sets that it names. None depends on this chapter's parameters,
# so in a rerun they are not results for your scores.
#
# The paper used the 2,000 fingers of NIST Special Database 4, in two quality groups. For the
# recorded run, both prints of half of the fingers were [distorted](distortion.py) by as much as in
# the paper. The prints are 200 by 200 pixel crops, so the rates are lower than on whole prints, and
# the matcher is this book's. The numbers can agree with the paper's in trend, and not in digits.

# %% tags=["remove-input"]
published = wang_bhanu.load_published_values()
recorded = load_recorded_result("wang-bhanu-loop").set_index("part")
display_iterations(
    recorded.loc[[wang_bhanu.SD4]].reset_index(drop=True),
    f"The loop on SD4, at the paper's margin of {100 * published['margin']:g} points. The paper's "
    f"first error was {100 * published['first_error']:.1f} points, and its loop converged at a "
    f"pilot of {published['final_pilot']:.0f}. {describe_provenance('wang-bhanu-loop')}",
)
sd4_curves = (
    load_recorded_result("wang-bhanu-curves").set_index("part").loc[wang_bhanu.SD4]
)
full = sd4_curves.dropna().iloc[-1]
display_figure(
    figures.plot_forecast_errors(
        sd4_curves, experiments.PILOT_SIZES, published["margin"]
    ),
    f"Figures 3 and 4 on SD4. On the full gallery the error is {100 * full['error_50']:.1f} points "
    f"for the pilot of 50 and {100 * full['error_300']:.1f} for the pilot of 300, where the paper "
    f"reports under {100 * published['final_error']:.0f}. "
    + describe_provenance("wang-bhanu-curves"),
    alt="Absolute error against gallery size for pilots of 50, 100, 200 and 300.",
)
display_figure(
    figures.plot_run_bounds(sd4_curves),
    f"Figure 5 on SD4. At {full['gallery_size']:,.0f} fingers the bounds are {full['lower']:.1%} "
    f"and {full['upper']:.1%}, and the measured rate is {full['measured']:.1%}. The paper's bounds "
    f"were within {100 * published['bounds_width']:.0f} points of each other. "
    + describe_provenance("wang-bhanu-curves"),
    alt="A band of forecasts up to 10,000 fingers, and the measured curve up to 2,000.",
)

# %% [markdown]
# ## How often the claims hold
#
# The paper reports one run, and one run is a random draw. The recorded tables below repeat the
# whole experiment with other pilots, on [every real data set](prediction-model.py#where-it-breaks).
# BSSR1 has only 517 subjects, so its pilots of 300 overlap each other and the full gallery. That
# makes its errors less variable, and its bounds narrower.
#
# The central claim is that a pilot of 300 predicts the rate to within 5 points. The error has two
# parts. Its **standard deviation** between pilots shrinks as the pilot grows. Its mean, the
# **bias**, need not.

# %% tags=["remove-input"]
repeats = results.load_repeats()
provenance = (
    f"{experiments.REPEAT_COUNT} repeats on each set. "
    + describe_provenance("wang-bhanu-repeats")
)
display_table(
    results.summarize_final_errors(repeats),
    "The forecast of the full gallery's rank-1 rate from a pilot of 300. Bias and standard "
    f"deviation are of predicted minus measured, in points. {provenance}",
    {"within 5 points": "{:.0%}", "bias": "{:.1f}", "std": "{:.1f}"},
    anchor="pilot-300-error",
)
display_table(
    results.summarize_errors_by_pilot_size(repeats),
    "The mean absolute error on the full gallery in points, with a column for each pilot size. "
    f"Where bias dominates, a larger pilot does not reduce it. {provenance}",
    "{:.1f}",
    anchor="error-by-pilot-size",
)
display_table(
    results.summarize_group_models(repeats),
    "The error in points on SD4 from a pilot of 300, with good and distorted probes fitted "
    f"together or separately. {provenance}",
    "{:.1f}",
)

# %% [markdown]
# ## Where it breaks
#
# **Seven runs are not a confidence interval.** Add an eighth run. The eight are exchangeable, so
# each is equally likely to be the highest, and likewise the lowest. The eighth is therefore inside
# the range of the other seven with probability $6/8$. That is a statement about another *forecast*.
# The **coverage** of the *measured rate* has no such guarantee: if the model is biased, all seven
# runs can be on one side of it.

# %% tags=["remove-input"]
display_table(
    results.summarize_bounds(repeats),
    "How often the bounds are narrow (within 5 points of each other on the full gallery), and how "
    "often they contain the measured rate at the full size, the measured rate at every size from "
    "100, and an eighth run. Over all sets, they contain "
    f"{repeats['covers_eighth_run'].mean():.0%} "
    f"of {len(repeats):,} eighth runs. {provenance}",
    "{:.0%}",
    anchor="bounds-coverage",
)

# %% [markdown]
# The paper extends its bounds beyond its data, where it cannot check them. LFW and PTB-XL can: they
# also have **distractors**, enrolled subjects without a probe, which the tables above leave out.

# %% tags=["remove-input"]
display_table(
    results.summarize_extrapolated_bounds(repeats),
    "How often the bounds from pilots of 300 contain the rank-1 rate with every distractor "
    f"enrolled. {provenance}",
    "{:.0%}",
    anchor="extrapolated-bounds",
)

# %% [markdown]
# **The loop validates on its training data.** The subset contains the pilot's own subjects, so a
# pilot with unusually easy probes is validated on a subset that shares them. With `held_out=True`,
# `run_learning_loop` draws subsets from the other subjects only. That matters most when the pilot
# is a large fraction of the data, and few subjects remain for validation.

# %% tags=["remove-input"]
display_table(
    results.summarize_convergence(repeats),
    "How often the first iteration (a pilot of 50 and a subset of 100) exceeds the margin of "
    f"{100 * published['margin']:g} points, and how often the loop converges. {provenance}",
    "{:.0%}",
    anchor="loop-convergence",
)

# %% [markdown]
# **The final size is a random variable.** The paper calls it optimal, but the loop stops at the
# first pilot that happens to pass. That is optional stopping, and it carries no confidence level.
# The loop also needs scores for all $M$ subjects and validates no larger gallery, which is where a
# forecast is needed. For an interval that includes the model's error, see
# [the default forecast](forecasts.py).

# %% tags=["remove-input"]
display_table(
    results.summarize_final_sizes(repeats),
    "The pilot size at which the loop converges: its largest value and its mode, and the fraction "
    f"of all repeats that end at the mode or below Chernoff's {results.compute_chernoff_size()}. "
    + provenance,
    "{:.0%}",
    anchor="loop-final-size",
)

# %% [markdown]
# ## Exercises
#
# **1.** How many runs does it take for their range to contain one more run 95% of the time?

# %% [markdown] tags=["solution"]
# Of $k + 1$ exchangeable runs, the last is the highest or the lowest with probability
# $2 / (k + 1)$. Setting that to 0.05 gives $k = 39$.

# %% [markdown]
# **2.** Run the loop on simulated scores that meet the model's assumptions, and on correlated ones.
# What does it report?

# %% [markdown] tags=["solution"]
# On independent scores the model has no bias, so the loop converges once the pilot's sampling error
# is within the margin. On correlated scores the bias exceeds the margin at every pilot size, and
# the loop exhausts the subjects. It cannot correct a wrong model, but it can detect one.

# %% tags=["solution"]
for simulate in (rc.simulate.independent, rc.simulate.correlated):
    print(prediction.run_learning_loop(simulate(700, seed=seed), seed=seed))

# %% [markdown]
# **3.** Suppose that 9 pilots in 10 give a forecast below the true rate. How often do the bounds
# from seven runs contain it? And for an unbiased model, where it is 5 in 10?

# %% [markdown] tags=["solution"]
# The bounds exclude the true rate only if all seven runs are on one side of it. The coverage is
# $1 - 0.9^7 - 0.1^7$, or 52%, for the biased model, and $1 - 2 \times 0.5^7$, or 98%, for the
# unbiased one.
