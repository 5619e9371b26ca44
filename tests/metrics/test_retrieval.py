import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import rankcast as rc


@pytest.mark.parametrize("decimals", [1, 12])
def test_market_1501_protocol_agrees_with_scikit_learn(decimals):
    rng = np.random.default_rng(0)
    probe_ids, gallery_ids = rng.integers(22, size=60), rng.integers(20, size=70)
    probe_cameras, gallery_cameras = rng.integers(3, size=60), rng.integers(3, size=70)
    is_mated = probe_ids[:, None] == gallery_ids
    is_excluded = is_mated & (probe_cameras[:, None] == gallery_cameras)
    distances = np.round(rng.normal(9, size=(60, 70)) - 1.5 * is_mated - 3 * is_excluded, decimals)
    precisions, ranks = [], []
    for row, is_relevant, is_kept in zip(distances, is_mated, ~is_excluded, strict=True):
        if np.any(is_relevant & is_kept):
            precisions.append(average_precision_score(is_relevant[is_kept], -row[is_kept]))
            ranks.append(1 + np.sum(row[~is_relevant] <= row[is_relevant & is_kept].min()))

    cameras = {"probe_cameras": probe_cameras, "gallery_cameras": gallery_cameras}
    scores = rc.ScoreSet.from_matrix(distances, probe_ids, gallery_ids, **cameras)
    rates = rc.metrics.compute_retrieval_rates(scores)
    assert scores.is_mated.sum() == len(ranks) < 60
    assert rates.mean_average_precision == pytest.approx(np.mean(precisions))
    expected = [np.mean(np.array(ranks) <= rank) for rank in range(1, 11)]
    assert rates.template_cmc[:10] == pytest.approx(expected)
    assert rc.cmc(scores, ties="lose")[1] == pytest.approx(expected[0])
    assert rc.metrics.count_comparisons(scores) == (
        np.sum(is_mated & ~is_excluded),
        np.sum(~is_mated),
        0,
    )
