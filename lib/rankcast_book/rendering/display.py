"""Functions that a chapter calls to put computed prose, tables and figures on its page.

These are ordinary notebook outputs, so they read the same in the book, in a rerun and in Jupyter.
The book hides the calls that end a cell and shows their output.
"""

import base64
import inspect
import re
from collections.abc import Hashable, Mapping, Sequence
from html import escape
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython.display import display

from rankcast.scores import ScoreSet

if TYPE_CHECKING:
    from rankcast.plots.style import Figure

# A column with a longer word, such as a path or a checksum, may wrap inside that word.
_MAX_UNBROKEN_WORD_LENGTH = 24


def escape_markdown(text: object) -> str:
    """Escape `text` so that Markdown renders it literally. Use it on every id, name and path."""
    return re.sub(r"[^\w ,/-]|_", lambda match: f"&#{ord(match[0])};", " ".join(str(text).split()))


def describe_source(*score_sets: ScoreSet) -> str:
    """Return the origin of scores for a caption, unescaped: "real data: spelling/bigram"."""
    origins = " and ".join(sorted({scores.origin for scores in score_sets}))
    return f"{origins} data: {', '.join(scores.name for scores in score_sets)}"


def display_markdown(markdown: str) -> None:
    """Display prose that holds computed numbers. Common indentation is removed."""
    display({"text/markdown": inspect.cleandoc(markdown)}, raw=True)


def display_table(
    frame: pd.DataFrame,
    caption: str,
    formats: Mapping[Any, str] | str = "",
    *,
    anchor: str | None = None,
    cards: bool = False,
) -> None:
    """Display a table. The caption and the cells are escaped.

    Parameters
    ----------
    frame : DataFrame
        The index is shown if it has a name or is not an integer index.
    caption : str
    formats : str or mapping
        A format string such as "{:.1%}" for every float column, or one for each column name.
    anchor : str, optional
        HTML id of the table, for links to `chapter.py#anchor`.
    cards : bool
        On a narrow screen, show each row as a list of labelled values instead of scrolling.
    """
    if not isinstance(formats, Mapping):
        formats = dict.fromkeys(frame.select_dtypes("floating").columns, formats)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[name or " " for name in frame.index.names])
    headers = [_format_header(name) for name in frame.columns]
    patterns = [formats.get(name) for name in frame.columns]
    rows = [list(map(_format_cell, row, patterns)) for row in frame.itertuples(index=False)]
    column_classes = list(map(_select_column_class, frame.dtypes, zip(headers, *rows, strict=True)))
    head = "".join(
        f"<th class={css_class}>{escape(header)}</th>"
        for css_class, header in zip(column_classes, headers, strict=True)
    )
    body = "".join(_render_row(row, headers, column_classes) for row in rows)
    html = (
        f'<figure class="rc-table{" rc-cards" * cards}"{_render_id(anchor)}>'
        f'<figcaption>{escape(caption)}</figcaption><div tabindex="0"><table>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div></figure>"
    )
    text = "\n".join([caption, *(" | ".join(row) for row in [headers, *rows])])
    values = frame.set_axis(headers, axis=1).to_json(
        orient="split", index=False, default_handler=str
    )
    display({"text/html": html, "text/plain": text}, raw=True, metadata={"table": values})


def display_figure(figure: "Figure", caption: str, alt: str, *, anchor: str | None = None) -> None:
    """Display a figure that the reader can enlarge.

    Parameters
    ----------
    figure : rankcast.plots.style.Figure
    caption : str
        What the reader should see in the figure.
    alt : str
        What is drawn, for a reader who cannot see it.
    anchor : str, optional
        HTML id of the figure and its caption, for links to `chapter.py#anchor`.
    """
    image = base64.b64encode(figure._repr_png_()).decode()
    html = (
        f'<figure class="rc-figure"{_render_id(anchor)}>'
        '<label><input type="checkbox" aria-label="Enlarge the figure" style="display:none">'
        f'<span><img src="data:image/png;base64,{image}" alt="{escape(alt)}" width="640">'
        "</span></label>"
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )
    display({"text/html": html, "text/plain": caption}, raw=True)


def _render_id(anchor: str | None) -> str:
    """Return the `id` attribute for `anchor`, or "" if there is none."""
    return f' id="{escape(anchor)}"' if anchor else ""


def _format_cell(value: Any, pattern: str | None) -> str:
    """Format one value with `pattern`, or with the default for its type."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    float_pattern = "{:,.0f}" if abs(float(value)) >= 1e3 else "{:.3g}"
    return (pattern or ("{:,}" if isinstance(value, Integral) else float_pattern)).format(value)


def _format_header(name: Hashable) -> str:
    """Return a column name as words. Only an identifier loses its underscores."""
    levels = map(str, name if isinstance(name, tuple) else [name])
    return " ".join(s.replace("_", " ") if s.isidentifier() else s for s in levels).strip()


def _select_column_class(dtype: Any, cells: Sequence[str]) -> str:
    """Return the CSS class that aligns and wraps a column."""
    if dtype.kind in "iuf":
        return "number"
    longest_word = max(map(len, " ".join(cells).split()), default=0)
    return "id" if longest_word > _MAX_UNBROKEN_WORD_LENGTH else "text"


def _render_row(cells: Sequence[str], headers: Sequence[str], classes: Sequence[str]) -> str:
    """Return one body row as HTML."""
    elements = (
        f'<td class={css_class} data-label="{escape(header)}">{escape(cell)}</td>'
        for cell, header, css_class in zip(cells, headers, classes, strict=True)
    )
    return f"<tr>{''.join(elements)}</tr>"
