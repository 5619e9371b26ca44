# %% [markdown]
# # From a small test to a large gallery
#
# A matcher compares a new face, finger, voice or word with a gallery of enrolled subjects, and the
# right one should come first. This book answers two questions about that.
#
# 1. I tested on 500 subjects. How will it do on a million, at which threshold, and how sure is
#    that?
# 2. I have several matchers. How do I combine them?
#
# Two [papers](manual/references.md) gave answers: Wang and Bhanu's for the first, and Tulyakov and
# Govindaraju's for the second. We implement both, test them on real scores, show where they fail,
# and offer better answers in a small Python library, rankcast. To run it,
# [install it](manual/installation.md).

# %% tags=["parameters", "remove-cell"]
dataset = "spelling/trigram"
subjects = 6000
pilot_size = 300
seed = 0

# %% tags=["remove-input"]
from rankcast_book.chapters.index import plot_headline, tabulate_headlines
from rankcast_book.rendering.display import display_figure, display_table

display_figure(
    *plot_headline(dataset, subjects, pilot_size, seed),
    alt="Rank-1 rate against gallery size: the forecast with its interval, two published "
    "methods, and the measured curve.",
)

# %% [markdown]
# ## What we found
#
# One example proves little. These results are recorded from many tests, on real scores that had no
# part in training or design. The [protocol](manual/protocol.md) says how they were held out, and
# the chapters on [forecasts](forecasts.py), [thresholds](thresholds.py) and
# [fusion](fusion-context.py) also show where our methods lose.

# %% tags=["remove-input"]
display_table(
    tabulate_headlines(),
    "Recorded results on held-out real data, with 90% intervals in parentheses.",
    cards=True,
)

# %% [markdown]
# ## Where to start
#
# - **Students:** read [Scores and ranks](scores-and-ranks.py), then the chapters in order. You
#   need first-year probability and a little Python. The [glossary](manual/glossary.md) has every
#   term.
# - **Engineers with scores:** read [Planning a deployment](deployment.py), and see
#   [the report](your-scores.py) that one command writes. Then see the
#   [file formats](manual/formats.md) and the [command line](manual/command-line.md).
# - **Reviewers:** [the ledger](ledger.py) tests the papers' claims one by one, and the
#   [protocol](manual/protocol.md) covers ours.
# - **Lecturers:** [six assignments and a three-week plan](lecturers.md) go with the chapters.
#
# Every number in a chapter is computed, and says whether its data is real, simulated or quoted
# from a paper.
