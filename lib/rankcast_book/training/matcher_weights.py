"""Fit the fingerprint matcher's five feature weights on SD4.

    python -m rankcast_book.training.matcher_weights

The model is a softmax over each probe's gallery (conditional logistic regression), fitted by
maximum likelihood on the 1,600 fingers that Bozorth3 did not score. The other 400 are held out.

The shipped weights come from an earlier fit of this model on the same fingers, whose script was
not kept. This script does not reproduce them exactly: the distortion chapter compares the two.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import optimize, special

from rankcast._typing import FloatArray
from rankcast.datasets import sd4
from rankcast.fingerprints.matcher import build_point_arrays, split_gallery_and_probes
from rankcast.fingerprints.search import FEATURE_WEIGHTS, INTERCEPT, search_gallery
from rankcast.fingerprints.verification import FEATURE_NAMES
from rankcast.formats.prints import Print
from rankcast.metrics import compute_rank_indicators
from rankcast.scores import ScoreSet


def split_sd4_prints() -> tuple[list[Print], list[Print]]:
    """Return the prints of SD4's 1,600 training fingers, and those of the 400 held-out fingers."""
    held_out_subjects, prints = set(sd4.load_scores("bozorth3").subjects), sd4.load_prints()
    return (
        [finger for finger in prints if finger.subject not in held_out_subjects],
        [finger for finger in prints if finger.subject in held_out_subjects],
    )


def compute_feature_tensor(prints: Sequence[Print]) -> FloatArray:
    """Return features of shape (probe, reference, feature); NaN where no pose was found.

    Each subject must have two impressions, so that the mated pairs lie on the diagonal.
    """
    gallery, probes = split_gallery_and_probes(prints)
    tensor = np.full((len(probes), len(gallery), len(FEATURE_NAMES)), np.nan)
    for row, columns, features in search_gallery(*map(build_point_arrays, (probes, gallery))):
        tensor[row, columns] = features
    return tensor


def fit_weights(features: FloatArray) -> FloatArray:
    """Return the weights that maximise the mean log softmax probability of the diagonal."""
    offsets = np.where(np.isnan(features[..., 0]), -INTERCEPT, 0)  # a pair with no pose scores 0
    features = np.nan_to_num(features)
    mated_mean = features.diagonal().mean(axis=1)

    def compute_loss_and_gradient(weights: FloatArray) -> tuple[float, FloatArray]:
        log_probabilities = special.log_softmax(features @ weights + offsets, axis=1)
        expected_mean = np.tensordot(np.exp(log_probabilities), features) / len(features)
        return -log_probabilities.diagonal().mean(), expected_mean - mated_mean

    initial_weights = np.zeros(features.shape[-1])
    return optimize.minimize(compute_loss_and_gradient, initial_weights, jac=True).x


def refit_on_sd4() -> tuple[FloatArray, ScoreSet]:
    """Return weights fitted on the training fingers, and their scores on the held-out fingers."""
    training_prints, held_out_prints = split_sd4_prints()
    weights = fit_weights(compute_feature_tensor(training_prints))
    scores = np.fmax(INTERCEPT + compute_feature_tensor(held_out_prints) @ weights, 0)
    return weights, ScoreSet.from_matrix(scores, higher_is_better=True, all_against_all=False)


def main() -> None:
    """Print the shipped and the refitted weights, and the refitted weights' held-out rate."""
    weights, scores = refit_on_sd4()
    print(pd.DataFrame({"shipped": FEATURE_WEIGHTS, "refitted": weights}, FEATURE_NAMES).round(3))
    print(f"Held-out rank-1 rate when refitted: {compute_rank_indicators(scores).mean():.2%}")


if __name__ == "__main__":
    main()
