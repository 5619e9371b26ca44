"""Convert a print to the matcher's point records, in a canonical pose and order."""

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.formats.prints import Print

MAX_MINUTIA_COUNT = 500

POINT_DTYPE = np.dtype(
    [
        ("position", np.complex64),  # x + iy with y upwards, so multiplication is anticlockwise
        ("direction", np.complex64),  # a unit vector
        ("angle", np.float32),  # the same direction, in radians
        ("minutia_type", np.float32),
        ("quality", np.float32),  # mid-rank quantile of the quality within the print
        ("distinctiveness", np.float32),  # inverse kernel density in position and direction
    ],
    align=True,
)

POSITION_BANDWIDTH = 25.0  # pixels
DIRECTION_BANDWIDTH = 0.5  # radians

# Quantisation removes the floating-point error of a rigid transform. The first constant is
# irrational, so that no integer coordinate falls half-way between two steps.
_STEPS_PER_PIXEL = 20 * np.pi
_STEPS_PER_TURN = 2**16


def build_points(finger: Print) -> tuple[np.ndarray, IntArray]:
    """Return the print's distinct minutiae as `POINT_DTYPE` records, and their indices in it.

    The records do not change when the print is rotated, translated or reordered, so later steps
    may break ties by index. At most `MAX_MINUTIA_COUNT` minutiae are kept.
    """
    quality = np.where(np.isnan(finger.quality), -np.inf, finger.quality)
    table = np.column_stack([finger.x, finger.y, finger.angle, finger.minutia_type, quality])
    indices = np.array(list({tuple(row): i for i, row in enumerate(table.tolist())}.values()))
    positions = finger.x - 1j * finger.y
    if len(indices) > MAX_MINUTIA_COUNT:  # highest quality first, then nearest to the centroid
        ranking = np.lexsort([_compute_radii(positions[indices]), -quality[indices]])
        indices = indices[ranking[:MAX_MINUTIA_COUNT]]
    pose, order = _find_canonical_pose(
        positions[indices],
        finger.angle[indices],
        finger.minutia_type[indices],
        _compute_quantiles(quality[indices]),
    )
    quantiles, minutia_types, angle_steps, y_steps, x_steps = pose

    points = np.zeros(len(indices), POINT_DTYPE)
    points["position"] = (x_steps + 1j * y_steps) / _STEPS_PER_PIXEL
    points["angle"] = angle_steps / _STEPS_PER_TURN * 2 * np.pi
    points["direction"] = np.exp(1j * points["angle"])
    points["minutia_type"], points["quality"] = minutia_types, quantiles
    distances = _compute_squared_distances(points["position"] / POSITION_BANDWIDTH)
    distances += _compute_squared_distances(points["direction"] / DIRECTION_BANDWIDTH)
    points["distinctiveness"] = 1 / np.exp(-np.minimum(distances, 50) / 2).sum(1)
    return points, indices[order]


def _find_canonical_pose(
    positions: np.ndarray, angles: FloatArray, minutia_types: IntArray, quantiles: FloatArray
) -> tuple[FloatArray, IntArray]:
    """Return rows of quantile, type, angle, y and x in the outermost minutia's frame, sorted.

    The second result is the sort order.
    """
    radii = _compute_radii(positions)
    candidates = []
    for origin in np.flatnonzero(radii == radii.max()):
        rotation = np.exp(-1j * np.radians(angles[origin]))
        steps = (positions - positions[origin]) * rotation * _STEPS_PER_PIXEL
        angle_steps = np.rint((angles - angles[origin]) / 360 * _STEPS_PER_TURN) % _STEPS_PER_TURN
        rows = [quantiles, minutia_types, angle_steps, np.rint(steps.imag), np.rint(steps.real)]
        pose = np.array(rows) + 0.0  # turns -0.0 into 0.0, which has other bytes
        order = np.lexsort(pose)
        candidates.append((pose[:, order], order))
    return min(candidates, key=lambda candidate: candidate[0].tobytes())


def _compute_radii(positions: np.ndarray) -> FloatArray:
    """Return the quantised distance of each complex position from the centroid."""
    return np.rint(np.abs(positions - positions.mean()) * _STEPS_PER_PIXEL)


def _compute_quantiles(values: FloatArray) -> FloatArray:
    """Return the fraction of `values` below each value, with ties counted as half."""
    ranks = np.searchsorted(np.sort(values), values)
    return (1 + np.sign(ranks[:, None] - ranks).mean(1)) / 2


def _compute_squared_distances(vectors: np.ndarray) -> FloatArray:
    """Return the matrix of squared distances between complex `vectors`."""
    return np.abs(vectors[:, None] - vectors) ** 2
