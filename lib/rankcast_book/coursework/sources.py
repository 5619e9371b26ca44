"""Read the assignments' sources, which are jupytext files in Otter Assign's format."""

import ast
from pathlib import Path

import jupytext
from nbformat import NotebookNode

from rankcast._validation import check_choice
from rankcast_book.paths import get_project_root


def get_source_directory() -> Path:
    """Return the directory of the sources. They contain the solutions."""
    return get_project_root() / "book" / "assignments"


def list_assignment_names() -> list[str]:
    """Return the sorted names of the assignments, which are also the names of their chapters."""
    return sorted(path.stem for path in get_source_directory().glob("*.py"))


def read_source(assignment: str) -> NotebookNode:
    """Return the source of `assignment` as a notebook."""
    check_choice(assignment, list_assignment_names(), "assignment")
    return jupytext.read(get_source_directory() / f"{assignment}.py", fmt="py:percent")


def read_checks(assignment: str) -> dict[str, str]:
    """Return the code of each check by name. A check defines one function, then calls it."""
    checks, is_in_tests = {}, False
    for cell in read_source(assignment).cells:
        if cell.cell_type == "raw":
            is_in_tests = cell.source.startswith("# BEGIN TESTS")
        elif is_in_tests:
            match ast.parse(cell.source).body:
                case [ast.FunctionDef(name=name), ast.Expr(ast.Call(ast.Name(callee)))] if (
                    name == callee and name not in checks
                ):
                    checks[name] = cell.source
                case _:
                    raise ValueError(
                        f"{assignment}: a test cell must define a uniquely named function and "
                        f"call it, but got:\n{cell.source}"
                    )
    return checks
