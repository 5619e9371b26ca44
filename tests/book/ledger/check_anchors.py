"""Check that the numbers of ledger rows appear at their anchors, without building the book.

    python tests/book/ledger/check_anchors.py MODULE [CHAPTER...]

MODULE is a module of `rankcast_book.ledger` with `build_rows(seed)`, such as `wang_bhanu.em`. The
chapters that its rows link to are executed, or only those named. `test_built_ledger.py` runs the
same check on the built site.
"""

import re
import sys
from importlib import import_module

from bs4 import BeautifulSoup

from rankcast_book.rendering.rerun import execute_chapter

# Digits that are part of a name, as in "SD4" or "rank-1", are not numbers.
NUMBER_PATTERN = re.compile(r"(?<![\w.])(?<![A-Za-z]-)-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?%?")


def extract_numbers(text):
    """Return the set of numbers in `text` as written, with minus sign and percent sign."""
    return set(NUMBER_PATTERN.findall(text.replace("−", "-")))


def find_anchor_error(result, page, anchor):
    """Return why the figure `anchor` of the parsed `page` does not support `result`, or None."""
    figures = page.find_all("figure", id=anchor)
    if len(figures) != 1:
        return f'expected one table or figure with id "{anchor}"; found {len(figures)}'
    missing = extract_numbers(result) - extract_numbers(figures[0].get_text(" "))
    return f"numbers not at the anchor: {', '.join(sorted(missing))}" if missing else None


def render_outputs(chapter):
    """Execute `chapter` and return its parsed HTML outputs."""
    cells = execute_chapter(chapter).cells
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    return BeautifulSoup("".join(data.get("text/html", "") for data in outputs), "html.parser")


def main(module_name, *chapters):
    """Print each row's verdict and anchor error, and return the exit status."""
    pages, error_count = {}, 0
    for row in import_module(f"rankcast_book.ledger.{module_name}").build_rows(0):
        chapter, anchor = row.link.split(".py#")
        if chapters and chapter not in chapters:
            continue
        if chapter not in pages:
            pages[chapter] = render_outputs(chapter)
        error = find_anchor_error(row.result, pages[chapter], anchor)
        error_count += error is not None
        print(f"{row.location} [{row.verdict}] {row.link}: {error or 'ok'}\n    {row.result}")
    return int(error_count > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
