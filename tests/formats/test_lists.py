"""Truth files, top-k lists, ragged trials and all-against-all lists."""

import numpy as np
import pytest

import rankcast as rc

SCORES = [
    ("p1", "a", 9),
    ("p1", "b", 2),
    ("p1", "c", 1),
    ("p2", "a", 7),
    ("p2", "b", 6),
    ("p2", "c", 3),
]
FLIPPED = [(entry, probe, score) for probe, entry, score in SCORES]
PAIRS = [("p1", "a"), ("p2", "b")]
TRIALS = [(g, p, "target" if (p, g) in PAIRS else "nontarget") for p, g, _ in SCORES]
TRUTHS = {
    "pairs": PAIRS,
    "named pairs": [("Gallery", "Probe"), *(pair[::-1] for pair in PAIRS)],
    "pairs under a title": [("true", "pairs"), *PAIRS],
    "Kaldi": TRIALS,
    "VoxCeleb": [(int(label == "target"), g, p) for g, p, label in TRIALS],
    "TREC": [(p, 0, g, 2) for p, g in PAIRS],
}


@pytest.mark.parametrize("truth", TRUTHS)
@pytest.mark.parametrize("rows", [SCORES, FLIPPED], ids=["probe first", "gallery first"])
def test_truth_file_determines_mates_and_id_order(rows, truth, write_file):
    scores = rc.read_scores(write_file(rows), write_file(TRUTHS[truth], "truth"))
    assert list(scores.probe_names) == ["p1", "p2"]
    assert list(rc.cmc(scores)) == [0.5, 1, 1]
    assert f"The {'probe' if rows is SCORES else 'gallery'} id comes first" in scores.notes[1]


def test_where_both_sides_share_names_the_layout_or_the_option_gives_the_order(write_file):
    path = write_file([("a", "a", 5), ("a", "b", 1), ("b", "a", 7), ("b", "b", 9)])
    pairs, trials = (
        write_file("a a\nb b\n", "pairs"),
        write_file("a a target\nb b target\n", "trials"),
    )
    assert rc.read_scores(path, pairs).to_matrix()[0, 1] == 1
    assert rc.read_scores(path, trials).to_matrix()[0, 1] == 7
    assert rc.read_scores(path, trials, id_order="probe-first").to_matrix()[0, 1] == 1
    assert rc.read_scores(path, pairs, format="kaldi").to_matrix()[0, 1] == 7


def test_truth_keeps_unscored_mates_and_leaves_other_probes_non_mated(write_file):
    truth = write_file([("p1", "a"), ("p3", "c"), ("p4", "d")], "truth")
    scores = rc.read_scores(write_file(SCORES), truth)
    assert list(scores.is_mated) == [True, False, True, True]
    assert rc.cmc(scores).iloc[-1] == pytest.approx(1 / 3)


def test_probes_several_mates_are_one_subject_unless_others_disagree(write_file):
    joined = rc.read_scores(
        write_file(SCORES), write_file([("p1", "a"), ("p2", "b"), ("p2", "c")], "truth")
    )
    assert joined.gallery_size == 2
    with pytest.raises(rc.InputError, match='line 2: probe "p1" against "b" is not a mated pair'):
        rc.read_scores(write_file(SCORES), write_file([*PAIRS, ("p2", "a")], "truth"))


def test_truth_file_for_other_scores_raises(write_file):
    with pytest.raises(rc.InputError, match="truth does not fit"):
        rc.read_scores(write_file(SCORES), write_file("x y\nz w\n", "truth"))


def test_matrix_of_sample_names_takes_a_truth_file(write_file):
    scores = rc.read_scores(write_file(",a,b,c\np1,9,2,1\np2,7,6,3\n"), write_file(PAIRS, "truth"))
    assert list(rc.cmc(scores)) == [0.5, 1, 1]


def test_column_can_mark_the_mates_and_options_can_name_the_columns(write_file):
    rows = [(p, g, score, (p, g) in PAIRS) for p, g, score in SCORES]
    named = rc.read_scores(write_file([("query", "doc_id", "sim", "is_match"), *rows]))
    columns = {"probe": "u", "gallery": 2, "score": "W", "label": "x"}
    chosen = rc.read_scores(write_file([tuple("uvwx"), *rows]), columns=columns)
    assert list(rc.cmc(named)) == list(rc.cmc(chosen)) == [0.5, 1, 1]


def test_scores_with_no_mates_are_read_but_not_evaluated(write_file):
    scores = rc.read_scores(write_file(SCORES + SCORES[:2]))
    assert scores.to_matrix().tolist() == [[9, 2, 1], [7, 6, 3]]
    with pytest.raises(rc.InputError, match="no probe has a mate"):
        rc.cmc(scores)


def test_sample_names_may_start_afresh_in_each_subject(write_file):
    rows = [
        (g, p, n, (g == p) + n / 9 + ord(p) / 999) for p in "abc" for n in (1, 2) for g in "abc"
    ]
    assert list(rc.read_scores(write_file(rows)).probe_ids) == list("aabbcc")


def simulate_matrix(probes=100, gallery=400, separation=2.0, seed=0, draw="normal"):
    noise = getattr(np.random.default_rng(seed), draw)(size=(probes, gallery))
    return noise + separation * np.eye(probes, gallery)


