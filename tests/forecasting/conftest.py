import numpy as np
import pytest

import rankcast as rc


@pytest.fixture(scope="session")
def to_candidates():
    """Return a function that truncates a matrix, with mates on its diagonal, to top-k lists."""

    def truncate(matrix, list_length):
        indices = np.argsort(-matrix, axis=1)[:, :list_length]
        return rc.ScoreSet.from_candidates(
            np.take_along_axis(matrix, indices, axis=1),
            indices,
            probe_ids=np.arange(len(matrix)),
            gallery_ids=np.arange(matrix.shape[1]),
            higher_is_better=True,
        )

    return truncate


@pytest.fixture(scope="session")
def simulate_lists():
    """Return a function that draws standard normal top-20 lists against a gallery of any size."""
    from scipy.special import ndtri

    def simulate(probe_count, gallery_size, separation, seed=0, duplicate_count=0):
        rng = np.random.default_rng(seed)
        gaps = rng.standard_exponential((probe_count, 19)) / (gallery_size - 1 - np.arange(19))
        non_mated_scores = -ndtri(-np.expm1(-gaps.cumsum(axis=1)))
        mated_scores = separation + rng.standard_normal(probe_count)
        non_mated_scores[:duplicate_count, -1] = separation + rng.standard_normal(duplicate_count)
        rows = np.arange(probe_count)[:, None]
        offsets = 1 + (19 * rows + np.arange(19)) % (gallery_size - 1)
        return rc.ScoreSet.from_candidates(
            np.column_stack([mated_scores, non_mated_scores]),
            np.column_stack([rows, (rows + offsets) % gallery_size]),
            probe_ids=rows[:, 0],
            gallery_ids=np.arange(gallery_size),
            higher_is_better=True,
            origin="simulated",
        )

    return simulate
