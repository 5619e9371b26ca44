"""The default method, against independent answers and simulations with known truth."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special

import rankcast as rc
from rankcast.fusion.context.cohort_regression import CohortRegression
from rankcast.fusion.context.softmax import CandidateSample, Prior, fit_weights
from rankcast.fusion.normalization import ScoreNormalizer


def build_sets(matrices, first_probe=0):
    rows, columns = matrices[0].shape
    ids = np.arange(rows) + first_probe, np.arange(columns)
    options = {"higher_is_better": True, "coverage": "full", "origin": "simulated"}
    return [rc.ScoreSet.from_matrix(m, *ids, **options) for m in matrices]


def simulate_scores(
    subjects, seed, column_std=0.0, row_std=0.0, separations=(2.6, 2.2), cohort_size=200
):
    """Trials and a cohort. Subjects differ by `column_std`, and probes by `row_std`."""
    rng, count = np.random.default_rng(seed), len(separations)
    scores = rng.standard_normal((count, subjects + cohort_size, subjects))
    scores += column_std * rng.standard_normal((count, 1, subjects))
    scores += row_std * rng.standard_normal((count, subjects + cohort_size, 1))
    scores[:, :subjects] += np.multiply.outer(separations, np.eye(subjects))
    return scores[:, :subjects], build_sets(scores[:, subjects:], subjects)


def count_errors(scores):
    return (1 - rc.metrics.compute_rank_indicators(scores)).sum()


def count_optimal_errors(scores, weights=(2.6, 2.2)):
    return count_errors(build_sets([np.tensordot(weights, scores, 1)])[0])


@pytest.fixture(scope="module")
def model():
    return rc.fit_fusion(build_sets(simulate_scores(400, 0)[0]))


def test_normal_transform_inverts_monotone_function():
    z = np.random.default_rng(0).standard_normal(10**6)
    scales, expected = ScoreNormalizer.fit(np.exp(z), np.empty(0)), np.linspace(-2.4, 2.9, 30)
    assert_allclose(scales.transform_normal(np.exp(expected)), expected, atol=0.03)


def test_cohort_regression_matches_leave_one_column_out_ridge():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((15, 2)) @ rng.standard_normal((2, 9)) + rng.normal(size=(15, 9))
    cohort, probes = rows[:12], rows[12:]
    fitted = CohortRegression.fit(cohort, np.ones(cohort.shape, bool), penalty_per_subject=0.5)
    expected, _ = fitted.predict(probes, np.ones(probes.shape, bool))
    centered, new = ((part - cohort.mean(axis=0)) / fitted.scale for part in (cohort, probes))
    for subject in range(9):
        others = np.delete(centered, subject, axis=1)
        slopes = np.linalg.solve(
            others.T @ others + 4.5 * np.eye(8), others.T @ centered[:, subject]
        )
        assert_allclose(expected[:, subject], np.delete(new, subject, axis=1) @ slopes, atol=1e-3)


def test_in_sample_prediction_matches_leave_one_probe_out_ridge():
    rng = np.random.default_rng(0)
    cohort = rng.standard_normal((12, 2)) @ rng.standard_normal((2, 9)) + rng.normal(size=(12, 9))
    present = np.ones(cohort.shape, bool)
    fitted = CohortRegression.fit(cohort, present, penalty_per_subject=0.5)
    expected, _ = fitted.predict(cohort, present, in_sample=True)
    centered = (cohort - cohort.mean(axis=0)) / fitted.scale
    for probe, subject in np.ndindex(cohort.shape):
        target, others = centered[:, subject], np.delete(centered, subject, axis=1)
        x, y = np.delete(others, probe, axis=0), np.delete(target, probe)
        slopes = np.linalg.solve(x.T @ x + 4.5 * np.eye(8), x.T @ y)
        assert expected[probe, subject] == pytest.approx(others[probe] @ slopes, abs=1e-3)


def test_candidate_sample_weights_represent_each_score_once():
    rng = np.random.default_rng(0)
    scores, present = rng.standard_normal((3, 500)), rng.random((3, 500)) < [[1], [0.5], [0.01]]
    mates = np.array([7, -1, np.flatnonzero(~present[2])[0]])
    sample = CandidateSample.from_scores(scores, present, mates)
    weights = np.exp(sample.log_weights)
    assert_allclose(weights.sum(axis=1), 1)
    assert_allclose(weights[:, 0], [1 / 500, 0, 0])
    exact = (np.exp(2 * scores) * present).sum(axis=1) / present.sum(axis=1)
    assert_allclose((weights * np.exp(2 * sample.gather(scores))).sum(axis=1), exact, rtol=0.02)


@pytest.mark.parametrize("non_mated_weight", [1, 0.05])
def test_fit_weights_matches_general_optimizer(non_mated_weight):
    features = np.random.default_rng(0).standard_normal((3, 300, 8))
    features[:, :, 0] += [[1.5], [-1], [0.5]]
    priors = [Prior(1, 2), Prior(1, 2, lower_bound=0.1), Prior(0, 5, lower_bound=0)]

    def loss(weights):
        logits = np.tensordot(weights, features, 1) - np.log(8)
        logits = np.column_stack([logits, np.full(300, np.log(non_mated_weight))])
        mated = special.log_softmax(logits, axis=1)[:, 0]
        alone = special.log_softmax(logits[:, 1:], axis=1)[:, -1]
        penalty = sum(p.precision * (w - p.mean) ** 2 for p, w in zip(priors, weights, strict=True))
        return penalty / 2 - mated.sum() - non_mated_weight * alone.sum()

    best = optimize.minimize(loss, np.ones(3), bounds=[(p.lower_bound, None) for p in priors]).x
    weights = fit_weights(features, np.full((300, 8), -np.log(8)), priors, non_mated_weight)
    assert_allclose(weights, best, atol=2e-3)
    assert weights[1] == pytest.approx(0.1)


def test_fused_score_approximates_log_likelihood_ratio(model):
    scores = simulate_scores(300, 1)[0]
    truth = 2.6 * scores[0] + 2.2 * scores[1] - (2.6**2 + 2.2**2) / 2
    near = np.abs(truth - 4) < 3
    assert np.abs(model.apply(build_sets(scores)).to_matrix() - truth)[near].mean() < 0.6


def test_hundred_training_subjects_approach_optimal_errors():
    small, (scores, cohort) = (
        rc.fit_fusion(build_sets(simulate_scores(100, 0)[0])),
        simulate_scores(900, 1),
    )
    for non_mated in None, cohort, [part.take(slice(3)) for part in cohort]:
        assert count_errors(
            small.apply(build_sets(scores), non_mated)
        ) < 1.15 * count_optimal_errors(scores)


def test_cohort_normalization_removes_hub_bias():
    fitted = rc.fit_fusion(build_sets(simulate_scores(200, 0, column_std=1)[0]))
    scores, cohort = simulate_scores(600, 1, column_std=1)
    unbiased_errors = count_optimal_errors(simulate_scores(600, 1)[0])
    assert count_errors(fitted.apply(build_sets(scores))) > 1.5 * unbiased_errors
    assert count_errors(fitted.apply(build_sets(scores), cohort)) < 1.2 * unbiased_errors


def test_row_normalization_equalizes_fpir_across_probe_offsets():
    fitted = rc.fit_fusion(build_sets(simulate_scores(400, 0, row_std=1)[0]))
    non_mated = simulate_scores(200, 1, row_std=1, cohort_size=2000)[1]
    total = sum(part.to_matrix() for part in non_mated)
    high = total.mean(axis=1) > 0

    def compute_high_offset_fraction(fused):
        best = fused.max(axis=1)
        return high[best > np.quantile(best, 0.9)].mean()

    assert compute_high_offset_fraction(total) > 0.95
    assert 0.3 < compute_high_offset_fraction(fitted.apply(non_mated).to_matrix()) < 0.7


def test_fused_score_is_invariant_to_gallery_size():
    fitted = rc.fit_fusion(build_sets(simulate_scores(300, 0, row_std=1, separations=(4, 4))[0]))
    large = simulate_scores(1000, 1, row_std=1, separations=(4, 4))[0]
    part = fitted.apply(build_sets(large[:, :150, :150])).to_matrix()
    whole = fitted.apply(build_sets(large[:, :150])).to_matrix()[:, :150]
    assert abs((part - whole).mean()) < 0.1 * (whole - whole.mean(axis=1, keepdims=True)).std()


def test_top_non_mated_scores_with_cohort_are_invariant_to_gallery_size():
    pair = rc.load_matchers("spelling/jaro-winkler,spelling/trigram", 2200, 0)
    scores = np.array([matcher.to_matrix() for matcher in pair])
    fitted = rc.fit_fusion(build_sets(scores[:, 1800:, 1800:]))

    def fused(probes, gallery):
        cohort = build_sets(scores[:, 1800:, gallery], 1800)
        return fitted.apply(build_sets(scores[:, probes, gallery]), cohort).to_matrix()

    pilots, others = [slice(at, at + 300) for at in range(0, 1800, 300)], ~np.eye(300, dtype=bool)
    whole = fused(slice(1800), slice(1800))
    small = np.concatenate([fused(pilot, pilot)[others] for pilot in pilots])
    large = np.concatenate([whole[pilot, pilot][others] for pilot in pilots])
    best = np.argsort(small + large)[-100:]
    assert (large - small)[best].mean() == pytest.approx(0, abs=0.3)


def test_single_probe_scores_equal_batch_scores(model):
    scores, cohort = simulate_scores(150, 1)
    together = model.apply(build_sets(scores), cohort).to_matrix()
    assert_array_equal(
        model.apply(build_sets(scores[:, [77]]), cohort).to_matrix()[0], together[77]
    )


def test_fusion_is_invariant_to_units_and_direction(model):
    def rescale(scores):
        return [rc.ScoreSet.from_matrix(m) for m in (1e6 + 1e3 * scores[0], -1e-9 * scores[1])]

    scores, other = simulate_scores(50, 1)[0], rc.fit_fusion(rescale(simulate_scores(400, 0)[0]))
    expected = model.apply(build_sets(scores)).to_matrix()
    assert_allclose(other.apply(rescale(scores)).to_matrix(), expected, atol=1e-3)


def test_single_matcher_without_cohort_preserves_ranks():
    train, test = (np.exp(2 * simulate_scores(200, seed, row_std=1)[0][:1]) for seed in (0, 1))
    fused = rc.fit_fusion(build_sets(train)).apply(build_sets(test)).to_matrix()
    assert_array_equal(fused.argsort(axis=1), test[0].argsort(axis=1))


def test_duplicate_and_uninformative_matchers_keep_errors_near_optimal():
    train, test = (simulate_scores(n, n, separations=(2.6, 2.2, 0))[0] for n in (100, 600))
    chosen = [0, 0, 0, 0, 1, 2]
    fused = rc.fit_fusion(build_sets(train[chosen])).apply(build_sets(test[chosen]))
    assert count_errors(fused) < 1.15 * count_optimal_errors(test[:2])


def test_probe_missing_from_one_matcher_is_ranked_by_the_other(model):
    scores = simulate_scores(80, 1)[0]
    scores[0, 5] = np.nan
    assert_array_equal(
        model.apply(build_sets(scores)).to_matrix()[5].argsort(), scores[1, 5].argsort()
    )


def test_informative_missing_scores_are_learned():
    train, test = (simulate_scores(n, n)[0] for n in (200, 500))
    for scores in train, test:
        scores[0, scores[0] < 0.5] = np.nan
    fused = rc.fit_fusion(build_sets(train)).apply(build_sets(test))
    assert count_errors(fused) < 1.15 * count_optimal_errors(simulate_scores(500, 500)[0])


def test_subject_without_cohort_scores_is_fused_without_cohort(model):
    scores, cohort = simulate_scores(60, 1)
    gaps = np.array([part.to_matrix() for part in cohort])
    gaps[:, :, 9] = np.nan
    fused, alone = (
        model.apply(build_sets(scores), c).to_matrix() for c in (build_sets(gaps, 60), None)
    )
    assert_array_equal(fused[:, 9], alone[:, 9])
    assert not np.allclose(fused[:, 8], alone[:, 8])


def test_training_cohort_changes_only_cohort_weights():
    scores, cohort = simulate_scores(12, 0, column_std=2)
    default, with_cohort = (
        rc.fit_fusion(build_sets(scores), cohort=c).combiner for c in (None, cohort)
    )
    for rule, is_equal in ("alone", True), ("with_cohort", False):
        weights = (fitted.rules[rule].ratios[0].weights for fitted in (default, with_cohort))
        assert (next(weights) == next(weights)) == is_equal


def test_large_training_set_is_subsampled(monkeypatch):
    monkeypatch.setattr("rankcast.fusion.alignment.MAX_SCORES_PER_MATCHER", 150 * 150)
    scores = simulate_scores(400, 1)[0]
    fused = rc.fit_fusion(build_sets(simulate_scores(300, 0)[0])).apply(build_sets(scores))
    assert count_errors(fused) < 1.15 * count_optimal_errors(scores)


def test_unknown_context_lists_choices():
    with pytest.raises(rc.InputError, match=r"score.*row.*column.*resemblance"):
        rc.fit_fusion(build_sets(simulate_scores(10, 0)[0]), context="all")


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 3), st.integers(3, 6), st.just(2) | st.just(5)),
        elements=st.sampled_from([np.nan, 0, 0, 1, -3, 0.5, 1e9]),
    )
)
def test_any_small_set_gives_finite_scores_and_saves(tmp_path_factory, scores):
    scores[:, [0, 1], [0, 1]] = 2
    fitted = rc.fit_fusion(build_sets(scores))
    fitted.save(tmp_path_factory.getbasetemp() / "small.json")
    for cohort in None, build_sets(scores[:, :1], 10):
        fused = fitted.apply(build_sets(scores), cohort).to_matrix()
        assert np.isfinite(fused[[0, 1], [0, 1]]).all() and not np.isinf(fused).any()
