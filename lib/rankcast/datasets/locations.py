"""The directories of external data and of cached scores."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from rankcast.errors import InputError


class DataUnavailableError(InputError):
    """A named data set needs files or packages that are not installed."""


def get_data_path(relative_path: str) -> Path:
    """Return an existing file under `RANKCAST_DATA`, such as "sd4/minutiae.csv.gz"."""
    directory = os.environ.get("RANKCAST_DATA")
    if not directory or not Path(directory, relative_path).is_file():
        raise DataUnavailableError(
            f"{relative_path} does not ship with rankcast. "
            "Set RANKCAST_DATA to a directory that contains it."
        )
    return Path(directory, relative_path)


def get_cache_directory() -> Path:
    """Return the directory for downloads and scores: `RANKCAST_CACHE`, or the user's cache."""
    return Path(os.environ.get("RANKCAST_CACHE") or user_cache_path("rankcast"))
