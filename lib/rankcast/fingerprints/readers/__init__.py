"""Readers of minutiae files."""
