"""Write the expected outputs that nbval compares: `python tests/notebooks/record.py [CHAPTER...]`.

Read the diff before you commit it. Each changed number is a change to the published book.
"""

import sys
from pathlib import Path

import nbformat

from rankcast_book.rendering.chapters import KERNEL, list_chapter_paths
from rankcast_book.rendering.rerun import execute_chapter

for chapter in sys.argv[1:] or list_chapter_paths():
    cells = [cell for cell in execute_chapter(chapter).cells if cell.cell_type == "code"]
    for index, cell in enumerate(cells):
        tags = [tag for tag in cell.metadata.get("tags", []) if tag.startswith("nbval")]
        cell.id, cell.metadata = (
            f"cell-{index}",
            nbformat.from_dict({"tags": tags} if tags else {}),
        )
        for output in cell.outputs:
            output.get("metadata", {}).clear()
            for mime_type in ("text/html", "image/png"):
                output.get("data", {}).pop(mime_type, None)
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
    nbformat.write(notebook, Path(__file__).with_name(f"{chapter}.ipynb"))
