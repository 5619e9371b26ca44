"""Sections 4 and 5: the protocol, Table 1 and the conclusions drawn from it."""

from collections.abc import Iterator
from functools import partial

from rankcast.fusion import PAPER_METHODS
from rankcast_book.chapters.fusion_training import results
from rankcast_book.chapters.fusion_training.experiments import (
    PAPER_PAIRS,
    REAL_PAIRS,
    SPELLING_PAIRS,
    WORD_ROW,
    load_published_table,
)
from rankcast_book.ledger.rows import LedgerRow, Verdict, check_condition, check_proportion
from rankcast_book.ledger.tulyakov_govindaraju.checks import check_all_positive, check_estimates

_ALL_PAIRS = "Every real pair, recorded"
_BSSR1 = "BSSR1's set of 517 people (real), recorded"
_SPELLING = "Six pairs of spelling matchers (real) in place of the word recognisers, recorded"
_PAPER_TRIAL_COUNT = 2991
_TrendRow = partial(LedgerRow, verdict_if_passed=Verdict.IN_TREND)
_CorrectionRow = partial(LedgerRow, verdict_if_passed=Verdict.CORRECTED)


def build_protocol_rows(seed: int) -> Iterator[LedgerRow]:
    """Yield the claims about the data and the training settings."""
    yield LedgerRow(
        location="Sections 3.3, 4.1 and 4.2",
        published="The rates come from two word recognisers and from BSSR1's large sets. WMR's "
        "scores are more dependent than the biometric ones, and two hidden layers can improve on "
        "the authors' earlier sum of logistic functions.",
        result="The word scores and the earlier method's results are not in the paper, and the "
        "large BSSR1 sets are not among our data. The published rates are quoted.",
        data="None",
        link="fusion-training.py#published-table-1",
        criterion="",
        outcomes=[],
    )
    counts = results.count_rejected_trials(seed)
    yield _CorrectionRow(
        location="Section 4.1",
        published="Trials in which a recogniser rejected the true word are discarded.",
        result=f"With {counts['mate rejected']} of {counts['trials']} mates rejected, the rate is "
        f"{counts['rate if discarded']:.1%} without those trials and "
        f"{counts['rate if errors']:.1%} with them as errors.",
        data="Spelling (real), with our rule for rejection",
        link="fusion-training.py#rejected-mates",
        criterion="discarding removes more than 1% of the trials.",
        outcomes=[check_proportion(counts["mate rejected"], counts["trials"], minimum=0.01)],
    )
    virtual = results.tabulate_virtual_persons()
    yield _TrendRow(
        location="Section 4.2",
        published="Virtual persons, with one person's finger and another's face, can replace real "
        "ones.",
        result=f"Rank-1 rate in points. {virtual.summarize_column('real minus virtual')}",
        data=_BSSR1,
        link="fusion-training.py#virtual-persons",
        criterion="on each pair, the two rates are within 1 point.",
        outcomes=check_estimates(virtual.columns["real minus virtual"].values(), -1, 1),
    )
    naive, corrected = results.select_tied_bandwidths(seed)
    yield _CorrectionRow(
        location="Section 4.3",
        published="Parzen bandwidths are selected by leave-one-out likelihood.",
        result=f"On integer scores that selects {naive:.3f}. Leaving out ties together selects "
        f"{corrected:.3f}.",
        data="Simulated",
        link="fusion-training.py#tied-bandwidths",
        criterion="the paper's rule selects the smallest candidate, and ours at least half the "
        "spacing of the scores.",
        outcomes=[check_condition(naive == results.TIED_BANDWIDTH_GRID[0] and corrected >= 0.5)],
    )
    yield from _build_optimism_rows()


