"""A papermill I/O plugin, so that `papermill book/em.py out.ipynb` can read a chapter's source.

Papermill selects a handler by path prefix. `pyproject.toml` registers this one for the prefixes
of local paths, so it passes everything except a `.py` input to papermill's own local handler.
"""

import warnings
from typing import Any

# Papermill warns about the suffix before it asks a handler to read the file.
warnings.filterwarnings("ignore", r"The specified file \(.*\.py\) does not end in one of")


class ChapterHandler:
    """Read a percent-format script as a notebook, and delegate all else to the local handler."""

    def __getattr__(self, name: str) -> Any:
        from papermill.iorw import papermill_io

        return getattr(papermill_io.get_handler("local"), name)

    def read(self, path: str) -> str:
        """Return the notebook at `path` as JSON."""
        import nbformat

        text = self.__getattr__("read")(path)
        if not path.endswith(".py"):
            return text

        from rankcast_book.rendering.chapters import parse_chapter
        from rankcast_book.rendering.links import rewrite_notebook_links

        notebook = parse_chapter(text)
        rewrite_notebook_links(notebook)
        return nbformat.writes(notebook)


HANDLER = ChapterHandler()
