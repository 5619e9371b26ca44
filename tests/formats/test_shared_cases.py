"""Reported faults, through the command line, against the values that each report expects."""

import json

import pytest

from rankcast.cli import main

# Each entry: the file and its flags, the flag that an error must name first, and the result.
CASES = [
    ("attack-rows/scores.csv", None, {"1": 0.567}),
    ("corner-says-gallery-in-rows/scores.csv --ties lose", None, {"1": 0.425}),
    ("decision-column-read-as-truth/threshold.csv", "--ignore-column match", {"1": 0.6}),
    ("decision-column-read-as-truth/top-candidate.csv", "--ignore-column match", {"eer": 0.1}),
    ("eer-several-templates/scores.csv", None, {"eer": 0.112}),
    ("extra-column-counted-as-subject/best-score.csv", "--ignore-column best_score", {"1": 0.82}),
    ("extra-column-counted-as-subject/quality.csv", "--ignore-column quality", {"1": 0.82}),
    ("extra-column-counted-as-subject/threshold.csv", "--ignore-column threshold", {"1": 0.82}),
    ("failed-search/candidates.txt --truth failed-search/mates.txt", None, {"1": 0.8}),
    ("failure-code-wins/distance-two-codes.csv", None, {"1": 0.78}),
    ("failure-code-wins/distance-zero.csv", "--missing-value 0", {"1": 0.78}),
    ("failure-code-wins/distance-zero-column.csv", "--missing-value 0", {"1": 0.79}),
    ("failure-code-wins/similarity-999.csv", "--missing-value 999", {"1": 0.78}),
    (
        "headerless-rank-list-read-as-bob/candidates.txt",
        "--probe-column 1 --gallery-column 2 --rank-column 3 --score-column 4",
        {"1": 0.7},
    ),
    ("label-and-score/scores.txt", None, {"eer": 0.147}),
    ("list-cut-by-score/cut-1.5.csv", "--coverage candidates --closed-set", {"1": 0.62}),
    ("list-cut-by-score/cut-2.5.csv", "--coverage candidates --closed-set", {"1": 0.656}),
    ("list-cut-by-score/cut-3.0.csv", "--coverage candidates --closed-set", {"1": 0.82}),
    ("open-set-candidate-list/candidates.csv", "--no-closed-set", {"1": 0.84}),
    ("placeholder-id-as-one-subject/both-sides.csv", "--placeholder-id unknown", {"1": 0.933}),
    ("placeholder-id-as-one-subject/distractors.csv", "--placeholder-id unknown", {"1": 0.7}),
    ("reid-camera-ids/reid.npz", None, {"1": 0.675}),
    ("self-match-counted-as-mate/asymmetric.csv", None, {"1": 0.55}),
    ("self-match-counted-as-mate/named-list.csv", None, {"1": 0.633}),
    ("self-match-counted-as-mate/query-subset.csv", "--all-against-all", {"1": 0.633}),
    ("speechbrain-trials/trials.txt", None, {"eer": 0.127}),
    ("subject-named-max/matrix.csv --similarities", None, {"1": 0.5}),
    ("top-k-not-recognised/mate-and-top-20.csv", "--coverage candidates", {"eer": None}),
    ("top-k-not-recognised/zero-filled-top-5.csv", None, {"eer": None}),
    ("trial-list-id-order/trials.score", None, {"1": 0.5}),
]
ERRORS = [
    ("forecast lost-leading-zeros/scores.csv --gallery-size 120 --fpir 5%", 'but "001" is'),
    ("forecast sampled-non-mates/scores.csv --gallery-size 300", "sampled pairs"),
    ("forecast list-cut-by-score/cut-1.5.csv --gallery-size 10000", "--coverage"),
    ("evaluate self-match-counted-as-mate/embeddings.csv", "--all-against-all"),
    ("evaluate self-match-counted-as-mate/symmetric.csv", "--all-against-all"),
]


@pytest.fixture(autouse=True)
def change_directory(format_samples, monkeypatch):
    if not (directory := format_samples.parent / "cases").is_dir():
        pytest.skip("needs the cases directory, which lies beside RANKCAST_DATA")
    monkeypatch.chdir(directory)


@pytest.mark.parametrize(("arguments", "flags", "expected"), CASES, ids=[c[0] for c in CASES])
def test_case_gives_its_value_or_names_the_flag_that_does(arguments, flags, expected, capsys):
    command = ["evaluate", *arguments.split(), "--json"]
    if flags:
        assert main(command) == 2
        assert flags.split()[0] in capsys.readouterr().err
    assert main([*command, *(flags or "").split()]) == 0
    result = json.loads(capsys.readouterr().out)
    rates = {"eer": result["eer"], **(result["cmc"] or {})}
    assert {key: rates[key] for key in expected} == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(("command", "message"), ERRORS)
def test_case_exits_with_its_cause(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
