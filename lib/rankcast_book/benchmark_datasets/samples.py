"""The samples that a family's builder returns, and the similarities computed from them."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rankcast._typing import FloatArray

PROBE_COUNT = 2048
"""Number of probes in each large family."""

Samples: TypeAlias = Any
"""An array of vectors or strings, or a SciPy sparse matrix, which has no type annotations."""


@dataclass(frozen=True)
class MatcherInput:
    """One matcher's samples, one a row. Probe i is mated with reference i.

    `metric` is "dot" or "euclidean" for vectors, and "levenshtein" or "jaro-winkler" for strings.
    """

    probes: Samples
    references: Samples
    metric: str = "dot"

    def compute_similarities(self, columns: slice) -> FloatArray:
        """Return float32 scores of every probe against `references[columns]`; higher is better."""
        from rapidfuzz import distance, process

        probes, references = self.probes, self.references[columns]
        if sparse.issparse(references):
            return np.ascontiguousarray((references @ probes.T.toarray(order="C")).T)
        if self.metric == "levenshtein":
            scorer = distance.Levenshtein.distance
            return -process.cdist(list(probes), list(references), scorer=scorer, dtype=np.float32)
        if self.metric == "jaro-winkler":
            similarity = distance.JaroWinkler.similarity
            return process.cdist(list(probes), list(references), scorer=similarity)
        left, right = probes.astype(np.float32), references.astype(np.float32)
        scores: FloatArray = left @ right.T
        if self.metric == "euclidean":
            scores *= -2
            scores += (left**2).sum(axis=1)[:, None]
            scores += (right**2).sum(axis=1)
            np.negative(np.sqrt(np.abs(scores, out=scores), out=scores), out=scores)
        return scores


def normalize_rows(vectors: FloatArray) -> FloatArray:
    """Return float32 vectors of unit length. A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-9)).astype(np.float32, copy=False)


def binarize(vectors: FloatArray) -> NDArray[np.int8]:
    """Return each value's sign as +1 or -1, so that dot products are linear in Hamming distance."""
    return 2 * (vectors > 0).astype(np.int8) - 1


def fit_principal_axes(vectors: FloatArray, dimension: int) -> FloatArray:
    """Return the leading eigenvectors of the second-moment matrix of `vectors`, as columns."""
    return np.linalg.eigh(vectors.T @ vectors)[1][:, : -dimension - 1 : -1]
