"""Every measured rate that a score set supports, as `rankcast evaluate` prints them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rankcast.metrics.open_set_rates import compute_open_set_columns, format_threshold
from rankcast.metrics.ranks import compute_cmc_bounds, compute_cumulative_rates
from rankcast.metrics.resampling import Estimate
from rankcast.metrics.retrieval import compute_retrieval_rates
from rankcast.metrics.verification import ComparisonCounts, count_comparisons, equal_error_interval
from rankcast.scores import ScoreSet

DEFAULT_RANKS = (1, 2, 3, 5, 10, 20, 50, 100)
_MAX_CURVE_RANK = 10_000


@dataclass
class Evaluation:
    """The rates of one score set. Those that it does not support are empty or None.

    Attributes
    ----------
    scores : ScoreSet
        The evaluated set.
    ties, level
        The arguments of `evaluate_scores`.
    rank_rates : dict of int to Estimate
        The identification rate at each requested rank.
    cmc : dict of int to float
        The rate at every rank up to 10,000, and at the requested ranks.
    equal_error_rate : Estimate or None
        The equal error rate.
    comparisons : ComparisonCounts or None
        The counts behind it.
    open_set : list of dict
        A row of `open_set` for each target FPIR, with the key `target_fpir` added.
    mean_average_precision : float or None
        The mAP, for a set with cameras.
    template_cmc : dict of int to float
        The rate over templates at each requested rank, for a set with cameras.
    """

    scores: ScoreSet
    ties: str
    level: float
    rank_rates: dict[int, Estimate] = field(default_factory=dict)
    cmc: dict[int, float] = field(default_factory=dict)
    equal_error_rate: Estimate | None = None
    comparisons: ComparisonCounts | None = None
    open_set: list[dict[str, float]] = field(default_factory=list)
    mean_average_precision: float | None = None
    template_cmc: dict[int, float] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Return the rates under the keys of `--json` output."""
        eer, counts = self.equal_error_rate, self.comparisons
        return {
            "ties": self.ties,
            "level": self.level,
            "eer": eer and eer.value,
            "eer_interval": eer and eer[1:],
            "comparisons": counts and counts._asdict(),
            "failure_to_acquire_rate": counts and counts.failure_to_acquire_rate,
            "open_set": self.open_set,
            "map": self.mean_average_precision,
            "template_cmc": {str(rank): rate for rank, rate in self.template_cmc.items()},
            "cmc_interval": {str(rank): rate[1:] for rank, rate in self.rank_rates.items()},
            "cmc": {str(rank): rate for rank, rate in self.cmc.items()},
        }

    def format_rows(self) -> list[list[str]]:
        """Return a table of name, rate and interval, with its header first."""
        rates: dict[str, Sequence[float]] = {
            f"Rank {rank}": rate for rank, rate in self.rank_rates.items()
        }
        if self.mean_average_precision is not None:
            rates |= {f"Rank {k} of templates": [rate] for k, rate in self.template_cmc.items()}
            rates["Mean average precision"] = [self.mean_average_precision]
        if self.equal_error_rate and self.comparisons:
            rates["Equal error rate"] = self.equal_error_rate
            if self.comparisons.failed_mated:
                rates["Failure to acquire"] = [self.comparisons.failure_to_acquire_rate]
        for row in self.open_set:
            threshold = format_threshold(row["threshold"], self.scores.direction)
            names = {
                "fnir": f"FNIR at FPIR {100 * row['target_fpir']:g}%",
                "fpir": f"FPIR at its threshold, {threshold}",
            }
            for key in ("fnir", "fpir") if row["mated_searches"] else ("fpir",):
                rates[names[key]] = row[key], row[f"{key}_lower"], row[f"{key}_upper"]
        rows = [
            [name, f"{value:.2%}", " to ".join(f"{bound:.2%}" for bound in bounds)]
            for name, (value, *bounds) in rates.items()
        ]
        return [["", "Rate", f"{100 * self.level:g}% interval"], *rows]

    def format_notes(self) -> list[str]:
        """Return sentences that give the counts behind the rates, and what is left out."""
        notes = []
        if counts := self.comparisons:
            notes.append(
                f"The equal error rate is over {counts.mated:,} mated and {counts.non_mated:,} "
                "non-mated comparisons."
            )
        for row in self.open_set[:1]:
            notes.append(
                f"FPIR is over {row['non_mated_searches']:,} non-mated probes and "
                f"{row['leave_mate_out_searches']:,} mated probes with the mate left out."
            )
            search_count = row["non_mated_searches"] + row["leave_mate_out_searches"]
            if min(other["target_fpir"] for other in self.open_set) * search_count < 1:
                notes.append(f"That is too few to measure an FPIR below {1 / search_count:.2%}.")
        if self.scores.top_k:
            notes.append("The equal error rate and later ranks need the scores that were cut off.")
        if self.scores.coverage == "sampled":
            notes.append("Identification rates need each probe's scores against the whole gallery.")
        return notes


def evaluate_scores(
    scores: ScoreSet,
    ranks: Sequence[int] | None = None,
    fpir: Sequence[float] | None = None,
    *,
    ties: str = "expected",
    eer: bool = True,
    level: float = 0.9,
    seed: int = 0,
) -> Evaluation:
    """Compute every rate that `scores` supports. A requested rate that it does not is an error.

    Parameters
    ----------
    scores : ScoreSet
        Any kind of set.
    ranks : sequence of int, optional
        The ranks that get intervals. The default is those of `DEFAULT_RANKS` that exist.
    fpir : sequence of float, optional
        Target false positive identification rates, at which to measure the rank-1 FNIR.
    ties, level, seed
        As for `cmc_interval`.
    eer : bool
        Whether to compute the equal error rate, which takes longest.

    Returns
    -------
    Evaluation
    """
    result = Evaluation(scores, ties, level)
    if fpir:
        columns = compute_open_set_columns(scores, None, 1, level, seed, fpir)
        for index, target in enumerate(fpir):
            row = {name: values[index].item() for name, values in columns.items()}
            result.open_set.append({"target_fpir": target, **row})
        if not scores.is_mated.any() and not ranks:
            return result
    if ranks or not eer or scores.coverage != "sampled":
        rates = compute_cumulative_rates(scores, ties)
        ranks = sorted(set(ranks or ())) or [rank for rank in DEFAULT_RANKS if rank <= len(rates)]
        bounds = compute_cmc_bounds(scores, ranks, ties, level, seed).T.tolist()
        result.rank_rates = {rank: Estimate(*row) for rank, row in zip(ranks, bounds, strict=True)}
        curve_ranks = sorted({*range(1, min(len(rates), _MAX_CURVE_RANK) + 1), *ranks})
        result.cmc = {rank: float(rates[min(rank, len(rates)) - 1]) for rank in curve_ranks}
        if scores.probe_cameras is not None and scores.top_k is None:
            result.mean_average_precision, rates = compute_retrieval_rates(scores)
            result.template_cmc = {rank: float(rates[min(rank, len(rates)) - 1]) for rank in ranks}
    if eer and scores.top_k is None:
        counts = count_comparisons(scores)
        if scores.coverage == "sampled" or (counts.mated and counts.non_mated):
            result.equal_error_rate = equal_error_interval(scores, level, seed)
            result.comparisons = counts
    return result
