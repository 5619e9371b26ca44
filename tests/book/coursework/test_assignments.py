import re
import shutil

import nbformat
import pytest
from otter.test_files import ExceptionTestFile

from rankcast.cli import main
from rankcast_book.coursework.notebooks import write_assignments
from rankcast_book.coursework.sources import get_source_directory, read_checks

# For each task, plausible mistakes: the text of the solution, and what replaces it.
MISTAKES = {
    "prediction-model": [
        ("tail_probabilities", "1 - upper /", "1 - lower /"),
        (
            "rank_probability",
            "(upper - lower).sum() / (gallery_size * tied)",
            "stats.binom.cdf(rank - 1, gallery_size - 1, higher + tied / 2)",
        ),
        ("open_set_rates", "** gallery_size", "** (gallery_size - 1)"),
    ],
    "em": [
        ("log_likelihood", "special.logsumexp(log_masses)", "np.log(np.exp(log_masses).sum())"),
        ("em_step", "tail_variances + (tail_means", "(tail_means"),
        ("fit", "history[-1] - history[-2] >=", "1 - history[-1] / history[-2] >="),
    ],
    "gallery-sizing": [
        ("design_effect", "correction * (", "("),
        ("risk", "(1 / correlation - 1)", "(1 / correlation)"),
        ("risk", "> tolerance + 1e-9", ">= tolerance"),
        ("subject_count", "break", "continue"),
    ],
    "learning-loop": [
        ("resampled_rate", "indices[:, None] == indices", "np.eye(len(indices))"),
        ("loop", "scores[:size, :size]", "scores[: size + batch_size, : size + batch_size]"),
        ("loop", "else 0", "else pass_count"),
        ("stopping_probability", "* run_lengths.sum()", "* run_lengths[0]"),
    ],
    "distortion": [
        ("warp", "np.arctan2(-dy, dx)", "np.arctan2(dy, dx)"),
        ("surviving_pairs", "int(g * size + 0.5 + 1e-9)", "round(g * size)"),
        ("count_changes", "is_compatible[pairs].sum()", "is_compatible.any(axis=1).sum()"),
        ("count_changes", "(rotation + 180) % 360 - 180", "rotation"),
    ],
    "fusion-training": [
        ("pareto_front", "dominates & is_non_mated[:, :, None]", "dominates"),
        ("loss", "np.where(is_mated, -np.inf, fused / temperature)", "fused / temperature"),
        ("loss", "special.expit(margins) @", "np.ones(len(scores)) @"),
        ("training", "logits -=", "logits ="),
    ],
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("assignments")
    assert main(["assignments", "--out", str(directory / "student")]) == 0
    write_assignments(directory / "solution", solutions=True)
    return directory


def read_notebook(directory, version, name):
    return nbformat.read(directory / version / f"{name}.ipynb", as_version=4)


def grade(notebook, path, *options):
    nbformat.write(notebook, path)
    return main(["grade", str(path), *options])


def list_failed_tasks(notebook):
    """Run the checks that `grader.check` reads from the notebook, in this process."""
    namespace, failed_tasks = {}, []
    for cell in notebook.cells:
        if cell.cell_type == "code" and "grader" not in cell.source:
            exec(cell.source, namespace)
    for task, source in notebook.metadata.otter.tests.items():
        test_file = ExceptionTestFile.from_string(source)
        test_file.run(namespace)
        failed_tasks += [] if test_file.passed_all else [task]
    return failed_tasks


def introduce_mistake(notebook, correct, wrong):
    (cell,) = (c for c in notebook.cells if c.cell_type == "code" and correct in c.source)
    cell.source = cell.source.replace(correct, wrong)
    return notebook


def test_there_is_one_notebook_for_each_assignment(directory):
    assert {path.stem for path in (directory / "student").iterdir()} == set(MISTAKES)


@pytest.mark.parametrize("name", MISTAKES)
def test_solution_passes(directory, name, capsys):
    assert main(["grade", str(directory / "solution" / f"{name}.ipynb")]) == 0
    assert capsys.readouterr().out.count("PASS") == len(read_checks(name)) >= 3
    assert list_failed_tasks(read_notebook(directory, "solution", name)) == []


@pytest.mark.parametrize("name", MISTAKES)
def test_student_notebook_fails_every_check(directory, name, capsys):
    assert main(["grade", str(directory / "student" / f"{name}.ipynb")]) == 1
    output = capsys.readouterr().out
    assert output.count("FAIL  test_") == output.count("FAIL") == len(read_checks(name))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "task", "correct", "wrong"),
    [(name, *mistake) for name, mistakes in MISTAKES.items() for mistake in mistakes],
)
def test_plausible_mistake_fails_its_task(directory, name, task, correct, wrong):
    notebook = introduce_mistake(read_notebook(directory, "solution", name), correct, wrong)
    assert task in list_failed_tasks(notebook)


