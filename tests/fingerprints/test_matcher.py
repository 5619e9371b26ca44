from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankcast as rc
from rankcast.datasets import sd4
from rankcast.fingerprints import align, compare, match, search, synthetic_prints, triangles
from rankcast.fingerprints.points import build_points
from rankcast.formats.prints import Print

PRINTS = synthetic_prints(12, seed=5)
GALLERY, PROBES = PRINTS[::2], PRINTS[1::2]

# A coarse lattice makes duplicates, collinear points, equal sides and symmetric prints common.
steps = st.integers(0, 5)
lattices = st.lists(
    st.tuples(steps, steps, st.integers(0, 3), st.integers(-1, 1)), min_size=3, max_size=20
).map(lambda rows: Print.of(*(np.array(rows) * [15, 15, 90, 1]).T))
prints = st.sampled_from(PRINTS) | lattices
shifts = st.floats(-5000, 5000)
rigid_transforms = st.tuples(st.floats(0, 360), shifts, shifts)


@pytest.fixture(scope="module")
def scores():
    return compare(PROBES, GALLERY)


@given(prints, prints, rigid_transforms, rigid_transforms)
def test_score_is_invariant_to_rigid_transforms(first, second, probe_transform, gallery_transform):
    transformed_scores = compare(
        [first.transform(*probe_transform)],
        [first.transform(*gallery_transform), second.transform(*gallery_transform)],
    )
    assert np.array_equal(transformed_scores, compare([first], [first, second]))


@given(prints, prints, st.integers(0, 1000))
def test_score_is_invariant_to_minutia_order(first, second, seed):
    rng = np.random.default_rng(seed)
    shuffled = [finger.take(rng.permutation(len(finger))) for finger in (first, first, second)]
    assert np.array_equal(compare(shuffled[:1], shuffled[1:]), compare([first], [first, second]))


@given(lattices, lattices)
def test_degenerate_prints_get_a_finite_score(first, second):
    assert 0 <= compare([first], [second])[0, 0] < 1000


@given(st.lists(st.integers(0, 11), min_size=1), st.lists(st.integers(0, 11), min_size=1))
def test_score_is_independent_of_other_prints(scores, rows, columns):
    part = compare([PROBES[i] for i in rows], [GALLERY[j] for j in columns])
    assert np.array_equal(part, scores[np.ix_(rows, columns)])


def test_score_is_independent_of_shard_size(scores, monkeypatch):
    monkeypatch.setattr(search, "SHARD_POINT_COUNT", 80)
    assert np.array_equal(compare(PROBES, GALLERY), scores)


def test_score_is_invariant_to_ids_quality_scale_and_duplicate_rows(scores):
    changed = [replace(p.concatenate(p.take([0, 3])), subject="x") for p in PROBES]
    rescaled = [replace(p, quality=100 * p.quality) for p in GALLERY]
    assert np.array_equal(compare(changed, rescaled), scores)


def test_print_matches_itself_best_and_its_mirror_image_poorly():
    mirrored = [replace(p, x=-p.x, angle=(180 - p.angle) % 360) for p in GALLERY]
    self_scores = compare(GALLERY, GALLERY)
    assert self_scores.argmax(axis=1).tolist() == list(range(12))
    assert (compare(mirrored, GALLERY).diagonal() < self_scores.diagonal() / 3).all()


def test_index_gives_the_votes_of_an_exhaustive_search():
    probe, gallery = (build_points(p)[0] for p in synthetic_prints(1, minutiae=70))
    queries, references = (
        triangles.build_triangles(probe, 3.0),
        triangles.build_triangles(gallery, 0.0),
    )
    differences = queries.descriptors[:, None].astype(float) - references.descriptors
    angles = np.angle(np.exp(1j * differences[..., :3])) / triangles.ANGLE_TOLERANCE
    tolerance = (
        triangles.SIDE_TOLERANCE
        + triangles.RELATIVE_SIDE_TOLERANCE * queries.descriptors[:, 3, None, None]
    )
    cost = (angles**2).sum(-1) + ((differences[..., 3:] / tolerance) ** 2).sum(-1)
    expected = np.zeros((len(probe), len(gallery)), complex)
    for a, b in np.argwhere(cost < 1):
        vote = (1 - cost[a, b]) * queries.base_directions[a] / references.base_directions[b]
        expected[queries.vertices[a], references.vertices[b]] += vote

    accumulator = triangles.create_accumulator(*expected.shape)
    triangles.accumulate_votes(queries, triangles.build_index([gallery]), accumulator)
    assert np.count_nonzero(expected) > 20
    np.testing.assert_allclose(accumulator.votes, expected, atol=1e-3)


