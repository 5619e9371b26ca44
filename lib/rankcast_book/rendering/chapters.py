"""Chapters as notebooks: finding their source files, and tagging their cells for display."""

import ast
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from rankcast.errors import InputError
from rankcast_book.paths import get_project_root

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_DISPLAY_FUNCTIONS = {"display_markdown", "display_figure", "display_table"}
_SOLUTION_TEMPLATE = '<details class="rc-solution"><summary>Solution</summary>\n\n{}\n\n</details>'
_SOLUTION_PROMPTS = {
    "code_prompt_show": "Show the solution's code",
    "code_prompt_hide": "Hide the solution's code",
}


def list_chapter_paths() -> dict[str, Path]:
    """Return each chapter's source file, by chapter name."""
    return {path.stem: path for path in sorted((get_project_root() / "book").glob("*.py"))}


def read_chapter(name: str) -> NotebookNode:
    """Return the chapter called `name` as an unexecuted notebook."""
    paths = list_chapter_paths()
    if name not in paths:
        raise InputError(f'There is no chapter "{name}". The chapters: {", ".join(paths)}.')
    return parse_chapter(paths[name].read_text("utf-8"))


def parse_chapter(source: str) -> NotebookNode:
    """Convert a script in jupytext's percent format to a notebook, tagged for display."""
    cells: list[NotebookNode] = []
    for cell in jupytext.reads(source, fmt="py:percent").cells:
        tags = cell.metadata.get("tags", [])
        if "solution" in tags:
            _collapse_solution(cell)
        cells += _split_display_calls(cell) if cell.cell_type == "code" and not tags else [cell]
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def _collapse_solution(cell: NotebookNode) -> None:
    """Modify a solution's cell so that it is hidden until the reader opens it."""
    if cell.cell_type == "markdown":
        cell.source = _SOLUTION_TEMPLATE.format(cell.source)
    else:
        cell.metadata.update(tags=[*cell.metadata["tags"], "hide-cell"], mystnb=_SOLUTION_PROMPTS)


def _is_display_only(statement: ast.stmt) -> bool:
    """Return whether a statement does nothing but call display functions."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name))):
            return name in _DISPLAY_FUNCTIONS
        case ast.If() | ast.For():
            return all(map(_is_display_only, statement.body + statement.orelse))
    return False


def _split_display_calls(cell: NotebookNode) -> list[NotebookNode]:
    """Return a code cell as up to two: its computation, and its final display calls, hidden."""
    statements, lines = ast.parse(cell.source).body, cell.source.splitlines()
    split_index = len(lines)
    while statements and _is_display_only(statements[-1]):
        split_index = statements.pop().lineno - 1
    visible_source = "\n".join(lines[:split_index]).rstrip()
    hidden_source = "\n".join(lines[split_index:])
    cells = [
        nbformat.v4.new_code_cell(visible_source),
        nbformat.v4.new_code_cell(hidden_source, metadata={"tags": ["remove-input"]}),
    ]
    return [part for part in cells if part.source]
