"""Sections 1 to 3: the optimal combination function, and the training methods."""

from collections.abc import Iterator
from functools import partial

from rankcast.fusion import PAPER_METHODS
from rankcast_book.chapters.fusion_training import results
from rankcast_book.chapters.fusion_training.intervals import IntervalTable
from rankcast_book.ledger.rows import LedgerRow, Verdict, check_condition, check_proportion
from rankcast_book.ledger.tulyakov_govindaraju.checks import check_estimates, check_exceeds

_PROPOSED_METHODS = ("best-impostor", "mixed")
_SimulatedRow = partial(
    LedgerRow, data="Simulated, recorded", link="fusion-training.py#simulated-rate"
)


def _quote_simulation(table: IntervalTable, scenario: str, *names: str) -> str:
    """Return the simulated differences of `names` from the true likelihood ratio, as a sentence."""
    cells = "; ".join(f"{name} {table.format_cell(scenario, name)}" for name in names)
    return f"Points above the true ratio, on {scenario} scores: {cells}."


def build_theory_rows() -> Iterator[LedgerRow]:
    """Yield the claims of sections 1 and 2."""
    rates, eers = map(results.tabulate_simulation, ("rate", "eer"))
    independent, dependent = rates.columns["independent"], rates.columns["dependent"]
    yield _SimulatedRow(
        location="Eq. 1",
        published="The class with the highest $f(s^1_i, s^2_i)$ is returned, so one function "
        "serves any number of classes.",
        result=_quote_simulation(rates, "independent", "matcher 2", "likelihood-ratio", "mixed"),
        criterion="in a gallery twice the training size, each method beats the better matcher.",
        outcomes=[check_exceeds(independent[m], independent["matcher 2"]) for m in PAPER_METHODS],
    )
    four_matchers = results.tabulate_four_matcher_gains()
    yield LedgerRow(
        location="Section 1",
        published="The methods, tested on pairs, also apply to a few matchers.",
        result=f"With four matchers, in points. {four_matchers.summarize_column('gain')}",
        data="BSSR1 (real), recorded",
        link="fusion-training.py#four-matchers",
        criterion="each method beats the best single matcher.",
        outcomes=check_estimates(four_matchers.columns["gain"].values(), minimum=0),
    )
    independent_eers = eers.columns["independent"]
    yield _SimulatedRow(
        location="Eq. 2",
        published="The likelihood ratio is optimal for verification, and can be approximated well "
        "for two matchers.",
        result="Equal error rate. "
        + _quote_simulation(eers, "independent", "likelihood-ratio", "weighted-sum", "traditional"),
        link="fusion-training.py#simulated-eer",
        criterion="no method is 0.25 points below the true ratio's equal error rate, and the "
        "Parzen estimate is within 1 point of it.",
        outcomes=check_estimates([independent_eers[m] for m in PAPER_METHODS], minimum=-0.25)
        + check_estimates([independent_eers["likelihood-ratio"]], maximum=1),
    )
    yield _SimulatedRow(
        location="Section 1",
        published="If a trial's scores are independent, the ratio is optimal for identification.",
        result=_quote_simulation(rates, "independent", "weighted-sum", "traditional"),
        criterion="no method's rank-1 rate is 0.5 points above the true ratio's.",
        outcomes=check_estimates([independent[m] for m in PAPER_METHODS], maximum=0.5),
    )
    yield _SimulatedRow(
        location="Sections 1 and 5",
        published="If they are dependent, the ratio can be worse than a single matcher, so "
        "verification and identification have different optimal functions.",
        result=_quote_simulation(rates, "dependent", "matcher 1", "weighted-sum"),
        criterion="one matcher and the weighted sum both beat the true ratio at rank 1.",
        outcomes=check_estimates([dependent["matcher 1"], dependent["weighted-sum"]], minimum=0),
    )
    correlations = results.tabulate_correlations()
    exceeds = [estimate.lower > 0.01 for estimate in correlations.columns["correlation"].values()]
    yield LedgerRow(
        location="Section 1",
        published="The scores of one trial are usually dependent.",
        result=correlations.summarize_column("correlation"),
        data="Every matcher of the real pairs, recorded",
        link="fusion-training.py#score-dependence",
        criterion="for most matchers, the intraclass correlation's interval is above 0.01.",
        outcomes=[check_proportion(sum(exceeds), len(exceeds), minimum=0.5)],
    )
    yield _SimulatedRow(
        location="Eq. 3",
        published="Functions of all the scores in a trial suit only a few classes, so thousands of "
        "classes force the form of eq. 1.",
        result="One function shared by all classes can use the whole trial at any gallery size. "
        + _quote_simulation(rates, "dependent", "centred ratio", "likelihood-ratio"),
        criterion="subtracting each trial's mean improves the Parzen ratio.",
        outcomes=[check_exceeds(dependent["centred ratio"], dependent["likelihood-ratio"])],
        verdict_if_passed=Verdict.CORRECTED,
    )


