"""The families by name and role, and the cache that loads them without their sources."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from rankcast._files import write_atomically
from rankcast._typing import FloatArray
from rankcast._validation import check_choice
from rankcast.datasets import biometric, bssr1, spelling
from rankcast.datasets.catalogue import load_dataset
from rankcast.datasets.locations import DataUnavailableError, get_cache_directory, get_data_path
from rankcast.scores import ScoreSet
from rankcast.scores.sources import METRICS
from rankcast_book.benchmark_datasets.nested import NestedScores, summarize_segments

TRAINING, VALIDATION, HELD_OUT = ROLES = ("training", "validation", "held-out")
_BLOCK_COLUMN_COUNT = 16_384
_NESTED_PROBE_COUNT = 1024
_SPELLING_WORD_COUNT = 10_000
_CACHE_NAME = "families-1"  # change it whenever a builder changes


@dataclass(frozen=True)
class Family:
    """Matchers that share their probes and gallery.

    Attributes
    ----------
    role : str
        One of `ROLES`, assigned before any forecast was made on the family.
    matchers : tuple of str
    module : str or None
        The module with the function `build_<family>`, or None for one of `load_dataset`'s sets.
    metrics : tuple of str or None
        How each matcher of a small family compares its stored samples. A large family has none,
        because its scores are stored instead.
    """

    role: str
    matchers: tuple[str, ...]
    module: str | None = None
    metrics: tuple[str, ...] | None = None

    @property
    def is_large(self) -> bool:
        """Whether the gallery has 100,000 subjects or more."""
        return self.module is not None and self.metrics is None


FAMILIES = {
    "sd4": Family(TRAINING, ("triangles", "bozorth3")),
    "spelling": Family(TRAINING, spelling.MATCHERS),
    "glyphs": Family(
        TRAINING,
        ("pixels", "trained", "gradients", "resnet"),
        "images",
        ("euclidean", "cosine", "cosine", "cosine"),
    ),
    "patches": Family(
        TRAINING, ("resnet", "pixels", "bits"), "images", ("cosine", "cosine", "dot")
    ),
    "docstrings": Family(TRAINING, ("minilm", "trigram"), "texts", ("cosine", "trigram")),
    "languages": Family(TRAINING, ("minilm", "bigram"), "texts", ("euclidean", "bigram")),
    "sounds": Family(TRAINING, ("narrow", "wide"), "texts", ("euclidean", "cosine")),
    "misspellings": Family(TRAINING, ("levenshtein", "bigram", "lsa"), "large_texts"),
    "inflections": Family(TRAINING, ("jaro-winkler", "trigram", "simhash"), "large_texts"),
    "translations": Family(TRAINING, ("words", "projection"), "large_texts"),
    "wallpapers": Family(TRAINING, ("gradients", "bits", "pca"), "large_patches"),
    "music": Family(TRAINING, ("spectrum", "bits", "pca"), "music"),
    "bssr1": Family(VALIDATION, tuple(bssr1.CHECKSUMS)),
    "stereo": Family(
        VALIDATION, ("resnet", "pixels", "bits"), "images", ("cosine", "euclidean", "dot")
    ),
    "places": Family(VALIDATION, ("minilm", "jaro-winkler"), "texts", ("cosine", "jaro-winkler")),
    "cities": Family(VALIDATION, ("jaro-winkler", "bigram", "projection"), "large_texts"),
    "scenes": Family(VALIDATION, ("gradients", "bits", "pca"), "large_patches"),
    "lfw": Family(HELD_OUT, ("dlib",)),
    "ptbxl": Family(HELD_OUT, ("ecg",)),
    "handwriting": Family(HELD_OUT, ("gradients", "lda"), "handwriting", ("euclidean", "cosine")),
    "names": Family(HELD_OUT, ("levenshtein", "bigram", "lsa"), "large_texts"),
    "code": Family(HELD_OUT, ("trigram", "simhash"), "large_texts"),
    "objects": Family(HELD_OUT, ("gradients", "bits", "dct"), "large_patches"),
}


def list_names(*roles: str) -> list[str]:
    """Return every "family/matcher" that has one of `roles`, or all of them if none is given."""
    for role in roles:
        check_choice(role, ROLES, "roles")
    return [
        f"{family_name}/{matcher}"
        for family_name, family in FAMILIES.items()
        for matcher in family.matchers
        if family.role in (roles or ROLES)
    ]


def get_family(name: str) -> Family:
    """Return the family of a "family/matcher" name."""
    check_choice(name, list_names(), "name")
    return FAMILIES[name.partition("/")[0]]


def list_input_paths() -> list[Path]:
    """Return the score files and the corpus behind the families. Other sources are pinned."""
    return [
        spelling.get_path(),
        *map(bssr1.get_path, bssr1.CHECKSUMS),
        *map(biometric.get_path, ("lfw/dlib", "ptbxl/ecg")),
        *(get_data_path(f"sd4/{file}") for file in ("minutiae.csv.gz", "bozorth3-400.npz")),
    ]


def load_scores(name: str) -> ScoreSet:
    """Load one matcher's scores: all of a small family, or a large one's first 16,384 columns.

    The first use of a family builds it, which needs the packages of the `families` group.
    """
    family = get_family(name)
    family_name, _, matcher = name.partition("/")
    if family.module is None:
        return load_dataset(name, _SPELLING_WORD_COUNT if family_name == "spelling" else None)
    if family.metrics is None:
        path = _get_cache_path(_CACHE_NAME, name, ".npy")
        if not path.is_file():
            _store_large_matcher(name)
        block = np.load(path)
        block.flags.writeable = False
        probe_ids, gallery_ids = map(np.arange, block.shape)
        return ScoreSet.from_matrix(
            block,
            probe_ids,
            gallery_ids,
            higher_is_better=True,
            name=name,
            validate=False,
            missing_value="none",
        )
    path = _get_cache_path(_CACHE_NAME, family_name)
    probes, references = _load_or_compute(path, partial(_build_family, family_name))[matcher]
    if (metric := family.metrics[family.matchers.index(matcher)]) in METRICS:
        return ScoreSet.from_embeddings(
            probes, references, metric=metric, name=name, validate=False
        )
    matrix = spelling.compare_strings(probes.tolist(), references.tolist(), metric)
    matrix.flags.writeable = False
    return ScoreSet.from_matrix(matrix, higher_is_better=True, name=name, validate=False)


def load_gallery_summary(name: str) -> NestedScores:
    """Load every probe's top scores against the whole gallery: the truth of the back-tests."""
    path = _get_cache_path(_CACHE_NAME, name)
    if get_family(name).is_large and not path.is_file():
        _store_large_matcher(name)
    return NestedScores(**_load_or_compute(path, lambda: asdict(_summarize(load_scores(name)))))


