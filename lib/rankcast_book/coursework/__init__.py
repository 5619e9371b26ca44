"""The assignments in `book/assignments/`: their notebooks, and the grader."""
