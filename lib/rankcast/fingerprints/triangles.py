"""Triangles of neighbouring minutiae, and an index that retrieves similar gallery triangles.

A triangle's descriptor has six rigid invariants, measured from its longest side (the base): the
direction of each vertex's minutia, the base's length, and the apex's offset along and across the
base. They determine Tan and Bhanu's two angles, handedness, direction and longest side.
"""

import math
from typing import NamedTuple

import numpy as np

from rankcast._typing import BoolArray, FloatArray, IntArray
from rankcast.fingerprints.kernel import kernel, squared_norm

MIN_NEIGHBOR_COUNT = 7  # a minutia forms a triangle with each pair of its nearest neighbours
MIN_EDGE_COUNT = 210  # a small print takes more neighbours, up to this many edges in total
MIN_BASE_LENGTH = 6.0  # pixels; a shorter base has no reliable direction
SIDE_TOLERANCE = 9.0  # pixels, plus `RELATIVE_SIDE_TOLERANCE` times the base's length
RELATIVE_SIDE_TOLERANCE = 0.05
ANGLE_TOLERANCE = 0.38  # radians
LENGTH_TOLERANCE = 3.0  # pixels by which noise may change the longest side, or the handedness

_ANGLE_BINS, _HEIGHT_BINS, _LENGTH_BINS = 12, 8, 32
_ANGLE_BIN_WIDTH = math.tau / _ANGLE_BINS


class Triangles(NamedTuple):
    """Triangles, one to a row.

    Attributes
    ----------
    vertices : ndarray of shape (triangle_count, 3)
        Point indices: the two ends of the base, then the apex.
    descriptors : ndarray of shape (triangle_count, 6)
        Three angles, the base's length, and the apex's offset and height.
    base_directions : ndarray of shape (triangle_count,)
        Complex unit vectors.
    """

    vertices: IntArray
    descriptors: FloatArray
    base_directions: np.ndarray


class TriangleIndex(NamedTuple):
    """Gallery triangles, sorted by the bin of their descriptor.

    Attributes
    ----------
    triangles : Triangles
        Vertices index the concatenated points of all the prints.
    bin_starts : ndarray of shape (bin_count + 1,)
        Index of each bin's first triangle.
    """

    triangles: Triangles
    bin_starts: IntArray


class VoteAccumulator(NamedTuple):
    """Votes for correspondences between probe points and gallery points.

    Attributes
    ----------
    votes : ndarray of shape (probe_point_count, gallery_point_count)
        Complex sums of votes. The argument of a sum is the rotation that it implies.
    peak_strengths : ndarray of shape (gallery_point_count,)
        Largest squared magnitude that a sum in each column has reached.
    peak_indices : ndarray of shape (gallery_point_count,)
        Probe point of that sum.
    """

    votes: np.ndarray
    peak_strengths: FloatArray
    peak_indices: IntArray


@kernel
def _find_neighbors(points: np.ndarray, neighbor_count: int) -> tuple[IntArray, BoolArray]:
    """Return each point's nearest neighbours, as rows of indices and as an adjacency matrix."""
    point_count = len(points)
    neighbors = np.empty((point_count, neighbor_count), np.int64)
    is_neighbor = np.zeros((point_count, point_count), np.bool_)
    for a in range(point_count):
        for rank in range(neighbor_count):
            min_distance, nearest = 1e30, a
            for b in range(point_count):
                distance = squared_norm(points[a].position - points[b].position)
                if distance < min_distance and b != a and not is_neighbor[a, b]:
                    min_distance, nearest = distance, b
            neighbors[a, rank], is_neighbor[a, nearest] = nearest, True
    return neighbors, is_neighbor


