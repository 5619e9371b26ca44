"""Text as people type and save it, and the messages for what cannot be read."""

import gzip
import pickle
import re

import numpy as np
import openpyxl
import pytest

import rankcast as rc
from rankcast.formats import files

MATRIX = ",007,ana,Zoë\n007,0.9,0.2,0.1\nana,0.3,0.8,0.4\nZoë,0.5,0.25,0.7\n"
VALUES = [[0.9, 0.2, 0.1], [0.3, 0.8, 0.4], [0.5, 0.25, 0.7]]
IDS = ["007", "ana", "Zoë"]
LONG = "probe,gallery,score\n" + "".join(
    f"{probe},{entry},{VALUES[i][j]}\n"
    for i, probe in enumerate(IDS)
    for j, entry in enumerate(IDS)
)
IRREGULARITIES = {
    "line ends": lambda t: t.replace("\n", "\r\n", 2).replace("1\n", "1\r"),
    "title": lambda t: "Face scores, run 2\n\n# Exported: today\n" + t,
    "title with a count": lambda t: (
        "Subjects,3" + "," * (t[: t.index("\n")].count(",") - 1) + "\n" + t
    ),
    "fence": lambda t: f"```csv\n{t}```",
    "empty rows": lambda t: t.replace("\nana", "\n,,\n  \n# a comment\nana") + "\n\n",
    "spaces": lambda t: t.replace(",", " , "),
    "last column empty": lambda t: t.replace("\n", ",\n"),
    "semicolons": lambda t: "sep=;\n" + t.replace(",", ";").replace(".", ","),
    "percentages": lambda t: re.sub(r"0\.\d+", lambda n: f"{float(n[0]):.1%}", t),
    "German percentages": lambda t: re.sub(
        r"0\.\d+", lambda n: f"{100 * float(n[0]):.0f},0\xa0%", t.replace(",", ";")
    ),
    "typeset minus": lambda t: t.replace("0.25", "25E−2"),
    "bars": lambda t: t.replace(",", "|"),
    "split accent": lambda t: t.replace("ë", "e\u0308", 1),
    "capitals": lambda t: t[: t.index("\n")].upper() + t[t.index("\n") :],
}


@pytest.mark.parametrize("change", IRREGULARITIES)
@pytest.mark.parametrize("content", [MATRIX, LONG], ids=["matrix", "long"])
def test_irregular_file_reads_like_a_regular_one(content, change, write_file):
    scores = rc.read_scores(write_file(IRREGULARITIES[change](content)))
    assert list(scores.probe_ids) == list(scores.gallery_ids) == IDS
    assert scores.to_matrix().tolist() == VALUES


@pytest.mark.parametrize("missing", ["", "NA", "nan", "n/a", "-", "None"])
def test_first_probe_with_no_scores_is_not_a_title(missing, write_file):
    scores = rc.read_scores(write_file(MATRIX.replace("0.9,0.2,0.1", ",".join([missing] * 3))))
    assert rc.cmc(scores)[3] == pytest.approx(2 / 3)


def test_aggregates_and_comment_columns_are_dropped_with_notes(write_file):
    rows = MATRIX.splitlines()
    rows = [
        f"{rows[0]},Mean,Comments",
        *(f"{r},{np.mean(v)},ok" for r, v in zip(rows[1:], VALUES, strict=True)),
    ]
    scores = rc.read_scores(write_file("\n".join([*rows, "Total,1.7,1.25,1.2,1.383,"])))
    assert scores.to_matrix().tolist() == VALUES
    assert all(f'"{name}"' in " ".join(scores.notes) for name in ("Total", "Mean", "Comments"))


def test_subject_called_total_is_kept(write_file):
    assert rc.read_scores(write_file(MATRIX.replace("Zoë", "total"))).shape == (3, 3)