def _build_optimism_rows() -> Iterator[LedgerRow]:
    """Yield the claims about overfitting and the number of epochs."""
    table = results.tabulate_optimism()
    estimates = table.columns["difference"]
    weighted_sum, selection, late_epochs = estimates
    build_row = partial(
        LedgerRow,
        location="Section 4.3",
        data="Four BSSR1 pairs and one spelling pair (real), recorded",
        link="fusion-training.py#optimism",
    )
    yield build_row(
        published="The weighted sum is slightly worse on test sets than on its training set.",
        result=f"It is worse by {table.format_cell('difference', weighted_sum)} points.",
        criterion="the mean difference is between 0 and 1 point.",
        outcomes=check_estimates([estimates[weighted_sum]], 0, 1),
    )
    yield build_row(
        published="About 100 epochs give the best performance.",
        result=f"Later epochs add {table.format_cell('difference', late_epochs)} points.",
        criterion="later epochs add under 0.1 points to the best test rate.",
        outcomes=check_estimates([estimates[late_epochs]], maximum=0.1),
        verdict_if_passed=Verdict.IN_TREND,
    )
    yield build_row(
        published="The best of 300 epochs on the test set is reported.",
        result=f"That adds {table.format_cell('difference', selection)} points to mixed training, "
        "against selecting on validation subjects.",
        criterion="the bias exceeds one trial of the paper's test set.",
        outcomes=check_estimates([estimates[selection]], minimum=100 / _PAPER_TRIAL_COUNT),
        verdict_if_passed=Verdict.CORRECTED,
    )


def build_table_rows() -> Iterator[LedgerRow]:
    """Yield a test of the methods' order for each row of Table 1."""
    table, published = results.tabulate_method_order(), load_published_table()
    for label, pairs in {WORD_ROW: SPELLING_PAIRS, **{p: (p,) for p in PAPER_PAIRS}}.items():
        rates = published.loc[label, list(PAPER_METHODS)].sort_values(ascending=False)
        yield _TrendRow(
            location=f"Table 1, {label}",
            published=", ".join(f"{method} {rate:.2%}" for method, rate in rates.items()) + ".",
            result="Kendall's tau with our order: "
            + "; ".join(table.format_cell("tau", pair) for pair in pairs)
            + ".",
            data=_SPELLING if label == WORD_ROW else _BSSR1,
            link="fusion-training.py#method-order",
            criterion="tau is positive.",
            outcomes=check_estimates([table.columns["tau"][pair] for pair in pairs], minimum=0),
        )


def build_conclusion_rows() -> Iterator[LedgerRow]:
    """Yield the paper's comparisons between methods."""
    words = results.tabulate_word_gains()
    ratio_gain, training_gain = words.columns
    build_word_row = partial(_TrendRow, data=_SPELLING, link="fusion-training.py#word-gains")
    yield build_word_row(
        location="Table 1, traditional training",
        published="For words, traditional training is well behind best-impostor training.",
        result=f"In points. {words.summarize_column(training_gain)}",
        criterion="best-impostor training is better on each pair.",
        outcomes=check_estimates(words.columns[training_gain].values(), minimum=0),
    )
    yield build_word_row(
        location="Section 4.3",
        published="For words, the likelihood ratio is worse than one recogniser alone.",
        result=f"In points. {words.summarize_column(ratio_gain)}",
        criterion="the ratio is worse than the better matcher on each pair.",
        outcomes=check_estimates(words.columns[ratio_gain].values(), maximum=0),
    )
    biometric = results.tabulate_biometric_gains()
    (column,) = biometric.columns
    yield _TrendRow(
        location="Section 4.3",
        published="On biometric scores, the likelihood ratio is slightly better than the weighted "
        "sum.",
        result=f"In points. {biometric.summarize_column(column)}",
        data="Six BSSR1 pairs and SD4 (real), recorded",
        link="fusion-training.py#biometric-gains",
        criterion="the ratio is better on each pair.",
        outcomes=check_estimates(biometric.columns[column].values(), minimum=0),
    )
    for method, location, published in (
        (
            "best-impostor",
            "Abstract, section 5",
            "The proposed training outperforms both baselines.",
        ),
        ("mixed", "Section 4.3", "Mixed training outperforms both baselines in all cases."),
    ):
        gains = results.tabulate_gains(method)
        yield _TrendRow(
            location=location,
            published=published,
            result=f"Gain of {method} training, in points. "
            + " ".join(map(gains.summarize_column, gains.columns)),
            data=_ALL_PAIRS,
            link=f"fusion-training.py#{method}-gains",
            criterion="on each pair, both gains are positive.",
            outcomes=[
                check_all_positive(estimates[pair] for estimates in gains.columns.values())
                for pair in REAL_PAIRS
            ],
        )
