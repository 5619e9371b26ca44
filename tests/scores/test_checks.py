"""The validation stage: each fault raises or is resolved, and similar valid input passes."""

import numpy as np
import pytest

import rankcast as rc

SIZE = 100


@pytest.fixture
def matrix():
    return np.random.default_rng(0).normal(10, size=(SIZE, SIZE)) + 3 * np.eye(SIZE)


def compute_rank_one_rate(similarities):
    similarities = np.nan_to_num(similarities, nan=-np.inf)
    return np.mean(similarities.argmax(axis=1) == np.arange(len(similarities)))


FAILURES = {
    "scattered": np.random.default_rng(1).random((SIZE, SIZE)) < 0.02,
    "column": np.s_[:, 7],
    "row": np.s_[7],
    "cell": np.s_[3, 7],
}


@pytest.mark.parametrize("cells", FAILURES)
@pytest.mark.parametrize(("sign", "code"), [(1, 999), (1, 100), (-1, 0)])
def test_constant_beyond_the_best_score_raises(matrix, cells, sign, code):
    coded = matrix.copy() if sign > 0 else 25 - matrix
    coded[FAILURES[cells]], matrix[FAILURES[cells]] = code, np.nan
    with pytest.raises(rc.InputError, match=f"`missing_value={code}`"):
        rc.ScoreSet.from_matrix(coded)
    scores = rc.ScoreSet.from_matrix(coded, missing_value=code)
    assert rc.cmc(scores)[1] == pytest.approx(compute_rank_one_rate(matrix))
    assert rc.ScoreSet.from_matrix(coded, missing_value="none").missing_values == ()


@pytest.mark.parametrize("cells", FAILURES)
@pytest.mark.parametrize(("sign", "code"), [(1, -1), (-1, -1), (1, -999.5), (-1, 9999)])
def test_negative_or_far_worst_constant_is_missing(matrix, cells, sign, code):
    if cells == "cell":
        code = round(code)  # one non-integer outlier may be a real score
    matrix = matrix if sign > 0 else 25 - matrix
    coded = matrix.copy()
    coded[FAILURES[cells]], matrix[FAILURES[cells]] = code, np.nan
    scores, expected = map(rc.ScoreSet.from_matrix, (coded, matrix))
    assert scores.missing_values == (code,)
    assert np.array_equal(scores.to_similarities(), expected.to_similarities())


@pytest.mark.parametrize("cells", [np.s_[7], np.s_[::10], np.s_[:, ::10]])
@pytest.mark.parametrize(
    ("transform", "code"),
    [
        (lambda z: z / 6, 0),
        (lambda z: 1 - z / 6, 1),
        (lambda z: 1 - z / 6, 2),
        (lambda z: np.round(40 + 8 * z), 0),
    ],
    ids=["cosine", "cosine distance", "maximum distance", "integer"],
)
def test_constant_of_failed_samples_is_missing(matrix, cells, transform, code):
    coded, expected = transform(matrix - 10), transform(matrix - 10)
    coded[cells], expected[cells] = code, np.nan
    scores = rc.ScoreSet.from_matrix(coded)
    assert scores.missing_values == (code,)
    assert rc.equal_error_rate(scores) == rc.equal_error_rate(rc.ScoreSet.from_matrix(expected))


@pytest.mark.parametrize("cutoff", [8, 9.5, 12])
@pytest.mark.parametrize("separation", [1, 3])
def test_constant_below_a_cutoff_is_a_score(matrix, cutoff, separation):
    matrix += (separation - 3) * np.eye(SIZE)
    values = np.where(matrix > cutoff, matrix, cutoff - 1)
    assert rc.ScoreSet.from_matrix(values).missing_values == ()


def test_far_filler_is_not_reported_as_self_comparison(matrix):
    distances = np.where(matrix > 11, 1 - matrix / 20, 999)
    expected = np.mean((matrix.argmax(axis=1) == np.arange(SIZE)) & (matrix.diagonal() > 11))
    assert rc.cmc(rc.ScoreSet.from_matrix(distances), ties="lose")[1] == pytest.approx(expected)


