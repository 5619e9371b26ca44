"""Pair a transformed gallery print's points with a probe's, by lookup in a neighbour grid."""

import math
from typing import NamedTuple

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.fingerprints.kernel import Vector, kernel, squared_norm

ACROSS_RIDGE_TOLERANCE, ALONG_RIDGE_TOLERANCE = 17.0, 24.0  # pixels
DIRECTION_TOLERANCE = 0.8  # radians

_CELL_SIZE, _SECTOR_COUNT, _MAX_GRID_SIZE = 4.0, 16, 256
_CELL_OFFSET = np.float32(64 * _MAX_GRID_SIZE)  # makes indices positive, so int() rounds down
_MAX_CELL_DISTANCE = 1.3  # up to this distance at its centre, part of a cell is within tolerance

PAIR_DTYPE = np.dtype([("probe", np.uint16), ("gallery", np.uint16), ("weight", np.float32)])


class MatchWorkspace(NamedTuple):
    """A probe, and the buffers that its comparisons reuse. See `create_workspace`.

    Attributes
    ----------
    points : ndarray of POINT_DTYPE
        The probe's points.
    neighbor_grid : ndarray of shape (grid_size, grid_size, sector_count)
        Nearest probe point to each position and direction, or -1. The grid is periodic.
    probe_coordinates, gallery_coordinates : ndarray of shape (2, point_count)
        Rows of x and y. The gallery print's are transformed to the probe's frame.
    pairs : ndarray of PAIR_DTYPE
        Output of `pair_points`.
    pair_indices : ndarray of shape (probe_point_count,)
        Index in `pairs` of each probe point while pairing, and otherwise -1.
    coverage : ndarray of shape (probe_point_count,)
        Buffer for the density of gallery points at each probe point.
    """

    points: np.ndarray
    neighbor_grid: IntArray
    probe_coordinates: FloatArray
    gallery_coordinates: FloatArray
    pairs: np.ndarray
    pair_indices: IntArray
    coverage: FloatArray


@kernel
def _compute_distance(point: np.void, position: Vector, direction: Vector) -> float:
    """Return the squared distance of `point` from a position and direction, in tolerances."""
    offset = (position - point["position"]) * point["direction"].conjugate()
    return (
        offset.real**2 * np.float32(ALONG_RIDGE_TOLERANCE**-2)
        + offset.imag**2 * np.float32(ACROSS_RIDGE_TOLERANCE**-2)
        + squared_norm(direction - point["direction"]) * np.float32(DIRECTION_TOLERANCE**-2)
    )


@kernel
def _build_neighbor_grid(points: np.ndarray, grid: IntArray) -> None:
    """Write into each cell of `grid` the index of the nearest of `points`, if any is in range."""
    mask, radius = len(grid) - 1, int(ALONG_RIDGE_TOLERANCE / _CELL_SIZE)
    for sector in range(_SECTOR_COUNT):
        angle = (sector + 0.5) * math.tau / _SECTOR_COUNT
        direction = complex(math.cos(angle), math.sin(angle))
        for i in range(len(points)):
            if _compute_distance(points[i], points[i].position, direction) > _MAX_CELL_DISTANCE:
                continue
            column = round(points[i].position.real / _CELL_SIZE)
            row = round(points[i].position.imag / _CELL_SIZE)
            for x in range(column - radius, column + radius):
                for y in range(row - radius, row + radius):
                    center = complex(x + 0.5, y + 0.5) * _CELL_SIZE
                    nearest, bound = grid[x & mask, y & mask, sector], _MAX_CELL_DISTANCE
                    if nearest >= 0:
                        bound = min(bound, _compute_distance(points[nearest], center, direction))
                    if _compute_distance(points[i], center, direction) < bound:
                        grid[x & mask, y & mask, sector] = i


def create_workspace(points: np.ndarray, max_gallery_point_count: int) -> MatchWorkspace:
    """Return a workspace for the probe `points`, against prints of up to the given size."""
    coordinates = np.array([points["position"].real, points["position"].imag])
    width = np.clip(np.ptp(coordinates, axis=1).max() / _CELL_SIZE, 64, _MAX_GRID_SIZE)
    grid_size = 2 ** math.ceil(math.log2(width))
    grid = np.full((grid_size, grid_size, _SECTOR_COUNT), -1, np.int16)
    _build_neighbor_grid(points, grid)
    return MatchWorkspace(
        points,
        grid,
        coordinates,
        gallery_coordinates=np.empty((2, max_gallery_point_count), np.float32),
        pairs=np.empty(max_gallery_point_count + 1, PAIR_DTYPE),
        pair_indices=np.full(len(points), -1, np.int16),
        coverage=np.empty(len(points), np.float32),
    )


@kernel
def transform_points(
    points: np.ndarray, rotation: Vector, translation: Vector, coordinates: FloatArray
) -> None:
    """Write the rotated and translated positions of `points` into `coordinates`."""
    for j in range(len(points)):
        position = points[j].position * rotation + translation
        coordinates[0, j], coordinates[1, j] = position.real, position.imag


@kernel
def pair_points(workspace: MatchWorkspace, gallery: np.ndarray, rotation: Vector) -> int:
    """Fill `workspace.pairs` with a one-to-one pairing at the current coordinates; count them.

    A pair's weight is the square of 1 minus its squared distance.
    """
    probe, grid, _, coordinates, pairs, pair_indices, _ = workspace
    mask, cells_per_pixel = len(grid) - 1, np.float32(1 / _CELL_SIZE)
    angle = math.atan2(rotation.imag, rotation.real) + np.float32(math.tau)
    candidate_count = np.uint64(0)
    for j in range(len(gallery)):
        x = int(coordinates[0, j] * cells_per_pixel + _CELL_OFFSET)
        y = int(coordinates[1, j] * cells_per_pixel + _CELL_OFFSET)
        sector = int((gallery[j].angle + angle) * np.float32(_SECTOR_COUNT / math.tau))
        i = grid[np.uint64(x & mask), np.uint64(y & mask), sector & (_SECTOR_COUNT - 1)]
        pairs[candidate_count].probe, pairs[candidate_count].gallery = i, j
        candidate_count += np.uint64(i >= 0)
    pair_count = 0
    for k in range(candidate_count):
        i, j = pairs[k].probe, pairs[k].gallery
        position = np.complex64(complex(coordinates[0, j], coordinates[1, j]))
        direction = gallery[j].direction * rotation
        margin = np.float32(1) - _compute_distance(probe[i], position, direction)
        index = pair_indices[i]
        if margin <= 0 or (index >= 0 and pairs[index].weight >= margin * margin):
            continue
        if index < 0:
            index = pair_indices[i] = pair_count
            pair_count += 1
        pairs[index].probe, pairs[index].gallery, pairs[index].weight = i, j, margin * margin
    for k in range(pair_count):
        pair_indices[pairs[k].probe] = -1
    return pair_count
