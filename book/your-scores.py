# %% [markdown]
# # Report on your scores

# %% [markdown] tags=["book-only"]
# Which system should you deploy, at what threshold, and how often will it fail? One command runs
# this chapter on your files, and writes it as a single page that opens offline, with no code:
#
# ```text
# rankcast report face.csv finger.csv --gallery-size 30000 --out report.html
# ```
#
# [File formats](manual/formats.md) lists what it reads, and the
# [command line](manual/command-line.md#report) has its options.

# %% tags=["parameters", "hide-input"]
dataset = "spelling/jaro-winkler,spelling/trigram"  # used when no files are given
files = []
read_options = {}  # for rankcast.read_scores
gallery_size = 30000
fpir = 0.05
max_fnir = None  # a limit on FNIR, for a verdict of pass, fail or undetermined
metadata = None  # a table with a row for each subject
by = None  # its column of group labels
show_ids = False
level = 0.9
seed = 0
jobs = None
scheduler = None

# %% tags=["hide-input"]
import pandas as pd

import rankcast as rc
from rankcast.parallel import running_on
from rankcast_book.chapters.your_scores import analysis, presentation
from rankcast_book.chapters.your_scores.analysis import collect_results
from rankcast_book.chapters.your_scores.notes import NoteWriter
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_markdown,
    display_table,
    escape_markdown,
)

settings = analysis.Settings(gallery_size, fpir, max_fnir, level, seed)
groups = analysis.load_groups(metadata, by)
with running_on(jobs, scheduler):
    matchers = analysis.load_inputs(dataset, files, read_options, seed)
    systems, comparison = analysis.analyze_systems(matchers, settings, groups)
source, interval = describe_source(*matchers), f"{100 * level:g}% interval"
target_fpir = f"{100 * fpir:g}%"
notes = NoteWriter(show_ids)

# %% tags=["remove-input"]
display_markdown(f"""
A search of {settings.gallery_size:,} enrolled identities returns its best match if that score
reaches a **threshold**. The false negative identification rate (**FNIR**) is how often it fails to
return an enrolled identity. The false positive identification rate (**FPIR**) is how often it
returns a match for someone who is not enrolled; your target is {target_fpir}.
""")
is_fused = "fused scores" in comparison.results
display_table(
    presentation.build_decision_table(systems, comparison, settings),
    f"Forecasts, with {interval}s in brackets. The rank-1 rate is how often the right identity "
    "comes first, with no threshold."
    + ' The "fused" system combines the others\' scores.'
    * is_fused,
    anchor="decision",
    cards=True,
)
display_markdown(f"The forecasts are from {escape_markdown(source)}.")

# %% [markdown]
# The advice follows FNIR at the target FPIR. It is *undetermined* when an interval leaves both
# answers open. Read the cautions and check the counts below before you act on it.
#
# ## Terms
#
# - A **matcher** is a system that scores comparisons. Higher is better for a **similarity**, and
#   lower for a **distance**.
# - The **gallery** is the enrolled identities, or **subjects**. Each has one or more stored
#   samples, its **templates**.
# - A **probe** is the sample in one search. It is **mated** if its subject is enrolled, and that
#   subject is its **mate**. Its scores against other subjects are **non-mated**.
# - The **pilot** is the test that gave these scores, from which the forecasts start.
# - The **false match rate** is the fraction of single non-mated comparisons that reach a threshold.
#   The **false non-match rate** is the fraction of mated ones that do not.
#
# ## Cautions
#
# A forecast assumes that the deployment has the same kind of subjects, sensors and conditions as
# the pilot. FPIR is harder to forecast than rank, and can be out by a factor of two or more, so
# check the threshold on the system that you deploy. The interval of FNIR includes the error in
# that threshold.

# %% tags=["remove-input"]
notes.display_section_notes(systems, "threshold", "forecast")
notes.display_section_notes([comparison], "fused scores")

