import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import rankcast as rc
from rankcast.fusion import AlignedScores, Trials
from rankcast.fusion.paper import perceptron
from rankcast.fusion.paper.network import (
    MixedNetwork,
    initialize_weights,
    pack_layers,
    unpack_layers,
)
from rankcast.fusion.paper.pairs import MinMaxScaler, find_non_mated_pairs
from rankcast.fusion.paper.perceptron import BEST_IMPOSTOR, CHUNK_SIZE, MIXED, RANDOM_IMPOSTOR
from rankcast.fusion.paper.training_trials import TrainingTrials
from rankcast_book.chapters.fusion_training.epochs import compute_epoch_curves, run_library_epoch

PAIR = rc.simulate.two_matchers(200)


def compute_logit(weights, pairs):
    """The 2-8-9-1 network as matrix products."""
    first = expit(pairs @ weights[:8, : pairs.shape[-1]].T + weights[:8, -1])
    second = expit(first @ weights[8:17, :8].T + weights[8:17, -1])
    return second @ weights[17, :9] + weights[17, -1]


def compute_loss(weights, pair, target, squared):
    d = target - expit(compute_logit(weights, pair))
    return d**2 / 2 if squared else (1 + d) * np.log1p(d) + (1 - d) * np.log1p(-d)


@pytest.mark.parametrize("matchers", [2, 10])
@pytest.mark.parametrize("target", [0.0, 1.0])
@pytest.mark.parametrize("squared", [False, True])
def test_gradient_matches_finite_differences(matchers, target, squared):
    rng = np.random.default_rng(0)
    weights, pair = 10 * initialize_weights(matchers, rng), rng.random(matchers)
    perturbations = 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
    differences = [
        compute_loss(weights + perturbation, pair, target, squared)
        - compute_loss(weights - perturbation, pair, target, squared)
        for perturbation in perturbations
    ]
    updated = weights.copy()
    perceptron.update_weights(updated, pair, target, 0.7, squared, np.empty(34))
    assert_allclose((weights - updated).ravel() / 0.7, np.array(differences) / 2e-6, atol=1e-8)


@given(st.integers(0, 1000), st.sampled_from([5, 33, 150]), st.integers(1, 3), st.booleans())
def test_find_best_impostor_matches_brute_force(seed, subjects, matchers, is_monotone):
    rng = np.random.default_rng(seed)
    sets = [
        rc.simulate.ragged(subjects, missing=0.1 * (subjects > 5), seed=seed + j)
        for j in range(matchers)
    ]
    trials = AlignedScores.from_matchers(sets).to_trials()
    scaler, weights = MinMaxScaler.fit(trials), 30 * initialize_weights(matchers, rng)
    if is_monotone:  # the case in which the search stops early
        weights[:, :-1] = np.abs(weights[:, :-1]) / 3
    arrays, buffers = (
        TrainingTrials.from_trials(trials, scaler),
        (np.empty(34), np.empty(18 * CHUNK_SIZE, np.float32)),
    )
    for trial, is_non_mated in enumerate(find_non_mated_pairs(trials)[:8]):
        _, chunks, count, boxes = (part[trial] for part in arrays)
        index = perceptron.find_best_impostor(weights, chunks, count, boxes, *buffers)
        max_logit = compute_logit(
            weights, scaler.transform(trials.scores[:, trial, is_non_mated]).T
        ).max()
        assert compute_logit(
            weights, chunks[index // CHUNK_SIZE, :, index % CHUNK_SIZE]
        ) == pytest.approx(max_logit, abs=1e-5)


@pytest.mark.parametrize(
    ("non_mated_pair", "mixed_updates"),
    [((1, 9), 1), ((9, 1), 1), ((1, 1), 0), ((9, 9), 0), ((5, 9), 0)],
)
def test_mixed_rule_updates_only_when_matchers_disagree(non_mated_pair, mixed_updates):
    weights = initialize_weights(2, np.random.default_rng(0))
    scores = np.array([(5, 5), non_mated_pair]).T[:, None] / 10
    trials = Trials(scores, np.zeros(1, int), np.zeros(1, int))
    for rule, expected in (RANDOM_IMPOSTOR, 1), (BEST_IMPOSTOR, 1), (MIXED, mixed_updates):
        after = pack_layers(run_library_epoch(unpack_layers(weights, 2), trials, rule))
        assert (after != weights).any() == expected


def test_warm_up_prevents_stalls_of_mixed_training():
    trials = AlignedScores.from_matchers(PAIR).to_trials()
    cold, warm = (
        [
            MixedNetwork.fit(trials, seed, 20, warm_up).history.validation_rates[-1]
            for seed in range(20)
        ]
        for warm_up in (0, 5)
    )
    assert min(cold) == 0
    assert min(warm) > 0.5


def test_fit_selects_epoch_with_highest_validation_rate():
    split = next(rc.fusion.rotation(PAIR))
    curves = compute_epoch_curves(split, "best-impostor", epochs=40)
    model = rc.fit_fusion(split.train, "best-impostor", epochs=40)
    assert_array_equal(curves.index[curves.is_selected], model.combiner.epoch)
    assert curves.validation[curves.is_selected].item() == curves.validation.max()
    assert curves.test[curves.is_selected].item() == pytest.approx(
        rc.cmc(model.apply(split.test))[1]
    )


def test_best_impostor_training_beats_traditional_on_correlated_scores():
    pair = rc.simulate.two_matchers(400, (1.5, 3), (0.9, 0))
    result = rc.compare_fusion(pair, ["traditional", "best-impostor", "mixed"], repeats=1)
    assert result.compute_gain("best-impostor", over="traditional").lower > 0
    assert result.compute_gain("mixed", over="traditional").lower > 0


@pytest.mark.parametrize(
    "option", [{"epochs": 0}, {"epochs": 2.5}, {"warm_up": -1}, {"loss": "l1"}]
)
def test_invalid_option_raises(option):
    with pytest.raises(rc.InputError, match=next(iter(option))):
        rc.fit_fusion(PAIR, "mixed", **option)
