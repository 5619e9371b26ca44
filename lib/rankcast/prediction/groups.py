"""The model's second dimension: the fraction of distorted probes (eq. 1, and 5 to 8)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from rankcast._typing import FloatArray
from rankcast._validation import check_fraction
from rankcast.errors import InputError
from rankcast.prediction.mixture import Mixture
from rankcast.prediction.model import PredictionModel, fit_model
from rankcast.scores import ScoreSet


def compute_distorted_count_pmf(
    good_count: int, distorted_count: int, sample_size: int
) -> FloatArray:
    """Compute the hypergeometric distribution of the distorted pairs in a sample (eq. 1).

    Parameters
    ----------
    good_count, distorted_count : int
        Numbers of good and distorted pairs in the population.
    sample_size : int
        Number of pairs drawn without replacement.

    Returns
    -------
    ndarray of shape (sample_size + 1,)
        Probability of 0, 1, ..., `sample_size` distorted pairs.
    """
    pair_count = good_count + distorted_count
    if min(good_count, distorted_count) < 0 or not 1 <= sample_size <= pair_count:
        raise InputError(
            f"Cannot draw a `sample_size` of {sample_size:,} from a `good_count` of "
            f"{good_count:,} and a `distorted_count` of {distorted_count:,}."
        )
    return stats.hypergeom.pmf(np.arange(sample_size + 1), pair_count, distorted_count, sample_size)


@dataclass(frozen=True)
class GroupModel:
    """Prediction models of two quality groups.

    Attributes
    ----------
    good, distorted : PredictionModel
        The model fitted to each group's probes.
    """

    good: PredictionModel
    distorted: PredictionModel

    def predict_rates(
        self,
        gallery_sizes: ArrayLike,
        distorted_fraction: float,
        rank: int = 1,
        threshold: float | None = None,
        *,
        per_group: bool = False,
    ) -> FloatArray:
        """Predict the identification rate of a population with both groups (eq. 5 to 8).

        The paper's sum over the distorted count y gives the distorted group the weight E[y / n],
        which is `distorted_fraction` for every pilot size n.

        Parameters
        ----------
        gallery_sizes, rank, threshold
            As for `PredictionModel.predict_rates`.
        distorted_fraction : float
            Fraction of the probes that are distorted, from 0 to 1.
        per_group : bool
            Whether each group uses its own non-mated distribution. The paper pools the two.

        Returns
        -------
        ndarray of shape (len(gallery_sizes),)
            The predicted rates.
        """
        check_fraction(distorted_fraction, "distorted_fraction", inclusive=True)
        weights = np.array([1 - distorted_fraction, distorted_fraction])
        models = [self.good, self.distorted]
        if not per_group:
            scored_weights = weights * [model.non_mated_scored_fraction for model in models]
            pooled = Mixture.from_mixtures([model.non_mated for model in models], scored_weights)
            scored_fraction = min(scored_weights.sum(), 1)
            models = [
                replace(model, non_mated=pooled, non_mated_scored_fraction=scored_fraction)
                for model in models
            ]
        return weights @ [model.predict_rates(gallery_sizes, rank, threshold) for model in models]


def fit_groups(scores: ScoreSet, is_distorted: ArrayLike, seed: int = 0) -> GroupModel:
    """Fit the prediction model separately to the good and to the distorted probes.

    Parameters
    ----------
    scores, seed
        As for `fit_model`.
    is_distorted : array_like of bool, shape (probe_count,)
        Group of each probe. Both groups need mated probes.

    Returns
    -------
    GroupModel
        The two fitted models.
    """
    mask = np.asarray(is_distorted, dtype=bool)
    if mask.shape != (scores.probe_count,) or len(np.unique(mask[scores.is_mated])) < 2:
        raise InputError(
            f"{scores.name}: `is_distorted` must have one value for each of the "
            f"{scores.probe_count:,} probes, with mated probes in both groups."
        )
    return GroupModel(fit_model(scores.take(~mask), seed), fit_model(scores.take(mask), seed))
