"""Build the book, rerun a chapter, write a report."""
