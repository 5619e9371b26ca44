"""Input files: format detection, decompression and size limits."""

import gzip
import re
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from rankcast.errors import InputError

MAX_FILE_BYTES = 16 * 10**9
MAX_ARCHIVE_BYTES = 8 * 10**9
MAX_LINE_LENGTH = 10**8
MAX_ROWS = 2 * 10**8
MAX_SCORES = 10**9
MAX_SHEET_CELLS = 2 * 10**7
MAX_ID_LENGTH = 1000

_SIGNATURES = {b"\x93NUMPY": "npy", b"PAR1": "parquet", b"PK\3\4": "zip", b"MATLAB 5.0": "mat"}
_UNSUPPORTED_SIGNATURES = {
    rb"MATLAB 7\.3": "a MATLAB 7.3 file. Save it again with save(..., '-v7')",
    rb"\x89HDF": "an HDF5 file. Save its arrays with numpy.savez",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook. Save it as .xlsx or CSV",
    rb"\x80": "a pickle, which could run code when opened. Save its arrays with numpy.savez",
    rb"[SD]2\r?\n.*\n.*\nM[FB] \d": "a binary OpenBR (BEE) matrix, which is not supported. Save "
    "its scores and subject ids with numpy.savez",
    rb"FMR\x00": "a binary ISO 19794-2 or ANSI 378 minutiae record, which is not supported. "
    "Convert it to NIST's .xyt format",
    rb'\s*[\[{]\s*["{\[]': "JSON, which is not supported. Save it as CSV or Parquet",
    rb"\xff\xfe|\xfe\xff": 'UTF-16, not UTF-8 text. Save it as "CSV UTF-8"',
    rb"(?s).*[\x01-\x08]|\x00": "a binary file in a format that is not supported",
}


class InputFile:
    """An existing file, whose `file_format` is text, npy, npz, mat, parquet or xlsx.

    `path` has the uncompressed contents: for a gzipped file, a temporary file that this owns.
    """

    def __init__(self, path: str | Path) -> None:
        self.name, self.path = str(path), Path(path).expanduser().absolute()
        if not self.path.is_file():
            problem = "is a directory or a pipe" if self.path.exists() else "does not exist"
            raise InputError(f"{path} {problem}.")
        with open(self.path, "rb") as file:
            self.is_temporary = file.read(2) == b"\x1f\x8b"
        if self.is_temporary:
            self._decompress()
        self.file_format = self._detect_file_format()

    def _decompress(self) -> None:
        """Decompress to a temporary file and point `path` at it."""
        with (
            wrap_parse_errors(self.name, "gzip, so it is damaged or truncated"),
            gzip.open(self.path) as source,
            tempfile.NamedTemporaryFile(prefix="rankcast-", delete=False) as target,
        ):
            self.path = Path(target.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            while chunk := source.read(2**24):
                target.write(chunk)
                check_limit(self.name, target.tell(), MAX_FILE_BYTES, "uncompressed bytes")

    def _detect_file_format(self) -> str:
        """Return the format that the signature gives, or raise if it is not supported."""
        with open(self.path, "rb") as file:
            prefix = file.read(1024)
        file_format = next((f for s, f in _SIGNATURES.items() if prefix.startswith(s)), "text")
        if file_format == "text":
            for signature, description in _UNSUPPORTED_SIGNATURES.items():
                if re.match(signature, prefix):
                    raise InputError(f"{self.name} is {description}.")
            check_limit(self.name, self.path.stat().st_size, MAX_FILE_BYTES, "bytes of text")
        if file_format != "zip":
            return file_format
        with wrap_parse_errors(self.name, "npz or xlsx"), zipfile.ZipFile(self.path) as archive:
            members = {member.filename: member.file_size for member in archive.infolist()}
        check_limit(self.name, sum(members.values()), MAX_ARCHIVE_BYTES, "uncompressed bytes")
        if "xl/workbook.xml" in members:
            return "xlsx"
        if all(member.endswith(".npy") for member in members):
            return "npz"
        raise InputError(f"{self.name} is a zip archive, but not npz or xlsx. Extract it first.")

    def load_array(self) -> np.ndarray:
        """Return the array of a .npy file, memory-mapped unless the file is gzipped."""
        with wrap_parse_errors(self.name, "an array (Python objects are never loaded)"):
            return np.load(self.path, None if self.is_temporary else "r", allow_pickle=False)


@contextmanager
def wrap_parse_errors(name: str, description: str) -> Iterator[None]:
    """Convert what another library raises on a damaged file to `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name} cannot be read as {description}: {error}") from None


@contextmanager
def prefix_errors(name: str) -> Iterator[None]:
    """Prefix the message of any `InputError` with the file's `name`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def check_limit(name: object, amount: int, limit: int, unit: str) -> None:
    """Raise `InputError` if `amount` exceeds `limit`."""
    if amount > limit:
        raise InputError(
            f"{name} exceeds the limit of {limit:,} {unit}. Use a sample of the subjects, or a "
            ".npy matrix or embeddings, which are read in blocks."
        )
