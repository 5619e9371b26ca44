"""Data sets by name. `data/README.md` gives each one's origin and licence."""

from rankcast.datasets.catalogue import list_dataset_names, load_dataset, load_matchers
from rankcast.datasets.locations import DataUnavailableError, get_cache_directory, get_data_path

__all__ = [
    "DataUnavailableError",
    "get_cache_directory",
    "get_data_path",
    "list_dataset_names",
    "load_dataset",
    "load_matchers",
]
