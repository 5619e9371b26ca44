import math

import pytest

from rankcast_book.ledger.rows import (
    LedgerRow,
    Outcome,
    Verdict,
    check_interval,
    check_proportion,
    format_ledger,
)

PASSED, FAILED, UNDERPOWERED = Outcome.PASSED, Outcome.FAILED, Outcome.UNDERPOWERED


def build_row(outcomes, **fields):
    defaults = {
        "location": "Eq. 1",
        "published": "$|x|$ is small.",
        "result": "It is 0.5.",
        "data": "Simulated",
        "link": "em.py#fit",
        "criterion": "It is under 1." if outcomes else "",
    }
    return LedgerRow(outcomes=outcomes, **(defaults | fields))


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ([], Verdict.UNAVAILABLE),
        ([PASSED, PASSED], Verdict.CORRECTED),
        ([PASSED, UNDERPOWERED], Verdict.INCONCLUSIVE),
        ([PASSED, UNDERPOWERED, FAILED], Verdict.NOT_REPRODUCED),
    ],
)
def test_verdict_follows_worst_outcome(outcomes, expected):
    assert build_row(outcomes, verdict_if_passed=Verdict.CORRECTED).verdict == expected


def test_row_with_checks_cannot_read_data_unavailable():
    with pytest.raises(ValueError, match="verdict_if_passed"):
        build_row([FAILED], verdict_if_passed=Verdict.UNAVAILABLE)
    with pytest.raises(ValueError, match="criterion"):
        build_row([], criterion="It is under 1.")
    with pytest.raises(TypeError, match="outcomes"):
        build_row([False])


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [(0.1, 0.9, PASSED), (-2, -1, FAILED), (2, 3, FAILED), (-1, 0.5, UNDERPOWERED)],
)
def test_check_interval_compares_interval_with_range(lower, upper, expected):
    assert check_interval(lower, upper, minimum=0, maximum=1) == expected


def test_check_interval_treats_zero_difference_as_underpowered_and_rejects_nan():
    assert check_interval(0, 0, minimum=0) == UNDERPOWERED
    with pytest.raises(ValueError, match="nan"):
        check_interval(math.nan, 1, minimum=0)


@pytest.mark.parametrize(
    ("success_count", "trial_count", "expected"),
    [(5, 5, UNDERPOWERED), (99, 100, PASSED), (53, 100, FAILED), (95, 100, UNDERPOWERED)],
)
def test_check_proportion_accounts_for_trial_count(success_count, trial_count, expected):
    assert check_proportion(success_count, trial_count, minimum=0.9) == expected


def test_format_ledger_links_anchor_and_escapes_column_separator():
    line = format_ledger([build_row([PASSED, FAILED])]).splitlines()[-1]
    assert '<a href="em.html#fit">Eq. 1</a>' in line
    assert r"$\|x\|$" in line
    assert "**Not reproduced.** Check: It is under 1. (1 passed, 1 failed.)" in line
