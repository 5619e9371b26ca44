import functools
import http.server
import threading

import numpy as np
import pytest

import rankcast as rc
from rankcast._files import compute_checksum
from rankcast.datasets import DataUnavailableError, biometric, bssr1, spelling


@pytest.mark.parametrize(
    ("matcher", "counts", "equal_error_rate"),
    [
        ("face-C", [457, 457, 457], 0.043),  # 0.044 with its failed enrolment, less 1/517
        ("face-G", [443, 443, 443], 0.058),
        ("finger-left", [444, 445.33, 447], 0.085),
        ("finger-right", [481, 481, 481], 0.050),
    ],
)
def test_bssr1_matches_published_rates(real_data, matcher, counts, equal_error_rate):
    scores = rc.load_dataset(f"bssr1/{matcher}")
    assert compute_checksum(bssr1.get_path(matcher)) == bssr1.CHECKSUMS[matcher]
    assert [round(517 * rc.cmc(scores, t)[1], 2) for t in ("lose", "expected", "win")] == counts
    assert round(rc.equal_error_rate(scores), 3) == equal_error_rate
    assert scores.failed_enrolments.sum() == (matcher == "face-C")


def test_bssr1_download_requires_matching_checksum(tmp_path, monkeypatch):
    (tmp_path / "face-C.csv").write_text(",a,b\na,2,1\nb,0,3\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(bssr1, "URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.delenv("RANKCAST_DATA", raising=False)
        monkeypatch.setenv("RANKCAST_CACHE", str(tmp_path / "cache"))
        with pytest.raises(DataUnavailableError, match="SHA256"):
            rc.load_dataset("bssr1")
        monkeypatch.setitem(bssr1.CHECKSUMS, "face-C", compute_checksum(tmp_path / "face-C.csv"))
        assert rc.load_dataset("bssr1").to_matrix().tolist() == [[2, 1], [0, 3]]
        server.shutdown()


@pytest.mark.parametrize(
    ("matcher", "score"),
    # " teh " and " the " share the bigram " t" of four, and no trigram.
    [("levenshtein", 2), ("jaro-winkler", 0.5556), ("bigram", 0.25), ("trigram", 0)],
)
def test_compare_strings_matches_hand_computed_scores(matcher, score):
    assert spelling.compare_strings(["teh"], ["the"], matcher)[0, 0] == pytest.approx(
        score, abs=1e-4
    )


def test_load_matchers_shares_spelling_probes():
    sets = rc.load_matchers("spelling", subjects=200, seed=3)
    assert len(sets) == 4
    assert all(np.array_equal(scores.probe_names, sets[0].probe_names) for scores in sets)
    assert all(0.9 < rc.cmc(scores)[1] <= 1 for scores in sets)


def test_load_dataset_lists_names_for_unknown_name():
    with pytest.raises(rc.InputError, match="spelling/bigram"):
        rc.load_dataset("speling")


def test_load_matchers_treats_path_as_one_matcher(tmp_path):
    rc.write_scores(rc.simulate.independent(5), tmp_path / "one.npz")
    assert [scores.name for scores in rc.load_matchers(tmp_path / "one.npz")] == ["one.npz"]


@pytest.mark.parametrize(
    ("name", "shape", "rate"),
    [("lfw/dlib", (1680, 5745), 0.858), ("ptbxl/ecg", (1711, 18469), 0.704)],
)
def test_biometric_sets_match_documented_rates(real_data, name, shape, rate):
    scores = rc.load_dataset(name)
    assert (scores.name, scores.shape) == (name, shape)
    assert round(rc.cmc(scores)[1], 3) == rate


def test_lfw_sex_labels_are_indexed_by_subject_id(real_data):
    labels = biometric.load_lfw_sex_labels()
    assert set(labels) == {"female", "male"}
    assert len(set(rc.load_dataset("lfw").subjects) - set(labels.index)) == 5
