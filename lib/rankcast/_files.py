"""Checksums, atomic writes and output path checks."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rankcast.errors import InputError


def compute_checksum(path: str | Path) -> str:
    """Return a file's SHA-256 digest in hexadecimal."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_output_path(path: str | Path) -> None:
    """Raise `InputError` if no file can be written at `path`. Nothing is created."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a directory. Give the name of the file to write.")
    ancestor = next(parent for parent in path.absolute().parents if parent.exists())
    if not ancestor.is_dir():
        raise InputError(f"Cannot write {path}: {ancestor} is not a directory.")
    if not os.access(ancestor, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: no write permission for {ancestor}.")


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, and move it to `path` only if the block succeeds."""
    path = Path(path)
    check_output_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".rankcast-") as directory:
        temporary_path = Path(directory, path.name)
        yield temporary_path
        os.replace(temporary_path, path)


def check_output_is_not_input(output: str | Path, inputs: Iterable[str | Path]) -> None:
    """Raise `InputError` if writing `output` would overwrite one of `inputs`."""
    for path in inputs:
        if Path(output).exists() and Path(path).exists() and Path(output).samefile(path):
            raise InputError(f"{output} is also an input. Choose another name for the output.")