def build_training_rows() -> Iterator[LedgerRow]:
    """Yield the claims of section 3."""
    seconds = results.load_timings("combiners")["Seconds"]
    fastest, second = seconds.astype(float).sort_values().index[:2]
    yield LedgerRow(
        location="Eq. 4",
        published="The weighted sum, found by brute force, is the fastest method to train.",
        result=f"{fastest}: {seconds[fastest]} s. {second}: {seconds[second]} s.",
        data="Simulated, from the benchmarks of our implementations",
        link="fusion-training.py#training-times",
        criterion="the weighted sum has the shortest training time.",
        outcomes=[check_condition(fastest == "Train weighted-sum")],
    )
    rates = results.tabulate_simulation("rate")
    independent, dependent = rates.columns["independent"], rates.columns["dependent"]
    yield _SimulatedRow(
        location="Sections 2 and 3.2",
        published="Training for verification need not minimise identification errors. Training on "
        "best impostors accounts for dependent scores implicitly.",
        result=_quote_simulation(rates, "dependent", "traditional", *_PROPOSED_METHODS),
        criterion="both proposed methods beat traditional training.",
        outcomes=[check_exceeds(dependent[m], dependent["traditional"]) for m in _PROPOSED_METHODS],
    )
    stalls = results.count_stalls()
    run_count, stall_count = stalls.loc["random start"]
    warm_stall_count = stalls.stalled["warm-up"]
    yield LedgerRow(
        location="Section 3.2, steps 1 to 5",
        published="Training starts from an initial function, which is not specified.",
        result=f"From FANN's random start, mixed training stalls in {stall_count} of {run_count} "
        f"runs. After a traditional warm-up it stalls in {warm_stall_count}.",
        data="Four BSSR1 pairs and one spelling pair (real), recorded",
        link="fusion-training.py#stalls",
        criterion="over 5% of runs stall without the warm-up, and under 5% with it.",
        outcomes=[
            check_proportion(stall_count, run_count, minimum=0.05),
            check_proportion(run_count - warm_stall_count, run_count, minimum=0.95),
        ],
        verdict_if_passed=Verdict.CORRECTED,
    )
    agreement = results.load_timings("best_impostor")["Agrees"]["Best-impostor epoch"]
    yield LedgerRow(
        location="Sections 3.3 and 4.3",
        published="A 2-8-9-1 network is trained on the mean square error, with FANN's defaults.",
        result="FANN's default loss is not the squared error. An epoch with the chapter's loss "
        f"gives FANN's weights to 0.001: {agreement}.",
        data="Simulated, from the benchmarks",
        link="fusion-training.py#training-times",
        criterion="an epoch with the chapter's loss agrees with FANN.",
        outcomes=[check_condition(agreement == "yes")],
        verdict_if_passed=Verdict.CORRECTED,
    )
    yield _SimulatedRow(
        location="Sections 3.3 and 5",
        published="A perceptron can represent the optimal function, and this training might reach "
        "it.",
        result=_quote_simulation(rates, "independent", *_PROPOSED_METHODS),
        criterion="where the true ratio is optimal, both proposed methods are within 2 points.",
        outcomes=check_estimates([independent[m] for m in _PROPOSED_METHODS], minimum=-2),
        verdict_if_passed=Verdict.IN_TREND,
    )