def test_alignment_pairs_each_minutia_with_its_copy():
    finger = GALLERY[1]
    kept = np.random.default_rng(0).permutation(len(finger))[:20]
    probe = finger.take(kept).transform(123, 40, -70)
    result = align(probe, finger)
    assert sorted(result.pairs.tolist()) == [[i, j] for i, j in enumerate(kept)]
    assert len(result.triangles) > 20
    assert result.score == compare([probe], [finger])[0, 0]


def test_fewer_than_three_minutiae_is_a_failed_comparison():
    small_prints = [GALLERY[0].take(slice(count)) for count in (0, 2, 3)]
    assert np.isnan(compare(small_prints, small_prints)).tolist() == [
        [1, 1, 1],
        [1, 1, 1],
        [1, 1, 0],
    ]
    assert np.isnan(compare(PROBES, small_prints[:2])).all()
    assert np.isnan(align(small_prints[1], GALLERY[0]).score)


def test_match_enrols_the_first_impression():
    names = [("b", "10"), ("a", "s"), ("b", "2.0"), ("c", "f"), ("a", "f"), ("b", "3")]
    result = match(
        [replace(p, subject=s, impression=i) for p, (s, i) in zip(PRINTS, names, strict=False)]
    )
    assert result.gallery_names.tolist() == ["a_f", "b_2.0", "c_f"]
    assert result.probe_names.tolist() == ["a_s", "b_3", "b_10"]
    assert result.probe_ids.tolist() == ["a", "b", "b"]


def test_whole_prints_without_type_or_quality_are_identified_when_rotated():
    whole_prints = synthetic_prints(15, image=(480, 512), minutiae=150)
    untyped_prints = [Print.of(p.x, p.y, p.angle) for p in whole_prints]
    result = compare([p.transform(180) for p in untyped_prints[1::2]], untyped_prints[::2]).argmax(
        axis=1
    )
    assert (result == np.arange(15)).sum() >= 14


def test_input_beyond_a_limit_raises():
    with pytest.raises(rc.InputError, match="pixels across"):
        compare([Print.of([0, 1, 1e9], 0, 0)], GALLERY)
    with pytest.raises(rc.InputError, match="exceed the limit"):
        compare(PROBES * 2000, GALLERY * 2000)
    with pytest.raises(rc.InputError, match="no probe"):
        match(GALLERY)


@pytest.mark.parametrize("has_quality", [True, False])
def test_print_with_over_500_minutiae_keeps_its_best_or_most_central(has_quality):
    rng = np.random.default_rng(0)
    radii = np.r_[rng.uniform(0, 300, 500), rng.uniform(400, 500, 200)]
    positions = radii * np.exp(2j * np.pi * rng.random(700))
    quality = np.arange(700) if has_quality else np.nan
    finger = Print.of(positions.real, positions.imag, rng.uniform(0, 360, 700), 0, quality)
    expected = finger.take(slice(200, None) if has_quality else slice(500))
    probe = finger.take(slice(0, None, 9))
    shuffled = finger.take(rng.permutation(700))
    assert align(probe, shuffled).score == align(probe, expected).score > 20


@pytest.mark.usefixtures("real_data")
def test_matcher_beats_bozorth3_on_held_out_fingers():
    baseline, sd4_prints = sd4.load_scores("bozorth3"), sd4.load_prints()
    assert (len(sd4_prints), sum(map(len, sd4_prints))) == (4000, 141_142)
    assert rc.cmc(baseline, "win")[1] == 271 / 400
    subjects = set(baseline.subjects)
    scores = match([finger for finger in sd4_prints if finger.subject in subjects])
    assert rc.cmc(scores, "lose")[1] > 0.78
