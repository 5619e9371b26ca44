"""Keep a model file of each named method: `python tests/fusion/saved/record.py METHOD...`.

Every later release must load these files and give the scores kept beside them. So add files when
the format's version rises, and never replace one.
"""

import sys
from pathlib import Path

import numpy as np

import rankcast as rc
from rankcast.fusion.storage import VERSION

HERE = Path(__file__).parent


def simulate_sets(seed, probes, gallery):
    """A similarity and a distance, from a generator whose stream NumPy has frozen."""
    noise = np.random.RandomState(seed).standard_normal((2, len(probes), len(gallery)))
    scores = (noise + 2 * (np.array(probes)[:, None] == np.array(gallery))).round(2)
    scores[1, 0, 1] = np.nan
    return [rc.ScoreSet.from_matrix(m, probes, gallery) for m in (scores[0], 50 - 10 * scores[1])]


def fuse_fixture_scores(model):
    """The model's scores with a cohort, and without one unless it needs one."""
    cohorts = [simulate_sets(2, range(10, 40), range(6))] + [None] * (
        not model.combiner.requires_cohort
    )
    return np.vstack(
        [model.apply(simulate_sets(1, range(3), range(6)), c).to_matrix() for c in cohorts]
    )


if __name__ == "__main__":
    for method in sys.argv[1:]:
        path, size = HERE / f"{method}-v{VERSION}.json", 12 if method == "likelihood-ratio" else 40
        if path.exists():
            sys.exit(f"{path} exists, and users may hold files like it.")
        model = rc.fit_fusion(simulate_sets(0, range(size), range(size)), method)
        model.save(path)
        np.savetxt(path.with_suffix(".txt"), fuse_fixture_scores(model), "%.8g")
