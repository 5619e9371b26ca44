import re

import pandas as pd
import pytest

from rankcast_book.chapters.learning_loop import results
from rankcast_book.chapters.wang_bhanu import REAL_DATASETS
from rankcast_book.ledger import wang_bhanu
from rankcast_book.ledger.rows import Verdict
from rankcast_book.ledger.wang_bhanu import learning
from rankcast_book.ledger.wang_bhanu.real_data import format_by_family


def test_rows_cover_every_equation_table_and_figure():
    locations = "; ".join(row.location for row in wang_bhanu.build_rows(0))
    equation_lists = " ".join(re.findall(r"Eq\. ((?:\d+(?:, | and )?)+)", locations))
    assert set(map(int, re.findall(r"\d+", equation_lists))) == set(range(1, 34))
    assert set(re.findall(r"Table (\d)", locations)) == set("12")
    assert set(re.findall(r"Figure (\d)", locations)) == set("12345")


@pytest.mark.parametrize(
    ("failure_count", "expected"),
    [(0, Verdict.REPRODUCED), (8, Verdict.INCONCLUSIVE), (38, Verdict.NOT_REPRODUCED)],
)
@pytest.mark.parametrize("dataset", [REAL_DATASETS[0], REAL_DATASETS[-1]])
def test_central_claim_follows_worst_dataset(monkeypatch, dataset, failure_count, expected):
    repeats = results.load_repeats().assign(error_300=0.01)
    repeats.loc[repeats.index[repeats["data"] == dataset][:failure_count], "error_300"] = -0.2
    monkeypatch.setattr(results, "load_repeats", lambda: repeats)
    row = next(row for row in learning.build_rows(0) if "central claim" in row.location)
    assert (row.verdict, len(row.outcomes)) == (expected, len(REAL_DATASETS))


def test_format_by_family_gives_range_of_several_matchers():
    values = pd.Series({"bssr1/a": 0.9, "bssr1/b": 0.4, "bssr1/c": 0.5, "sd4/a": 0.95})
    assert format_by_family(values) == "SD4 95%, BSSR1 40% to 90%"
