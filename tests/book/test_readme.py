from rankcast_book.paths import get_project_root
from rankcast_book.readme import insert_results


def test_readme_table_matches_recorded_results():
    text = (get_project_root() / "README.md").read_text("utf-8")
    assert "points (" in text
    assert insert_results(text) == text