def list_comparisons(matrix, kept):
    return [(f"s{i}", f"s{j}", matrix[i, j]) for i, row in enumerate(kept) for j in row]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("k", [1, 2, 10])
def test_top_k_list_gives_the_full_matrixs_ranks_up_to_k_and_no_more(k, sign, write_file):
    matrix = simulate_matrix()
    rows = list_comparisons(sign * matrix, np.argsort(-matrix)[:, :k])
    options = {"higher_is_better": sign > 0, "top_k": 1} if k == 1 else {}
    scores = rc.read_scores(write_file(rows), closed_set=True, **options)
    ranks = 1 + (matrix > np.diag(matrix)[:, None]).sum(axis=1)
    assert list(rc.cmc(scores)) == pytest.approx([np.mean(ranks <= r + 1) for r in range(k)])
    with pytest.raises(rc.InputError, match=f"top {k}"):
        rc.equal_error_rate(scores)
    assert rc.read_scores(write_file(rows), top_k=0).top_k is None


def test_unlisted_trec_mate_is_a_false_negative(write_file):
    run = [(q, "Q0", d, r, 10 - r, "run") for q in ("q1", "q2") for r, d in enumerate("ab", 1)]
    scores = rc.read_scores(write_file(run), write_file("q1 0 b 1\nq2 0 z 1\n", "qrels"))
    assert list(rc.cmc(scores)) == [0, 0.5]


def test_unjudged_trec_query_is_non_mated(write_file):
    run = [(q, "Q0", d, 1, 0.5, "run") for q, d in (("q1", "a"), ("q2", "b"))]
    assert list(rc.cmc(rc.read_scores(write_file(run), write_file("q1 0 a 1\n", "qrels")))) == [1]


def test_template_list_determines_only_its_subject_ranks(write_file):
    rows = [
        ("a", "a1", "b", "p", 9),
        ("a", "a2", "b", "p", 8),
        ("b", "b1", "c", "q", 5),
        ("c", "c1", "c", "q", 7),
    ]
    assert rc.read_scores(write_file(rows), top_k=2).top_k == 1


RAGGED = {
    "random gaps": lambda rng, i: np.flatnonzero(rng.random(400) < 0.2),
    "a lexicon of one size": lambda rng, i: rng.choice(np.delete(np.arange(400), i), 29, False),
    "a few gaps each": lambda rng, i: rng.choice(np.delete(np.arange(400), i), 390, False),
    "two groups": lambda rng, i: np.arange(i % 2, 400, 2),
}


@pytest.mark.parametrize("design", RAGGED)
def test_ragged_trials_are_not_taken_for_a_top_k_list(design, write_file):
    matrix, rng = simulate_matrix(separation=4), np.random.default_rng(1)
    kept = [np.union1d(RAGGED[design](rng, i), [i]) for i in range(len(matrix))]
    path = write_file(list_comparisons(matrix, kept))
    assert rc.read_scores(path).top_k is None
    scores = rc.read_scores(path, coverage="full")
    assert rc.cmc(scores)[1] == pytest.approx(
        np.mean([k[matrix[i, k].argmax()] == i for i, k in enumerate(kept)])
    )


def test_sparse_list_behaves_like_its_matrix(write_file):
    matrix, rng = simulate_matrix(), np.random.default_rng(2)
    kept = [np.union1d(rng.choice(400, 2 + i % 9), [i]) for i in range(len(matrix))]
    scores = rc.read_scores(write_file(list_comparisons(matrix, kept)), coverage="full")
    dense = scores.to_matrix()
    assert np.nansum(dense) == pytest.approx(sum(matrix[i, k].sum() for i, k in enumerate(kept)))
    rows, columns = [7, 3, 3, 90], np.arange(dense.shape[1])[::-2]
    np.testing.assert_array_equal(scores.take(rows, columns).to_matrix(), dense[rows][:, columns])


@pytest.mark.parametrize("kept", ["all", "without self", "each pair once", "nearest"])
@pytest.mark.parametrize("mates", ["ids", "truth"])
def test_in_an_all_against_all_list_no_sample_matches_itself(kept, mates, write_file):
    subjects = np.repeat(np.arange(8), 2)
    points = np.random.default_rng(0).normal(size=(16, 2)) + subjects[:, None]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    keep = {
        "all": lambda i, j: True,
        "without self": lambda i, j: i != j,
        "each pair once": lambda i, j: i < j,
        "nearest": lambda i, j: j in np.argsort(distances[i])[:6],
    }[kept]
    pairs = [(i, j) for i in range(16) for j in range(16) if keep(i, j)]
    if mates == "ids":
        files = [
            write_file(
                [(f"s{j // 2}", f"n{j}", f"s{i // 2}", f"n{i}", distances[i, j]) for i, j in pairs]
            )
        ]
    else:
        files = [write_file([(f"n{i}", f"n{j}", distances[i, j]) for i, j in pairs])]
        files.append(write_file([(f"n{i}", f"n{i ^ 1}") for i in range(16)], "truth"))
    nearest = np.argsort(distances)[:, 1]
    scores = rc.read_scores(*files, higher_is_better=False, top_k=6 if kept == "nearest" else None)
    assert rc.cmc(scores)[1] == np.mean(subjects[nearest] == subjects)
    assert bool(scores.top_k) == (kept == "nearest")
