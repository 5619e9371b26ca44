"""Ledger rows for sections 4 and 4.1: the fingerprints and their distortion."""

from rankcast_book.chapters.distortion import tables
from rankcast_book.chapters.distortion.experiments import PAPER_G
from rankcast_book.ledger.rows import LedgerRow, Verdict, check_condition, check_interval


def _build_database_row() -> LedgerRow:
    """Return the row on the paper's images, extractor and matcher."""
    table = tables.load_accuracy_table()
    triangles = table.loc["Triangles, held-out SD4"]
    bozorth3 = table.loc["Bozorth3, held-out SD4"]
    return LedgerRow(
        location="Sections 2 and 4",
        published="The results are for the 2,000 pairs of NIST-4 at 480 by 512 pixels, with the "
        "authors' extractor and Tan and Bhanu's triangle matcher.",
        result="The paper's scores were not published, and we have only centre crops. On "
        f"{triangles['fingers']:,.0f} held-out fingers our triangle matcher has a rank-1 rate of "
        f"{triangles['rate']:.1%}, and NIST's Bozorth3 has {bozorth3['rate']:.1%}.",
        data="SD4 crops (real), recorded",
        link="distortion.py#matcher-accuracy",
        criterion="",
        outcomes=[],
    )


def _build_steps_row(seed: int) -> LedgerRow:
    """Return the row on the three steps of the distortion model."""
    counts = tables.count_distorted_minutiae(seed)
    perturbed, occluded, added = counts["as_specified"]
    expected_count = round(PAPER_G * tables.TEST_MINUTIA_COUNT)
    return LedgerRow(
        location="Section 4.1 (a) to (c)",
        published="Uncertainty moves 5% of the minutiae by a pixel, 3 degrees and one class. "
        "Occlusion removes 5%, and clutter adds 5% within a stated region.",
        result=f"Of {tables.TEST_MINUTIA_COUNT:,} minutiae, {perturbed} move as specified and "
        f"{occluded} are removed, and {added} are added in the region. Our minutiae have two "
        "classes, not five, so the class flips.",
        data="Simulated, live",
        link="distortion.py#distortion-steps",
        criterion="each step affects the stated fraction, and only in the stated way.",
        outcomes=[check_condition((row == expected_count).all()) for row in counts.to_numpy()],
    )


def _build_loss_row() -> LedgerRow:
    """Return the row on the effect of distortion on the rank-1 rate."""
    losses = list(tables.load_loss_table().itertuples())
    half, held_out = (f"{row.loss:.1%} ({row.lower:.1%} to {row.upper:.1%})" for row in losses)
    return LedgerRow(
        location="Sections 1 and 3.1",
        published="Distorted prints form a group of poor quality, which a forecast must allow for.",
        result=f"At the paper's rate, the rank-1 rate falls by {half} of the probes with half of "
        f"all fingers distorted, and by {held_out} with every held-out finger distorted.",
        data="SD4 crops (real), recorded; the only real set with minutiae",
        link="distortion.py#distortion-loss",
        criterion="the 95% interval of each paired loss lies above zero.",
        outcomes=[check_interval(row.lower, row.upper, minimum=0) for row in losses],
        verdict_if_passed=Verdict.IN_TREND,
    )


def build_rows(seed: int) -> list[LedgerRow]:
    """Return the rows, in the order of section 4."""
    return [_build_database_row(), _build_steps_row(seed), _build_loss_row()]
