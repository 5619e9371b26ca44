"""The fingerprints that the chapter distorts and matches: simulated, SD4's, or a user's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rankcast.datasets import list_dataset_names, sd4
from rankcast.errors import InputError
from rankcast.fingerprints import synthetic
from rankcast.fingerprints.angles import has_clockwise_angles, reverse_angles
from rankcast.fingerprints.matcher import MIN_MINUTIA_COUNT, split_gallery_and_probes
from rankcast.fingerprints.readers.minutiae import read_minutiae
from rankcast.formats import read_scores
from rankcast.formats.prints import Print

MIN_SUBJECT_COUNT = 20
DEFAULT_GALLERY_MINUTIA_COUNT = 3000  # sets the default sample size, and so the running time


@dataclass(frozen=True)
class FingerSample:
    """Two impressions of each of some fingers.

    Attributes
    ----------
    prints : list of Print
        Each subject's reference, followed by one probe.
    source : str
        Description of the data, for captions.
    image_size : (float, float) or None
        Width and height of the images, if known.
    is_substitute : bool
        Whether the data set holds scores and no minutiae, so that these prints are simulated.
    """

    prints: list[Print]
    source: str
    image_size: tuple[float, float] | None
    is_substitute: bool = False


def load_fingers(
    dataset: str = "simulated", subject_count: int | None = None, seed: int = 0
) -> FingerSample:
    """Return a random sample from "simulated", "sd4", or a file or directory of minutiae."""
    names = {name for full in list_dataset_names() for name in (full, full.partition("/")[0])}
    if dataset in names and dataset.startswith("sd4"):
        prints = _sample_pairs(sd4.load_prints(), subject_count, seed)
        return FingerSample(prints, "real data: SD4", sd4.IMAGE_SIZE)
    if dataset not in names and (prints := _read_user_prints(Path(dataset))):
        prints = _sample_pairs(prints, subject_count, seed)
        return FingerSample(prints, f"user-supplied data: {dataset}", None)
    prints = synthetic.synthetic_prints(subject_count or 200, seed=seed)
    prints = _sample_pairs(prints, subject_count, seed)
    return FingerSample(prints, "simulated data", synthetic.IMAGE_SIZE, dataset != "simulated")


def _read_user_prints(path: Path) -> list[Print]:
    """Return the prints at `path` with anticlockwise angles, or none if it holds scores."""
    if not path.exists():
        raise InputError(f'"{path}" is not "simulated", "sd4", or a path to minutiae.')
    try:
        prints, _ = read_minutiae(path)
    except InputError as minutiae_error:
        try:
            read_scores(path).require_mates()
        except (InputError, OSError):
            raise minutiae_error from None
        return []
    return list(map(reverse_angles, prints)) if has_clockwise_angles(prints) else prints


def _sample_pairs(prints: list[Print], subject_count: int | None, seed: int) -> list[Print]:
    """Return the reference and the first probe of `subject_count` random subjects, interleaved."""
    gallery, probes = split_gallery_and_probes(
        [finger for finger in prints if len(finger) >= MIN_MINUTIA_COUNT]
    )
    first_probes = {probe.subject: probe for probe in reversed(probes)}
    pairs = [(mate, first_probes[mate.subject]) for mate in gallery if mate.subject in first_probes]
    if (available_count := min(len(pairs), subject_count or len(pairs))) < MIN_SUBJECT_COUNT:
        raise InputError(
            f"The chapter needs {MIN_SUBJECT_COUNT} fingers with two impressions, but got "
            f"{available_count}."
        )
    default_count = int(DEFAULT_GALLERY_MINUTIA_COUNT / np.mean(list(map(len, prints))))
    order = np.random.default_rng((seed, 3, 3)).permutation(len(pairs))
    selected = order[: subject_count or max(MIN_SUBJECT_COUNT, default_count)]
    return [finger for index in sorted(selected) for finger in pairs[index]]
