# %% [markdown]
# # The replication ledger
#
# Which of the two papers' results hold? This chapter's rows cover every equation, table and figure
# of both, and their main claims. Each row states a check that can fail, and its verdict is computed
# from that check whenever the book is built. Each row's first column links to the table or figure
# that shows its numbers.

# %% tags=["parameters", "hide-input"]
dataset = "spelling"  # for the last section
subjects = 2000  # use at most so many, as Wang and Bhanu did
seed = 0

# %% tags=["remove-input"]
import pandas as pd

import rankcast as rc
from rankcast import prediction
from rankcast_book.ledger import tulyakov_govindaraju, wang_bhanu
from rankcast_book.ledger.rows import Verdict, format_ledger
from rankcast_book.rendering.display import (
    describe_source,
    display_markdown,
    display_table,
)

rows_by_paper = {
    "Wang and Bhanu": wang_bhanu.build_rows(seed),
    "Tulyakov and Govindaraju": tulyakov_govindaraju.build_rows(seed),
}

# %% [markdown]
# ## How a verdict is reached
#
# A row has one or more checks, such as one for each real data set. A check of a quantity with
# sampling error compares its confidence interval with the range that the claim allows. It passes if
# the interval is inside that range, fails if it is outside, and is **underpowered** otherwise. The
# worst outcome decides the verdict, and a row with mixed outcomes counts each kind.
#
# | Verdict | Meaning |
# |---|---|
# | Reproduced | Every check passed. The statement holds as published. |
# | Reproduced in trend | Every check of its direction or order passed, on other data. |
# | Corrected | The statement is wrong or incomplete as printed, and the corrected form passed. |
# | Inconclusive | No check failed, but at least one was underpowered. |
# | Not reproduced | At least one check failed. |
# | Data unavailable | No check could be run, because the data was never published. |
#
# We have neither paper's own scores. So "not reproduced" says that a claim does not hold in
# general, and not that the authors' measurement was wrong. The criteria are ours, and each row
# states its own.

# %% tags=["remove-input"]
counts = {
    paper: {
        verdict: sum(row.verdict == verdict for row in rows) for verdict in Verdict
    }
    for paper, rows in rows_by_paper.items()
}
display_table(
    pd.DataFrame(counts).rename_axis("verdict"),
    "Rows by verdict. Each row below says whether its data is real, simulated or quoted.",
)

# %% [markdown]
# ## Wang and Bhanu: predicting performance
#
# The paper reports one run on one database. Its empirical claims are checked over
# [repeated runs on every real data set](learning-loop.py#how-often-the-claims-hold), with 95%
# intervals. BSSR1 has four matchers, so its results are ranges.

# %%
display_markdown(format_ledger(rows_by_paper["Wang and Bhanu"]))

# %% [markdown]
# ## Tulyakov and Govindaraju: combining matchers

# %%
display_markdown(format_ledger(rows_by_paper["Tulyakov and Govindaraju"]))

# %% [markdown]
# ## One claim on other scores
#
# Wang and Bhanu's central claim is an error under 5 points from a pilot of 300. That depends on the
# matcher, so rerun this chapter with your own `dataset` to test it on yours. Only this section uses
# that parameter. A set with fewer than 600 mated subjects gets pilots of half of them.

# %%
scores = rc.load_dataset(dataset, subjects, seed)
pilot_size, run_count = min(300, len(scores.mated_subjects) // 2), 20
forecasts = prediction.repeat_forecast(
    scores, pilot_size, scores.gallery_size, run_count, seed=seed
)
is_within = abs(forecasts.rates - rc.cmc(scores)[1]) < 0.05
display_table(
    pd.DataFrame(
        {
            "pilot size": [pilot_size],
            "gallery size": scores.gallery_size,
            "pilots": run_count,
            "within 5 points": is_within.sum(),
        }
    ),
    f"The paper's model against the measured rank-1 rate ({describe_source(scores)}).",
)
