"""Simulated documents, names and words. A sequence is a row of tokens, where 0 is no token."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from rapidfuzz import distance, process
from torch import Tensor
from torch.nn import functional

from rankcast_book.training.simulators.sampling import Matcher, Sampler, Scorer

TokenSource: TypeAlias = Callable[[Tensor], Tensor]
"""From subject indices to a row of replacement tokens for each."""

_VOCABULARY_LIMIT = 32749
_EDIT_SCORERS = (
    (distance.Levenshtein.distance, -1),
    (distance.OSA.distance, -1),
    (distance.Levenshtein.normalized_similarity, 1),
    (distance.Indel.normalized_similarity, 1),
    (distance.JaroWinkler.similarity, 1),
)


def _add_variants(sampler: Sampler, sequences: Tensor) -> Tensor:
    """Let some sequences share a prefix with another, as inflections and versions do."""
    size, width = sequences.shape
    positions = torch.arange(width, device=sampler.device) / width
    for _ in range(sampler.rng.integers(3)):
        prefix_lengths = 0.95 - sampler.draw_uniform(size, 1) * sampler.rng.uniform(0.3, 0.8)
        is_variant = sampler.draw_uniform(size, 1) < sampler.rng.uniform(0, 0.7) ** 1.5
        originals = sequences[sampler.draw_originals(size)]
        sequences = torch.where(is_variant & (positions < prefix_lengths), originals, sequences)
    return sequences


def _pack_tokens(sequences: Tensor) -> Tensor:
    """Move each row's tokens to its start, in order."""
    return sequences.gather(1, (sequences == 0).byte().argsort(dim=1, stable=True))


def _replace_repeats(sampler: Sampler, sequences: Tensor, replacements: Tensor) -> Tensor:
    """Change the end of each repeated sequence, since a register usually lists an entry once."""
    multipliers = sampler.rng.integers(1, 2**40, sequences.shape[1])
    hashes = (_pack_tokens(sequences) * torch.tensor(multipliers, device=sampler.device)).sum(1)
    sorted_hashes, order = hashes.sort()
    repeats = order[1:][sorted_hashes[1:] == sorted_hashes[:-1]]
    sequences[repeats, -3:] = replacements[repeats, -3:]
    return sequences


def _draw_documents(sampler: Sampler, size: int) -> tuple[Tensor, TokenSource]:
    """Draw bags of words with Zipf frequencies and topics."""
    rng = sampler.rng
    vocabulary_size, power = int(sampler.draw_log_uniform(200, 30_000)), rng.uniform(0.4, 1)
    width, topic_size = int(sampler.draw_log_uniform(6, 48)), int(sampler.draw_log_uniform(5, 300))
    topic_count = int(sampler.draw_log_uniform(3, size / 2))
    topics = sampler.draw_zipf(topic_count, rng.uniform(0, 0.9), size, 1)
    topical_rate = sampler.draw_optional(0.8, 0.1, 0.7)

    def draw_words(subjects: Tensor) -> Tensor:
        shape = len(subjects), width
        topical_words = topics[subjects] * 7919 + sampler.draw_zipf(topic_size, 0.8, *shape)
        general_words = sampler.draw_zipf(vocabulary_size, power, *shape)
        is_topical = sampler.draw_uniform(*shape) < topical_rate
        return 1 + torch.where(is_topical, topical_words % vocabulary_size, general_words)

    densities = torch.exp(-sampler.draw_normal(size, 1).abs() * rng.random()) + 2 / width
    words = draw_words(torch.arange(size, device=sampler.device))
    return words * (sampler.draw_uniform(size, width) < densities), draw_words


def _draw_strings(sampler: Sampler, size: int) -> tuple[Tensor, TokenSource]:
    """Draw strings made of shared parts, such as stems and endings or first and last names."""
    rng = sampler.rng
    alphabet_size, power = int(rng.choice([10, 26, 26, 26, 26, 40])), rng.uniform(0.2, 0.9)
    parts: list[Tensor] = []
    for index in range(rng.integers(2, 6)):
        part_count, max_length = int(sampler.draw_log_uniform(10, size)), int(rng.integers(3, 8))
        inventory = 1 + sampler.draw_zipf(alphabet_size, power, part_count, max_length)
        lengths = 2 + sampler.draw_zipf(max_length - 1, 0, part_count, 1)
        inventory *= torch.arange(max_length, device=sampler.device) < lengths
        omission_rate = sampler.draw_optional(0.55, 0.1, 0.8) if index else 0
        is_present = sampler.draw_uniform(size, 1) >= omission_rate
        parts.append(
            inventory[sampler.draw_zipf(part_count, rng.uniform(0.3, 1), size)] * is_present
        )
    parts.insert(1, 1 + sampler.draw_zipf(alphabet_size, power, size, int(rng.integers(1, 4))))
    strings = torch.hstack(parts)
    return (
        strings,
        lambda subjects: (
            1 + sampler.draw_zipf(alphabet_size, power, len(subjects), strings.shape[1])
        ),
    )


