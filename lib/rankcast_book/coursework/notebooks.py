"""Generate the student notebooks and the solution notebooks with Otter Assign."""

import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import nbformat

from rankcast._files import write_atomically
from rankcast_book.coursework.sources import (
    get_source_directory,
    list_assignment_names,
    read_source,
)

_KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_assignments(output_directory: str | Path, *, solutions: bool = False) -> list[Path]:
    """Write a notebook for each assignment.

    Parameters
    ----------
    output_directory : str or Path
        Where to write NAME.ipynb. It is created if necessary.
    solutions : bool
        Write the solution notebooks instead of the student notebooks.

    Returns
    -------
    list of Path
        The notebooks.
    """
    from otter.assign import main as run_otter_assign

    paths = []
    with tempfile.TemporaryDirectory(prefix="rankcast-") as directory:
        shutil.copy(get_source_directory() / "otter.yml", directory)
        for name in list_assignment_names():
            source, source_path = read_source(name), Path(directory, f"{name}.ipynb")
            source.metadata = {"kernelspec": _KERNELSPEC}
            nbformat.write(source, source_path)
            with patch("tempfile.tempdir", directory):  # Otter leaves a temporary directory behind
                run_otter_assign(str(source_path), directory, no_pdfs=True, no_run_tests=True)
            generated_path = Path(directory, "autograder" if solutions else "student")
            paths.append(Path(output_directory, source_path.name))
            with write_atomically(paths[-1]) as temporary_path:
                shutil.copy(generated_path / source_path.name, temporary_path)
    return paths
