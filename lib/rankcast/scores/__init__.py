"""`ScoreSet`: probes by gallery templates, with subject ids on both axes."""

from rankcast.scores.blocks import Block, Outcomes
from rankcast.scores.coverage import COVERAGES
from rankcast.scores.ids import ANONYMOUS_ID
from rankcast.scores.scoreset import ScoreSet, require_scores

__all__ = ["ANONYMOUS_ID", "COVERAGES", "Block", "Outcomes", "ScoreSet", "require_scores"]
