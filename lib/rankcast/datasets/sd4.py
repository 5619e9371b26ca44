"""NIST Special Database 4: minutiae from centre crops of 2,000 fingers, two impressions each."""

import hashlib
from importlib.resources import files
from pathlib import Path

import numpy as np

from rankcast import fingerprints
from rankcast._files import write_atomically
from rankcast._typing import BoolArray
from rankcast.datasets.locations import get_cache_directory, get_data_path
from rankcast.fingerprints.readers.minutiae import read_minutiae
from rankcast.formats.prints import Print
from rankcast.scores import ScoreSet

IMAGE_SIZE = (200, 200)

_MATCHER_MODULES = ("kernel", "points", "triangles", "pairing", "verification", "search")


def get_path(matcher: str = "triangles") -> Path:
    """Return the file that the scores of `matcher`, "triangles" or "bozorth3", come from."""
    is_precomputed = matcher == "bozorth3"
    return get_data_path("sd4/bozorth3-400.npz" if is_precomputed else "sd4/minutiae.csv.gz")


def load_prints() -> list[Print]:
    """Return all 4,000 prints. Impression "f" is the reference, and "s" is the probe."""
    return read_minutiae(get_path())[0]


def load_scores(matcher: str = "triangles") -> ScoreSet:
    """Return our matcher's scores for every finger ("triangles"), or NIST's for 400."""
    file = get_path(matcher) if matcher == "bozorth3" else _cache_scores(load_prints())
    return _read_score_file(file, f"sd4/{matcher}")


def load_two_quality_scores(
    distorted_fraction: float = 0.5, g: float = 0.05, seed: int = 0
) -> tuple[ScoreSet, BoolArray]:
    """Return scores with a fraction of the fingers distorted at rate `g`, and a mask of those."""
    prints, subjects = fingerprints.distort_share(
        load_prints(), distorted_fraction, g, image=IMAGE_SIZE, seed=seed
    )
    name = f"sd4/triangles with {distorted_fraction:.0%} of the fingers distorted"
    scores = _read_score_file(_cache_scores(prints), name)
    return scores, np.isin(scores.probe_ids, subjects)


def _get_cache_path(prints: list[Print]) -> Path:
    """Return the cache file for `prints`, named by a hash of them and of the matcher's source."""
    digest = hashlib.sha256()
    for module in _MATCHER_MODULES:
        digest.update((files(fingerprints) / f"{module}.py").read_bytes())
    for finger in prints:
        values = np.r_[finger.x, finger.y, finger.angle, finger.minutia_type, finger.quality]
        digest.update(finger.name.encode() + values.tobytes())
    return get_cache_directory() / f"sd4-{digest.hexdigest()[:20]}.npz"


def _cache_scores(prints: list[Print]) -> Path:
    """Return the path of the cached scores of `prints`, matching them first on a cache miss."""
    cache_path = _get_cache_path(prints)
    if not cache_path.exists():
        scores = fingerprints.match(prints)
        with write_atomically(cache_path) as temporary_path:
            np.savez(
                temporary_path,
                scores=scores.to_matrix(),
                probe_ids=scores.probe_ids,
                gallery_ids=scores.gallery_ids,
            )
    return cache_path


def _read_score_file(file: Path, name: str) -> ScoreSet:
    """Return the similarities in an .npz `file` as a score set called `name`."""
    with np.load(file) as archive:
        arrays = archive["scores"], archive["probe_ids"], archive["gallery_ids"]
    return ScoreSet.from_matrix(*arrays, higher_is_better=True, name=name)