def _create_population(
    sampler: Sampler, size: int, is_string: bool
) -> tuple[Tensor, Callable[[float, Tensor], Tensor]]:
    """Draw the enrolled sequences, and a function from a noise level and subjects to probes."""
    sequences, draw_tokens = (_draw_strings if is_string else _draw_documents)(sampler, size)
    sequences = _add_variants(sampler, sequences)
    if sampler.rng.random() < 0.9:
        replacements = draw_tokens(torch.arange(size, device=sampler.device))
        sequences = _replace_repeats(sampler, sequences, replacements)
    draw_multipliers, deletion_rate = sampler.create_quality_model(), sampler.rng.uniform(0, 0.8)
    always_differs = sampler.rng.random() < 0.7

    def draw_probes(noise: float, subjects: Tensor) -> Tensor:
        originals = sequences[subjects]
        rates = -torch.expm1(-noise * draw_multipliers(len(subjects)) / (3 if is_string else 1))
        draws = torch.where(originals > 0, sampler.draw_uniform(*originals.shape), 2)
        is_edited = (draws < rates) | (always_differs & (draws == draws.amin(1, keepdim=True)))
        is_deleted = sampler.draw_uniform(*originals.shape) < deletion_rate
        return torch.where(is_edited, draw_tokens(subjects) * ~is_deleted, originals)

    return sequences, draw_probes


def _to_token_sets(sequences: Tensor, ngram_lengths: list[int]) -> Tensor:
    """Return each row's distinct tokens or, given `ngram_lengths`, its distinct hashed n-grams."""
    if ngram_lengths:
        padded = functional.pad(_pack_tokens(sequences), (1, 1))
        powers = 41 ** torch.arange(3, device=sequences.device)
        ngrams = [(padded.unfold(1, n, 1) * powers[:n]).sum(2) for n in ngram_lengths]
        sequences = torch.hstack(ngrams) % _VOCABULARY_LIMIT
    tokens = sequences.sort(1).values
    return tokens * (tokens != functional.pad(tokens, (1, 0))[:, :-1])


def create_overlap_matcher(sampler: Sampler, size: int) -> Matcher:
    """Draw documents or strings that are compared by their shared words or n-grams."""
    rng = sampler.rng
    is_string = rng.random() < 0.55
    sequences, draw_probes = _create_population(sampler, size, is_string)
    ngram_lengths = [[2], [3], [3], [2, 3], [1, 2]][rng.integers(5)] if is_string else []
    gallery = _to_token_sets(sequences, ngram_lengths)
    measure = rng.choice(
        ["cosine", "dice", "jaccard", "bm25", "count"], p=[0.6, 0.13, 0.12, 0.1, 0.05]
    )
    frequencies = torch.bincount(gallery.ravel(), minlength=_VOCABULARY_LIMIT)
    idf_power = rng.choice([0, 1, 2], p=[0.3, 0.2, 0.5]) if measure in ("cosine", "bm25") else 0
    token_weights = torch.log(1 + size / (1 + frequencies)) ** float(idf_power)
    token_weights[0] = 0
    gallery_totals = token_weights[gallery].sum(1).clip(min=1e-3)

    def create_scorer(noise: float, subjects: Tensor, gallery_size: int) -> Scorer:
        probes = _to_token_sets(draw_probes(noise, subjects), ngram_lengths)
        probe_totals = token_weights[probes].sum(1, keepdim=True).clip(min=1e-3)
        table = token_weights.new_zeros(_VOCABULARY_LIMIT, len(probes))
        table.scatter_(0, probes.T, token_weights[probes.T])

        def score_columns(start: int, stop: int) -> Tensor:
            overlaps = functional.embedding_bag(gallery[start:stop], table, mode="sum").T
            totals = gallery_totals[start:stop]
            if measure == "cosine":
                return overlaps / (probe_totals * totals).sqrt()
            if measure == "bm25":
                return overlaps / (1 + totals / gallery_totals[:1000].mean())
            if measure == "count":
                return overlaps
            return overlaps / (probe_totals + totals - overlaps * (measure == "jaccard"))

        return score_columns

    return Matcher(create_scorer)


def _to_strings(sequences: Tensor) -> list[str]:
    letters = np.pad(sequences.cpu().numpy(), ((0, 0), (0, 1)), constant_values=-54) + 64
    return letters.astype(np.uint8).tobytes().replace(b"@", b"").decode().split("\n")[:-1]


def create_edit_matcher(sampler: Sampler, size: int) -> Matcher:
    """Draw strings that are compared by an edit distance."""
    sequences, draw_probes = _create_population(sampler, size, is_string=True)
    gallery = _to_strings(sequences)
    scorer, sign = _EDIT_SCORERS[sampler.rng.integers(len(_EDIT_SCORERS))]

    def create_scorer(noise: float, subjects: Tensor, gallery_size: int) -> Scorer:
        probes = _to_strings(draw_probes(noise, subjects))
        return lambda start, stop: (
            sign
            * torch.from_numpy(
                process.cdist(probes, gallery[start:stop], scorer=scorer, dtype=np.float32)
            )
        )

    return Matcher(create_scorer)
