"""Parsers of numeric command-line values."""

import argparse
import re


def parse_count(text: str) -> int:
    """Parse a positive integer: 30000, 30,000, 30_000 or 3e4."""
    if re.fullmatch(r"\d{1,3}([,_]\d{3})+|\d+|\d+(\.\d+)?[eE]\+?\d{1,2}", text):
        value = float(re.sub("[,_]", "", text))
        if value >= 1 and value.is_integer():
            return int(value)
    raise argparse.ArgumentTypeError(f'"{text}" is not a positive integer, such as 30000')


def parse_fraction(text: str) -> float:
    """Parse a fraction in (0, 1): 0.05 or 5%."""
    if re.fullmatch(r"\d*\.?\d+([eE]-?\d+)?%?", text):
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        if 0 < value < 1:
            return value
    raise argparse.ArgumentTypeError(f'"{text}" is not between 0 and 1. Write 0.9 or 90%')


def parse_seed(text: str) -> int:
    """Parse a non-negative integer."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f'"{text}" is not a non-negative integer')
    return int(text)
