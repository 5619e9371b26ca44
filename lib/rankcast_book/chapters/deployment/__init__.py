"""Experiments and helpers of the chapter `deployment`."""
