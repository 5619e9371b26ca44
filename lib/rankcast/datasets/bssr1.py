"""NIST's Biometric Scores Set, release 1, set 1: four matchers on the same 517 people."""

from dataclasses import replace
from pathlib import Path

from rankcast.datasets.locations import DataUnavailableError, get_cache_directory, get_data_path
from rankcast.formats import read_scores
from rankcast.scores import ScoreSet

URL = (
    "https://raw.githubusercontent.com/melissadale/ScoreFusionApp/"
    "a270f5f84cf61c2b8b31dee69428d71423e93b1e/ExampleScoreData/"
)
CHECKSUMS = {
    "face-C": "324fab742b2b3e848c2f8e1feec7364ddf6eae25482c2a6b91044ed304d38e08",
    "face-G": "7cf401521978a2a335306c7327acf3af7652427c65d1bdb9fb21ec6d5db21cac",
    "finger-left": "07c97b46d781cbf01a9ae2884864a7e64ed80d667ce6f96107f0de6848bd4eb5",
    "finger-right": "ed8a9718d323b57a42b2a5bb5480cb3501c28b90f2f5845fbdf8218a69670d0f",
}


def get_path(matcher: str) -> Path:
    """Return the matcher's file under `RANKCAST_DATA`, or download it and verify its checksum."""
    filename = f"{matcher}.csv"
    try:
        return get_data_path(f"bssr1/{filename}")
    except DataUnavailableError as local_error:
        import pooch

        try:
            return Path(
                pooch.retrieve(URL + filename, CHECKSUMS[matcher], filename, get_cache_directory())
            )
        except (OSError, ValueError) as error:
            raise DataUnavailableError(f"{local_error} Its download failed too: {error}") from None


def load_scores(matcher: str) -> ScoreSet:
    """Load one matcher's 517 by 517 similarities."""
    scores = read_scores(get_path(matcher)).with_direction(higher_is_better=True)
    return replace(scores, name=f"bssr1/{matcher}", notes=())
