"""Named arrays in an npz or MATLAB file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankcast._typing import StringArray
from rankcast.errors import InputError
from rankcast.formats.aliases import find_role, parse_mated_label
from rankcast.formats.contents import (
    Comparisons,
    Contents,
    Embeddings,
    Samples,
    ScoreMatrix,
    VerificationScores,
)
from rankcast.formats.files import InputFile, prefix_errors, wrap_parse_errors
from rankcast.formats.labels import convert_ids
from rankcast.formats.options import ReadOptions
from rankcast.formats.stored import LIST_VERSION, MATRIX_VERSION, StoredSettings
from rankcast.formats.tables import quote_value
from rankcast.scores.sources import to_numeric_matrix


class _Archive:
    """A file's arrays by role. `unused` has the keys that no role has claimed yet."""

    def __init__(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        self.name, self.arrays, self.unused = name, arrays, list(arrays)

    def find_key(self, *roles: str) -> str | None:
        """Return the key of the first of `roles` that the file has."""
        keys = list(self.arrays)
        indices = (find_role(keys, role) for role in roles)
        return next((keys[index] for index in indices if index is not None), None)

    def claim(self, key: str | None) -> Any:
        """Return the array with this key, if there is one, and mark it as used."""
        if key in self.unused:
            self.unused.remove(key)
        return self.arrays.get(key or "")

    def claim_setting(self, key: str) -> Any:
        """Return the scalar with this key, or None."""
        with wrap_parse_errors(self.name, f'arrays ("{key}" must be a single value)'):
            return None if (array := self.claim(key)) is None else array.item()

    def has_matrix(self, *roles: str) -> bool:
        """Return whether the array of any of `roles` is a matrix."""
        return any(_is_matrix(self.arrays[key]) for key in map(self.find_key, roles) if key)

    def claim_matrix(self, *roles: str) -> np.ndarray:
        """Return the array of the first of `roles`, or else the only unused matrix."""
        keys = [key for key in self.unused if _is_matrix(self.arrays[key])]
        if (key := self.find_key(*roles)) is None and len(keys) != 1:
            listing = ", ".join(map(quote_value, list(self.arrays)[:12])) or "nothing"
            raise InputError(
                f"{self.name} holds {listing}. Name the arrays scores, probe_ids and gallery_ids, "
                "or embeddings and labels."
            )
        return to_numeric_matrix(
            self.claim(key or keys[0]), f'values of "{key or keys[0]}" in {self.name}'
        )

    def claim_ids(self, count: int | None, *roles: str) -> StringArray | None:
        """Return the ids of the first of `roles`, which must number `count` if that is given."""
        if (key := self.find_key(*roles)) is None or _is_matrix(values := self.arrays[key]):
            return None
        if count not in (None, values.size):
            raise InputError(
                f'{self.name}: expected {count:,} ids in "{key}", but there are {values.size:,}. '
                "Probes go in rows (see `transpose`)."
            )
        with prefix_errors(self.name):
            return convert_ids(self.claim(key), values.size, f'ids in "{key}"')

    def claim_samples(self, axis: str, count: int | None) -> Samples | None:
        """Return the ids, names and cameras of the "probe" or the "gallery" axis."""
        subjects = self.claim_ids(count, f"{axis}_ids", "ids", f"{axis}_embeddings")
        if subjects is None:
            return None
        names = self.claim_ids(len(subjects), f"{axis}_names", "names")
        return Samples(subjects, names, self.claim_ids(len(subjects), f"{axis}_camera", "camera"))

    def check_all_used(self, sizes: list[int]) -> None:
        """Raise if an unused array has an entry for each sample, so that it could change a rate."""
        for key in self.unused:
            if self.arrays[key].size > 1 and set(self.arrays[key].shape) & set(sizes):
                raise InputError(
                    f"{self.name}: the array {quote_value(key)} has an entry for each sample, but "
                    "no known role. Name the arrays scores, probe_ids and gallery_ids, or leave "
                    "it out with `ignore_columns`."
                )


def _is_matrix(array: np.ndarray) -> bool:
    """Return whether `array` has several rows and several columns."""
    return array.ndim == 2 and min(array.shape) > 1


def _load_arrays(file: InputFile, ignored: list[str]) -> dict[str, np.ndarray]:
    """Load every array that is not `ignored`."""
    if file.file_format == "mat":
        from scipy.io import loadmat

        with wrap_parse_errors(file.name, "a MATLAB file"):
            arrays = loadmat(file.path, appendmat=False)
        return {k: v for k, v in arrays.items() if not k.startswith("__") and k not in ignored}
    description = "arrays (each must hold numbers or .astype(str) text, or be in `ignore_columns`)"
    with wrap_parse_errors(file.name, description), np.load(file.path, allow_pickle=False) as npz:
        return {key: npz[key] for key in npz if key not in ignored}


def read_archive(file: InputFile, options: ReadOptions) -> Contents:
    """Read the first that the arrays' names fit: a written set, FAISS's result, vectors, scores."""
    options.check_unused(file.name, "arrays", "columns", "id_order")
    archive = _Archive(file.name, _load_arrays(file, list(map(str, options.ignore_columns or ()))))
    if (version := archive.claim_setting("rankcast_version")) is not None:
        return _read_written_archive(archive, version)
    keys = archive.find_key("mated_scores"), archive.find_key("non_mated_scores")
    if all(keys) and not options.declares_embeddings:
        return VerificationScores(*(archive.claim(key).ravel() for key in keys), name=file.name)
    has_vectors = archive.has_matrix("embeddings", "probe_embeddings")
    if options.declares_embeddings or (
        has_vectors and not (options.format or archive.find_key("scores"))
    ):
        return _read_embeddings(archive, options)
    if (key := archive.find_key("scores")) and archive.arrays[key].ndim == 1:
        labels = archive.claim_ids(archive.arrays[key].size, "label", "ids")
        is_mated = np.array(list(map(parse_mated_label, [] if labels is None else labels.tolist())))
        if is_mated.dtype == bool:
            scores = archive.arrays[key]
            return VerificationScores(scores[is_mated], scores[~is_mated], name=file.name)
    indices = archive.claim(archive.find_key("candidate_indices"))
    values = archive.claim_matrix("scores")
    counts = values.shape[::-1] if options.transpose else values.shape
    probes = archive.claim_samples("probe", counts[0])
    gallery = archive.claim_samples("gallery", counts[1] if indices is None else None)
    for role in ("embeddings", "probe_embeddings", "gallery_embeddings"):
        archive.claim(archive.find_key(role))  # the source of the scores
    archive.check_all_used(list(counts))
    values = values.T if options.transpose else values
    if indices is None:
        values, gallery = _drop_junk(values, gallery, axis=1)
    elif gallery and not archive.find_key("gallery_ids") and indices.max() >= len(gallery):
        gallery = None  # the labels are the probes' alone
    matrix = ScoreMatrix(values, probes, gallery, indices, name=file.name)
    return matrix.transpose() if options.transpose else matrix  # as it is stored


def _drop_junk(
    values: np.ndarray, samples: Samples | None, axis: int
) -> tuple[np.ndarray, Samples | None]:
    """Drop the samples with the id -1 if there are cameras, as the Market-1501 protocol does."""
    if samples is None or samples.cameras is None or (is_kept := samples.subjects != "-1").all():
        return values, samples
    return values.compress(is_kept, axis), samples.take(is_kept)


def _read_embeddings(archive: _Archive, options: ReadOptions) -> Embeddings:
    """Read one set of vectors, or the probes' and the gallery's."""
    metric = archive.claim_setting("metric")
    has_both = all(archive.has_matrix(f"{axis}_embeddings") for axis in ("probe", "gallery"))
    axes = []
    for axis in ("probe", "gallery")[: 1 + (has_both and not options.gallery_embeddings)]:
        vectors = archive.claim_matrix(f"{axis}_embeddings", "embeddings")
        axes.append(_drop_junk(vectors, archive.claim_samples(axis, len(vectors)), axis=0))
    archive.check_all_used([len(vectors) for vectors, _ in axes])
    return Embeddings(axes, name=archive.name, declares={"metric": metric})


def _read_written_archive(archive: _Archive, version: int) -> Contents:
    """Read a matrix or a list that `write_scores` wrote."""
    if version not in (MATRIX_VERSION, LIST_VERSION):
        raise InputError(f"{archive.name} was written by a newer rankcast. Upgrade to read it.")
    arrays = archive.arrays
    keys = ("higher_is_better", "all_against_all", "top_k", "enrolled_count", "list_coverage")
    settings = StoredSettings(**{key: archive.claim_setting(key) for key in keys})
    settings = replace(settings, missing_values=tuple(arrays.get("missing_values", ())))
    origin = "simulated" if archive.claim_setting("origin") == "simulated" else "real"
    details: dict[str, Any] = {
        "name": archive.name,
        "declares": settings.to_options(),
        "origin": origin,
    }
    with wrap_parse_errors(archive.name, "a score file, because it lacks the array"):
        probes, gallery = (
            Samples(
                arrays[f"{axis}_ids"], arrays.get(f"{axis}_names"), arrays.get(f"{axis}_cameras")
            )
            for axis in ("probe", "gallery")
        )
        if version == MATRIX_VERSION:
            return ScoreMatrix(arrays["scores"], probes, gallery, **details)
        indices = arrays["probe_indices"], arrays["gallery_indices"]
        return Comparisons(probes, gallery, *indices, arrays["scores"], **details)
