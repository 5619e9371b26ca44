"""Detect whether a file's angles are clockwise. Extractors differ, and files do not record it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankcast.errors import InputError
from rankcast.fingerprints.matcher import Alignment, align, split_gallery_and_probes
from rankcast.formats.prints import Print

MAX_PAIR_COUNT = 200
EARLY_STOPPING_Z, SIGNIFICANT_Z, AMBIGUOUS_Z = 4.0, 2.5, -1.0
MIN_SCORE_RATIO = 1.02  # a smaller gain in the mated scores is no reason to reverse the angles
ROTATION_VARIANCE = 0.01  # square radians; rotations below its root carry little information


def reverse_angles(finger: Print) -> Print:
    """Return the print with its angles negated."""
    return replace(finger, angle=-finger.angle % 360)


def has_clockwise_angles(prints: Sequence[Print]) -> bool:
    """Test on mated pairs whether the angles of `prints` are clockwise.

    Between two impressions, anticlockwise angles rotate with the positions, and clockwise angles
    against them. Each pair votes with the weight of its score, and a sequential sign test decides.
    Raises `InputError` if clockwise angles give higher mated scores but the test is inconclusive.
    """
    gallery, probes = split_gallery_and_probes(prints)
    mates = {finger.subject: finger for finger in gallery}
    total_scores, votes, z_score = np.zeros(2), [], 0.0
    for probe in probes[:: len(probes) // MAX_PAIR_COUNT or 1][:MAX_PAIR_COUNT]:
        pair = probe, mates[probe.subject]
        alignments = align(*pair), align(*map(reverse_angles, pair))
        scores = np.nan_to_num([alignment.score for alignment in alignments])
        total_scores += scores
        votes.append(
            -scores.max() * _measure_rotation_agreement(*pair, alignments[scores.argmax()])
        )
        z_score = np.sum(votes) / max(np.linalg.norm(votes), 1.0)
        if abs(z_score) > EARLY_STOPPING_Z:
            break
    if total_scores[1] <= MIN_SCORE_RATIO * total_scores[0] or z_score < AMBIGUOUS_Z:
        return False
    if z_score < SIGNIFICANT_Z:
        raise InputError(
            f"the mates score higher with clockwise angles, but {len(votes)} pairs are too few to "
            "be sure. Pass `clockwise=True` or `clockwise=False`."
        )
    return True


def _measure_rotation_agreement(probe: Print, reference: Print, alignment: Alignment) -> float:
    """Return up to 1 if the paired angles rotate with the positions, and to -1 if against them."""
    if len(alignment.pairs) < 3:
        return 0.0
    first, second = probe.take(alignment.pairs[:, 0]), reference.take(alignment.pairs[:, 1])
    source, target = second.x - 1j * second.y, first.x - 1j * first.y
    position_rotation = np.angle(np.vdot(source - source.mean(), target - target.mean()))
    angle_rotation = np.angle(np.exp(1j * np.radians(first.angle - second.angle)).sum())
    return np.tanh(2 * np.sin(position_rotation) * np.sin(angle_rotation) / ROTATION_VARIANCE)