@pytest.mark.parametrize("template_count", [1, 8])
def test_placeholder_id_with_few_templates_raises(matrix, template_count):
    values = matrix[:, : 70 + template_count].copy()
    values[70:] = np.random.default_rng(1).normal(10, size=(30, values.shape[1]))
    probe_ids = np.r_[:70, [-1] * 30]
    ids = probe_ids, probe_ids[: values.shape[1]]
    with pytest.raises(rc.InputError, match='`placeholder_id="-1"`'):
        rc.ScoreSet.from_matrix(values, *ids)
    scores = rc.ScoreSet.from_matrix(values, *ids, placeholder_id="-1")
    assert rc.cmc(scores)[1] == pytest.approx(compute_rank_one_rate(values[:70]))
    values[70:, 70:] += 3  # a real subject with many samples
    assert rc.ScoreSet.from_matrix(values, *ids).is_mated.all()


@pytest.mark.parametrize("identical_count", [14, 70])
def test_probes_that_equal_their_only_template_are_mates(matrix, identical_count):
    similarities = matrix / 20
    similarities[np.diag_indices(identical_count)] = 1
    scores = rc.ScoreSet.from_matrix(similarities)
    assert rc.cmc(scores)[1] == pytest.approx(compute_rank_one_rate(similarities))
    np.fill_diagonal(similarities, 1)
    with pytest.raises(rc.InputError, match="`all_against_all=True`"):
        rc.ScoreSet.from_matrix(similarities)


def test_bound_that_non_mates_also_reach_is_not_a_self_comparison(matrix):
    confidences = np.where(matrix > 12.3, 1, matrix / 20)
    np.fill_diagonal(confidences, 1)
    expected = np.mean(1 / np.sum(confidences == 1, axis=1))
    assert rc.cmc(rc.ScoreSet.from_matrix(confidences))[1] == pytest.approx(expected)


def test_declared_value_does_not_hide_other_codes(matrix):
    distances = 25 - matrix
    distances[0, 1:4] = -1, -2, 500.5
    assert rc.ScoreSet.from_matrix(distances, missing_value=500.5).missing_values == (-2, -1, 500.5)


@pytest.mark.parametrize(
    "transform",
    [
        lambda z: np.exp(6 * z),
        lambda z: np.exp(6 * z).astype(np.float32),
        lambda z: z.clip(max=2),
        lambda z: z.clip(min=0),
        lambda z: np.round(1 / (1 + np.exp(6 - 4 * z)), 2),
        lambda z: np.round(np.exp(1.5 * z)),
        lambda z: -np.round(np.exp(1.5 * z)),
        np.round,
        lambda z: -np.round(z),
    ],
)
def test_heavy_tails_saturation_and_rounding_are_not_failure_codes(matrix, transform):
    assert rc.ScoreSet.from_matrix(transform(matrix - 10)).missing_values == ()


@pytest.mark.parametrize("column", ["row maximum", "quality", "threshold"])
def test_column_that_outranks_mates_raises(matrix, column):
    values = {
        "row maximum": matrix.max(axis=1),
        "quality": np.random.default_rng(1).uniform(12, 16, SIZE),
        "threshold": np.full(SIZE, 12.5),
    }
    arguments = np.c_[matrix, values[column]], range(SIZE), [*range(SIZE), "extra"]
    with pytest.raises(rc.InputError, match='column "extra"'):
        rc.ScoreSet.from_matrix(*arguments)
    assert rc.ScoreSet.from_matrix(*arguments, validate=False).gallery_size == SIZE + 1


