"""Search an indexed gallery with each probe, and turn the features into scores.

A pair's score depends on the minutiae of those two prints and on nothing else.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.fingerprints.pairing import create_workspace
from rankcast.fingerprints.triangles import (
    LENGTH_TOLERANCE,
    accumulate_votes,
    build_index,
    build_triangles,
    create_accumulator,
)
from rankcast.fingerprints.verification import FEATURE_NAMES, extract_features
from rankcast.parallel import track_progress

FEATURE_WEIGHTS = np.array([0.88, 0.4, 0.35, 0.07, -0.19])
"""One for each of `FEATURE_NAMES`. `rankcast_book.training.matcher_weights` refits them."""
INTERCEPT = 5.0  # keeps nearly all non-mated scores above the lower bound of zero

SHARD_POINT_COUNT = 12_000  # points in one index; this bounds the memory and changes no score


class GalleryShard:
    """Gallery prints that share one triangle index.

    Parameters
    ----------
    prints : list of ndarray of POINT_DTYPE
        The points of each print.
    """

    def __init__(self, prints: list[np.ndarray]) -> None:
        self.index, self.points = build_index(prints), np.concatenate(prints)
        self.print_starts = np.cumsum([0, *map(len, prints)])
        self.max_point_count = max(map(len, prints))

    def search(self, probe: np.ndarray) -> tuple[FloatArray, np.ndarray]:
        """Return the features of the `probe` points for each print, and the last print's pairs."""
        accumulator = create_accumulator(len(probe), len(self.points))
        accumulate_votes(build_triangles(probe, LENGTH_TOLERANCE), self.index, accumulator)
        workspace = create_workspace(probe, self.max_point_count)
        features = np.empty((len(self.print_starts) - 1, len(FEATURE_NAMES)))
        pair_count = extract_features(
            workspace, self.points, self.print_starts, accumulator, features
        )
        return features, workspace.pairs[:pair_count]


def score_features(features: FloatArray) -> FloatArray:
    """Return the score for each row of `features`: linear, but at least 0, and 0 for NaN."""
    return np.fmax(INTERCEPT + (features * FEATURE_WEIGHTS).sum(axis=-1), 0).astype(np.float32)


def search_gallery(
    probes: dict[int, np.ndarray], gallery: dict[int, np.ndarray]
) -> Iterator[tuple[int, IntArray, FloatArray]]:
    """Yield a probe's key, one shard's gallery keys and their features, for all combinations.

    The values of `probes` and `gallery` are point arrays. Probes are searched in threads.
    """
    shard_indices = np.cumsum([len(points) for points in gallery.values()]) // SHARD_POINT_COUNT
    shard_keys = [np.array(list(gallery))[shard_indices == i] for i in np.unique(shard_indices)]

    def generate_results() -> Iterator[tuple[int, IntArray, FloatArray]]:
        with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as executor:  # type: ignore[attr-defined]
            for keys in shard_keys:
                shard = GalleryShard([gallery[key] for key in keys])
                results = executor.map(shard.search, probes.values())
                for probe_key, (features, _) in zip(probes, results, strict=True):
                    yield probe_key, keys, features

    return iter(track_progress(generate_results(), len(probes) * len(shard_keys), "Matching"))