# %% [markdown]
# ## What was read
#
# The comparisons are **full** if every probe met every template, **candidates** if only each
# probe's best scores (its **top k**) were listed, and **sampled** if only some pairs were compared.
# **All against all** means that the probes are the gallery's own samples. A tie counts at its
# expected value under random tie-breaking, and a missing score never ranks first.

# %% tags=["remove-input"]
display_table(presentation.build_summary_table(systems), f"Counts ({source}).")
notes.display_reader_notes(matchers)

# %% [markdown]
# ## FNIR against FPIR
#
# A stricter threshold lowers FPIR and raises FNIR. Scores that take few distinct values may have
# no threshold that gives exactly the target FPIR.

# %% tags=["remove-input"]
if collect_results(systems, "trade-off"):
    display_figure(
        presentation.plot_trade_off(systems, settings),
        f"The forecast trade-off, with {interval}s. Lower is better ({source}).",
        alt="FNIR falling as FPIR rises, with one curve and band for each system.",
        anchor="trade-off",
    )
    display_table(
        presentation.build_threshold_table(systems),
        f"Each threshold in its system's own units, and the {interval} of the threshold "
        f"that gives an FPIR of exactly {target_fpir} ({source}).",
    )
else:
    display_markdown("These scores give no forecast of it, for the reason above.")

# %% tags=["remove-input"]
if groups is not None:
    display_markdown(f"""
    ## Error rates by group

    These are the forecasts for each value of "{escape_markdown(by)}", when all groups share the
    system's one threshold. The deployment is assumed to have the same mix of groups as the pilot.
    The threshold is fixed here, so its error shows in the interval of FPIR, not of FNIR.
    """)
    for name, result in collect_results(systems, "groups").items():
        display_table(
            presentation.build_group_table(result.table),
            f"{name}, with {interval}s ({source}).",
        )
    notes.display_section_notes(systems, "groups")

# %% tags=["remove-input"]
if len(matchers) > 1:
    display_markdown("""
    ## Differences between the systems

    The systems were tested on the same subjects, so a difference is known more precisely than
    their separate intervals suggest. If its interval includes zero, this test cannot tell the two
    apart. A negative difference in FNIR favours the first system.
    """)
    if "differences" in comparison.results:
        display_table(
            presentation.build_difference_table(
                comparison.results["differences"].table
            ),
            f"Differences in percentage points, in a gallery of {settings.gallery_size:,}, with "
            f"{interval}s ({source}).",
            anchor="differences",
        )
    notes.display_section_notes([comparison], "differences")

# %% tags=["remove-input"]
if len(matchers) > 1:
    display_markdown("## Combining the matchers")
if is_fused:
    display_markdown(f"""
    The fused system uses rankcast's default method, *context*. For its forecasts, each probe was
    scored by a model that was trained on other subjects. To deploy it, run
    `rankcast fuse FILE... --seed {seed} --save model.json` on the same files, in the same order.
    The threshold above is in the units of that model's output.
    """)
if "comparison of methods" in comparison.results:
    methods = comparison.results["comparison of methods"]
    display_markdown(f"""
    The table compares it with other ways to combine scores. Each was trained on half of the
    subjects and tested on the rest, in galleries of {methods.gallery_size:,}, so these are not
    forecasts. The **gain** is the rise in the rank-1 rate over the matcher that is best at that
    size. A **cohort** is other subjects' probes against the same gallery, which reveal the
    templates that score well against everyone.
    """)
    display_table(
        presentation.build_method_table(methods.table),
        f"Rank-1 results on held-out subjects, with the gain's {interval} ({source}).",
    )
notes.display_section_notes([comparison], "comparison of methods")

# %% [markdown]
# ## Suspected duplicates
#
# A non-mated score far above the others often means that one subject is enrolled under two ids.
# Review each such pair: if it is a duplicate, correct the ids and run the report again.

