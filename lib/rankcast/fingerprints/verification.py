"""From triangle votes to the features of a score: find the best pose, warp, and pair minutiae."""

import math

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.fingerprints.kernel import kernel, squared_norm
from rankcast.fingerprints.pairing import MatchWorkspace, pair_points, transform_points
from rankcast.fingerprints.triangles import VoteAccumulator

FEATURE_NAMES = ("distinctiveness", "quality", "votes", "type_agreement", "overlap")
"""The columns that `extract_features` writes. All but the last are weighted sums over pairs."""

POINTS_PER_HYPOTHESIS = 8  # one pose hypothesis for each so many points in the two prints
REFINEMENT_RATIO = 0.8  # a pose is refined if its support is this fraction of the best so far
DIRECTION_WEIGHT = 200.0  # square pixels; weight of directions against positions in a rigid fit
WARP_BANDWIDTH = 40.0  # pixels
WARP_REGULARIZATION, WARP_ITERATIONS = 0.5, 2
OVERLAP_RADIUS = 40.0  # pixels; a point this near to the other print's points is in the overlap


@kernel
def _fit_rigid_transform(
    probe: np.ndarray, gallery: np.ndarray, pairs: np.ndarray, pair_count: int
) -> tuple[np.complex64, np.complex64]:
    """Return the rotation and translation that fit the pairs, by weighted least squares."""
    total_weight, probe_sum, gallery_sum, covariance = 1e-12, 0j, 0j, 1e-12 + 0j
    for k in range(pair_count):
        p, g, weight = probe[pairs[k].probe], gallery[pairs[k].gallery], float(pairs[k].weight)
        total_weight += weight
        probe_sum += weight * p.position
        gallery_sum += weight * g.position
        covariance += weight * p.position * g.position.conjugate()
        covariance += weight * DIRECTION_WEIGHT * p.direction * g.direction.conjugate()
    covariance -= probe_sum * gallery_sum.conjugate() * (1 / total_weight)
    rotation = covariance * (1 / math.sqrt(squared_norm(covariance) + 1e-30))
    translation = (probe_sum - gallery_sum * rotation) * (1 / total_weight)
    return np.complex64(rotation), np.complex64(translation)


@kernel
def _fit_elastic_warp(
    workspace: MatchWorkspace, point_count: int, pair_count: int, buffer: FloatArray
) -> None:
    """Displace each transformed gallery point by a kernel regression on the pairs' residuals.

    A point's own pair is left out, or every accidental pair would become a perfect fit.
    """
    probe, coordinates, pairs = workspace.points, workspace.gallery_coordinates, workspace.pairs
    for j in range(point_count):
        buffer[0, j], buffer[1, j], buffer[2, j] = 0, 0, WARP_REGULARIZATION
    for k in range(pair_count):
        source, pair_weight = np.int64(pairs[k].gallery), math.sqrt(pairs[k].weight)
        x, y = coordinates[0, source], coordinates[1, source]
        target = probe[pairs[k].probe].position
        for j in range(point_count):
            distance = (coordinates[0, j] - x) ** 2 + (coordinates[1, j] - y) ** 2
            distance *= np.float32(WARP_BANDWIDTH**-2)
            weight = pair_weight * np.float32(j != source) / (np.float32(1) + distance) ** 2
            buffer[0, j] += weight * (target.real - x)
            buffer[1, j] += weight * (target.imag - y)
            buffer[2, j] += weight
    for j in range(point_count):
        coordinates[0, j] += buffer[0, j] / buffer[2, j]
        coordinates[1, j] += buffer[1, j] / buffer[2, j]


@kernel
def _compute_overlap(workspace: MatchWorkspace, gallery: np.ndarray) -> float:
    """Return a soft count of both prints' points in the overlap, weighted by distinctiveness."""
    probe, _, probe_coordinates, gallery_coordinates, _, _, coverage = workspace
    coverage[:], total, half_saturation = 0, 0.0, np.float32(0.15)
    for j in range(len(gallery)):
        x, y, density = gallery_coordinates[0, j], gallery_coordinates[1, j], np.float32(0)
        for i in range(len(probe)):
            distance = (probe_coordinates[0, i] - x) ** 2 + (probe_coordinates[1, i] - y) ** 2
            distance *= np.float32(OVERLAP_RADIUS**-2)
            weight = max(np.float32(0), np.float32(1) - distance) ** 2
            coverage[i] += weight
            density += weight
        total += gallery[j].distinctiveness * density / (density + half_saturation)
    for i in range(len(probe)):
        total += probe[i].distinctiveness * coverage[i] / (coverage[i] + half_saturation)
    return total


