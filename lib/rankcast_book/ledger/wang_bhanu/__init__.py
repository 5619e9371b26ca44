"""The equations, tables, figures and claims of Wang and Bhanu's paper, in the paper's order."""

from rankcast_book.ledger.rows import LedgerRow
from rankcast_book.ledger.wang_bhanu import distortion, em, learning, model, sizing


def build_rows(seed: int) -> list[LedgerRow]:
    """Return every row for the paper. `seed` drives the simulations."""
    sections = (model, em, sizing, distortion, learning)
    return [row for section in sections for row in section.build_rows(seed)]
