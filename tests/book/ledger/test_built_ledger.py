"""Every number in a ledger row appears at that row's anchor in the built site."""

import os
import runpy
from functools import cache
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

BOOK = Path(os.environ.get("RANKCAST_BOOK", Path(__file__).parents[3] / "_build/html"))
find_anchor_error = runpy.run_path(Path(__file__).with_name("check_anchors.py"))[
    "find_anchor_error"
]


@cache
def parse_page(file_name):
    return BeautifulSoup((BOOK / file_name).read_text("utf-8"), "html.parser")


@pytest.mark.skipif(not (BOOK / "ledger.html").exists(), reason="run `rankcast book` first")
def test_every_number_of_every_row_is_at_its_anchor():
    rows = parse_page("ledger.html").select(".cell_output table.table tbody tr")
    errors = []
    for row in rows:
        link = row.td.a["href"]
        file_name, anchor = link.split("#")
        result = row.select_one(".rc-result").get_text(" ")
        if error := find_anchor_error(result, parse_page(file_name), anchor):
            errors.append(f"{row.td.get_text()} ({link}): {error}")
    assert len(rows) > 30
    assert errors == []


PAGE = BeautifulSoup(
    '<section id="heading"><p>67.6%</p><figure id="rates"><figcaption>1,000 probes</figcaption>'
    "<table><tr><td>65.8%</td><td>−0.32</td><td>12</td></tr></table></figure></section>",
    "html.parser",
)


def test_anchor_check_accepts_numbers_in_cells_and_caption():
    result = "On SD4, the rank-1 rate is 65.8% of 1,000, and tau is -0.32."
    assert find_anchor_error(result, PAGE, "rates") is None


@pytest.mark.parametrize("number", ["67.6%", "65.8", "5.8%", "0.32", "1", "2", "000"])
def test_anchor_check_reports_number_absent_from_figure(number):
    assert find_anchor_error(f"It is {number}.", PAGE, "rates").endswith(f": {number}")


@pytest.mark.parametrize("anchor", ["heading", "absent"])
def test_anchor_check_requires_table_or_figure(anchor):
    assert "found 0" in find_anchor_error("It is 67.6%.", PAGE, anchor)