@kernel
def _find_best_pose(
    workspace: MatchWorkspace,
    gallery: np.ndarray,
    votes: np.ndarray,
    peak_strengths: FloatArray,
    peak_indices: IntArray,
) -> tuple[np.complex64, np.complex64]:
    """Return the best rotation and translation among the most voted, or zeros without votes.

    Each hypothesis that is tried is zeroed in `peak_strengths`.
    """
    probe, pairs = workspace.points, workspace.pairs
    best_pose, best_support, max_support = (np.complex64(0), np.complex64(0)), 0.0, 0.0
    for _ in range(2 + (len(probe) + len(gallery)) // POINTS_PER_HYPOTHESIS):
        peak, strength = 0, np.float32(0)
        for j in range(len(gallery)):
            if peak_strengths[j] > strength:
                peak, strength = j, peak_strengths[j]
        if strength == 0:
            break
        peak_strengths[peak], vote = 0, votes[peak_indices[peak], peak]
        rotation = np.complex64(vote * (1 / math.sqrt(squared_norm(vote) + 1e-30)))
        translation = probe[peak_indices[peak]].position - gallery[peak].position * rotation
        for _ in range(2):
            transform_points(gallery, rotation, translation, workspace.gallery_coordinates)
            pair_count, support = pair_points(workspace, gallery, rotation), 0.0
            for k in range(pair_count):
                p, g = probe[pairs[k].probe], gallery[pairs[k].gallery]
                support += (
                    pairs[k].weight
                    * (0.5 + p.quality + g.quality)
                    * (0.5 + p.distinctiveness + g.distinctiveness)
                )
            max_support = max(max_support, support)
            if support < REFINEMENT_RATIO * max_support:
                break
            rotation, translation = _fit_rigid_transform(probe, gallery, pairs, pair_count)
        for k in range(pair_count):
            if pairs[k].weight > 0.2 and peak_indices[pairs[k].gallery] == pairs[k].probe:
                peak_strengths[pairs[k].gallery] = 0  # that hypothesis converges to this pose
        if support > best_support:
            best_pose, best_support = (rotation, translation), support
    return best_pose


@kernel
def extract_features(
    workspace: MatchWorkspace,
    gallery: np.ndarray,
    print_starts: IntArray,
    accumulator: VoteAccumulator,
    features: FloatArray,
) -> int:
    """Write into `features` a row of `FEATURE_NAMES` for each gallery print; NaN without a pose.

    `print_starts` delimits the prints in `gallery`. The last print's pairs stay in `workspace`,
    and the result is their count.
    """
    probe, pairs, pair_count = workspace.points, workspace.pairs, 0
    warp_buffer = np.empty((3, workspace.gallery_coordinates.shape[1]), np.float32)
    for row in range(len(features)):
        columns = slice(print_starts[row], print_starts[row + 1])
        points, votes = gallery[columns], accumulator.votes[:, columns]
        peaks = accumulator.peak_strengths[columns], accumulator.peak_indices[columns]
        rotation, translation = _find_best_pose(workspace, points, votes, *peaks)
        if rotation == 0:
            features[row], pair_count = np.nan, 0
            continue
        for iteration in range(WARP_ITERATIONS + 1):
            if iteration:
                rotation, translation = _fit_rigid_transform(probe, points, pairs, pair_count)
            transform_points(points, rotation, translation, workspace.gallery_coordinates)
            if iteration:
                _fit_elastic_warp(workspace, len(points), pair_count, warp_buffer)
            pair_count = pair_points(workspace, points, rotation)
        features[row] = 0
        for k in range(pair_count):
            i, j, weight = pairs[k].probe, pairs[k].gallery, np.float64(pairs[k].weight)
            distinctiveness = weight * (probe[i].distinctiveness + points[j].distinctiveness)
            features[row, 0] += distinctiveness
            features[row, 1] += distinctiveness * (probe[i].quality + points[j].quality)
            features[row, 2] += weight * math.sqrt(math.sqrt(squared_norm(votes[i, j])))
            features[row, 3] += weight * probe[i].minutia_type * points[j].minutia_type
        features[row, 4] = _compute_overlap(workspace, points)
    return pair_count
