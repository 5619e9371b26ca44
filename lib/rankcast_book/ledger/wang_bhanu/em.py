"""Rows for sections 3.2 and 4.2: EM, and the mixtures that it finds."""

from collections.abc import Iterator

from rankcast_book.chapters.em import results
from rankcast_book.chapters.learning_loop.results import load_repeats
from rankcast_book.ledger.rows import LedgerRow, Verdict, check_condition, check_proportion
from rankcast_book.ledger.wang_bhanu.real_data import (
    REAL_DATA,
    check_repeat_fractions,
    check_repeat_means,
    format_by_family,
)

_MAX_MASS_DIFFERENCE = 0.1


def _build_algorithm_rows(seed: int) -> Iterator[LedgerRow]:
    """Yield the rows that run EM on a known mixture."""
    fits = results.compare_fits(results.TRUE_MIXTURE.sample(results.SAMPLE_SIZE, seed), seed)
    fitted, true = fits.loc[["library", "true"], "log-likelihood"]
    yield LedgerRow(
        location="Eq. 9, 10, 11, 12, 13, 14 and 15",
        published="Alternating the E-step and the M-step gives the maximum-likelihood mixture.",
        result=f"The fit's log-likelihood is {fitted:,.2f}, and the true mixture's {true:,.2f}.",
        data="Simulated, live",
        link="em.py#em-convergence",
        criterion="the fit is at least as likely as the true mixture.",
        outcomes=[check_condition(fitted >= true)],
    )
    correct_counts = results.count_selected_components(seed)["correct"]
    sample_count = results.SELECTION_SAMPLE_COUNT
    listing = ", ".join(f"{count} with {size:,} scores" for size, count in correct_counts.items())
    yield LedgerRow(
        location="Eq. 16, section 4.2",
        published="A penalised likelihood finds the number of components automatically. The paper "
        "applies it to 100 to 300 mated scores.",
        result=f"Of {sample_count} samples, it selects the true number in {listing}.",
        data="Simulated, live",
        link="em.py#component-selection",
        criterion="at each sample size, most selections are correct.",
        outcomes=[check_proportion(count, sample_count, minimum=0.5) for count in correct_counts],
    )


def _build_mixture_rows() -> Iterator[LedgerRow]:
    """Yield the rows for Table 1 and Figure 2."""
    published, repeats = results.summarize_published_mixtures(), load_repeats()
    recorded = results.summarize_recorded_mixtures(repeats)
    weight_sums = published["weight_sum"]
    yield LedgerRow(
        location="Table 1, weights",
        published="Each pilot's components form a mixture.",
        result=f"The weights for the pilot of {weight_sums.idxmin()} sum to "
        f"{weight_sums.min():.3f}, so we normalise them.",
        data="Quoted from the paper",
        link="em.py#published-mixtures",
        criterion="a sum differs from 1 by more than rounding, and by little enough (under 0.05) "
        "that normalising keeps the density.",
        outcomes=[check_condition(1e-5 < abs(weight_sums - 1).max() < 0.05)],
        verdict_if_passed=Verdict.CORRECTED,
    )
    yield LedgerRow(
        location="Table 1",
        published=f"The mated scores have {published['components'].min()} to "
        f"{published['components'].max()} components.",
        result="The fraction of pilots of 300 in that range is: "
        f"{format_by_family(recorded['in_published_range'])}.",
        data=REAL_DATA,
        link="em.py#real-mixtures",
        criterion="on each set, most pilots are in that range.",
        outcomes=check_repeat_fractions(recorded["in_published_range"], minimum=0.5),
        verdict_if_passed=Verdict.IN_TREND,
    )
    mass = published.loc[300, "mass_below_mean"]
    yield LedgerRow(
        location="Figure 2",
        published=f"The mated density is skewed to the right. By Table 1, {mass:.0%} of its mass "
        "is "
        "below its mean.",
        result=f"That mass is: {format_by_family(recorded['mass_below_mean'])}. The shape depends "
        "on the matcher, and none of these is the paper's.",
        data=REAL_DATA,
        link="em.py#real-mixtures",
        criterion=f"on each set, it is within {100 * _MAX_MASS_DIFFERENCE:.0f} points of the "
        "paper's.",
        outcomes=check_repeat_means(
            repeats, repeats["mass_below_mean"] - mass, -_MAX_MASS_DIFFERENCE, _MAX_MASS_DIFFERENCE
        ),
        verdict_if_passed=Verdict.IN_TREND,
    )


def build_rows(seed: int) -> list[LedgerRow]:
    """Return the rows for sections 3.2 and 4.2. `seed` drives the simulations."""
    return [*_build_algorithm_rows(seed), *_build_mixture_rows()]