@pytest.mark.parametrize("name", MISTAKES)
def test_student_notebook_contains_no_solution_line(directory, name):
    source = (get_source_directory() / f"{name}.py").read_text("utf-8")
    solutions = re.findall(r"(?s)    # BEGIN SOLUTION\n(.*?)# END SOLUTION", source)
    model_answer = source.rpartition("# %% [markdown]\n")[2].partition("\n\n")[0]
    lines = [line.strip(" #") for text in [*solutions, model_answer] for line in text.split("\n")]
    text = (directory / "student" / f"{name}.ipynb").read_text("utf-8")
    text = re.sub(r"def \w+\([\w, ]+\)", "", text)  # a call in a solution may repeat a signature
    assert len(solutions) == 3
    assert [line for line in lines if len(line) > 25 and line in text] == []


def test_wrong_solution_fails_without_its_check_cells(directory, tmp_path, capsys):
    notebook = introduce_mistake(read_notebook(directory, "solution", "em"), *MISTAKES["em"][1][1:])
    notebook.cells = [cell for cell in notebook.cells if "grader" not in cell.source]
    notebook.metadata.otter.tests = {}
    assert grade(notebook, tmp_path / "renamed.ipynb") == 1
    assert "Wrong standard deviations" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("code", "expected_line"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero"),
        ("import os; os._exit(0)", "the kernel exited"),
        ("while True: print('x')", "timed out after 2 s"),
    ],
)
def test_failing_cell_fails_a_correct_solution(directory, tmp_path, capsys, code, expected_line):
    notebook = read_notebook(directory, "solution", "learning-loop")
    notebook.cells.append(nbformat.v4.new_code_cell(code, metadata={"tags": ["raises-exception"]}))
    notebook.metadata = {"kernelspec": {"name": "other-kernel", "display_name": "Other"}}
    options = ["--timeout", "2"] if "while" in code else []
    assert grade(notebook, tmp_path / "learning-loop.ipynb", *options) == 1
    assert re.search(rf"FAIL  cell \d+: {expected_line}", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"print(1)", "not a Jupyter notebook"),
        (b"[1]", "not a Jupyter notebook"),
        (b"\xff\xfe", "not a Jupyter notebook"),
        (b'{"nbformat": 4, "metadata": {}, "cells": [{}]}', "not a Jupyter notebook"),
        (nbformat.writes(nbformat.v4.new_notebook()).encode(), "--assignment"),
    ],
)
def test_invalid_notebook_exits_with_status_2(tmp_path, capsys, content, message):
    (tmp_path / "answer.ipynb").write_bytes(content)
    assert main(["grade", str(tmp_path / "answer.ipynb")]) == 2
    assert message in capsys.readouterr().err


def test_assignments_command_keeps_an_existing_notebook(directory, tmp_path):
    path = shutil.copy(directory / "solution" / "em.ipynb", tmp_path / "em.ipynb")
    content = path.read_bytes()
    assert main(["assignments", "--out", str(tmp_path)]) == 2
    assert path.read_bytes() == content
