"""Experiments that are too slow for the book's build, or that need data it does not include.

A module of `rankcast_book.chapters` lists its `EXPERIMENTS`. `rankcast record` runs them and writes
tables to `data/results/`, which chapters read with `load_recorded_result`.
"""

from rankcast_book.recording.experiment import Experiment, describe_provenance, load_recorded_result

__all__ = ["Experiment", "describe_provenance", "load_recorded_result"]
