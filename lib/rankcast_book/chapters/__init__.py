"""The experiments, tables and figures of each chapter."""
