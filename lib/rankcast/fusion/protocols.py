"""Tulyakov and Govindaraju's splits into training and test subjects (sections 4.1 and 4.2)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankcast._typing import BoolArray
from rankcast.errors import InputError
from rankcast.fusion.alignment import AlignedScores, validate_matchers
from rankcast.scores import ScoreSet
from rankcast.scores.ids import find_indices


@dataclass(frozen=True)
class Split:
    """A subject-disjoint split. Each list holds one score set for each matcher.

    Attributes
    ----------
    train, test : list of ScoreSet
        The training subjects' and the test subjects' scores.
    cohort : list of ScoreSet
        The training subjects' probes against the test gallery. Candidate lists keep their whole
        gallery in all three, so theirs is no cohort.
    is_tested : ndarray of bool
        Whether each probe of the first matcher is in `test`.
    """

    train: list[ScoreSet]
    test: list[ScoreSet]
    cohort: list[ScoreSet]
    is_tested: BoolArray


def rotation(matchers: Sequence[ScoreSet], parts: int = 2, seed: int = 0) -> Iterator[Split]:
    """Partition the subjects at random, and train on each part in turn.

    Parameters
    ----------
    matchers : sequence of ScoreSet
        One to ten matchers' scores of the same probes and subjects.
    parts : int
        Number of parts. The paper uses 2 for biometric scores and 3 for words.
    seed : int
        Seed of the partition.

    Yields
    ------
    Split
        One part for training, and all the others together for testing.
    """
    aligned = AlignedScores.from_matchers(matchers)
    aligned = aligned.with_directions([scores.sign for scores in aligned.score_sets])
    if parts < 2:
        raise InputError(f"`parts` must be at least 2; got {parts}.")
    if (mated_count := len(aligned.first_set.mated_subjects)) < 2 * parts:
        raise InputError(
            f"Dividing the subjects into {parts} parts needs at least {2 * parts} with both a "
            f"probe and a reference, but there are {mated_count}."
        )
    subjects = aligned.shuffle_subjects(seed)
    for part in range(parts):
        is_training = np.arange(len(subjects)) % parts == part
        test_subjects = subjects[~is_training]
        is_tested = np.isin(aligned.first_set.probe_ids, test_subjects)
        yield Split(
            list(aligned.select_subjects(subjects[is_training]).score_sets),
            list(aligned.take(np.flatnonzero(is_tested), test_subjects).score_sets),
            list(aligned.take(np.flatnonzero(~is_tested), test_subjects).score_sets),
            is_tested,
        )


def create_virtual_persons(matchers: Sequence[ScoreSet], seed: int = 0) -> list[ScoreSet]:
    """Build virtual persons, each from a different random subject of every matcher.

    This makes the matchers independent, which suits a face and a finger, and overstates the gain
    from fusing two matchers of one face.

    Parameters
    ----------
    matchers : sequence of ScoreSet
        Score sets, which need no subject in common.
    seed : int
        Seed of the pairing.

    Returns
    -------
    list of ScoreSet
        One for each matcher, with one probe for each virtual person. No score is used twice.
    """
    score_sets = validate_matchers(matchers)
    for scores in score_sets:
        scores.require_complete("Building virtual persons")
    person_count = min(len(scores.mated_subjects) for scores in score_sets)
    person_ids = np.array([f"virtual-{index}" for index in range(person_count)])
    virtual_sets = []
    for shift, scores in enumerate(score_sets):
        # Matchers of the same subjects share a permutation, so a shift avoids self-pairing.
        subjects = np.roll(scores.shuffle_subjects(seed)[:person_count], shift)
        mated = np.flatnonzero(scores.is_mated)
        keys = scores.outcomes.mated_scores[mated], scores.probe_subject_indices[mated]
        rows = np.random.default_rng([seed, shift]).permutation(mated[np.lexsort(keys)])
        ids, first_indices = np.unique(scores.probe_ids[rows], return_index=True)
        subset = scores.take(
            rows[first_indices[find_indices(subjects, ids)]], np.isin(scores.gallery_ids, subjects)
        )
        gallery_ids = person_ids[find_indices(subset.gallery_ids, subjects)]
        virtual_sets.append(
            replace(subset, probe_ids=person_ids, gallery_ids=gallery_ids, probe_names=None)
        )
    return virtual_sets
