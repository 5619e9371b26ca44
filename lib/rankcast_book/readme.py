"""Rewrite the README's results table and headline figure: `python -m rankcast_book.readme`."""

import re

from rankcast._files import write_atomically
from rankcast_book.chapters.index import plot_headline, tabulate_headlines
from rankcast_book.paths import get_project_root

_TABLE_PATTERN = r"(?m)^\| Measure \| Result \|\n(\|.*\n)*"


def insert_results(readme_text: str) -> str:
    """Return `readme_text` with the recorded results in its table."""
    table = tabulate_headlines()
    rows = [table.columns, ["---", "---"], *table.to_numpy()]
    markdown = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(_TABLE_PATTERN, lambda _: markdown, readme_text)


def main() -> None:
    """Write the table and the figure."""
    root = get_project_root()
    text = insert_results((root / "README.md").read_text("utf-8"))
    with write_atomically(root / "README.md") as path:
        path.write_text(text, "utf-8")
    with write_atomically(root / "book/_static/headline.png") as path:
        plot_headline()[0].savefig(path, dpi=130, facecolor="white", metadata={"Software": None})


if __name__ == "__main__":
    main()
