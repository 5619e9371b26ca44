"""The sample files, against the figures that bob, pyeer and trec_eval give for them."""

import gzip

import pytest

import rankcast as rc

SAMPLES = [
    *[
        "matrix.csv",
        "distances.csv",
        "matrix.xlsx",
        "matrix.npz",
        "matrix.mat",
        "long.csv",
        "long.parquet",
    ],
    *["bob-4col.txt", "bob-5col.txt", "bob.csv"],
    "pyeer-scores.txt pyeer-pairs.txt",
    "kaldi-scores.txt kaldi-trials.txt",
    "trec-run.txt trec-qrels.txt",
]


@pytest.mark.parametrize("names", SAMPLES)
def test_every_sample_gives_the_same_cmc_plain_or_gzipped(names, format_samples, tmp_path):
    plain = [format_samples / name for name in names.split()]
    zipped = [tmp_path / f"{path.name}.gz" for path in plain]
    for source, target in zip(plain, zipped, strict=True):
        target.write_bytes(gzip.compress(source.read_bytes()))
    for paths in (plain, zipped):
        scores = rc.read_scores(*paths)
        assert sorted(scores.subjects) == ["007", "Björn", "ana", "dee"]
        assert scores.top_k is None
        for ties, first in {"lose": 0.25, "expected": 0.375, "win": 0.5}.items():
            assert list(rc.cmc(scores, ties)) == [first, 0.75, 0.75, 1]


@pytest.mark.parametrize(
    ("name", "correct_counts"), [("exp1", [21, 29, 34]), ("exp2", [20, 29, 31])]
)
def test_pyeers_examples_give_pyeers_figures(name, correct_counts, format_samples):
    directory = format_samples / "pyeer-examples"
    scores = rc.read_scores(directory / f"{name}_scores.txt", directory / f"{name}_tp.txt")
    assert scores.shape == (85, 257)
    assert list(rc.cmc(scores)[[1, 5, 10]] * 85) == pytest.approx(correct_counts)