def test_names_that_r_or_pandas_changed_are_matched_to_the_rows(write_file):
    scores = rc.read_scores(write_file(",X007,ana,ana.1\n007,9,1,2\nana,3,8,7\nana,1,6,9\n"))
    assert list(scores.gallery_ids) == ["007", "ana", "ana"]


def test_numerically_equal_ids_stay_distinct(write_file):
    scores = rc.read_scores(write_file(",007,7,1e5\n7,1,9,2\n007,9,1,3\n100000,4,5,1\n"))
    assert list(scores.mate_indices) == [1, 0, -1]


def test_title_that_ends_in_a_number_is_not_a_comparison(write_file):
    rows = LONG.replace(",", " ").split("\n", 1)[1]
    assert rc.read_scores(write_file(f"Run number 3\n{rows}")).to_matrix().tolist() == VALUES


def test_empty_first_cell_does_not_turn_scores_into_ids(write_file):
    assert rc.read_scores(write_file(",0.2,0.1\n0.1,0.9,0.3\n0.2,0.1,0.8\n")).shape == (3, 3)


def test_three_decimals_between_semicolons_are_not_thousands(write_file):
    scores = rc.read_scores(write_file(";a;b\na;3,819;1,250\nb;1,125;4,500\n"))
    assert scores.to_matrix().tolist() == [[3.819, 1.25], [1.125, 4.5]]


def test_probes_can_be_in_columns(write_file):
    assert rc.read_scores(write_file(MATRIX), transpose=True).to_matrix().T.tolist() == VALUES


INVALID_FILES = [
    (MATRIX.replace("0.8", "0.8x"), r'line 3: "0.8x" is not a number \(column "ana"\)'),
    (MATRIX.replace("0.9", "#DIV/0!"), r'line 2: "#DIV/0!" is not a number'),
    ("Title\n\n" + LONG.replace("0.8", "-inf"), r'line 8: "-inf" is infinite'),
    (LONG + "ana,007,0.31\n", r'line 11: probe "ana" against "007" scores 0.31, but 0.3 on line 5'),
    (MATRIX[:-9], "line 4: expected 4 cells, but there are 3"),
    (LONG.replace("ana,ana,", "ana,"), "line 6: expected 3 cells"),
    (LONG.replace(".", ","), "the header has 3 cells, but the rows have 4"),
    (LONG + "Total,,4.15\n", "line 11: the gallery id is empty"),
    (";a;b\na;1,234;987\nb;12;2,001\n", r'line 2: "1,234" may hold decimals or thousands'),
    (";a;b\na;1.234;9,5\nb;1,5;8,5\n", r'line 2: "1.234" may hold decimals or thousands'),
    (LONG.replace("ana,ana", "ana,Ana."), '"Ana." and "ana" seem to be one id'),
    (MATRIX.replace("\n007", "\n7"), r'"7" is not in the gallery, but "007" is'),
    ("probe,gallery,face score,voice score\na,a,1,2\n", "Choose one with `columns"),
    ("a b oops\na c 0.2\nb b 0.4\nb c 0.1\na d 0.3\n", r'line 1: "oops" is not a number'),
    ("0.1 0.2 0.3\n0.4 0.5 0.6\n", "2 by 3 numbers and no ids"),
    ("probe,gallery,score\n", "no rows of scores"),
    ("probe,gallery,score\na,a,\na,b,NA\n", "every score is missing"),
    (",a1,b1,c1,age\na1,.9,.1,.2,31\nb1,.1,.8,.3,47\nc1,.2,.3,.7,25\n", '"age" has no mate'),
    (MATRIX + "Total,1,1,1\n", 'the row "Total" is not a sum or a mean'),
    ("\n \n", "is empty"),
]


