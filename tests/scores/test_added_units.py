import numpy as np
import pytest

import rankcast as rc


@pytest.mark.parametrize(("scale", "shift"), [(100, 0), (0.01, 0), (1, 10)])
def test_added_scores_in_other_units_raise(scale, shift):
    scores, added = rc.simulate.independent(60), np.random.default_rng(1).normal(size=(60, 60))
    for extend in (scores.with_distractors, scores.with_non_mated_probes):
        assert sum(extend(1.2 * added + 0.5).shape) == 180
        with pytest.raises(rc.InputError, match="other units"):
            extend(scale * added + shift)
