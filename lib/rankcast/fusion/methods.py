"""The registry of fusion methods. Each class is imported on first use."""

from pkgutil import resolve_name

from rankcast._validation import check_choice
from rankcast.fusion.combiner import Combiner

_PAPER_CLASS_PATHS = {
    "likelihood-ratio": "paper.parzen:ParzenLikelihoodRatio",
    "weighted-sum": "paper.weighted_sum:WeightedSum",
    "traditional": "paper.network:TraditionalNetwork",
    "best-impostor": "paper.network:BestImpostorNetwork",
    "mixed": "paper.network:MixedNetwork",
}
_CLASS_PATHS = {
    "context": "context.model:ContextCombiner",
    **_PAPER_CLASS_PATHS,
    "z-sum": "baselines:ZScoreSum",
    "reciprocal-rank": "baselines:ReciprocalRankFusion",
    "logistic": "baselines:LogisticFusion",
    "z-norm-sum": "baselines:ZNormSum",
}
METHODS = tuple(_CLASS_PATHS)
PAPER_METHODS = tuple(_PAPER_CLASS_PATHS)
NETWORK_METHODS = PAPER_METHODS[2:]


def get_combiner_class(method: str) -> type[Combiner]:
    """Return the class of `method`, which is one of `METHODS`."""
    check_choice(method, METHODS, "method")
    return resolve_name(f"rankcast.fusion.{_CLASS_PATHS[method]}")
