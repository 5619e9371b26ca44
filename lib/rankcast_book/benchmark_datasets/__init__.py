"""Families of real scores for training and back-tests. `data/families.md` gives their origins."""

from rankcast_book.benchmark_datasets.catalogue import (
    FAMILIES,
    HELD_OUT,
    ROLES,
    TRAINING,
    VALIDATION,
    get_family,
    list_input_paths,
    list_names,
    load_gallery_summary,
    load_nested_scores,
    load_scores,
)
from rankcast_book.benchmark_datasets.nested import NestedScores

__all__ = [
    "FAMILIES",
    "HELD_OUT",
    "ROLES",
    "TRAINING",
    "VALIDATION",
    "NestedScores",
    "get_family",
    "list_input_paths",
    "list_names",
    "load_gallery_summary",
    "load_nested_scores",
    "load_scores",
]
