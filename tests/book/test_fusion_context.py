"""The fusion-context chapter's formulas, baselines and summaries."""

import jupytext
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import rankcast as rc
from rankcast_book.chapters.fusion_context import results
from rankcast_book.chapters.fusion_context.normalization import impute_failures, normalize_scores
from rankcast_book.paths import get_project_root


def test_chapter_features_equal_library_features_on_real_tied_scores():
    namespace = {"np": np, "stats": stats}
    for cell in jupytext.read(get_project_root() / "book" / "fusion-context.py").cells:
        if "features" in cell.metadata.get("tags", ()):
            exec(cell.source, namespace)
    split = next(rc.fusion.rotation(rc.load_matchers("spelling", 300), parts=3))
    library = rc.fit_fusion(split.train, cross_fit=False).extract_features(split.test, split.cohort)
    for index, features in enumerate(library):
        test, cohort = (sets[index].to_similarities() for sets in (split.test, split.cohort))
        non_mated = split.train[index].pool_scores()[1]
        arrays = (array.astype(float) for array in (test, cohort, non_mated))
        expected = namespace["extract_features"](*arrays)
        assert features.keys() == expected.keys()
        for name, values in features.items():
            assert_allclose(values, np.broadcast_to(expected[name], test.shape), atol=5e-3)


def test_z_norm_removes_column_offsets_and_t_norm_removes_row_offsets():
    noise, offsets = np.random.default_rng(0).normal(size=(400, 400)), np.linspace(0, 1, 400)
    for method, matrix in ("z-norm-sum", noise + offsets), ("t-norm-sum", noise + offsets[:, None]):
        cohorts = matrix[200:, :200], matrix[:200, 200:]
        normalized = normalize_scores(method, matrix[:200, :200], *cohorts)
        assert np.std(normalized - noise[:200, :200]) < 0.1


def test_failed_comparison_gets_the_quantile_of_the_other_matcher():
    matrices = np.random.default_rng(0).normal(size=(2, 300, 300)) * [[[1]], [[10]]]
    matrices[:, 250, 250] = 2, -np.inf
    assert impute_failures(list(matrices), 200)[1, 250, 250] == pytest.approx(20, rel=0.05)


def test_error_ratio_is_geometric_mean_over_pairs():
    errors = pd.DataFrame({"method": [0.5, 7.5, np.nan], "baseline": [3.5, 7.5, 1]})
    ratio = results.compute_error_ratio(errors, "method", "baseline")
    assert ratio == pytest.approx({"ratio": 0.5, "lower": 0.25, "upper": 1, "pairs": 2})
