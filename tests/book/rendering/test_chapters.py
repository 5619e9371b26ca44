import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from papermill.iorw import load_notebook_node

import rankcast as rc
from rankcast.cli import main
from rankcast_book.rendering.chapters import list_chapter_paths, parse_chapter, read_chapter
from rankcast_book.rendering.links import rewrite_links
from rankcast_book.rendering.parameters import read_defaults, validate_parameters

ROOT = Path(__file__).parents[3]
TEACHING_CHAPTERS = sorted(set(list_chapter_paths()) - {"index", "ledger", "sweep", "your-scores"})


def list_code_sources(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("name", list_chapter_paths())
def test_chapter_has_parameters_and_current_expected_outputs(name):
    notebook = read_chapter(name)
    assert {"dataset", "seed"} <= set(read_defaults(notebook))
    expected = nbformat.read(ROOT / f"tests/notebooks/{name}.ipynb", as_version=4)
    assert list_code_sources(expected) == list_code_sources(notebook), (
        f"run: python tests/notebooks/record.py {name}"
    )
    assert any(cell.outputs for cell in expected.cells)


@pytest.mark.parametrize("name", TEACHING_CHAPTERS)
def test_teaching_chapter_has_learning_objectives_and_prose_solutions(name):
    cells = [cell for cell in read_chapter(name).cells if cell.cell_type == "markdown"]
    assert any("learning objectives" in cell.source.lower() for cell in cells)
    assert sum("solution" in cell.metadata.get("tags", []) for cell in cells) >= 2


def test_final_display_calls_move_to_hidden_cell():
    display_calls = 'if x:\n    display_markdown("a")\ndisplay_table(x)'
    notebook = parse_chapter(f"# %%\nx = 1\n{display_calls}\n")
    assert list_code_sources(notebook) == ["x = 1", display_calls]
    assert [cell.metadata.get("tags") for cell in notebook.cells] == [None, ["remove-input"]]


def test_parameters_are_converted_to_type_of_default():
    notebook = parse_chapter('# %% tags=["parameters"]\nname = "a"\nseed = 0\ncounts = [1]\n')
    converted = validate_parameters(notebook, {"name": "007", "seed": "3", "counts": "50, 1e2"})
    assert converted == {"name": "007", "seed": 3, "counts": [50, 100]}


def test_unknown_chapter_error_lists_chapters():
    with pytest.raises(rc.InputError, match=r"no chapter.*gallery-sizing"):
        read_chapter("swep")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-p sed 1", "Its parameters: dataset, subject_counts, seed"),
        ("-p seed one", "seed takes a value like 0"),
        ("-p seed 1 -p seed 2", "-p seed was given twice"),
    ],
)
def test_rerun_rejects_invalid_parameters(options, message, tmp_path, capsys):
    assert main(["rerun", "sweep", *options.split(), "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("markdown", "expected_url"),
    [
        ("[the\ntext](em.py#steps)", "https://example.org/b/em.html#steps"),
        ("[the\ntext](manual/api.md)", "https://example.org/b/manual/api.html"),
        ('<a href="em.html#fit">the\ntext</a>', "https://example.org/b/em.html#fit"),
    ],
)
def test_relative_link_becomes_absolute_or_plain_text(markdown, expected_url):
    assert rewrite_links(markdown) == "the\ntext"
    assert rewrite_links(markdown, "https://example.org/b/") == f"[the\ntext]({expected_url})"


def test_external_link_is_unchanged():
    assert rewrite_links("[a](https://example.org/a.html)") == "[a](https://example.org/a.html)"


@pytest.mark.filterwarnings("ignore:The specified file")
@pytest.mark.parametrize("path", ["book/em.py", "./book/em.py", str(ROOT / "book/em.py")])
def test_papermill_reads_chapter_source(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert read_defaults(load_notebook_node(path)) == read_defaults(read_chapter("em"))


def test_papermill_command_injects_parameters_into_chapter_source(tmp_path):
    output_path = tmp_path / "em.ipynb"
    arguments = ["book/em.py", output_path, "-p", "seed", "7", "--prepare-only"]
    subprocess.run([sys.executable, "-m", "papermill", *arguments], cwd=ROOT, check=True)
    assert "# Parameters\nseed = 7\n" in list_code_sources(nbformat.read(output_path, 4))


def test_rerun_writes_standalone_page_and_ignores_users_python3_kernel(tmp_path, monkeypatch):
    kernel_directory = tmp_path / "kernels/python3"
    kernel_directory.mkdir(parents=True)
    kernel = {"argv": [os.devnull], "display_name": "Another environment", "language": "python"}
    (kernel_directory / "kernel.json").write_text(json.dumps(kernel))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    parameters = ["-p", "dataset", "simulated/ragged", "-p", "subjects", "120"]
    assert main(["rerun", "scores-and-ranks", *parameters, "--out", str(tmp_path)]) == 0
    page = (tmp_path / "scores-and-ranks.html").read_text("utf-8")
    assert "120 probes" in page
    assert "<math" in page
    assert page.count('src="') == page.count('src="data:') > 0
    assert page.count('href="') == page.count('href="https:') + page.count('href="#')
    assert read_defaults(nbformat.read(tmp_path / "scores-and-ranks.ipynb", 4))["subjects"] == 120
