"""A triangle matcher after Tan and Bhanu: index the gallery's triangles, then verify the pose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankcast._typing import FloatArray, IntArray
from rankcast.errors import InputError
from rankcast.fingerprints.points import build_points
from rankcast.fingerprints.search import GalleryShard, score_features, search_gallery
from rankcast.fingerprints.triangles import build_triangles
from rankcast.formats.prints import Print
from rankcast.scores import ScoreSet

MIN_MINUTIA_COUNT = 3
MAX_PRINT_WIDTH = 20_000
MAX_COMPARISON_COUNT = 4 * 10**8


def _check_widths(prints: Sequence[Print]) -> None:
    """Raise `InputError` if a print is wider or taller than `MAX_PRINT_WIDTH`."""
    for finger in prints:
        if len(finger) and max(np.ptp(finger.x), np.ptp(finger.y)) > MAX_PRINT_WIDTH:
            raise InputError(
                f'Print "{finger.name}" is over {MAX_PRINT_WIDTH:,} pixels across at 500 dpi. '
                "Check its coordinates and `dpi`."
            )


def build_point_arrays(prints: Sequence[Print]) -> dict[int, np.ndarray]:
    """Return the points of each print that has enough minutiae, keyed by the print's index."""
    _check_widths(prints)
    return {
        index: build_points(finger)[0]
        for index, finger in enumerate(prints)
        if len(finger) >= MIN_MINUTIA_COUNT
    }


def compare(probes: Sequence[Print], gallery: Sequence[Print]) -> FloatArray:
    """Score every probe against every gallery print.

    Parameters
    ----------
    probes, gallery : sequence of Print
        A print with more than 500 minutiae keeps the 500 of highest quality.

    Returns
    -------
    ndarray of shape (len(probes), len(gallery))
        Similarities of 0 or more; NaN where either print has fewer than three minutiae.
    """
    if len(probes) * len(gallery) > MAX_COMPARISON_COUNT:
        raise InputError(
            f"{len(probes):,} probes against {len(gallery):,} gallery prints exceed the limit of "
            f"{MAX_COMPARISON_COUNT:,} comparisons. Match a sample of the fingers."
        )
    results = search_gallery(build_point_arrays(probes), build_point_arrays(gallery))
    scores = np.full((len(probes), len(gallery)), np.nan, np.float32)
    for row, columns, features in results:
        scores[row, columns] = score_features(features)
    return scores


def split_gallery_and_probes(prints: Sequence[Print]) -> tuple[list[Print], list[Print]]:
    """Return each subject's first impression in sort order, and all the other impressions."""
    gallery: dict[str, Print] = {}
    probes = []
    for finger in sorted(prints, key=_get_sort_key):
        if finger.subject in gallery:
            probes.append(finger)
        else:
            gallery[finger.subject] = finger
    return list(gallery.values()), probes


def _get_sort_key(finger: Print) -> tuple[str, int, str]:
    """Return a key that sorts by subject, then by impression, with 2 or 2.0 before 10."""
    if integer := re.fullmatch(r"(\d+)([.,]0*)?", finger.impression):
        return finger.subject, 0, integer[1].zfill(20)
    return finger.subject, 1, finger.impression


def match(prints: Sequence[Print], **metadata: Any) -> ScoreSet:
    """Enrol each subject's first impression, and search with the others.

    Parameters
    ----------
    prints : sequence of Print
        Prints with `subject` and `impression` ids. Integer impressions sort by value.
    **metadata
        The `name`, `origin` and `notes` of the result.

    Returns
    -------
    ScoreSet
    """
    gallery, probes = split_gallery_and_probes(prints)
    if not probes:
        raise InputError(
            f"There is no probe: none of the {len(gallery):,} subjects has a second impression."
        )
    return ScoreSet.from_matrix(
        compare(probes, gallery),
        [finger.subject for finger in probes],
        [finger.subject for finger in gallery],
        higher_is_better=True,
        all_against_all=False,
        probe_names=[finger.name for finger in probes],
        gallery_names=[finger.name for finger in gallery],
        **metadata,
    )


@dataclass(frozen=True)
class Alignment:
    """The correspondences that the matcher found in one pair of prints.

    Attributes
    ----------
    probe, gallery : Print
        The two prints.
    score : float
        Their similarity, as from `compare`.
    pairs : ndarray of shape (pair_count, 2)
        Indices of paired minutiae, in the probe and in the gallery print.
    triangles : ndarray of shape (triangle_count, 3)
        The probe's triangles whose vertices are all paired, as row indices of `pairs`.
    """

    probe: Print
    gallery: Print
    score: float
    pairs: IntArray
    triangles: IntArray


def align(probe: Print, gallery: Print) -> Alignment:
    """Match two prints, and report their paired minutiae and shared triangles.

    Parameters
    ----------
    probe, gallery : Print
        The two prints.

    Returns
    -------
    Alignment
        Its score is NaN if either print has fewer than three minutiae.
    """
    _check_widths([probe, gallery])
    if min(len(probe), len(gallery)) < MIN_MINUTIA_COUNT:
        return Alignment(probe, gallery, np.nan, np.empty((0, 2), int), np.empty((0, 3), int))
    probe_points, probe_indices = build_points(probe)
    gallery_points, gallery_indices = build_points(gallery)
    features, pairs = GalleryShard([gallery_points]).search(probe_points)
    pair_indices = np.full(len(probe_points), -1)
    pair_indices[pairs["probe"]] = np.arange(len(pairs))
    vertices = pair_indices[build_triangles(probe_points, 0.0).vertices]
    return Alignment(
        probe,
        gallery,
        score=float(score_features(features)[0]),
        pairs=np.column_stack([probe_indices[pairs["probe"]], gallery_indices[pairs["gallery"]]]),
        triangles=vertices[(vertices >= 0).all(1)],
    )
