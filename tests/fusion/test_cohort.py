"""Whitening, and the gallery's own references as a cohort."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankcast as rc
from rankcast.fusion.context.whitening import CohortWhitening


def simulate_embeddings(seed, subject_count=200):
    """Probes and references whose first dimensions are large and identify nobody."""
    rng = np.random.default_rng(seed)
    identity = rng.normal(size=(subject_count, 24)) * (np.arange(24) >= 3)
    noise_stds = np.where(np.arange(24) < 3, 3, 0.5)
    return identity + noise_stds * rng.normal(size=(2, subject_count, 24))


def count_errors(scores):
    return (1 - rc.metrics.compute_rank_indicators(scores)).sum()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_gallery_cohort_from_embeddings_halves_errors_and_equals_explicit_scores(metric):
    train, test = (
        [rc.ScoreSet.from_embeddings(*simulate_embeddings(seed), metric=metric)] for seed in (0, 1)
    )
    model = rc.fit_fusion(train)
    fused = model.apply(test, "gallery")
    assert count_errors(fused) < 0.5 * count_errors(test[0])
    matrix = rc.ScoreSet.from_embeddings(
        simulate_embeddings(1)[1], probe_ids=range(200), metric=metric
    ).to_matrix()
    explicit = rc.ScoreSet.from_matrix(matrix, test[0].gallery_ids, all_against_all=True)
    assert_allclose(model.apply(test, [explicit]).to_matrix(), fused.to_matrix(), atol=0.01)
    assert model.cohort_options == [False, True, "gallery"]


def test_gallery_cohort_needs_embeddings_and_a_model_trained_for_it():
    embedded = [rc.ScoreSet.from_embeddings(*simulate_embeddings(0, 30))]
    matrices = [rc.ScoreSet.from_matrix(embedded[0].to_matrix())]
    with pytest.raises(rc.InputError, match="not embeddings"):
        rc.fit_fusion(embedded).apply(matrices, "gallery")
    with pytest.raises(rc.InputError, match="trained without gallery-against-gallery"):
        rc.fit_fusion(matrices).apply(embedded, "gallery")


def test_whitened_dot_products_rank_as_cosines_of_whitened_embeddings():
    probes, gallery = simulate_embeddings(0, 600)
    cohort = simulate_embeddings(1, 600)[0] @ gallery.T
    whitening = CohortWhitening.fit(cohort, np.ones(cohort.shape, bool))
    features = whitening.extract_features(probes @ gallery.T, np.ones(cohort.shape, bool))
    left, right = (vectors / gallery.std(axis=0) for vectors in (probes, gallery))
    cosines = left @ right.T / np.outer(*(np.linalg.norm(v, axis=1) for v in (left, right)))
    raw, whitened = (
        np.corrcoef(values.ravel(), cosines.ravel())[0, 1]
        for values in (probes @ gallery.T, features["coarse_whitened"])
    )
    assert raw < 0.7 < 0.9 < whitened
