import numpy as np
import pytest

from rankcast.fingerprints import match, synthetic_prints
from rankcast.fingerprints.search import score_features
from rankcast_book.training.matcher_weights import (
    compute_feature_tensor,
    fit_weights,
    split_sd4_prints,
)


def test_fit_recovers_the_weights_of_a_simulated_softmax():
    # Tilting a standard normal by exp(w . x) shifts its mean by w, so w is the softmax's weight.
    expected = np.array([1.0, 0.5, -0.3])
    features = np.random.default_rng(0).normal(size=(400, 400, 3))
    features[np.arange(400), np.arange(400)] += expected
    assert fit_weights(features) == pytest.approx(expected, abs=0.15)


def test_feature_tensor_gives_the_matcher_scores():
    prints = synthetic_prints(6)
    assert np.array_equal(score_features(compute_feature_tensor(prints)), match(prints).to_matrix())


@pytest.mark.usefixtures("real_data")
def test_training_and_held_out_fingers_are_disjoint():
    training, held_out = ({finger.subject for finger in prints} for prints in split_sd4_prints())
    assert (len(training), len(held_out), len(training | held_out)) == (1600, 400, 2000)
