"""What only the book, the report or retraining needs. This package has no public API."""
