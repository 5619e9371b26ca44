"""Run a student's notebook, then the installed copy of its assignment's checks."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from rankcast.errors import InputError
from rankcast_book.coursework.sources import list_assignment_names, read_checks
from rankcast_book.rendering.kernels import ChapterKernelManager

MAX_MESSAGE_LENGTH = 300

# The notebook's own `grader.check` calls read checks that the student can edit, so they become
# no-ops. Output is discarded in the kernel, so that a loop that prints cannot fill the memory.
_SETUP_CODE = """\
import os, sys, unittest.mock
sys.modules["otter"] = unittest.mock.MagicMock()
sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")
"""


@dataclass(frozen=True)
class GradeReport:
    """The result of grading one notebook.

    Attributes
    ----------
    assignment : str
        Name of the assignment.
    cell_errors : dict of int to str
        The error of each cell that failed, by its position in the notebook, counted from 1.
    check_errors : dict of str to str or None
        The error of each check by name, or None if it passed.
    """

    assignment: str
    cell_errors: dict[int, str]
    check_errors: dict[str, str | None]

    @property
    def has_passed(self) -> bool:
        """Whether every cell ran and every check passed."""
        return not self.cell_errors and not any(self.check_errors.values())


def grade_notebook(
    path: str | Path, assignment: str | None = None, timeout: int = 60
) -> GradeReport:
    """Grade a notebook in a new kernel and an empty working directory. This is not a sandbox.

    Parameters
    ----------
    path : str or Path
        The student's notebook. It is not modified, and its saved outputs are ignored.
    assignment : str, optional
        Name of the assignment. The default is in the notebook's metadata, or else its file name.
    timeout : int
        Time limit in seconds for each cell and each check. A timeout fails all later checks.

    Returns
    -------
    GradeReport
    """
    notebook = _read_notebook(Path(path))
    assignment = assignment or _find_assignment_name(notebook, Path(path))
    checks = read_checks(assignment)
    cells = {
        number: cell.source
        for number, cell in enumerate(notebook.cells, 1)
        if cell.cell_type == "code"
    }
    errors = list(_execute_sources([*cells.values(), *checks.values()], timeout))
    cell_errors = {number: error for number, error in zip(cells, errors, strict=False) if error}
    check_errors: dict[str, str | None] = dict.fromkeys(checks, "not run")
    check_errors.update(zip(checks, errors[len(cells) :], strict=False))
    return GradeReport(assignment, cell_errors, check_errors)


def _read_notebook(path: Path) -> NotebookNode:
    """Return the notebook at `path`, or raise `InputError` if the file is not one."""
    try:
        notebook = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
        if all(cell.cell_type and isinstance(cell.source, str) for cell in notebook.cells):
            return notebook
    except (ValueError, TypeError, AttributeError, KeyError, nbformat.ValidationError):
        pass
    raise InputError(f"{path} is not a Jupyter notebook. Pass an assignment's .ipynb file.")


def _find_assignment_name(notebook: NotebookNode, path: Path) -> str:
    """Return the assignment that the metadata of `notebook` names, or else that `path` names."""
    names = list_assignment_names()
    match notebook.get("metadata"):
        case {"otter": {"assignment_name": name}} if name in names:
            return name
    if path.stem in names:
        return path.stem
    raise InputError(
        f"{path} does not name an assignment. Pass `assignment` as one of {', '.join(names)}."
    )


def _execute_sources(sources: list[str], timeout: int) -> Iterator[str | None]:
    """Yield each source's error, or None, from one kernel. Stop if it times out or exits."""
    # New cells have no tags, so `skip-execution` and `raises-exception` have no effect.
    cells = [nbformat.v4.new_code_cell(source) for source in [_SETUP_CODE, *sources]]
    with tempfile.TemporaryDirectory(prefix="rankcast-") as working_directory:
        client = NotebookClient(
            nbformat.v4.new_notebook(cells=cells),
            kernel_name="python3",
            kernel_manager_class=ChapterKernelManager,
            shutdown_kernel="immediate",
            resources={"metadata": {"path": working_directory}},
        )
        with client.setup_kernel():
            client.execute_cell(cells[0], 0)
            client.timeout = timeout
            for index, cell in enumerate(cells[1:], 1):
                try:
                    client.execute_cell(cell, index)
                except CellExecutionError as error:
                    message = " ".join(f"{error.ename}: {error.evalue}".split())
                    yield "".join(filter(str.isprintable, message[:MAX_MESSAGE_LENGTH]))
                except CellTimeoutError:
                    yield f"timed out after {timeout} s"
                    return
                except DeadKernelError:
                    yield "the kernel exited"
                    return
                else:
                    yield None
