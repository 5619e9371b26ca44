"""Real misspellings (probes) against a lexicon (gallery), from codespell's dictionary.

The dictionary was collected by codespell's contributors (CC BY-SA 3.0). It is read as data, and
none of codespell's code is imported.
"""

import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from rankcast._typing import FloatArray
from rankcast.errors import InputError
from rankcast.scores import ScoreSet

MATCHERS = ("levenshtein", "jaro-winkler", "bigram", "trigram")
DEFAULT_SUBJECT_COUNT = 3000


def get_path() -> Path:
    """Return the path of the installed codespell package's dictionary."""
    return Path(str(distribution("codespell").locate_file("codespell_lib/data/dictionary.txt")))


@cache
def load_corpus() -> dict[str, list[str]]:
    """Map each word to its misspellings, for the lower-case entries that have one correction."""
    corpus: dict[str, list[str]] = {}
    for misspelling, word in re.findall(r"(?m)^([a-z]+)->([a-z]+)$", get_path().read_text("utf-8")):
        corpus.setdefault(word, []).append(misspelling)
    return dict(sorted(corpus.items()))


def sample_words(
    subject_count: int, probes_per_subject: int = 1, seed: int = 0
) -> tuple[list[str], list[str], list[str]]:
    """Return random misspellings, the correction of each, and the lexicon."""
    corpus = load_corpus()
    if not 2 <= subject_count <= len(corpus):
        raise InputError(
            f"The spelling corpus has 2 to {len(corpus):,} words, not {subject_count:,}."
        )
    rng = np.random.default_rng(seed)
    lexicon = rng.permutation(list(corpus))[:subject_count].tolist()
    pairs = [
        (corpus[word][index], word)
        for word in lexicon
        for index in rng.permutation(len(corpus[word]))[:probes_per_subject]
    ]
    return [misspelling for misspelling, _ in pairs], [word for _, word in pairs], lexicon


def _compute_dice_coefficients(probes: list[str], lexicon: list[str], length: int) -> FloatArray:
    """Return Dice's coefficient of each pair's sets of n-grams, with a space at each end."""
    from scipy import sparse

    ngram_sets = [
        {f" {word} "[start : start + length] for start in range(len(word) + 3 - length)}
        for word in probes + lexicon
    ]
    sizes = np.array([len(ngrams) for ngrams in ngram_sets])
    columns = np.unique([n for ngrams in ngram_sets for n in ngrams], return_inverse=True)[1]
    ones = np.ones(len(columns), dtype=np.float32)
    indicators = sparse.csr_array((ones, columns, np.r_[0, np.cumsum(sizes)]))
    overlaps: FloatArray = (indicators[: len(probes)] @ indicators[len(probes) :].T).toarray()
    half_sizes = (sizes / 2).astype(np.float32)
    overlaps /= half_sizes[: len(probes), None] + half_sizes[len(probes) :]
    return overlaps


def compare_strings(probes: list[str], lexicon: list[str], matcher: str) -> FloatArray:
    """Return every probe's score against every word. Only "levenshtein" is a distance."""
    if matcher in ("bigram", "trigram"):
        return _compute_dice_coefficients(probes, lexicon, 2 if matcher == "bigram" else 3)
    from rapidfuzz import distance, process

    if matcher == "levenshtein":
        return process.cdist(
            probes, lexicon, scorer=distance.Levenshtein.distance, dtype=np.float32
        )
    return process.cdist(probes, lexicon, scorer=distance.JaroWinkler.similarity, dtype=np.float32)


def load_scores(
    matcher: str,
    subject_count: int = DEFAULT_SUBJECT_COUNT,
    probes_per_subject: int = 1,
    seed: int = 0,
) -> ScoreSet:
    """Compute one matcher's scores. One seed gives every matcher the same probes and lexicon."""
    probes, corrections, lexicon = sample_words(subject_count, probes_per_subject, seed)
    matrix = compare_strings(probes, lexicon, matcher)
    matrix.flags.writeable = False
    return ScoreSet.from_matrix(
        matrix,
        corrections,
        lexicon,
        higher_is_better=matcher != "levenshtein",
        probe_names=probes,
        name=f"spelling/{matcher}",
    )
