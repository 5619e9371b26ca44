"""An executed notebook as one HTML file that needs no script and no network."""

from html import escape
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from rankcast_book.paths import get_project_root

_PAGE_TEMPLATE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head>
<body><main>{body}</main></body></html>
"""


def render_page(notebook: NotebookNode, *, show_code: bool) -> str:
    """Return the notebook as HTML, with formulas as MathML and figures as data URIs."""
    stylesheet_paths = [
        Path(__file__).with_name("standalone.css"),
        get_project_root() / "book/_static/outputs.css",
    ]
    stylesheets = [path.read_text("utf-8") for path in stylesheet_paths]
    return _PAGE_TEMPLATE.format(
        title=escape(notebook.cells[0].source.splitlines()[0].lstrip("# ")),
        style="\n".join([*stylesheets, HtmlFormatter().get_style_defs(".highlight")]),
        body="\n".join(_render_cell(cell, show_code) for cell in notebook.cells),
    )


def _render_math(latex: str, options: dict[str, Any]) -> str:
    """Return a formula as MathML."""
    return convert(latex, display="block" if options["display_mode"] else "inline")


def _render_markdown(markdown: str, *, allow_html: bool) -> str:
    """Return Markdown, with tables and formulas, as HTML."""
    parser = MarkdownIt("commonmark", {"html": allow_html}).enable("table")
    parser.use(dollarmath_plugin, renderer=_render_math, double_inline=True)
    return parser.render(markdown)


def _render_output(output: NotebookNode) -> str:
    """Return one output of a code cell as HTML."""
    data = output.get("data", {})
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:  # computed prose can contain a user's ids
        return _render_markdown(data["text/markdown"], allow_html=False)
    return f'<pre class="output">{escape(data.get("text/plain", output.get("text", "")))}</pre>'


def _render_cell(cell: NotebookNode, show_code: bool) -> str:
    """Return one cell and its outputs as HTML, as the cell's tags specify."""
    tags = set(cell.metadata.get("tags", []))
    if cell.cell_type == "markdown":
        return "" if "book-only" in tags else _render_markdown(cell.source, allow_html=True)
    outputs = "".join(map(_render_output, cell.outputs))
    if not show_code or tags & {"remove-input", "remove-cell"}:
        return outputs
    source = highlight(cell.source, PythonLexer(), HtmlFormatter())
    if "solution" in tags:
        return f"<details><summary>Show the solution's code</summary>{source}{outputs}</details>"
    if "hide-input" in tags:
        source = f"<details><summary>Show the code</summary>{source}</details>"
    return source + outputs
