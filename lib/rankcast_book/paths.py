"""Location of the book's sources and data."""

from pathlib import Path


def get_project_root() -> Path:
    """Return the directory that holds `_toc.yml`, `book/` and `data/`, in a wheel or a checkout."""
    package_directory = Path(__file__).resolve().parent
    bundled_directory = package_directory / "_project"
    return bundled_directory if bundled_directory.is_dir() else package_directory.parents[1]