def load_nested_scores(name: str) -> NestedScores:
    """Load the first 1,024 probes of `load_gallery_summary`, which the model is trained on."""

    def select_probes() -> dict[str, Any]:
        arrays = asdict(load_gallery_summary(name))
        first_rows = {key: array[:_NESTED_PROBE_COUNT] for key, array in arrays.items()}
        return {**first_rows, "segment_bounds": arrays["segment_bounds"]}

    return NestedScores(**_load_or_compute(_get_cache_path("nested", name), select_probes))


def _get_cache_path(directory: str, name: str, suffix: str = ".npz") -> Path:
    """Return the cache file of a family or a "family/matcher"."""
    return get_cache_directory() / directory / (name.replace("/", "--") + suffix)


def _load_or_compute(path: Path, compute_arrays: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Return the arrays in an .npz file, writing it from `compute_arrays` if it is absent."""
    if not path.is_file():
        arrays = compute_arrays()
        with write_atomically(path) as temporary_path:
            np.savez(temporary_path, **arrays)
    with np.load(path) as archive:
        return dict(archive)


@lru_cache(maxsize=1)
def _build_family(family_name: str) -> dict[str, Any]:
    """Return each matcher's samples. The builder is imported here because it needs the sources."""
    try:
        module = import_module(f"{__package__}.{FAMILIES[family_name].module}")
        return getattr(module, f"build_{family_name}")()  # type: ignore[no-any-return]
    except ImportError as error:
        raise DataUnavailableError(
            f"Building {family_name} needs {error.name}. Run: uv sync --group families"
        ) from None


def _store_large_matcher(name: str) -> None:
    """Cache a large family's dense block and whole-gallery summary for one matcher."""
    family_name, _, matcher = name.partition("/")
    samples = _build_family(family_name)[matcher]
    block = samples.compute_similarities(slice(_BLOCK_COLUMN_COUNT))

    def compute_columns(columns: slice) -> FloatArray:
        is_stored = columns.stop <= block.shape[1]
        return block[:, columns].copy() if is_stored else samples.compute_similarities(columns)

    summary = summarize_segments(compute_columns, block.diagonal(), samples.references.shape[0])
    _load_or_compute(_get_cache_path(_CACHE_NAME, name), partial(asdict, summary))
    with write_atomically(_get_cache_path(_CACHE_NAME, name, ".npy")) as temporary_path:
        np.save(temporary_path, block)


def _summarize(scores: ScoreSet) -> NestedScores:
    """Summarize a set with one probe for each mated subject, in a seeded random order."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(scores.probe_count)
    mates = scores.mate_indices[rows]
    columns = np.r_[mates, rng.permutation(np.setdiff1d(np.arange(scores.gallery_size), mates))]
    matrix = scores.to_similarities().astype(np.float32, copy=False)
    return summarize_segments(
        lambda batch: matrix[np.ix_(rows, columns[batch])], matrix[rows, mates], len(columns)
    )
