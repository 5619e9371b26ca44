"""Wang and Bhanu's prediction model, fitted to a score set."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from rankcast._typing import FloatArray
from rankcast.errors import InputError
from rankcast.parallel import generate_batches
from rankcast.prediction.binning import BinnedScores
from rankcast.prediction.binomial import predict_rates
from rankcast.prediction.em import fit_mixture
from rankcast.prediction.mixture import Mixture
from rankcast.scores import Block, ScoreSet, require_scores

_SCORE_BATCH_SIZE = 2**22  # binning takes several times the memory of its scores
_BATCH_EDGE_COUNT = 2048  # finer than the final bins, into which the batches are merged


@dataclass(frozen=True)
class PredictionModel:
    """The mated and non-mated score distributions of one matcher.

    Attributes
    ----------
    mated, non_mated : Mixture
        Score distributions, as similarities.
    mated_scored_fraction : float
        Fraction of mated probes whose mate has a score. The rest are never identified.
    non_mated_scored_fraction : float
        Fraction of non-mated comparisons that have a score. The rest never outrank the mate.
    sign : int
        Factor between similarities and the matcher's units: -1 for distances.
    quantization_grid : tuple of (float, float), optional
        One observed similarity, and the step between consecutive ones.
    """

    mated: Mixture
    non_mated: Mixture
    mated_scored_fraction: float = 1.0
    non_mated_scored_fraction: float = 1.0
    sign: int = 1
    quantization_grid: tuple[float, float] | None = None

    def predict_rates(
        self, gallery_sizes: ArrayLike, rank: int = 1, threshold: float | None = None
    ) -> FloatArray:
        """Predict the identification rate at each gallery size (eq. 6 to 8).

        Parameters
        ----------
        gallery_sizes : array_like of int
            Numbers of enrolled subjects.
        rank : int
            Largest rank that counts as an identification.
        threshold : float, optional
            Worst mated score that counts as an identification, in the matcher's units.

        Returns
        -------
        ndarray of shape (len(gallery_sizes),)
            The predicted rates.
        """
        lower_limit = -np.inf if threshold is None else self.sign * threshold
        if np.isnan(lower_limit):
            raise InputError("`threshold` must be a number, but got NaN.")
        if self.quantization_grid is not None:
            # An accepted score stands for its whole quantisation interval.
            origin, step = self.quantization_grid
            lower_limit = origin + step * (
                np.ceil(np.round((lower_limit - origin) / step, 3)) - 0.5
            )
        scored_fraction = self.non_mated_scored_fraction
        return self.mated_scored_fraction * predict_rates(
            self.mated, self.non_mated, gallery_sizes, rank, lower_limit, scored_fraction
        )


def _pool_block_scores(block: Block) -> tuple[FloatArray, list[BinnedScores]]:
    """Return the mated scores of `block`, and its non-mated scores binned in batches."""
    mated_scores = block.pop_mated_scores()
    values = block.scores.ravel()
    batches = (values[batch] for batch in generate_batches(len(values), _SCORE_BATCH_SIZE))
    return mated_scores[mated_scores > -np.inf], [
        BinnedScores.from_scores(batch[batch > -np.inf], _BATCH_EDGE_COUNT) for batch in batches
    ]


def fit_model(scores: ScoreSet, seed: int = 0) -> PredictionModel:
    """Fit one mixture to the pooled mated scores and one to the pooled non-mated scores.

    Parameters
    ----------
    scores : ScoreSet
        A complete score matrix with mated probes.
    seed : int
        Seed of EM's initialisation.

    Returns
    -------
    PredictionModel
        The fitted distributions.
    """
    require_scores(scores)
    scores.require_complete("Wang and Bhanu's model")
    scores.require_mates()
    block_results = scores.map_blocks(_pool_block_scores, "Pooling")
    mated_parts, non_mated_parts = zip(*block_results, strict=True)
    mated_scores = np.concatenate(mated_parts)
    mated = BinnedScores.from_scores(mated_scores)
    non_mated = BinnedScores.concatenate(list(chain(*non_mated_parts)))
    if not mated.score_count or not non_mated.score_count:
        raise InputError(f"{scores.name}: the model needs both mated and non-mated scores.")
    # With one step for both, a mated score outranks an equal non-mated score half of the time.
    step = min(mated.step, non_mated.step)
    if np.isinf(step):  # each class has one distinct score, so any small step is equivalent
        step = (abs(mated.means[0] - non_mated.means[0]) or abs(mated.means[0]) or 1.0) / 100
    mated_count = int(scores.is_mated.sum())
    non_mated_count = scores.probe_count * scores.gallery_size - mated_count
    return PredictionModel(
        fit_mixture(mated, step=step, seed=seed),
        fit_mixture(non_mated, step=step, seed=seed),
        mated_scored_fraction=mated.score_count / mated_count,
        non_mated_scored_fraction=non_mated.score_count / non_mated_count,
        sign=scores.sign,
        quantization_grid=(float(mated_scores.max()), step),
    )


def predict_wang_bhanu_rates(
    scores: ScoreSet, gallery_sizes: ArrayLike, rank: int = 1, seed: int = 0
) -> FloatArray:
    """Fit Wang and Bhanu's model to a pilot, and predict its identification rates.

    Parameters
    ----------
    scores, seed
        As for `fit_model`.
    gallery_sizes, rank
        As for `PredictionModel.predict_rates`.

    Returns
    -------
    ndarray of shape (len(gallery_sizes),)
        The predicted rates.
    """
    return fit_model(scores, seed).predict_rates(gallery_sizes, rank)
