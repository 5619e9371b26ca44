"""Load score sets from a name such as "bssr1/face-C", or from a user's file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from rankcast import simulate
from rankcast.datasets import spelling
from rankcast.errors import InputError
from rankcast.scores import ScoreSet

_DEFAULT_SIMULATED_SUBJECT_COUNT = 1000
_SIMULATORS: dict[str, Callable[..., ScoreSet]] = {
    "independent": simulate.independent,
    "correlated": simulate.correlated,
    "two-groups": simulate.two_groups,
    "ragged": simulate.ragged,
}
_MEMBERS = {
    "spelling": spelling.MATCHERS,
    "bssr1": ("face-C", "face-G", "finger-left", "finger-right"),
    "sd4": ("triangles", "bozorth3"),
    "lfw": ("dlib",),
    "ptbxl": ("ecg",),
    "simulated": (*_SIMULATORS, "matcher-a", "matcher-b"),
}
# `load_matchers` expands a family name to these. `load_dataset` takes the first member.
_MATCHERS = {**_MEMBERS, "simulated": ("matcher-a", "matcher-b")}


def list_dataset_names() -> list[str]:
    """Return every "family/member" name that `load_dataset` accepts."""
    return [f"{family}/{member}" for family, members in _MEMBERS.items() for member in members]


def load_dataset(dataset: str | Path, subjects: int | None = None, seed: int = 0) -> ScoreSet:
    """Load one matcher's scores, by name or from a file.

    Parameters
    ----------
    dataset : str or Path
        A name such as "bssr1/face-C", a family name for its first member, or a score file.
    subjects : int, optional
        Size of a generated set (spelling and simulations). Any other set with more mated subjects
        is subsampled to this many, without distractors.
    seed : int
        Seed of the generation or subsampling.

    Returns
    -------
    ScoreSet
    """
    name = str(dataset)
    if name in _MEMBERS:
        name = f"{name}/{_MEMBERS[name][0]}"
    family, _, member = name.partition("/")
    if name not in list_dataset_names():
        scores = _read_score_file(dataset)
    elif family == "spelling":
        return spelling.load_scores(member, subjects or spelling.DEFAULT_SUBJECT_COUNT, seed=seed)
    elif family == "simulated":
        subject_count = subjects or _DEFAULT_SIMULATED_SUBJECT_COUNT
        if member in _SIMULATORS:
            return _SIMULATORS[member](subject_count, seed=seed)
        return simulate.two_matchers(subject_count, seed=seed)[member == "matcher-b"]
    else:
        scores = _load_stored_dataset(family, member)
    if subjects and subjects < len(scores.mated_subjects):
        return scores.sample(subjects, seed)
    return scores


def load_matchers(
    dataset: str | Path | Sequence[str | Path], subjects: int | None = None, seed: int = 0
) -> list[ScoreSet]:
    """Load several matchers' scores for the same subjects.

    Parameters
    ----------
    dataset : str, Path or sequence of these
        A family name such as "bssr1", a list of names or files, or a comma-separated list.
    subjects, seed
        As for `load_dataset`.

    Returns
    -------
    list of ScoreSet
        One for each matcher.
    """
    if dataset == "sd4":  # Bozorth3 scored only some of the fingers
        bozorth = load_dataset("sd4/bozorth3", subjects, seed)
        return [load_dataset("sd4/triangles").select(bozorth.subjects), bozorth]
    names: Sequence[str | Path] = [dataset] if isinstance(dataset, Path) else dataset
    if isinstance(dataset, str):
        if dataset in _MATCHERS:
            names = [f"{dataset}/{member}" for member in _MATCHERS[dataset]]
        else:
            names = [dataset] if Path(dataset).exists() else [n.strip() for n in dataset.split(",")]
    return [load_dataset(name, subjects, seed) for name in names]


# These import lazily: the readers and the fingerprint matcher are slow to import.


def _read_score_file(path: str | Path) -> ScoreSet:
    """Read a score file, or raise an `InputError` that lists the data sets."""
    if not Path(path).exists():
        names = ", ".join(list_dataset_names())
        raise InputError(f'"{path}" is neither a file nor a data set. The data sets: {names}.')
    from rankcast.formats import read_scores

    scores = read_scores(path)
    return replace(scores, origin="user-supplied") if scores.origin == "real" else scores


def _load_stored_dataset(family: str, member: str) -> ScoreSet:
    """Load a data set whose files are under `RANKCAST_DATA`."""
    if family == "sd4":
        from rankcast.datasets import sd4

        return sd4.load_scores(member)
    from rankcast.datasets import biometric, bssr1

    if family == "bssr1":
        return bssr1.load_scores(member)
    return biometric.load_scores(f"{family}/{member}")