@pytest.mark.parametrize(("content", "message"), INVALID_FILES)
def test_invalid_input_raises_with_cause_and_location(content, message, write_file):
    with pytest.raises(rc.InputError, match=f"scores.txt.*{message}"):
        rc.read_scores(write_file(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MATRIX.encode("cp1252"), "line 1: this is not UTF-8"),
        (MATRIX.encode("utf-16"), "not UTF-8"),
        (gzip.compress(MATRIX.encode(), mtime=0)[:-12], "damaged or truncated"),
        (pickle.dumps([1]), "is a pickle"),
        (b"S2\ntarget.xml\nquery.xml\nMF 1 1 xV4\x12\n\0\0\x80?", "OpenBR"),
        (b"FMR\0 20\0\0\0\0\x1e", "ISO 19794-2"),
        (b"\x7fELF\x02\x01", "binary file"),
        (b'[{"probe": "a"}]', "is JSON"),
        (b"PK\x03\x04 and no more", "cannot be read"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
        (b"\x93NUMPY and no more", "cannot be read"),
        (b"MATLAB 5.0 MAT-file", "cannot be read as a MATLAB file"),
    ],
)
def test_damaged_or_foreign_file_raises(content, message, tmp_path):
    (tmp_path / "scores").write_bytes(content)
    with pytest.raises(rc.InputError, match=message):
        rc.read_scores(tmp_path / "scores")


@pytest.mark.parametrize("order", ["by probe", "by gallery", "shuffled"])
def test_irregular_file_reads_completely_and_reports_its_line(order, write_file):
    values = np.random.default_rng(0).random((70, 50))
    cells = [(i, j) for i in range(70) for j in range(50)]
    keys = {"by probe": None, "by gallery": lambda c: c[::-1], "shuffled": lambda c: values[c]}
    rows = [f"s{i},s{j},{values[i, j]}\n" for i, j in sorted(cells, key=keys[order])]
    rows[1500] += "\n"
    rows[2500] = '"' + rows[2500].replace(",", '\n",', 1)
    scores = rc.read_scores(write_file("".join(rows)))
    indices = ([int(name[1:]) for name in ids] for ids in (scores.probe_ids, scores.gallery_ids))
    np.testing.assert_array_equal(scores.to_matrix(), values[np.ix_(*indices)])
    with pytest.raises(rc.InputError, match='line 3503: "x"'):
        rc.read_scores(write_file("".join(rows) + "s1,s1,x\n"))


def test_more_than_65536_ids_stay_distinct(write_file):
    scores = rc.read_scores(write_file([("g5", f"g{j}", j) for j in range(70_000)]))
    assert scores.to_matrix()[0].tolist() == list(range(70_000))


def test_workbook_with_two_sheets_of_scores_asks_which(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", 2024])
    for title, scale in (("face", 1), ("voice", 2)):
        sheet = book.create_sheet(title)
        for row in [
            [None, *IDS],
            *([i, *scale * np.array(v)] for i, v in zip(IDS, VALUES, strict=True)),
        ]:
            sheet.append(row)
    book.save(tmp_path / "scores.xlsx")
    with pytest.raises(rc.InputError, match='choose "face" or "voice" with `sheet'):
        rc.read_scores(tmp_path / "scores.xlsx")
    assert rc.read_scores(tmp_path / "scores.xlsx", sheet="voice").to_matrix()[0, 0] == 1.8


def test_sparse_list_costs_no_more_than_its_rows(write_file):
    rows = [(f"s{i}", f"s{i + j}", 1 - j) for i in range(40_000) for j in (0, 1)]
    assert rc.equal_error_rate(rc.read_scores(write_file(rows), coverage="sampled")) == 0


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_ROWS", "MAX_SCORES", "MAX_ID_LENGTH"])
@pytest.mark.parametrize("content", [LONG, LONG.replace(",", " , ")], ids=["regular", "padded"])
def test_gzipped_text_beyond_a_limit_raises(limit, content, tmp_path, monkeypatch):
    monkeypatch.setattr(files, limit, 100 if limit == "MAX_FILE_BYTES" else 2)
    (tmp_path / "scores.gz").write_bytes(gzip.compress(content.encode(), mtime=0))
    with pytest.raises(rc.InputError, match="exceeds the limit"):
        rc.read_scores(tmp_path / "scores.gz")