@kernel
def build_triangles(points: np.ndarray, length_tolerance: float) -> Triangles:
    """Return a print's triangles, with the vertices in anticlockwise order.

    A triangle is repeated in each vertex order that an error of `length_tolerance` could give.
    """
    point_count = len(points)
    neighbor_count = min(max(MIN_NEIGHBOR_COUNT, MIN_EDGE_COUNT // point_count), point_count - 1)
    neighbors, is_neighbor = _find_neighbors(points, neighbor_count)

    capacity, count = 3 * point_count * neighbor_count * neighbor_count, 0
    vertices, descriptors = np.empty((capacity, 3), np.uint16), np.empty((capacity, 6), np.float32)
    directions = np.empty(capacity, np.complex64)
    for a in range(point_count):
        for b in neighbors[a]:
            for c in neighbors[a]:
                is_listed_by_b = b < a and is_neighbor[b, a] and is_neighbor[b, c]
                is_listed_by_c = c < a and is_neighbor[c, a] and is_neighbor[c, b]
                if b == c or is_listed_by_b or is_listed_by_c:
                    continue
                p, q, r = points[a].position, points[b].position, points[c].position
                max_length = math.sqrt(
                    max(squared_norm(p - q), squared_norm(q - r), squared_norm(r - p))
                )
                for order in ((a, b, c), (b, c, a), (c, a, b)):
                    p, q = points[order[0]].position, points[order[1]].position
                    length = math.sqrt(squared_norm(q - p))
                    if length < max(MIN_BASE_LENGTH, max_length - length_tolerance - 1e-3):
                        continue
                    base = (q - p) * (1 / length)
                    apex = (points[order[2]].position - (p + q) * 0.5) * base.conjugate()
                    if apex.imag < -length_tolerance:
                        continue
                    base_angle = math.atan2(base.imag, base.real)
                    for k in range(3):
                        vertices[count, k] = order[k]
                        descriptors[count, k] = (points[order[k]].angle - base_angle) % math.tau
                    descriptors[count, 3], descriptors[count, 4] = length, apex.real
                    descriptors[count, 5], directions[count] = apex.imag, base
                    count += 1
    return Triangles(vertices[:count].copy(), descriptors[:count].copy(), directions[:count].copy())


@kernel
def _bin_length(length: float) -> int:
    """Return the bin of a base length. Bins widen with the length, as the tolerance does."""
    return min(_LENGTH_BINS - 1, int(2 * math.sqrt(max(length, 0.0))))


@kernel
def _bin_height(height: float) -> int:
    """Return the bin of an apex height."""
    return min(_HEIGHT_BINS - 1, int(max(height, 0.0) * 0.1))


@kernel
def _bin_descriptors(descriptors: FloatArray) -> IntArray:
    """Return each descriptor's flat bin index over three angles, height and length."""
    bins = np.zeros(len(descriptors), np.int64)
    for t in range(len(descriptors)):
        for k in range(3):
            angle_bin = min(_ANGLE_BINS - 1, int(descriptors[t, k] / _ANGLE_BIN_WIDTH))
            bins[t] = bins[t] * _ANGLE_BINS + angle_bin
        bins[t] = bins[t] * _HEIGHT_BINS + _bin_height(descriptors[t, 5])
        bins[t] = bins[t] * _LENGTH_BINS + _bin_length(descriptors[t, 3])
    return bins


def build_index(gallery: list[np.ndarray]) -> TriangleIndex:
    """Index the triangles of `gallery`, a list of point arrays with under 65,536 points in all."""
    per_print = [build_triangles(points, 0.0) for points in gallery]
    offset = 0
    for points, triangles in zip(gallery, per_print, strict=True):
        triangles.vertices[:] += offset
        offset += len(points)
    vertices, descriptors, directions = map(np.concatenate, zip(*per_print, strict=True))
    bins = _bin_descriptors(descriptors)
    order = np.argsort(bins, kind="stable")
    bin_count = _ANGLE_BINS**3 * _HEIGHT_BINS * _LENGTH_BINS
    bin_starts = np.cumsum(np.bincount(bins + 1, minlength=bin_count + 1)).astype(np.uint32)
    sorted_triangles = Triangles(vertices[order], descriptors[order], directions[order])
    return TriangleIndex(sorted_triangles, bin_starts)


@kernel
def _list_angle_bins(angle: float) -> range:
    """Return the unwrapped indices of the bins within `ANGLE_TOLERANCE` of `angle`."""
    lower, upper = angle - ANGLE_TOLERANCE, angle + ANGLE_TOLERANCE
    return range(math.floor(lower / _ANGLE_BIN_WIDTH), math.floor(upper / _ANGLE_BIN_WIDTH) + 1)


@kernel
def _wrap_angle_bin(angle: float, unwrapped_bin: int) -> tuple[int, np.float32, float]:
    """Return the wrapped bin, `angle` shifted by the same turns, and the bin's minimum cost."""
    turns = int(unwrapped_bin >= _ANGLE_BINS) - int(unwrapped_bin < 0)
    center_distance = abs(angle - (unwrapped_bin + 0.5) * _ANGLE_BIN_WIDTH)
    distance = max(0.0, center_distance - _ANGLE_BIN_WIDTH / 2) / ANGLE_TOLERANCE
    wrapped_bin = unwrapped_bin - turns * _ANGLE_BINS
    return wrapped_bin, np.float32(angle - turns * math.tau), distance * distance


@kernel
def _query_index(
    index: TriangleIndex, query: FloatArray, matches: IntArray, costs: FloatArray
) -> np.uint64:
    """Fill `matches` and `costs` with the triangles within tolerance of `query`; count them.

    The cost is the squared distance between descriptors, in units of the tolerances.
    """
    descriptors, bin_starts = index.triangles.descriptors, index.bin_starts
    length, offset, height = query[3], query[4], query[5]
    tolerance = SIDE_TOLERANCE + RELATIVE_SIDE_TOLERANCE * length
    angle_weight, pixel_weight = np.float32(ANGLE_TOLERANCE**-2), np.float32(1 / tolerance**2)
    count = np.uint64(0)
    for unwrapped_a in _list_angle_bins(query[0]):
        bin_a, a, cost_a = _wrap_angle_bin(query[0], unwrapped_a)
        for unwrapped_b in _list_angle_bins(query[1]):
            bin_b, b, cost_b = _wrap_angle_bin(query[1], unwrapped_b)
            for unwrapped_c in _list_angle_bins(query[2]):
                bin_c, c, cost_c = _wrap_angle_bin(query[2], unwrapped_c)
                if cost_a + cost_b + cost_c >= 1:
                    continue
                radius = tolerance * math.sqrt(1 - cost_a - cost_b - cost_c)
                first, stop = _bin_length(length - radius), _bin_length(length + radius) + 1
                angle_bin = (bin_a * _ANGLE_BINS + bin_b) * _ANGLE_BINS + bin_c
                for h in range(_bin_height(height - radius), _bin_height(height + radius) + 1):
                    row_start = (angle_bin * _HEIGHT_BINS + h) * _LENGTH_BINS
                    for candidate in range(
                        bin_starts[row_start + first], bin_starts[row_start + stop]
                    ):
                        t = np.uint64(candidate)
                        cost = angle_weight * (
                            (descriptors[t, 0] - a) ** 2
                            + (descriptors[t, 1] - b) ** 2
                            + (descriptors[t, 2] - c) ** 2
                        ) + pixel_weight * (
                            (descriptors[t, 3] - length) ** 2
                            + (descriptors[t, 4] - offset) ** 2
                            + (descriptors[t, 5] - height) ** 2
                        )
                        # Branchless: always written, and overwritten unless within tolerance.
                        matches[count], costs[count] = t, cost
                        count += np.uint64(cost < 1)
    return count


def create_accumulator(probe_point_count: int, gallery_point_count: int) -> VoteAccumulator:
    """Return an accumulator with no votes."""
    return VoteAccumulator(
        np.zeros((probe_point_count, gallery_point_count), np.complex64),
        np.zeros(gallery_point_count, np.float32),
        np.zeros(gallery_point_count, np.uint16),
    )


@kernel
def accumulate_votes(probe: Triangles, index: TriangleIndex, accumulator: VoteAccumulator) -> None:
    """Add to `accumulator` a vote for the three vertex pairs of each two similar triangles.

    A vote is a vector in the direction of the rotation that it implies, so that inconsistent
    votes cancel. Its length is 1 minus the cost.
    """
    vertices, descriptors, base_directions = index.triangles
    votes, peak_strengths, peak_indices = accumulator
    matches = np.empty(len(descriptors) + 1, np.uint32)
    costs = np.empty(len(descriptors) + 1, np.float32)
    for t in range(len(probe.descriptors)):
        for m in range(_query_index(index, probe.descriptors[t], matches, costs)):
            rotation = probe.base_directions[t] * base_directions[matches[m]].conjugate()
            vote = rotation * np.float32(1 - costs[m])
            for k in range(3):
                i, j = probe.vertices[t, k], vertices[matches[m], k]
                votes[i, j] += vote
                strength = squared_norm(votes[i, j])
                peak_indices[j] = i if strength > peak_strengths[j] else peak_indices[j]
                peak_strengths[j] = max(peak_strengths[j], strength)
