from fractions import Fraction
from math import floor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankcast as rc
from rankcast.fingerprints import distort, distort_share, synthetic_prints
from rankcast.formats.prints import Print

sizes, percents, seeds = st.integers(0, 120), st.integers(0, 100), st.integers(0, 2**32)


def build_numbered_print(size):
    """Return a print whose qualities are the indices of its minutiae."""
    rng = np.random.default_rng(size)
    x, y, angle = rng.integers(0, (480, 512, 360), (size, 3)).T
    return Print.of(x, y, angle, rng.choice([-1, 1], size), np.arange(size))


def count_affected(size, percent):
    return floor(Fraction(size * percent, 100) + Fraction(1, 2))


@given(sizes, percents, seeds)
def test_uncertainty_changes_a_fraction_by_one_pixel_three_degrees_and_one_class(
    size, percent, seed
):
    before = build_numbered_print(size)
    after = distort(before, percent / 100, "uncertainty", seed=seed)
    distances = abs(after.x - before.x) + abs(after.y - before.y)
    rotations = abs((after.angle - before.angle + 180) % 360 - 180)
    changes = np.column_stack(
        [distances, rotations, after.minutia_type * before.minutia_type]
    ).tolist()
    assert changes.count([1, 3, -1]) == count_affected(size, percent)
    assert changes.count([0, 0, 1]) == size - count_affected(size, percent)
    assert ((after.angle >= 0) & (after.angle < 360)).all()


@given(sizes, percents, seeds)
def test_occlusion_removes_a_fraction_and_preserves_the_rest(size, percent, seed):
    before = build_numbered_print(size)
    after = distort(before, percent / 100, "occlusion", seed=seed)
    assert len(set(after.quality)) == len(after) == size - count_affected(size, percent)
    assert np.array_equal(after.x, before.x[after.quality.astype(int)])


@given(sizes, percents, seeds, st.sampled_from([0.5, 1, 3]))
def test_clutter_adds_a_fraction_inside_the_scaled_region(size, percent, seed, scale):
    before = build_numbered_print(size)
    after = distort(before, percent / 100, "clutter", (480 * scale, 512 * scale), seed)
    added = np.column_stack([after.x / scale, after.y / scale, after.angle])[size:]
    assert len(added) == count_affected(size, percent)
    assert ((added >= (50, 60, 10)) & (added <= (450, 480, 350))).all()
    assert np.array_equal(after.x[:size], before.x)


@given(sizes, percents, seeds)
def test_all_three_steps_preserve_the_minutia_count(size, percent, seed):
    assert len(distort(build_numbered_print(size), percent / 100, seed=seed)) == size


def test_random_choices_are_uniform():
    before = build_numbered_print(8000)
    perturbed = distort(before, 1, "uncertainty")
    offsets = np.column_stack(
        [perturbed.x - before.x, perturbed.y - before.y, perturbed.angle - before.angle]
    )
    assert np.unique(offsets % 360, axis=0, return_counts=True)[1] == pytest.approx([1000] * 8, 0.1)
    added = distort(before, 1, "clutter", (480, 512)).take(slice(8000, None))
    assert np.histogram(added.y, 4, (60, 480))[0] == pytest.approx([2000] * 4, 0.1)
    assert distort(before, 0.5, "occlusion").quality.mean() == pytest.approx(4000, 0.03)


def test_larger_fraction_distorts_a_superset_of_the_subjects():
    prints = synthetic_prints(20)
    (quarter_prints, quarter_subjects), (half_prints, half_subjects) = (
        distort_share(prints, share, 0.2) for share in (0.25, 0.5)
    )
    assert (len(quarter_subjects), len(half_subjects)) == (5, 10)
    for clean, first, second in zip(prints, quarter_prints, half_prints, strict=True):
        assert np.array_equal(clean.x, second.x) == (clean.subject not in half_subjects)
        assert np.array_equal(first.x, (second if clean.subject in quarter_subjects else clean).x)


def test_pilot_sampled_with_the_same_seed_contains_both_groups():
    ids = [f"{i:03}" for i in range(200)]
    _, distorted = distort_share([Print.of([], [], [], subject=name) for name in ids], 0.5)
    pilot = rc.ScoreSet.from_matrix(np.eye(200), ids).sample(60)
    assert 15 < np.isin(pilot.subjects, distorted).sum() < 45


def test_invalid_rate_or_step_raises():
    with pytest.raises(rc.InputError, match="from 0 to 1"):
        distort(build_numbered_print(5), 5)
    with pytest.raises(rc.InputError, match="must be one of"):
        distort(build_numbered_print(5), 0.1, "smudge")


def test_synthetic_prints_have_the_requested_size():
    prints = synthetic_prints(60, 3, (300, 400), 80)
    assert [finger.name for finger in prints[:4]] == ["01_1", "01_2", "01_3", "02_1"]
    assert np.mean([len(finger) for finger in prints]) == pytest.approx(80, 0.08)
    assert (max(finger.x.max() for finger in prints), max(finger.y.max() for finger in prints)) == (
        299,
        399,
    )
