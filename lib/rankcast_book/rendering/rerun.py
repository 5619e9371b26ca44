"""Run one chapter through papermill with other parameters."""

import json
import logging
import sys
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from nbformat import NotebookNode

from rankcast._files import check_output_path, write_atomically
from rankcast.errors import InputError
from rankcast_book.rendering.chapters import read_chapter
from rankcast_book.rendering.kernels import ChapterKernelManager
from rankcast_book.rendering.links import rewrite_notebook_links
from rankcast_book.rendering.parameters import store_defaults, validate_parameters
from rankcast_book.rendering.standalone import render_page


def execute_chapter(chapter: str, /, **parameters: Any) -> NotebookNode:
    """Run a chapter in the current directory, and return the executed notebook.

    `parameters` become the returned notebook's defaults, so that it can be rerun in its turn.
    """
    import papermill

    notebook = read_chapter(chapter)
    parameters = validate_parameters(notebook, parameters)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        notebook = papermill.execute_notebook(
            notebook,
            None,
            parameters,
            progress_bar=sys.stderr.isatty(),
            kernel_manager_class=ChapterKernelManager,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in ("InputError", "DataUnavailableError"):
            raise InputError(error.evalue) from None
        raise InputError(
            f'Chapter "{chapter}" cannot run with these parameters. Code cell '
            f"{error.exec_count} raised {error.ename}: {error.evalue}"
        ) from error
    store_defaults(notebook, parameters)
    return notebook


def extract_tables(notebook: NotebookNode) -> dict[str, pd.DataFrame]:
    """Return the tables that an executed chapter displayed, by caption, with unrounded values."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return {
        output.data["text/plain"].splitlines()[0]: pd.DataFrame(**json.loads(output.metadata.table))
        for output in outputs
        if "table" in output.get("metadata", {})
    }


def write_outputs(
    notebook: NotebookNode,
    page_path: str | Path,
    notebook_path: str | Path | None,
    *,
    show_code: bool,
) -> None:
    """Write an executed notebook as a standalone page, and as `.ipynb` if that path is given."""
    rewrite_notebook_links(notebook)
    with write_atomically(page_path) as temporary_page_path:
        temporary_page_path.write_text(render_page(notebook, show_code=show_code), "utf-8")
        if notebook_path is not None:
            with write_atomically(notebook_path) as temporary_notebook_path:
                nbformat.write(notebook, temporary_notebook_path)


def rerun_chapter(chapter: str, output_directory: str | Path, /, **parameters: Any) -> Path:
    """Write CHAPTER.ipynb and CHAPTER.html into `output_directory`, and return the page's path."""
    page_path = Path(output_directory, f"{chapter}.html")
    notebook_path = page_path.with_suffix(".ipynb")
    check_output_path(page_path)
    check_output_path(notebook_path)
    notebook = execute_chapter(chapter, **parameters)
    write_outputs(notebook, page_path, notebook_path, show_code=True)
    return page_path
