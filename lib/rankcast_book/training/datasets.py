"""The stored form of a training data set: top scores for each doubling of the gallery."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rankcast._typing import FloatArray, IntArray


@dataclass(frozen=True)
class NestedDataset:
    """One matcher against a gallery in random order, cut into segments of doubling size.

    Attributes
    ----------
    segment_bounds : ndarray of shape (segment_count,)
        The gallery size at the end of each segment.
    top_scores : ndarray of shape (segment_count, probe_count, 16)
        Each probe's best non-mated similarities within each segment, in descending order.
    mated_scores : ndarray of shape (probe_count,)
    probes_per_subject : int
        The mate of probe `i` is gallery column `i // probes_per_subject`.
    """

    segment_bounds: IntArray
    top_scores: FloatArray
    mated_scores: FloatArray
    probes_per_subject: int = 1

    @cached_property
    def segment_maxima(self) -> FloatArray:
        """Each probe's best non-mated score in each segment."""
        return np.array(self.top_scores[:, :, 0])

    @cached_property
    def segment_sizes(self) -> IntArray:
        """The number of subjects in each segment."""
        return np.diff(self.segment_bounds, prepend=0)


def write_dataset(dataset: NestedDataset, path: Path) -> None:
    """Write `path` with the top scores (.npy, to be memory-mapped) and the rest (.npz)."""
    np.save(path.with_suffix(".npy"), dataset.top_scores)
    np.savez(
        path.with_suffix(".npz"),
        segment_bounds=dataset.segment_bounds,
        mated_scores=dataset.mated_scores,
        probes_per_subject=dataset.probes_per_subject,
    )


def read_dataset(path: Path) -> NestedDataset:
    """Read what `write_dataset` wrote."""
    with np.load(path.with_suffix(".npz")) as arrays:
        return NestedDataset(
            arrays["segment_bounds"],
            np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r")),
            arrays["mated_scores"],
            int(arrays["probes_per_subject"]),
        )
