"""Tulyakov and Govindaraju's claims, in the order of their paper."""

from rankcast_book.ledger.rows import LedgerRow
from rankcast_book.ledger.tulyakov_govindaraju import experiments, methods


def build_rows(seed: int) -> list[LedgerRow]:
    """Return the paper's rows. `seed` affects only the results that are not recorded."""
    return [
        *methods.build_theory_rows(),
        *methods.build_training_rows(),
        *experiments.build_protocol_rows(seed),
        *experiments.build_table_rows(),
        *experiments.build_conclusion_rows(),
    ]
