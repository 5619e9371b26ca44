"""The distortion model of Wang and Bhanu's section 4.1: uncertainty, occlusion and clutter."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankcast._validation import check_choice, check_fraction
from rankcast.formats.prints import BIFURCATION, ENDING, UNKNOWN, Print

DISTORTIONS = ("uncertainty", "occlusion", "clutter")

# The paper's clutter region, as fractions of its 480 by 512 image: (left, top), (right, bottom).
CLUTTER_REGION = np.array([[50, 60], [450, 480]]) / [480, 512]
CLUTTER_ANGLE_RANGE = (10, 350)
PIXEL_OFFSETS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
ANGLE_OFFSET = 3


def distort(
    finger: Print,
    g: float = 0.05,
    kinds: str | Sequence[str] = DISTORTIONS,
    image: tuple[float, float] | None = None,
    seed: int | Sequence[int] = 0,
) -> Print:
    """Apply uncertainty, occlusion and clutter to a print, in that order.

    Parameters
    ----------
    finger : Print
        The original print.
    g : float
        Distortion rate, from 0 to 1. Each step affects `g` times the original number of
        minutiae, with halves rounded up.
    kinds : str or sequence of str
        The steps to apply, from `DISTORTIONS`.
    image : (float, float), optional
        Width and height that the clutter region is scaled to. The default is the bounding box
        of the minutiae.
    seed : int or sequence of int
        Seed of the random number generator.

    Returns
    -------
    Print
    """
    kinds = [kinds] if isinstance(kinds, str) else kinds
    for kind in kinds:
        check_choice(kind, DISTORTIONS, "kinds")
    check_fraction(g, "g", inclusive=True)
    count, rng, result = _round_half_up(g * len(finger)), np.random.default_rng(seed), finger
    if not count:
        return finger
    if "uncertainty" in kinds:
        result = _perturb_minutiae(result, count, rng)
    if "occlusion" in kinds:
        result = result.take(rng.permutation(len(finger)) >= count)
    if "clutter" in kinds:
        result = result.concatenate(_sample_clutter(finger, count, image, rng))
    return result


def distort_share(
    prints: Sequence[Print],
    share: float = 1.0,
    g: float = 0.05,
    kinds: str | Sequence[str] = DISTORTIONS,
    image: tuple[float, float] | None = None,
    seed: int = 0,
) -> tuple[list[Print], list[str]]:
    """Distort all the prints of a random subset of the subjects, as the paper's two groups.

    Parameters
    ----------
    prints : sequence of Print
        The original prints.
    share : float
        Fraction of the subjects to distort, from 0 to 1.
    g, kinds, image
        As for `distort`.
    seed : int
        With one seed, a larger `share` distorts a superset of the subjects, in the same way.

    Returns
    -------
    prints : list of Print
        All the prints, in their original order.
    distorted_subjects : list of str
        Sorted ids of the distorted subjects.
    """
    check_fraction(share, "share", inclusive=True)
    # A separate stream, or a pilot sampled with the same seed would select the same subjects.
    rng = np.random.default_rng((seed, 2, 2))
    subjects = rng.permutation(sorted({finger.subject for finger in prints}))
    selected = set(subjects[: _round_half_up(share * len(subjects))].tolist())
    result = [
        distort(finger, g, kinds, image, (seed, index, 1)) if finger.subject in selected else finger
        for index, finger in enumerate(prints)
    ]
    return result, sorted(selected)


def _round_half_up(value: float) -> int:
    """Round a non-negative `value` to an integer, ignoring floating-point error at a half."""
    return int(round(value, 9) + 0.5)


def _perturb_minutiae(finger: Print, count: int, rng: np.random.Generator) -> Print:
    """Return the print with `count` minutiae moved by one pixel, 3 degrees and one class.

    With two minutia types, the paper's step of one class in either direction is a flip.
    """
    is_selected = rng.permutation(len(finger)) < count
    shift_x, shift_y = PIXEL_OFFSETS[rng.integers(4, size=len(finger))].T * is_selected
    rotation = ANGLE_OFFSET * (2 * rng.integers(2, size=len(finger)) - 1) * is_selected
    return replace(
        finger,
        x=finger.x + shift_x,
        y=finger.y + shift_y,
        angle=(finger.angle + rotation) % 360,
        minutia_type=np.where(is_selected, -finger.minutia_type, finger.minutia_type),
    )


def _sample_clutter(
    finger: Print, count: int, image: tuple[float, float] | None, rng: np.random.Generator
) -> Print:
    """Return `count` spurious minutiae, with qualities resampled from those of `finger`."""
    positions = np.column_stack([finger.x, finger.y])
    origin, size = (0, image) if image else (positions.min(axis=0), np.ptp(positions, axis=0))
    lower, upper = origin + CLUTTER_REGION * size
    x, y = rng.uniform(lower, upper, (count, 2)).T
    has_types = finger.minutia_type.any()
    minutia_types = rng.choice([ENDING, BIFURCATION], count) if has_types else UNKNOWN
    angles = rng.uniform(*CLUTTER_ANGLE_RANGE, size=count)
    return Print.of(x, y, angles, minutia_types, rng.choice(finger.quality, count))
