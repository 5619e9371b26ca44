import pytest

from rankcast.metrics import Estimate
from rankcast_book.chapters.fusion_training import results
from rankcast_book.ledger import tulyakov_govindaraju
from rankcast_book.ledger.rows import Outcome, Verdict
from rankcast_book.ledger.tulyakov_govindaraju.checks import check_all_positive, check_exceeds
from rankcast_book.ledger.tulyakov_govindaraju.experiments import build_table_rows
from rankcast_book.recording import load_recorded_result

POSITIVE, UNCERTAIN, NEGATIVE = Estimate(2, 1, 3), Estimate(0, -2, 2), Estimate(-2, -3, -1)


def test_every_equation_and_table_row_has_a_ledger_row():
    expected = {f"Table 1, {row}" for row in ("CMR&WMR", "li&C", "li&G", "ri&C", "ri&G")}
    expected |= {f"Eq. {number}" for number in range(1, 5)}
    assert {row.location for row in tulyakov_govindaraju.build_rows(0)} >= expected


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ((0.2, 1), Verdict.IN_TREND),
        ((-0.2, 1), Verdict.INCONCLUSIVE),
        ((-1, -0.2), Verdict.NOT_REPRODUCED),
    ],
)
def test_table_verdicts_follow_interval_of_kendall_tau(monkeypatch, bounds, expected):
    table = load_recorded_result("fusion-table").assign(tau_lower=bounds[0], tau_upper=bounds[1])
    monkeypatch.setattr(results, "load_recorded_result", lambda name: table)
    assert {row.verdict for row in build_table_rows()} == {expected}


@pytest.mark.parametrize(
    ("estimate", "expected"),
    [(POSITIVE, Outcome.PASSED), (UNCERTAIN, Outcome.UNDERPOWERED), (NEGATIVE, Outcome.FAILED)],
)
def test_interval_checks_give_all_three_outcomes(estimate, expected):
    assert check_all_positive([POSITIVE, estimate]) == expected
    assert check_exceeds(estimate, Estimate(0, -0.5, 0.5)) == expected
