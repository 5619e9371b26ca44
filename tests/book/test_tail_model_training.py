import numpy as np
import pandas as pd
import pytest

from rankcast.forecasting.features import Features
from rankcast.forecasting.network import decode_tails, encode_pilot, load_weights
from rankcast_book.training import examples, reference
from rankcast_book.training.datasets import NestedDataset, read_dataset, write_dataset
from rankcast_book.training.transforms import ScoreTransform


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="needs the `training` dependency group")


@pytest.fixture(scope="module")
def datasets(torch):
    from rankcast_book.training.simulation import MAX_SEGMENT_COUNTS, simulate_dataset

    return [simulate_dataset(name, seed=2, min_segment_count=8) for name in MAX_SEGMENT_COUNTS]


def test_stored_weights_give_reference_predictions():
    expected = pd.read_csv(reference.REFERENCE_PATH)
    actual = reference.compute_reference_predictions()
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=2e-4, atol=2e-5)


def test_targets_match_brute_force(monkeypatch):
    matrix = np.random.default_rng(0).integers(0, 3000, size=(64, 2048)).astype(float)
    mated_scores = np.linspace(2950, 3013, 64)
    bounds = 32 * 2 ** np.arange(7)
    segments = np.split(matrix, bounds[:-1], axis=1)
    top_scores = np.array([-np.sort(-segment)[:, :16] for segment in segments])
    segment_sets = np.arange(2), [np.arange(2, 7), np.arange(2, 4), np.arange(2, 3)]
    monkeypatch.setattr(examples, "_draw_segments", lambda *_: segment_sets)
    monkeypatch.setattr(examples, "draw_transform", lambda *_: ScoreTransform(np.positive))
    dataset = NestedDataset(bounds, top_scores, mated_scores)
    _, targets = examples.draw_example(np.random.default_rng(0), dataset, 64)
    for size, growth, rate in zip((2048, 256, 128), targets.growths, targets.rates, strict=True):
        gallery = matrix[:, :size]
        tie_counts = np.sum(gallery == mated_scores[:, None], axis=1)
        assert rate == pytest.approx(np.mean((gallery.max(1) <= mated_scores) / (1 + tie_counts)))
        assert growth == size / 64 - 1


def test_simulated_datasets_are_sorted_and_survive_storage(datasets, tmp_path):
    for dataset in datasets:
        assert np.diff(dataset.top_scores).max() <= 0
        assert np.median(dataset.mated_scores) > np.median(dataset.top_scores[0, :, 0])
        write_dataset(dataset, tmp_path / "dataset")
        assert np.array_equal(read_dataset(tmp_path / "dataset").top_scores, dataset.top_scores)


def test_short_training_run_is_repeatable_and_lowers_loss(datasets):
    from rankcast_book.training.tail_model import train_network

    weights, losses = train_network(datasets, [], step_count=60, batch_size=2, member_count=1)
    assert np.median(losses[-20:]) < 0.7 * np.median(losses[:5])
    assert {name: values.shape[1:] for name, values in weights.items()} == {
        name: values.shape[1:] for name, values in load_weights().items()
    }
    first, second = (train_network(datasets, [], 3, 2, 1)[1] for _ in range(2))
    assert first == second


def test_numpy_and_torch_networks_agree(datasets, torch):
    features, _ = examples.draw_example(np.random.default_rng(0), datasets[0], 40)
    outputs = []
    for xp, convert in ((np, np.asarray), (torch, torch.tensor)):
        weights = {name: convert(values) for name, values in load_weights().items()}
        inputs = Features(*(convert(values[None, None]) for values in features))
        encoding = encode_pilot(weights, inputs, xp)
        grid = encoding.grid[:, :, None], inputs.grid_scores[:, :, None]
        outputs.append(decode_tails(weights, encoding.probes, inputs.probe_scores, *grid, xp)[0])
    np.testing.assert_allclose(outputs[0], outputs[1].numpy(), rtol=1e-3, atol=1e-3)
