# %% [markdown]
# # Planning a deployment
#
# Two vendors offer a matcher for your register. Which should you buy, at what threshold will it
# run, does it treat every group alike, and how much manual review will it cause? This chapter
# answers those questions from one pilot. It uses a data set whose whole gallery is known, so that
# each forecast can be checked against what the deployment would have measured.
#
# **Learning objectives**
#
# - Compare two matchers by a paired difference at the target gallery size.
# - Decide whether to spend a test budget on subjects or on distractors.
# - Forecast FPIR and FNIR by group, and for a population that differs from the pilot's.
# - Estimate the false pairs to review when a register is de-duplicated.

# %% tags=["parameters"]
dataset = "spelling/trigram,spelling/bigram"  # two matchers on the same subjects
subjects = 6000  # the size of the register
pilot_size = 300
distractor_count = 1500
fpir = 0.05
seed = 0

# %%
import numpy as np
import pandas as pd

import rankcast as rc
from rankcast.forecasting.backtesting import draw_pilot
from rankcast_book.chapters.deployment.comparisons import summarize_comparisons
from rankcast_book.chapters.deployment.groups import summarize_groups
from rankcast_book.recording import describe_provenance, load_recorded_result
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
    escape_markdown,
)

# %% [markdown]
# ## The requirement
#
# A requirement needs a gallery size and an operating point. The **false positive identification
# rate** (FPIR) is the fraction of searches for subjects who are not enrolled that return a
# candidate. The **false negative identification rate** (FNIR) is the fraction of searches for
# enrolled subjects that fail to return the mate first and above the threshold. We fix FPIR, give
# each matcher its own threshold for it, and prefer the lower FNIR.
#
# Both vendors score the same pilot. The rest of the register is used only to check the answers.

