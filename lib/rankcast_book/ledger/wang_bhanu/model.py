"""Rows for section 3.1: the prediction model."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from rankcast_book.chapters.prediction_model import results
from rankcast_book.ledger.rows import (
    CONFIDENCE,
    LedgerRow,
    Verdict,
    check_condition,
    check_interval,
)
from rankcast_book.ledger.wang_bhanu.real_data import REAL_DATA, format_by_family

_MAX_Z_SCORE = 4
_MAX_GROUP_ERROR_POINTS = 3
_MAX_BIAS_POINTS = 5
_MAX_CORRELATION = 0.1


def _build_equation_rows(seed: int) -> Iterator[LedgerRow]:
    """Yield the rows that compare eq. 1 to 8 with simulation."""
    table = results.compare_equations_with_simulation(seed)
    printed, corrected = table.loc["2, as printed"], table.loc["2"]
    z_scores = table["z"].drop(["2", "2, as printed"])
    yield LedgerRow(
        location="Eq. 1, 3, 4, 5, 6, 7 and 8",
        published="The distorted count is hypergeometric and the mate's rank binomial. Averaging "
        "over both gives the rate at any size, rank and threshold.",
        result=f"Against {results.TRIAL_COUNT:,} trials with independent scores, the formulas' "
        f"z-scores are {z_scores.min():.1f} to {z_scores.max():.1f}.",
        data="Simulated, live",
        link="prediction-model.py#equation-checks",
        criterion=f"each formula is within {_MAX_Z_SCORE} standard errors of simulation.",
        outcomes=[check_condition(abs(z_score) < _MAX_Z_SCORE) for z_score in z_scores],
    )
    yield LedgerRow(
        location="Eq. 2",
        published=r"A non-mated score exceeds $x$ with probability $\int_x^\infty ns(t) f(y) dt$.",
        result=f"As printed it gives {printed['formula']:.3f}, and without the factor $f(y)$ "
        f"{corrected['formula']:.3f}. Simulation gives {corrected['simulated']:.3f}.",
        data="Simulated, live",
        link="prediction-model.py#equation-checks",
        criterion=f"only the corrected form is within {_MAX_Z_SCORE} standard errors.",
        outcomes=[check_condition(abs(corrected["z"]) < _MAX_Z_SCORE < abs(printed["z"]))],
        verdict_if_passed=Verdict.CORRECTED,
    )
    pooled, per_group = results.compute_max_errors(results.compare_non_mated_pooling(seed))
    yield LedgerRow(
        location="Eq. 5 to 8",
        published="One $NS$ serves good and distorted probes.",
        result="Where all of a distorted probe's scores are lower, its error is up to "
        f"{pooled:.1f} "
        f"points. With one $NS$ for each group it is up to {per_group:.1f}.",
        data="Simulated, live",
        link="prediction-model.py#non-mated-pooling",
        criterion=f"only the corrected form is within {_MAX_GROUP_ERROR_POINTS} points.",
        outcomes=[check_condition(per_group < _MAX_GROUP_ERROR_POINTS < pooled)],
        verdict_if_passed=Verdict.CORRECTED,
    )


def _build_assumption_rows() -> Iterator[LedgerRow]:
    """Yield the rows that test the model and its assumption on real scores."""
    check = results.load_model_check()
    # Fisher's transformation gives the interval of a correlation.
    intervals = np.tanh(
        stats.norm.interval(
            CONFIDENCE, np.arctanh(check["mated_correlation"]), (check["subjects"] - 3) ** -0.5
        )
    )
    yield LedgerRow(
        location="Section 3.1",
        published="A probe's mated and non-mated scores are independent.",
        result="The correlation of the mated score with the mean non-mated score is: "
        f"{format_by_family(check['mated_correlation'], '{:.2f}')}.",
        data=REAL_DATA,
        link="prediction-model.py#score-correlations",
        criterion=f"on each set, the correlation is within {_MAX_CORRELATION} of zero.",
        outcomes=[
            check_interval(lower, upper, minimum=-_MAX_CORRELATION, maximum=_MAX_CORRELATION)
            for lower, upper in intervals.T
        ],
    )
    yield LedgerRow(
        location="Sections 1 and 2",
        published="The model predicts a system's rate from its two score distributions.",
        result="Fitted to all the scores, its error in points is: "
        f"{format_by_family(check['error'], '{:.1f}')}.",
        data=REAL_DATA,
        link="prediction-model.py#model-bias",
        criterion=f"on each set, the error is under {_MAX_BIAS_POINTS} points.",
        outcomes=[check_condition(abs(error) < _MAX_BIAS_POINTS) for error in check["error"]],
    )


def build_rows(seed: int) -> list[LedgerRow]:
    """Return the rows for section 3.1. `seed` drives the simulations."""
    return [*_build_equation_rows(seed), *_build_assumption_rows()]