# %% tags=["remove-input"]
for name, duplicates in collect_results(systems, "duplicate check").items():
    display_markdown(f"{escape_markdown(name)}: {len(duplicates) or 'none'} found.")
    if len(duplicates):
        display_table(
            presentation.select_id_columns(duplicates, show_ids),
            f"Suspected duplicates in {name} ({source}).",
            "{:.4g}",
        )
notes.display_section_notes(systems, "duplicate check")
if not show_ids:
    display_markdown("This report names no subjects. `--show-ids` adds their ids.")

# %% [markdown]
# ## Measured rates
#
# These are for the gallery that was tested. The rate at rank 5 is the fraction of mated probes
# whose mate is among the five best scores.

# %% tags=["remove-input"]
if rates := collect_results(systems, "measured rates"):
    display_table(
        presentation.concatenate_tables(rates),
        f"Rates with {interval}s ({source}).",
        "{:.1%}",
    )
if curves := collect_results(systems, "cmc"):
    display_figure(
        rc.plots.cmc(curves),
        "The cumulative match characteristic (CMC): the rate at every rank. The dot is the "
        f"rank-1 rate ({source}).",
        alt="Identification rate rising with rank, one curve for each matcher.",
    )
if curves := collect_results(systems, "DET"):
    display_figure(
        rc.plots.det(curves),
        f"The detection error trade-off (DET) of single comparisons. Lower is better ({source}).",
        alt="False non-match rate against false match rate, one curve for each matcher.",
    )
if estimates := collect_results(systems, "eer"):
    display_table(
        pd.DataFrame(estimates, ["rate", "lower", "upper"]).T,
        f"Equal error rates, where the DET's two rates are equal, with {interval}s ({source}).",
        "{:.2%}",
    )
notes.display_section_notes(systems, "measured rates", "DET")

# %% [markdown]
# ## The rank-1 rate as the gallery grows
#
# Beyond the size tested, the interval holds two errors: the sampling error from which subjects
# were tested, and the forecast model's own.

# %% tags=["remove-input"]
for name, forecast in collect_results(systems, "forecast").items():
    display_figure(
        rc.plots.forecast(forecast),
        f"The rank-1 rate of {name}, with its {interval} ({source}).",
        alt="A falling curve of rank-1 rate against gallery size, inside a band.",
    )
if plans := collect_results(systems, "pilot plan"):
    display_table(
        presentation.concatenate_tables(plans)[["pilot_size", "width"]],
        f"How wide the {interval} at {settings.gallery_size:,} would be after a larger pilot "
        f"({source}).",
        "{:.1%}",
    )
notes.display_section_notes(systems, "pilot plan")

# %% [markdown]
# ## A back-test inside your data
#
# Does the forecast work on scores like yours? We draw small pilots from them, forecast the whole
# gallery from each pilot, and compare with what the whole gallery gave. The **error** is the root
# mean square of the differences. The **coverage** is how often the interval held the measured rate.

# %% tags=["remove-input"]
if backtests := collect_results(systems, "back-test"):
    display_table(
        presentation.build_backtest_table(backtests),
        f"Forecasts of the whole gallery. Coverage should be about {level:.0%} or more ({source}).",
        "{:.1%}",
    )
notes.display_section_notes(systems, "back-test")

# %% [markdown]
# ## The hardest probes
#
# A wrong label or a spoiled sample often shows here. A dash means that the mate has no score.

# %% tags=["remove-input"]
for name, hardest in collect_results(systems, "hardest probes").items():
    display_table(
        presentation.select_id_columns(hardest, show_ids),
        f"The mates with the worst ranks in {name} ({source}).",
        {"rank": "{:,g}", "mate_score": "{:.4g}", "non_mate_score": "{:.4g}"},
    )
notes.display_section_notes(systems, "hardest probes")

# %% [markdown]
# ## How to repeat this report

# %% tags=["remove-input", "nbval-ignore-output"]
options = {**read_options, "dataset": None if files else dataset}
display_table(
    presentation.build_settings_table(
        files, options | {"metadata": metadata, "by": by}, settings
    ),
    "The inputs, settings and versions.",
)
