"""The sentences that go with a forecast: its validated range, and what it assumes."""

from collections.abc import Iterator

from rankcast.forecasting.duplicates import find_suspected_duplicates
from rankcast.scores import ScoreSet

VALIDATED_GALLERY_SIZE = 1_000_000
VALIDATED_SUBJECT_COUNT = 100
VALIDATED_FPIR = 0.01
DUPLICATE_NOTE_PREFIX = "Suspected duplicates"
"""Starts the only note that holds subject ids."""
_MAX_LISTED_DUPLICATE_COUNT = 10
_MAX_FMR_EXTRAPOLATION = 100


def generate_duplicate_notes(scores: ScoreSet) -> Iterator[str]:
    """Name the suspected duplicate enrolments, if there are any."""
    duplicates = find_suspected_duplicates(scores)
    if duplicates.empty:
        return
    pairs = ", ".join(
        f'"{row.subject}" and "{row.other_subject}" ({row.score:.4g})'
        for row in duplicates.head(_MAX_LISTED_DUPLICATE_COUNT).itertuples()
    )
    if (unlisted_count := len(duplicates) - _MAX_LISTED_DUPLICATE_COUNT) > 0:
        pairs += f", and {unlisted_count:,} more"
    yield (
        f"{DUPLICATE_NOTE_PREFIX}, which score like mates: {pairs}. They are discounted in "
        "FPIR and are not extrapolated. If a pair is one subject, give it one id."
    )


def generate_range_notes(scores: ScoreSet, gallery_size: int, rank: int = 1) -> Iterator[str]:
    """Say where an extrapolation to `gallery_size` at `rank` leaves the back-tested range."""
    if gallery_size > VALIDATED_GALLERY_SIZE:
        yield (
            f"Galleries above {VALIDATED_GALLERY_SIZE:,} are beyond the validated range: no real "
            "gallery in the back-test is larger."
        )
    subject_count = min(scores.gallery_size, int(scores.probe_subject_indices.max()) + 1)
    if subject_count < VALIDATED_SUBJECT_COUNT:
        yield (
            f"A pilot of {subject_count} subjects is below the validated range, which starts at "
            f"{VALIDATED_SUBJECT_COUNT}."
        )
    if rank > 1:
        yield "The back-test has validated rank 1. Higher ranks use the same model."
    if not scores.is_listed:
        possible_count = scores.probe_count * scores.gallery_size - scores.is_mated.sum()
        missing_fraction = 1 - scores.outcomes.non_mated_counts.sum() / possible_count
        if missing_fraction >= 0.01:
            yield (
                f"{missing_fraction:.0%} of the non-mated scores are missing. The forecast assumes "
                "the same fraction in the larger gallery, and a missing score never wins."
            )


def generate_fpir_notes(scores: ScoreSet, gallery_size: int, fpir: float) -> Iterator[str]:
    """Say when `fpir` in `gallery_size` is far below what the pilot can measure."""
    if fpir < VALIDATED_FPIR:
        yield f"FPIR below {VALIDATED_FPIR:.0%} is beyond the validated range."
    comparison_count = scores.probe_count * scores.gallery_size
    if gallery_size > _MAX_FMR_EXTRAPOLATION * fpir * comparison_count:
        yield (
            f"The pilot has about {comparison_count:,} non-mated comparisons, too few to measure "
            "the false match rate of this operating point. Rely on the interval, or add "
            "distractors (subjects with no probe) to narrow it."
        )
