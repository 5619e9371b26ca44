# %% [markdown]
# # Sweeping a parameter
#
# How does a chapter's result move with one of its parameters? Run the chapter once for each value
# and gather the runs. Here we run [Scores and ranks](scores-and-ranks.py) on more and more
# subjects.

# %% tags=["parameters"]
dataset = "spelling"
subject_counts = [100, 400, 1600]
seed = 0

# %%
import pandas as pd

import rankcast as rc
from rankcast_book.chapters.sweep import plot_sweep
from rankcast_book.rendering.display import (
    describe_source,
    display_figure,
    display_table,
)
from rankcast_book.rendering.rerun import execute_chapter, extract_tables

# %% [markdown]
# `execute_chapter` runs a chapter through papermill, in a fresh kernel, and returns the notebook.

# %%
runs = [
    execute_chapter("scores-and-ranks", dataset=dataset, subjects=count, seed=seed)
    for count in subject_counts
]

# %% [markdown]
# `extract_tables` returns every table that a run displayed, by caption. We keep one rank-1 row.

# %%
rates = pd.concat(
    frame[frame["rank"] == 1]
    for run in runs
    for caption, frame in extract_tables(run).items()
    if caption.startswith("The CMC at")
)
source = describe_source(rc.load_dataset(dataset, min(subject_counts), seed))
display_table(rates, f"One row from each run ({source}).", "{:.1%}")
display_figure(
    plot_sweep(rates),
    f"Each point is a run of the chapter, with its 90% interval. A larger gallery is a "
    f"harder task, and more probes give a more precise rate ({source}).",
    alt="Rank-1 rate with error bars at each gallery size in the sweep.",
)
