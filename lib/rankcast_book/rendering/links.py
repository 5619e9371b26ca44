"""Links between the book's pages, rewritten for a notebook or a page that has left the site."""

import re
from collections.abc import Mapping
from functools import partial

from nbformat import NotebookNode

# A link names a heading by its MyST slug, which can differ from its HTML id: (page, slug) -> id.
SectionIds = Mapping[tuple[str, str], str]

_TARGET = r"(?P<page>[\w./-]+)\.(?P<suffix>py|md|html|ipynb)(?:#(?P<slug>[\w-]*))?"
_LINK_PATTERNS = (
    re.compile(rf"\[(?P<text>[^][]*)\]\({_TARGET}\)"),
    re.compile(rf'<a href="{_TARGET}"[^>]*>(?P<text>.*?)</a>', re.DOTALL),
)


def rewrite_links(markdown: str, site_url: str = "", section_ids: SectionIds | None = None) -> str:
    """Make each relative link absolute under `site_url`, or plain text if that is empty."""
    replace = partial(_rewrite_link, site_url=site_url, section_ids=section_ids or {})
    for pattern in _LINK_PATTERNS:
        markdown = pattern.sub(replace, markdown)
    return markdown


def rewrite_notebook_links(
    notebook: NotebookNode, site_url: str = "", section_ids: SectionIds | None = None
) -> None:
    """Apply `rewrite_links` in place to a notebook's text, code and Markdown outputs."""
    for cell in notebook.cells:
        if "parameters" not in cell.metadata.get("tags", []):
            cell.source = rewrite_links(cell.source, site_url, section_ids)
    for output in list_markdown_outputs(notebook):
        output["text/markdown"] = rewrite_links(output["text/markdown"], site_url, section_ids)


def list_markdown_outputs(notebook: NotebookNode) -> list[NotebookNode]:
    """Return the MIME bundles of the notebook's outputs that hold "text/markdown"."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [output.data for output in outputs if "text/markdown" in output.get("data", {})]


def _rewrite_link(match: re.Match[str], site_url: str, section_ids: SectionIds) -> str:
    """Return the Markdown that replaces one matched link."""
    if not site_url:
        return match["text"]
    path = f"{match['page']}.{'ipynb' if match['suffix'] == 'ipynb' else 'html'}"
    if slug := match["slug"]:
        path += f"#{section_ids.get((match['page'], slug), slug)}"
    return f"[{match['text']}]({site_url.rstrip('/')}/{path})"
