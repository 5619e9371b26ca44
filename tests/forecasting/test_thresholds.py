from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import rankcast as rc
from rankcast.forecasting.score_scale import find_score_scale

known_overestimate = pytest.mark.xfail(
    reason="FPIR beyond what a pilot can measure is overestimated for Gaussian tails", strict=True
)


def forecast_row(matrix, size, fpir=0.05):
    scores = rc.ScoreSet.from_matrix(matrix, higher_is_better=True)
    return rc.forecast_threshold(scores, size, fpir).table.iloc[0]


def simulate_matrices(separation, count):
    return [rc.simulate.independent(300, separation, seed).to_matrix() for seed in range(count)]


def test_fpir_inside_pilot_is_mean_over_all_subgalleries():
    matrix = np.random.default_rng(0).integers(0, 9, (12, 20)).astype(float)
    matrix[0, 3] = np.nan
    scores = rc.ScoreSet.from_matrix(matrix, range(20, 32), range(20), higher_is_better=True)
    maxima = [np.nanmax(subgallery) for row in matrix for subgallery in combinations(row, 3)]
    expected = [np.mean(np.array(maxima) >= threshold) for threshold in (2, 4.5, 7)]
    table = rc.forecast_error_rates(scores, 3, [2, 4.5, 7]).table
    assert table["fpir"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("matcher", ["levenshtein", "jaro-winkler", "trigram"])
def test_rates_at_pilot_size_are_measured_rates(matcher):
    scores = rc.load_dataset(f"spelling/{matcher}", 300)
    row = rc.forecast_threshold(scores, 300, fpir=0.25).table.iloc[0]
    expected = rc.open_set(scores, row["threshold"]).iloc[0]
    assert row["fpir"] == pytest.approx(expected["fpir"], abs=1 / 299)
    assert row["fnir"] == pytest.approx(expected["fnir"])


def test_discrete_scores_get_threshold_nearest_in_ratio():
    scores = rc.load_dataset("spelling/levenshtein", 1000)
    curve = rc.open_set(scores).query("fpir > 0")
    for fpir in (0.05, 0.1, 0.3, 0.6):
        result = rc.forecast_threshold(scores, 1000, fpir)
        expected = curve.loc[abs(np.log(curve["fpir"] / fpir)).idxmin(), ["threshold", "fpir"]]
        assert result.table.iloc[0][expected.index].tolist() == pytest.approx(expected.tolist())
        has_note = any("In a gallery of 1,000" in note for note in result.notes)
        assert has_note == (abs(expected["fpir"] / fpir - 1) > 0.1)


def test_lattice_continues_where_pilot_has_no_score():
    matrix = np.round(rc.simulate.independent(200, separation=20).to_matrix(), 1)
    thresholds = [forecast_row(matrix, size)["threshold"] for size in (10**4, 10**5, 10**6)]
    assert thresholds == np.round(thresholds, 1).tolist()
    assert np.setdiff1d(thresholds, matrix).size


def test_lattice_survives_one_perturbed_score_and_is_absent_from_symmetric_scores():
    scores = np.random.default_rng(0).normal(size=(100, 17))
    rounded = scores.round(1)
    rounded[0, 0] += 0.013
    assert find_score_scale(rounded).step == pytest.approx(0.1)
    assert find_score_scale(np.vstack([scores, scores])).step == 0


@known_overestimate
def test_gaussian_fpir_is_within_twofold_of_target():
    thresholds = [
        forecast_row(matrix, 5000, 0.1)["threshold"] for matrix in simulate_matrices(3.5, 20)
    ]
    fpir = 1 - stats.norm.cdf(thresholds) ** 5000
    assert np.mean((fpir > 0.05) & (fpir < 0.2)) >= 0.8


def test_gaussian_intervals_cover_closed_form_threshold_and_fnir():
    size = 5000
    rows = pd.DataFrame([forecast_row(matrix, size, 0.1) for matrix in simulate_matrices(3.5, 20)])
    threshold = stats.norm.ppf(0.9 ** (1 / size))
    scores = np.linspace(threshold, 10, 10**4)
    fnir = 1 - np.trapezoid(stats.norm.pdf(scores, 3.5) * stats.norm.cdf(scores) ** size, scores)
    for name, expected in (("threshold", threshold), ("fnir", fnir)):
        assert (
            np.mean((rows[f"{name}_lower"] < expected) & (expected < rows[f"{name}_upper"])) >= 0.8
        )
    assert rows["fnir"].mean() == pytest.approx(fnir, abs=0.04)


def test_error_rates_match_closed_form_at_given_threshold():
    scores = rc.simulate.independent(1000, separation=5)
    rows = rc.forecast_error_rates(scores, 20_000, 4.5, rank=[1, 50]).table
    expected_fpir = 1 - stats.norm.cdf(4.5) ** 20_000
    assert np.all((rows["fpir_lower"] < expected_fpir) & (expected_fpir < rows["fpir_upper"]))
    assert rows["fnir"][1] == pytest.approx(np.mean(scores.to_matrix().diagonal() < 4.5), abs=1e-3)
    assert rows["fnir"][0] > rows["fnir"][1]


def test_permissive_threshold_leaves_rank_errors():
    row = rc.forecast_threshold(rc.simulate.independent(1000, 3), 5000, fpir=0.999).table.iloc[0]
    assert row["fnir"] == pytest.approx(1 - rc.simulate.true_rate(5000, 3), abs=0.04)


TRANSFORMS = {"probability": lambda s: special.expit(2 * (s - 2)), "odds": lambda s: np.exp(3 * s)}


def forecast_transformed(name, size, fpir):
    matrices = map(TRANSFORMS[name], simulate_matrices(5, 7))
    return pd.DataFrame([forecast_row(matrix, size, fpir) for matrix in matrices])


@pytest.mark.parametrize("name", ["odds", pytest.param("probability", marks=known_overestimate)])
def test_interval_covers_closed_form_threshold_after_monotone_transform(name):
    rows = forecast_transformed(name, 20_000, 0.01)
    expected = TRANSFORMS[name](stats.norm.ppf(0.99 ** (1 / 20_000)))
    assert (
        np.mean((rows["threshold_lower"] < expected) & (expected < rows["threshold_upper"])) > 0.8
    )


@known_overestimate
@pytest.mark.parametrize("name", TRANSFORMS)
def test_fpir_is_within_fourfold_after_monotone_transform(name):
    size, fpir = 20_000, 0.01
    lower, upper = TRANSFORMS[name](stats.norm.ppf((1 - fpir * np.array([4, 1 / 4])) ** (1 / size)))
    assert lower < forecast_transformed(name, size, fpir)["threshold"].median() < upper


def test_saturated_confidences_report_fpir_of_closed_form():
    size, underestimate_count = 30_000, 0
    for matrix in simulate_matrices(5, 15):
        row = forecast_row(special.expit(4 * (matrix - 3)).round(2), size)
        expected = 1 - stats.norm.cdf(3 + special.logit(row["threshold"] - 0.005) / 4) ** size
        assert row["threshold"] <= 1
        underestimate_count += row["fpir"] < expected / 2
    assert underestimate_count <= 3


def test_unattainable_target_has_note():
    matrix = special.expit(3 * (rc.simulate.independent(300).to_matrix() - 2)).round(2)
    result = rc.forecast_threshold(rc.ScoreSet.from_matrix(matrix), 30_000)
    assert result.table["threshold"][0] == 1
    assert "cannot be met" in repr(result)


def test_threshold_is_above_cutoff_that_few_non_mated_scores_pass():
    for matrix in simulate_matrices(5, 4):
        assert forecast_row((matrix + 10) * (matrix > 3.7), 30_000)["threshold"] > 13.7


def test_low_dimensional_cosines_match_closed_form():
    rng, size, rates = np.random.default_rng(0), 10_000, []
    for _ in range(7):
        gallery = rng.standard_normal((300, 4))
        probes = gallery + 0.02 * rng.standard_normal(gallery.shape)
        scores = rc.ScoreSet.from_embeddings(probes, gallery, metric="cosine")
        threshold = rc.forecast_threshold(scores, size, 0.1).table["threshold"][0]
        rates.append(1 - stats.beta.cdf((1 + threshold) / 2, 1.5, 1.5) ** size)
    assert 0.05 < np.median(rates) < 0.2


def test_non_mated_probes_narrow_threshold_and_leave_fnir():
    scores = rc.simulate.independent(1000, separation=9).take(gallery=slice(50))
    few, many = (
        rc.forecast_threshold(part, 50, 0.05).table.iloc[0]
        for part in (scores.take(probes=slice(50)), scores)
    )
    assert many["threshold"] == pytest.approx(stats.norm.ppf(0.95 ** (1 / 50)), abs=0.08)
    widths = [row["threshold_upper"] - row["threshold_lower"] for row in (few, many)]
    assert widths[1] < widths[0] / 3
    assert many["fnir"] == 0 < many["fnir_upper"]


def test_binary_decisions_get_accepting_threshold():
    assert forecast_row(np.eye(100), 5000)["threshold"] == 1


def test_several_targets_give_rows_of_single_targets():
    scores = rc.simulate.independent(100)
    expected = pd.concat(rc.forecast_threshold(scores, [500, 900], f).table for f in (0.1, 0.01))
    table = rc.forecast_threshold(scores, [500, 900], [0.1, 0.01]).table
    pd.testing.assert_frame_equal(table, expected.reset_index(drop=True))


def test_notes_report_requests_outside_validated_range():
    scores = rc.simulate.independent(300, separation=6)
    assert rc.forecast_threshold(scores, 5000).notes == ()
    assert "add distractors" in repr(rc.forecast_threshold(scores, 10**6, 0.01))
    assert "validated range" in repr(rc.forecast_threshold(scores, 5000, 0.001))


@pytest.mark.parametrize("fpir", [0, 1, 5, np.nan, "5%", 1e-12])
def test_invalid_fpir_raises(fpir):
    with pytest.raises(rc.InputError, match="`fpir` must be"):
        rc.forecast_threshold(rc.simulate.independent(50), 100, fpir)


@pytest.mark.parametrize("sign", [1, -1])
def test_printed_threshold_accepts_its_lattice_point(sign):
    matrix = sign * np.round(3 * rc.simulate.independent(100).to_matrix()) / 3
    result = rc.forecast_threshold(rc.ScoreSet.from_matrix(matrix), [3, 10, 30, 100])
    printed = [float(line.split()[1]) for line in repr(result).splitlines()[2:6]]
    assert np.all(sign * (result.table["threshold"] - printed) >= 0)


def test_figure_draws_table():
    result = rc.forecast_threshold(rc.simulate.independent(50), [1000, 100])
    line = rc.plots.thresholds(result).axes[0].lines[0]
    assert line.get_ydata().tolist() == result.table["threshold"][::-1].tolist()


def test_threshold_above_tied_single_precision_scores_rejects_them_when_printed():
    scores = rc.load_dataset("spelling/trigram", 300)
    for fpir in (0.05, 0.1, 0.2, 0.4):
        result = rc.forecast_threshold(scores, 300, fpir)
        printed = float(repr(result).splitlines()[2].split()[1])
        assert rc.open_set(scores, printed)["fpir"][0] <= fpir
