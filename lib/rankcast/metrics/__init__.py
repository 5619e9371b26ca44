"""Ranks and error rates. Tables come from pandas, which loads only when one is asked for."""

from rankcast.metrics.evaluation import Evaluation, evaluate_scores
from rankcast.metrics.open_set_rates import format_threshold, open_set
from rankcast.metrics.ranks import (
    cmc,
    cmc_interval,
    compute_cumulative_rates,
    compute_rank_distribution,
    compute_rank_indicators,
    compute_subgallery_rank_indicators,
    compute_subgallery_rank_probability,
    subgallery_rate,
)
from rankcast.metrics.resampling import Estimate, compute_paired_difference, compute_rate_interval
from rankcast.metrics.retrieval import RetrievalRates, compute_retrieval_rates
from rankcast.metrics.summary import (
    ScoreSummary,
    find_hardest_probes,
    format_score_summary,
    summarize_scores,
)
from rankcast.metrics.verification import (
    ComparisonCounts,
    count_comparisons,
    det,
    equal_error_interval,
    equal_error_rate,
)

__all__ = [
    "ComparisonCounts",
    "Estimate",
    "Evaluation",
    "RetrievalRates",
    "ScoreSummary",
    "cmc",
    "cmc_interval",
    "compute_cumulative_rates",
    "compute_paired_difference",
    "compute_rank_distribution",
    "compute_rank_indicators",
    "compute_rate_interval",
    "compute_retrieval_rates",
    "compute_subgallery_rank_indicators",
    "compute_subgallery_rank_probability",
    "count_comparisons",
    "det",
    "equal_error_interval",
    "equal_error_rate",
    "evaluate_scores",
    "find_hardest_probes",
    "format_score_summary",
    "format_threshold",
    "open_set",
    "subgallery_rate",
    "summarize_scores",
]
