"""A chapter's parameters cell: reading it, validating new values, and storing them in it."""

import ast
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from rankcast.errors import InputError

_KEYWORDS = {"true": True, "false": False, "none": None}
_ACCEPTED_TYPES = {int: (int,), float: (int, float), bool: (bool,)}


def read_defaults(notebook: NotebookNode) -> dict[str, Any]:
    """Return the names and values in the parameters cell."""
    values: dict[str, Any] = {}
    exec(_find_parameters_cell(notebook).source, {}, values)
    return values


def validate_parameters(notebook: NotebookNode, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return `parameters`, with command-line strings converted to the type of each default."""
    defaults = read_defaults(notebook)
    if unknown_names := [name for name in parameters if name not in defaults]:
        raise InputError(
            f'The chapter has no parameter "{unknown_names[0]}". '
            f"Its parameters: {', '.join(defaults)}."
        )
    return {name: _convert_value(name, v, defaults[name]) for name, v in parameters.items()}


def store_defaults(notebook: NotebookNode, parameters: Mapping[str, Any]) -> None:
    """Make `parameters` the notebook's defaults, and remove papermill's injected cell.

    Papermill replaces the injected cell on every run. Values that were only there would
    silently revert to the chapter's defaults when the notebook is rerun with another parameter.
    """
    cell = _find_parameters_cell(notebook)
    lines = cell.source.splitlines()
    for statement in reversed(ast.parse(cell.source).body):
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)]) if name in parameters:
                assignment = f"{name} = {parameters[name]!r}"
                lines[statement.lineno - 1 : statement.end_lineno] = [assignment]
    cell.source = "\n".join(lines)
    notebook.cells = [
        cell
        for cell in notebook.cells
        if "injected-parameters" not in cell.metadata.get("tags", [])
    ]


def _find_parameters_cell(notebook: NotebookNode) -> NotebookNode:
    """Return the cell tagged "parameters"."""
    return next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))


def _convert_value(name: str, value: Any, default: Any) -> Any:
    """Return `value`, parsed as the type of `default` if it is a string."""
    if not isinstance(value, str) or isinstance(default, str):
        return str(value) if isinstance(value, Path) else value
    is_list = isinstance(default, list | tuple)
    try:
        items = json.loads(f"[{value.strip('[]')}]") if is_list else [json.loads(value)]
    except json.JSONDecodeError:
        strings = [item.strip() for item in value.split(",")]
        items = strings if is_list else [_KEYWORDS.get(value.lower(), value)]
    example = default[0] if is_list and default else default
    if type(example) is int:
        items = [int(i) if isinstance(i, float) and i.is_integer() else i for i in items]
    accepted_types = _ACCEPTED_TYPES.get(type(example))
    if accepted_types and any(type(i) not in accepted_types or i < 0 <= example for i in items):
        raise InputError(f'Parameter {name} takes a value like {default}; got "{value}".')
    return items if is_list else items[0]
