"""One offline page about a user's score files: the `your-scores` chapter with its code hidden."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from rankcast._files import check_output_is_not_input
from rankcast.errors import InputError
from rankcast.formats.options import ReadOptions
from rankcast_book.rendering.links import list_markdown_outputs
from rankcast_book.rendering.parameters import store_defaults
from rankcast_book.rendering.rerun import execute_chapter, write_outputs

_PATH_OPTIONS = [
    *(option.name for option in fields(ReadOptions) if option.metadata.get("metavar") == "FILE"),
    "metadata",
]


def list_input_files(files: Sequence[str], options: Mapping[str, Any]) -> list[str]:
    """Return the score files, and the truth, label and metadata files that `options` name."""
    return [*files, *(options[name] for name in _PATH_OPTIONS if options.get(name))]


def write_report(
    files: Sequence[str],
    page_path: str | Path,
    notebook_path: str | Path | None,
    read_options: Mapping[str, Any],
    translate: Callable[[str], str],
    **parameters: Any,
) -> None:
    """Write the report to `page_path`, and its executed notebook to `notebook_path` if given.

    `read_options` are for `read_scores`, and `parameters` are the chapter's other parameters.
    `translate` rewrites the page's computed prose, to give flags in place of parameter names.
    """
    input_paths = list_input_files(files, {**read_options, **parameters})
    for path, suffixes in ((page_path, (".html", ".htm")), (notebook_path, (".ipynb",))):
        if path is not None:
            check_output_is_not_input(path, input_paths)
            if Path(path).suffix.lower() not in suffixes:
                raise InputError(f"{path}: this output's name must end in {suffixes[0]}.")
    notebook = execute_chapter(
        "your-scores", dataset="", files=list(files), read_options=dict(read_options), **parameters
    )
    for output in list_markdown_outputs(notebook):
        output["text/markdown"] = translate(output["text/markdown"])
    # With absolute paths, the notebook finds its inputs when it is rerun from any directory.
    store_defaults(
        notebook,
        {
            **_make_paths_absolute(parameters),
            "files": list(map(os.path.abspath, files)),
            "read_options": _make_paths_absolute(read_options),
        },
    )
    write_outputs(notebook, page_path, notebook_path, show_code=False)


def _make_paths_absolute(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options`, with an absolute path for each one that names a file."""
    return {
        name: os.path.abspath(value) if value and name in _PATH_OPTIONS else value
        for name, value in options.items()
    }