@pytest.mark.parametrize("probe_count", [60, SIZE])
def test_placeholder_id_raises_until_it_is_declared(matrix, probe_count):
    matrix[60:, 60:] -= 3 * np.eye(40)
    ids = [*range(60), *["unknown"] * 40]
    arguments = matrix[:probe_count], ids[:probe_count], ids
    with pytest.raises(rc.InputError, match='`placeholder_id="unknown"`'):
        rc.ScoreSet.from_matrix(*arguments)
    scores = rc.ScoreSet.from_matrix(*arguments, placeholder_id="unknown")
    assert (scores.gallery_size, scores.is_mated.sum()) == (SIZE, 60)
    assert rc.cmc(scores)[1] == pytest.approx(compute_rank_one_rate(matrix[:60]))


class TestSelfComparisons:
    ids = np.repeat(np.arange(30), 3)
    names = np.array([f"image-{index}" for index in range(90)])
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(30, 16))[ids] + rng.normal(size=(90, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T

    def compute_expected_rate(self, matrix, rows):
        best = np.where(np.eye(90), -np.inf, matrix).argmax(axis=1)
        return pytest.approx(np.mean((self.ids[best] == self.ids)[rows]))

    def test_nearly_symmetric_matrix_leaves_its_diagonal_out(self):
        matrix = self.cosines + np.random.default_rng(1).normal(0, 0.02, (90, 90))
        matrix += np.diag(np.linspace(0, 2, 90))
        scores = rc.ScoreSet.from_matrix(matrix, self.ids)
        assert rc.cmc(scores)[1] == self.compute_expected_rate(matrix, np.s_[:])

    def test_equal_sample_names_are_left_out(self):
        names = {"probe_names": self.names[::3], "gallery_names": self.names}
        scores = rc.ScoreSet.from_matrix(self.cosines[::3], self.ids[::3], self.ids, **names)
        assert rc.cmc(scores)[1] == self.compute_expected_rate(self.cosines, np.s_[::3])

    def test_list_of_unordered_pairs_is_mirrored(self):
        rows, columns = np.triu_indices(90, 1)
        scores = rc.ScoreSet.from_pairs(
            self.cosines[rows, columns], rows, columns - 1, self.ids[:-1], self.ids[1:],
            probe_names=self.names[:-1], gallery_names=self.names[1:],
        )  # fmt: skip
        assert rc.cmc(scores)[1] == self.compute_expected_rate(self.cosines, np.s_[:])

    @pytest.mark.parametrize("source", ["matrix", "cosine", "euclidean"])
    def test_unnamed_probes_in_the_gallery_raise_until_declared(self, source):
        def build(**options):
            ids = self.ids[::3], self.ids
            if source == "matrix":
                return rc.ScoreSet.from_matrix(self.cosines[::3], *ids, **options)
            vectors = self.vectors[::3], self.vectors
            return rc.ScoreSet.from_embeddings(*vectors, *ids, metric=source, **options)

        with pytest.raises(rc.InputError, match="`all_against_all=True`"):
            build()
        expected = self.compute_expected_rate(self.cosines, np.s_[::3])
        assert rc.cmc(build(all_against_all=True))[1] == expected
        assert rc.cmc(build(all_against_all=False))[1] == 1

    def test_some_probes_in_the_gallery_raise(self):
        probes = np.r_[self.vectors[:36:3], self.vectors[37::3] + 0.3]
        with pytest.raises(rc.InputError, match="40% of the probes"):
            rc.ScoreSet.from_embeddings(probes, self.vectors, self.ids[::3], self.ids)

    def test_symmetric_matrix_of_sample_names_raises(self):
        with pytest.raises(rc.InputError, match="compared with themselves"):
            rc.ScoreSet.from_matrix(50 * self.cosines, self.names)

    def test_separate_sessions_with_equal_names_are_mates(self):
        probes = self.vectors[np.arange(90) // 3 * 3 + [1, 2, 0] * 30]
        probes = probes + np.random.default_rng(1).normal(0, 0.3, probes.shape)
        names = {"probe_names": self.names, "gallery_names": self.names}
        scores = rc.ScoreSet.from_embeddings(probes, self.vectors, self.ids, self.ids, **names)
        assert np.all(scores.self_columns == -1)
