"""What the book needs from Sphinx beyond `_config.yml`: downloads, progress and its kernel."""

import sys
from pathlib import Path
from typing import Any

import nbformat
from docutils.nodes import document
from nbclient import NotebookClient
from sphinx.application import Sphinx
from sphinx.config import Config

from rankcast_book.rendering.chapters import parse_chapter
from rankcast_book.rendering.kernels import ChapterKernelManager
from rankcast_book.rendering.links import rewrite_notebook_links


def _configure_launch_buttons(app: Sphinx, config: Config) -> None:
    """Disable the launch buttons unless a repository URL is configured."""
    if not config.html_theme_options.get("repository_url"):
        config.html_theme_options["launch_buttons"] = {}


def _print_progress(app: Sphinx, page: str, source: list[str]) -> None:
    """Print the name of a chapter that is about to be executed."""
    if str(app.env.doc2path(page)).endswith(".py"):
        print(f"Running {page}", file=sys.stderr, flush=True)


def _write_download(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: document | None
) -> None:
    """Write a chapter as a notebook, and list it in the page's download menu."""
    if context.get("page_source_suffix") == ".py" and doctree is not None:
        notebook = parse_chapter(Path(app.env.doc2path(page)).read_text("utf-8"))
        section_ids = {
            (name, slug): section_id
            for name, metadata in app.env.metadata.items()
            for slug, (_, section_id, _) in metadata.get("myst_slugs", {}).items()
        }
        rewrite_notebook_links(notebook, app.config.html_baseurl, section_ids)
        notebook_path = Path(app.outdir, "_sources", f"{page}.ipynb")
        notebook_path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, notebook_path)
        context["ipynb_source"] = f"{page}.ipynb"


def _remove_thebe(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: document | None
) -> None:
    """Remove the unused Thebe scripts. Jupyter Book adds them twice, which is a script error."""
    context["script_files"] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes.get('body')}"
    ]


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension with Sphinx, and return its metadata."""
    # MyST-NB has no setting for this.
    NotebookClient.kernel_manager_class = ChapterKernelManager  # type: ignore[assignment]
    app.connect("config-inited", _configure_launch_buttons)
    app.connect("source-read", _print_progress)
    app.connect("html-page-context", _write_download)
    app.connect("html-page-context", _remove_thebe, priority=900)
    return {"parallel_read_safe": True}
