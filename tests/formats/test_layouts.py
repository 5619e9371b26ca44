"""Layouts and columns that change a rate, against rates that NumPy computes from the matrix."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import rankcast as rc
from rankcast.formats import read_metadata
from rankcast.formats.ids import canonicalize_id
from rankcast.metrics import summarize_scores

SIZE = 40
RNG = np.random.default_rng(0)
MATRIX = RNG.normal(size=(SIZE, SIZE)) + 2.5 * np.eye(SIZE)
IDS = np.array([f"s{index:03}" for index in range(SIZE)])
IS_MATED = np.eye(SIZE, dtype=bool)
RATE = np.mean(MATRIX.argmax(axis=1) == np.arange(SIZE))
FRAME = pd.DataFrame(MATRIX, IDS, IDS)
LIST = FRAME.rename_axis(index="probe", columns="candidate").stack().reset_index(name="score")
IS_TRIAL = IS_MATED | (RNG.random(MATRIX.shape) < 0.2)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scores.csv"


def read_rate(*paths, **options):
    return rc.cmc(rc.read_scores(*paths, **options))[1]


def compute_eer(mated, non_mated):
    """Return the mean of FMR and FNMR at the threshold where they are closest."""
    thresholds = np.r_[mated, non_mated][:, None]
    fmr, fnmr = (non_mated >= thresholds).mean(axis=1), (mated < thresholds).mean(axis=1)
    return (fmr + fnmr)[np.abs(fmr - fnmr).argmin()] / 2


TRIAL_EER = pytest.approx(compute_eer(MATRIX[IS_MATED], MATRIX[IS_TRIAL & ~IS_MATED]), abs=0.01)


def list_trials(mask):
    """Return (enrolment id, test id, score, is_mated) for each pair in `mask`."""
    return [(f"e{j}", f"t{i}", MATRIX[i, j], i == j) for i, j in np.argwhere(mask)]


TRIAL_LAYOUTS = {
    "WeSpeaker": lambda e, t, score, mated: (e, t, score, "target" if mated else "nontarget"),
    "SpeechBrain": lambda e, t, score, mated: (e, t, int(mated), score),
    "label first": lambda e, t, score, mated: (int(mated), e, t, score),
}


@pytest.mark.parametrize("layout", TRIAL_LAYOUTS.values(), ids=TRIAL_LAYOUTS)
def test_trial_list_has_the_enrolment_id_first(layout, write_file):
    assert np.mean(MATRIX.argmax(axis=0) == np.arange(SIZE)) != RATE
    complete = write_file([layout(*trial) for trial in list_trials(np.ones_like(IS_MATED))])
    assert read_rate(complete) == pytest.approx(RATE)
    sampled = rc.read_scores(write_file([layout(*trial) for trial in list_trials(IS_TRIAL)]))
    assert rc.equal_error_rate(sampled) == TRIAL_EER
    with pytest.raises(rc.InputError, match="sampled pairs"):
        rc.forecast(sampled, gallery_sizes=[1000])


def test_trials_between_one_set_of_recordings_count_every_comparison(write_file):
    pairs = RNG.permutation(np.argwhere(np.triu(np.ones((SIZE, SIZE)), 1)))[:400]
    is_mated = pairs[:, 0] // 5 == pairs[:, 1] // 5
    scores = RNG.normal(size=len(pairs)) + 2 * is_mated
    rows = [(f"u{i}.wav", f"u{j}.wav", s) for (i, j), s in zip(pairs, scores, strict=True)]
    key = [(int(mated), *row[:2]) for row, mated in zip(rows, is_mated, strict=True)]
    read = rc.read_scores(write_file(rows), write_file(key, "key"))
    expected = compute_eer(scores[is_mated], scores[~is_mated])
    assert rc.equal_error_rate(read) == pytest.approx(expected, abs=0.015)


def test_sre_key_distinguishes_channels_and_selects_trials(write_file):
    def format_row(enrolment, test, *cells):
        index = int(test[1:])
        return "\t".join(map(str, (enrolment, f"t{index // 2}", "ab"[index % 2], *cells))) + "\n"

    output = "".join(format_row(*trial[:3]) for trial in list_trials(np.ones_like(IS_MATED)))
    labels = {True: "target", False: "nontarget"}
    key = "".join(format_row(e, t, labels[mated], "Y") for e, t, _, mated in list_trials(IS_TRIAL))
    scores = rc.read_scores(
        write_file("modelid\tsegmentid\tside\tLLR\n" + output),
        write_file("modelid\tsegmentid\tside\ttargettype\tphone_num_match\n" + key, "key.tsv"),
    )
    assert scores.probe_count == SIZE
    assert rc.equal_error_rate(scores) == TRIAL_EER


def test_mated_trial_with_no_score_is_a_failure(write_file):
    trials = list_trials(IS_TRIAL)
    key = write_file(
        [(e, t, "target" if mated else "nontarget") for e, t, _, mated in trials], "key"
    )
    scores = write_file([trial[:3] for trial in trials if trial[:2] != ("e3", "t3")])
    assert summarize_scores(rc.read_scores(scores, key)).missing_mates == 1


def write_labelled_scores(path, mated, non_mated):
    np.savetxt(
        path, np.c_[np.r_[np.ones_like(mated), -np.ones_like(non_mated)], [*mated, *non_mated]]
    )


def write_labelled_frame(path, mated, non_mated):
    labels = np.repeat(["genuine", "impostor"], [len(mated), len(non_mated)])
    pd.DataFrame({"score": np.r_[mated, non_mated], "label": labels}).to_csv(path)


def write_two_files(path, mated, non_mated):
    np.savetxt(path, mated, "%.6f")
    np.savetxt(path.with_name("impostor.txt"), non_mated, "%.6f")
    return {"non_mated": path.with_name("impostor.txt")}


def write_two_arrays(path, mated, non_mated):
    with open(path, "wb") as file:
        np.savez(file, genuine=mated, impostor=non_mated)


def write_two_columns(path, mated, non_mated):
    pd.DataFrame({"genuine": pd.Series(mated), "impostor": pd.Series(non_mated)}).to_csv(path)


@pytest.mark.parametrize(
    "write_scores",
    [
        write_labelled_scores,
        write_labelled_frame,
        write_two_files,
        write_two_arrays,
        write_two_columns,
    ],
)
def test_scores_without_ids_give_only_verification_metrics(write_scores, path):
    options = write_scores(path, MATRIX[IS_MATED], MATRIX[IS_TRIAL & ~IS_MATED]) or {}
    scores = rc.read_scores(path, **options)
    assert rc.equal_error_rate(scores) == TRIAL_EER
    with pytest.raises(rc.InputError, match="no subject ids"):
        rc.cmc(scores)


@pytest.mark.parametrize(
    ("column", "bona_fide", "attack"),
    [("probe_attack_type", "", "print"), ("is_spoof", 0, 1), ("is_live", True, False)],
)
def test_attack_rows_are_left_out(column, bona_fide, attack, path):
    genuine = LIST.assign(probe_subject=LIST.probe, **{column: bona_fide})
    attacks = genuine[IS_MATED.ravel()].assign(probe=IDS + "x", score=9.0, **{column: attack})
    pd.concat([genuine, attacks]).to_csv(path, index=False)
    assert read_rate(path) == pytest.approx(RATE)


@pytest.mark.parametrize("is_match", [MATRIX > 2, MATRIX.max(axis=1)[:, None] == MATRIX])
def test_decision_column_raises_until_it_is_ignored(is_match, path):
    LIST.assign(is_match=is_match.ravel()).to_csv(path, index=False)
    with pytest.raises(rc.InputError, match='"is_match" contradicts the ids'):
        rc.read_scores(path)
    assert read_rate(path, ignore_columns=["is_match"]) == pytest.approx(RATE)


@pytest.mark.parametrize("name", ["age", "best_score"])
@pytest.mark.parametrize("position", [0, SIZE])
def test_extra_matrix_column_raises_until_it_is_ignored(name, position, path):
    frame = FRAME.copy()
    frame.insert(position, name, RNG.random(SIZE))
    frame.to_csv(path)
    with pytest.raises(rc.InputError, match=f'"{name}" .*`ignore_columns`'):
        rc.read_scores(path)
    assert read_rate(path, ignore_columns=name) == pytest.approx(RATE)


def test_column_named_max_is_dropped_only_if_it_is_the_maximum(path):
    frame = FRAME.set_axis(IDS, axis=0).iloc[:3, :4].set_axis(["Ana", "Bob", "Cy", "Max"], axis=1)
    frame = frame.set_axis(["Ana", "Bob", "Cy"])
    frame.to_csv(path)
    assert rc.read_scores(path).gallery_size == 4
    frame.assign(Max=frame.iloc[:, :3].max(axis=1)).to_csv(path)
    assert rc.read_scores(path).gallery_size == 3


def test_corner_cell_can_put_the_gallery_in_rows(path):
    for corner in "gallery\\probe", "model \\ test":
        FRAME.T.rename_axis(corner).to_csv(path)
        assert read_rate(path) == pytest.approx(RATE)
    FRAME.T.rename_axis("Gallery ID").to_csv(path)
    with pytest.raises(rc.InputError, match="`transpose=True`"):
        rc.read_scores(path)
    assert read_rate(path, transpose=True) == pytest.approx(RATE)


@pytest.mark.parametrize("respell", [lambda i: f"s{i}", lambda i: f"s_{i:03}"])
def test_respelt_ids_raise_among_non_mated_probes(respell, path):
    FRAME.set_axis([*map(respell, range(SIZE - 5)), *"vwxyz"]).to_csv(path)
    with pytest.raises(rc.InputError, match="is not in the gallery, but"):
        rc.read_scores(path)


@pytest.mark.parametrize("container", ["torchreid", "MATLAB features", "table"])
def test_reid_files_follow_the_market_protocol(container, tmp_path):
    subjects, cameras = np.repeat(np.arange(12), 3), np.tile(np.arange(3), 12)
    gallery = RNG.normal(size=(12, 6))[subjects] + RNG.normal(size=(36, 6))
    gallery /= np.linalg.norm(gallery, axis=1, keepdims=True)
    probes = gallery[::3] + 0.05 * RNG.normal(size=(12, 6))
    distances = 1 - probes @ gallery.T / np.linalg.norm(probes, axis=1, keepdims=True)
    is_excluded = (subjects[::3, None] == subjects) & (cameras == 0)
    expected = np.mean(
        subjects[np.where(is_excluded, 9, distances).argmin(axis=1)] == subjects[::3]
    )
    path, junk_subjects, junk_cameras = tmp_path / "reid", np.r_[subjects, -1], np.r_[cameras, 1]
    with open(path, "wb") as file:
        if container == "torchreid":
            ids = {"q_pids": subjects[::3], "g_pids": junk_subjects}
            ids |= {"q_camids": cameras[::3], "g_camids": junk_cameras}
            np.savez(file, distmat=np.c_[distances, np.zeros(12)], **ids)
        elif container == "MATLAB features":
            arrays = {"query_f": probes, "query_label": subjects[::3], "query_cam": cameras[::3]}
            arrays |= {"gallery_f": np.r_[gallery, probes[:1]], "gallery_label": junk_subjects}
            savemat(file, arrays | {"gallery_cam": junk_cameras})
        else:
            pd.DataFrame(np.r_[probes, gallery]).add_prefix("f").assign(
                pid=np.r_[subjects[::3], subjects],
                camid=np.r_[cameras[::3], cameras],
                split=np.repeat(["query", "gallery"], [12, 36]),
            ).to_csv(file, index=False)
    assert expected < 1
    assert read_rate(path) == pytest.approx(expected)


def test_unknown_array_with_an_entry_per_sample_raises_until_it_is_ignored(tmp_path):
    np.savez(tmp_path / "scores.npz", scores=MATRIX, labels=IDS, is_valid=np.ones(SIZE), seed=1)
    with pytest.raises(rc.InputError, match='"is_valid"'):
        rc.read_scores(tmp_path / "scores.npz")
    assert read_rate(tmp_path / "scores.npz", ignore_columns=["is_valid"]) == pytest.approx(RATE)


def test_status_column_raises_unless_its_failures_have_no_score(path):
    frame = LIST.assign(status=np.where(LIST.index % 97 == 5, "timeout", "ok"))
    frame.to_csv(path)
    with pytest.raises(rc.InputError, match='"status" may mark failures'):
        rc.read_scores(path)
    frame.assign(score=frame.score.where(frame.status == "ok")).to_csv(path)
    assert np.isnan(rc.read_scores(path).to_matrix()).sum() == np.sum(frame.status != "ok")


def test_sampled_trials_may_repeat_a_pair_of_subjects(path):
    rows, columns = np.nonzero(
        IS_TRIAL & (IS_MATED | (np.arange(SIZE) % 5 != np.arange(SIZE)[:, None] % 5))
    )
    scores = MATRIX[rows, columns]
    pd.DataFrame({"a": IDS[rows % 5], "b": IDS[columns % 5], "score": scores}).to_csv(path)
    with pytest.raises(rc.InputError, match='`coverage="sampled"`'):
        rc.read_scores(path)
    expected = compute_eer(scores[rows == columns], scores[rows != columns])
    read = rc.read_scores(path, coverage="sampled")
    assert rc.equal_error_rate(read) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("marker", [999, "FTA", np.inf])
def test_missing_value_never_wins(marker, path):
    is_failed = RNG.random(MATRIX.shape) < 0.03
    FRAME.astype(object).mask(is_failed, marker).to_csv(path)
    expected = np.mean(np.where(is_failed, -np.inf, MATRIX).argmax(axis=1) == np.arange(SIZE))
    assert read_rate(path, missing_value=marker) == pytest.approx(expected)


NAMES = st.text("abXY019_", min_size=1, max_size=4).map("n{}".format) | st.sampled_from(
    ["Max", "NA", "score", "7", "1e5"]
)


@settings(max_examples=20)
@given(st.data(), st.sampled_from(["matrix", "list", "top 3"]))
def test_renaming_subjects_and_reordering_rows_changes_no_rate(tmp_path_factory, data, layout):
    names = data.draw(st.lists(NAMES, min_size=6, max_size=6, unique_by=canonicalize_id))
    matrix = MATRIX[:6, :6] - np.eye(6)
    frame = pd.DataFrame(matrix, names, names)
    if layout != "matrix":
        frame = frame.rename_axis(index="probe", columns="candidate")
        frame = frame.stack().reset_index(name="score")
    if layout == "top 3":
        frame = frame.assign(rank=frame.groupby("probe").score.rank(ascending=False))
        frame = frame.query("rank <= 3")
    path = tmp_path_factory.mktemp("order") / "scores.csv"
    frame.iloc[data.draw(st.permutations(range(len(frame))))].to_csv(path)
    ranks = 1 + (matrix > matrix.diagonal()[:, None]).sum(axis=1)
    rates = rc.cmc(rc.read_scores(path, closed_set=True))
    assert list(rates[:3]) == pytest.approx([np.mean(ranks <= rank) for rank in (1, 2, 3)])


@pytest.mark.parametrize("spelling", ["S001", "s001.", "ｓ001"])
def test_second_spelling_of_a_subject_raises(spelling, path):
    lists = LIST.assign(rank=LIST.groupby("probe").score.rank(ascending=False)).query("rank <= 5")
    lists.loc[lists.index[lists.candidate == "s001"][0], "candidate"] = spelling
    vectors = FRAME.add_prefix("dim_").assign(subject=[spelling, *["s001"] * (SIZE - 1)])
    for frame, options in (lists, {}), (vectors, {"metric": "dot"}):
        frame.to_csv(path, index=False)
        with pytest.raises(rc.InputError, match="seem to be one id"):
            rc.read_scores(path, **options)


def test_read_metadata_maps_ids_to_labels(write_file):
    path = write_file("Sex;Subject ID\nf;007\nF;7\n;8\nm;9\nm;9\n")
    assert read_metadata(path, by="sex").to_dict() == {"007": "f", "7": "f", "9": "m"}
    with pytest.raises(rc.InputError, match='line 3: subject "1" has both'):
        read_metadata(write_file("subject,sex\n1,f\n1,m\n"), by="sex")


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}])
def test_vectors_in_text_cells_are_named_in_the_error(options, path):
    path.write_text('subject,embedding\nana,"[0.9, 0.1]"\nana,"[0.8, 0.3]"\ndee,"[0.1, 0.9]"\n')
    with pytest.raises(rc.InputError, match="a column for each dimension"):
        rc.read_scores(path, **options)
