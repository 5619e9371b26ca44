"""`rankcast report`, from the command line to the page and its notebook."""

import hashlib
import html
import re
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import rankcast as rc
from rankcast.cli import main
from rankcast_book.chapters.your_scores.notes import redact_ids
from rankcast_book.rendering.display import escape_markdown
from rankcast_book.rendering.rerun import extract_tables

MARKUP = '<img src=x onerror="alert(1)">**$\\frac{$ {{x}} \'"'
FILES = [f"={MARKUP}.npz", "second.npz"]


def run_report(directory, *arguments):
    """Run the command in `directory`, and return the page's HTML."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        assert main(["report", *arguments]) == 0
    return (directory / "report.html").read_text("utf-8")


def parse_first_table(page):
    """Return the page's first table as {system: {header: cell}}."""
    rows = BeautifulSoup(page, "html.parser").table.tbody.find_all("tr")
    return {row.td.text: {td["data-label"]: td.text for td in row.find_all("td")} for row in rows}


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    """A report on two matchers with groups, in which one subject is enrolled twice."""
    directory = tmp_path_factory.mktemp("report")
    ids = [f"private-{index}" for index in range(80)]
    for file, scores in zip(FILES, rc.simulate.two_matchers(80), strict=True):
        matrix = scores.to_matrix()
        matrix[0, 1] = matrix.max()
        np.savez(directory / file, scores=matrix, probe_ids=ids, gallery_ids=ids)
    rows = [f"{subject},{('<b>north', 'south')[index % 2]}" for index, subject in enumerate(ids)]
    (directory / "subjects.csv").write_text("\n".join(["subject,site", *rows]))
    options = "--gallery-size 2000 --fpir 10% --max-fnir 99% --metadata subjects.csv --by site"
    run_report(directory, *FILES, *options.split(), "--notebook", "run.ipynb")
    return directory


@pytest.fixture(scope="module")
def page(report_directory):
    return (report_directory / "report.html").read_text("utf-8")


@given(st.text(st.sampled_from("ab <>&*_`[]()!#$\\|~:.{}\"'="), min_size=1))
def test_escaped_text_renders_literally(text):
    rendered = MarkdownIt("commonmark").enable("table").render(f"x {escape_markdown(text)} x")
    assert "<" not in rendered[3:-5]
    assert html.unescape(rendered[3:-5]) == f"x {' '.join(text.split())} x"


def test_first_table_matches_library_forecasts(report_directory, page):
    table = parse_first_table(page)
    assert set(table) == {*FILES, "fused"}
    matchers = [rc.read_scores(report_directory / file) for file in FILES]
    expected = {
        "second.npz": rc.forecast_threshold(matchers[1], [2000], 0.1),
        "fused": rc.fit_fusion(matchers, seed=0).forecast_threshold([2000], 0.1),
    }
    for name, result in expected.items():
        threshold, fnir = result.table.loc[0, ["threshold", "fnir"]]
        assert float(table[name]["Threshold"].split()[0]) == pytest.approx(threshold, rel=1e-3)
        assert table[name]["FNIR"].startswith(f"{fnir:.1%} (")
        assert table[name]["FNIR at most 99%"] in ("pass", "undetermined")


def test_paired_difference_matches_first_table(page):
    fnirs = {
        name: float(row["FNIR"].split("%")[0]) for name, row in parse_first_table(page).items()
    }
    cells = BeautifulSoup(page, "html.parser").select("#differences tr:last-child > td")
    assert cells[0].text == "second.npz minus fused"
    difference = float(cells[-1].text.split()[0])
    assert difference == pytest.approx(fnirs["second.npz"] - fnirs["fused"], abs=0.151)


def test_report_holds_no_subject_ids_by_default(report_directory, page):
    assert "Suspected duplicates in second.npz" in page
    assert "private-" not in page
    assert "private-" not in (report_directory / "run.ipynb").read_text("utf-8")


def test_notes_lose_quoted_ids_and_keep_column_names():
    note = 'Read column "score" (`format="long"`). Ids such as "O"Neil, A...", match "007".'
    expected = 'Read column "score" (`format="long"`). Ids such as (id hidden), match (id hidden).'
    assert redact_ids(note) == expected


def test_file_names_and_group_labels_stay_text(report_directory, page):
    assert "&lt;b&gt;north" in page
    assert not re.search(r"<script|<img src=x|<b>north|src=\"http|import rankcast", page)
    cells = nbformat.read(report_directory / "run.ipynb", 4).cells
    outputs = [output.data for cell in cells for output in cell.get("outputs", [])]
    markup = [data.get(mime, "") for data in outputs for mime in ("text/html", "text/markdown")]
    assert not any("<img src=x" in text for text in markup)


def test_report_records_its_inputs(report_directory, page):
    assert "user-supplied data" in page
    assert "real data" not in page
    for name in ("second.npz", "subjects.csv"):
        assert hashlib.sha256((report_directory / name).read_bytes()).hexdigest() in page


def test_papermill_rerun_from_another_directory_keeps_users_files(report_directory, tmp_path):
    arguments = [report_directory / "run.ipynb", "out.ipynb", "-p", "gallery_size", "5e6"]
    subprocess.run([sys.executable, "-m", "papermill", *arguments], cwd=tmp_path, check=True)
    table = next(iter(extract_tables(nbformat.read(tmp_path / "out.ipynb", 4)).values()))
    scores = rc.read_scores(report_directory / "second.npz")
    expected = rc.forecast_threshold(scores, [5_000_000], 0.1).table["fnir"][0]
    assert table.set_index("System").at["second.npz", "FNIR"].startswith(f"{expected:.1%}")


def test_candidate_lists_are_reported_with_ids_on_request(tmp_path):
    matrix = rc.simulate.independent(120).to_matrix()
    indices = np.argsort(-matrix)[:, :20]
    ids = [f"{MARKUP}{index}" for index in range(120)]
    scores = rc.ScoreSet.from_candidates(
        np.take_along_axis(matrix, indices, 1), indices, probe_ids=ids, gallery_ids=ids
    )
    rc.write_scores(scores, tmp_path / "lists.npz")
    page = run_report(tmp_path, "lists.npz", "--gallery-size", "2000", "--show-ids")
    expected = rc.forecast_threshold(scores, [2000], 0.05).table["fnir"][0]
    assert parse_first_table(page)["lists.npz"]["FNIR"].startswith(f"{expected:.1%}")
    assert html.escape(MARKUP) in page
    assert "<img src=x" not in page


def test_pilot_too_small_to_forecast_keeps_measured_rates(tmp_path):
    (tmp_path / "tiny.csv").write_text(",a,b\na,0.5,0.5\nb,0.1,0.9\n")
    page = run_report(tmp_path, "tiny.csv", "--gallery-size", "50")
    assert parse_first_table(page)["tiny.csv"]["Advice"].startswith("Undetermined")
    assert ">75.0%<" in page


@pytest.mark.parametrize(
    ("output", "message"), [("old.html", "line 3"), ("bad.csv", "also an input")]
)
def test_failed_report_overwrites_nothing(tmp_path, monkeypatch, capsys, output, message):
    monkeypatch.chdir(tmp_path)
    contents = {"bad.csv": ",a,b\na,1,0\nb,0.7x,1\n", "old.html": "old"}
    for name, text in contents.items():
        (tmp_path / name).write_text(text)
    assert main(["report", "bad.csv", "--gallery-size", "50", "--out", output]) == 2
    assert message in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == contents
