import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text, or rows of cells, and returns the file's path."""

    def write_content(content, name="scores.txt"):
        if not isinstance(content, str):
            content = "".join(" ".join(map(str, row)) + "\n" for row in content)
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return write_content