# %%
registers = {s.name: s for s in rc.load_matchers(dataset, subjects, seed)[:2]}
register = next(iter(registers.values()))
size, source = register.gallery_size, describe_source(*registers.values())
pilot_size = min(pilot_size, len(register.mated_subjects) // 3)
distractor_count = min(distractor_count, size // 2 - pilot_size)
pilots = {name: draw_pilot(s, pilot_size, 0, seed) for name, s in registers.items()}
display_markdown(f"""
The register has {size:,} subjects, the pilot has {pilot_size:,}, and the target FPIR is
{100 * fpir:g}% ({escape_markdown(source)}).
""")

# %% [markdown]
# ## Which matcher?
#
# Two separate intervals overlap more often than they should, because both matchers fail on many of
# the same probes. `compare_matchers` forms an interval for the difference. With margins $a$ and
# $b$ for the two matchers, the margin of their difference is
#
# $$\sqrt{a^2 + b^2 - 2 \rho\, a b}.$$
#
# It applies this twice, and adds the two results in quadrature. For sampling error, $\rho$ is the
# correlation of the two matchers' outcomes over subjects. For model error, it is a constant fitted
# on the validation families. The verdict is "undetermined" when the interval includes zero.


# %%
def compare_with_register(pilots):
    """Return the comparison, with the difference that the whole register gives."""
    table = rc.compare_matchers(pilots, size, fpir).table.set_index("metric")
    first, second = (
        np.array([rc.cmc(s)[1], rc.open_set(s, fpir=fpir)["fnir"].iloc[0]])
        for s in registers.values()
    )
    columns = ["difference", "lower", "upper", "verdict"]
    return table[columns].assign(measured=first - second)


display_table(
    compare_with_register(pilots),
    f"The first matcher minus the second, from the pilot alone ({source}).",
    "{:+.1%}",
)

# %% [markdown]
# ## Is a larger test worth it?
#
# A subject with a probe needs two samples. A **distractor** is enrolled without a probe, so any
# existing record can serve. More subjects reduce sampling error. More distractors shorten the
# extrapolation, which reduces model error. `pilot_plan` anticipates both effects.

# %%
pilot = next(iter(pilots.values()))
plan = rc.pilot_plan(
    pilot,
    size,
    [pilot_size, 2 * pilot_size],
    distractor_counts=[0, distractor_count],
    fpir=fpir,
)
display_table(
    plan[["pilot_size", "distractor_count", "width", "fnir_width"]],
    f"Expected widths of the 90% intervals for the rank-1 rate and FNIR ({source}).",
    "{:.1%}",
)

# %% [markdown]
# We add the distractors, and compare again. The rest of the chapter uses the matcher with the
# lower forecast FNIR. If the verdict is still undetermined, accuracy gives no reason to prefer it,
# and price or speed can decide. [Fusing the two](fusion-context.py) is a third option.

# %%
pilots = {
    name: draw_pilot(s, pilot_size, 0, seed, distractor_count)
    for name, s in registers.items()
}
comparison = compare_with_register(pilots)
name = list(pilots)[int(comparison.loc["fnir", "difference"] > 0)]
pilot, register = pilots[name], registers[name]
source = describe_source(register)
display_table(
    comparison,
    f"The comparison with {distractor_count:,} distractors "
    f"({describe_source(*registers.values())}).",
    "{:+.1%}",
)

# %% [markdown]
# ## Which threshold?
#
# A vendor's recommended threshold usually comes from a smaller gallery than yours. FPIR grows
# almost in proportion to the gallery, so that threshold is too permissive. Here the vendor's
# threshold is the one that meets the target in a gallery of the first pilot's size.

# %%
forecast = rc.forecast_threshold(
    pilot, np.geomspace(pilot_size, size, 8).round(), fpir
)
vendor_threshold, threshold = forecast.table["threshold"].iloc[[0, -1]]
thresholds = [vendor_threshold, threshold]
errors = rc.forecast_error_rates(pilot, size, thresholds).table
measured = rc.open_set(register, thresholds)
display_figure(
    rc.plots.thresholds(forecast),
    f"Holding FPIR constant needs a stricter threshold as the gallery grows ({source}).",
    alt="The threshold and FNIR against gallery size, each with its interval.",
)
display_table(
    pd.DataFrame(
        {
            "threshold": [f"{value:.4g}" for value in thresholds],
            "forecast FPIR": errors["fpir"],
            "measured FPIR": measured["fpir"],
            "forecast FNIR": errors["fnir"],
            "measured FNIR": measured["fnir"],
        }
    ).set_axis(["vendor's", "forecast"]),
    f"Two thresholds in the whole register ({source}).",
    "{:.1%}",
    cards=True,
)

# %% [markdown]
# ## Does it treat groups alike?
#
# ISO/IEC 19795-10 asks for error rates by demographic group, with uncertainty. A deployment has one
# threshold, so the groups must be compared at that threshold. The tail model runs on each group's
# probes, and the groups' log odds are then shifted together so that they average to the pooled
# forecast, which has seen more scores.
#
# Non-mated scores are higher within a group. A deployment with another mix therefore changes the
# gallery as well as the probes. Let $c_{gh}$ be the fraction of group $g$'s highest non-mated
# scores that fall on enrolled subjects of group $h$, and let that group's fraction of the gallery
# go from $p_h$ to $w_h$. A probe of group $g$ then meets an effective gallery size of
#
# $$N_g = N \sum_h c_{gh} \frac{w_h}{p_h}.$$
#
# These scores come with no demographic labels, so we group subjects by the length of their id. For
# the spelling corpus, that separates short words from long ones.

# %%
lengths = pd.Series(np.char.str_len(register.subjects), register.subjects)
is_short = lengths.rank(method="first") <= len(lengths) / 2
groups = is_short.map({True: "short", False: "long"})
mixes = {"pilot's": None, "80% short": {"short": 0.8, "long": 0.2}}
tables = {
    label: rc.forecast_error_rates(
        pilot, size, threshold, groups=groups, group_weights=weights
    ).table.set_index("group")
    for label, weights in mixes.items()
}
display_table(
    pd.concat(tables, names=["mix"])[["fpir", "fpir_lower", "fpir_upper", "fnir"]],
    f"Error rates by group at one threshold, for two mixes ({source}).",
    "{:.1%}",
)

# %% [markdown]
# ## How many false pairs will de-duplication return?
#
# To find subjects who are enrolled twice, each of $N$ records is searched against the others. If a
# record's false matches are Poisson with mean $\lambda$, then FPIR is $1 - e^{-\lambda}$. Each pair
# is found from both of its records, so the number of false pairs is about
#
# $$\frac{N}{2} \lambda = -\frac{N}{2} \ln(1 - \mathrm{FPIR}).$$
#
# At a fixed threshold $\lambda$ grows with $N$, so the workload grows with $N^2$. The formula is a
# lower bound, because a few records match many others. It also assumes that two enrolled records
# score like a probe against a record.

# %%
rates = errors[["fpir", "fpir_lower", "fpir_upper"]].to_numpy()
pair_counts = pd.DataFrame(
    -size / 2 * np.log1p(-rates),
    ["vendor's", "forecast"],
    ["pairs", "lower", "upper"],
)
block = register.get_block()
block.pop_mated_scores()
pair_counts["measured"] = [
    size
    / 2
    * np.count_nonzero(block.scores >= register.sign * value)
    / register.probe_count
    for value in thresholds
]
pair_counts["FNIR"] = errors["fnir"].to_numpy()
display_table(
    pair_counts.rename_axis("threshold"),
    f"False pairs to review among {size:,} records. FNIR is the fraction of true duplicates "
    f"that each search fails to find ({source}).",
    dict.fromkeys(pair_counts.columns[:4], "{:,.0f}") | {"FNIR": "{:.1%}"},
)

# %% [markdown]
# ## How far to trust these answers
#
# One procurement proves little. The next two tables are recorded, and do not change with the
# parameters. In the first, each pair of matchers in a real family is compared on shared pilots,
# and the truth is the difference in the whole gallery. "Relative width" divides the paired
# interval's width by that of the two separate intervals added in quadrature. "Equal" compares a
# matcher with itself on another pilot, where any verdict but "undetermined" is an error.
#
# In the second, the truth is exact: a closed form for the simulated groups, and a count over all
# sub-galleries for the faces of Labeled Faces in the Wild (LFW), grouped by sex. In the
# rows marked "far", a pilot expects only about one false match at the threshold. The forecast is
# calibrated on real scores, whose tails are heavier than these Gaussian ones. The
# [protocol](manual/protocol.md) gives each family's role.

# %% tags=["remove-input"]
display_table(
    summarize_comparisons(load_recorded_result("matcher-comparisons")),
    "Paired 90% intervals from pilots of up to 300. "
    + describe_provenance("matcher-comparisons"),
    "{:.0%}",
    anchor="comparison-backtest",
)
display_table(
    summarize_groups(load_recorded_result("group-forecasts")),
    "FPIR by group from pilots of 1,000, for the pilot's mix and for one that is 70% "
    "female. " + describe_provenance("group-forecasts"),
    "{:.1%}",
    anchor="group-backtest",
)

# %% [markdown]
# ## Exercises
#
# 1. Two matchers each have a margin of 5 points, and their errors have correlation 0.8. What is the
#    margin of their difference, and what would it be from two separate pilots?

# %% [markdown] tags=["solution"]
# It is $\sqrt{25 + 25 - 2 \cdot 0.8 \cdot 25} = 3.2$ points. Separate pilots have no correlation,
# which gives $\sqrt{50} = 7.1$ points. Pairing is worth a test five times as large.

# %% [markdown]
# 2. A register of 100,000 records returns 500 false pairs. How many does a register of a million
#    return at the same threshold, and what would keep the workload at 5,000?

# %% [markdown] tags=["solution"]
# The number of pairs grows a hundredfold, to 50,000. A workload of 5,000 needs a false match rate
# ten times lower. That is the threshold which keeps FPIR at 1% in the larger register, and it
# raises FNIR, so more true duplicates go unnoticed.
