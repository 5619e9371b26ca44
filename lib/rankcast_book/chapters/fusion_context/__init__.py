"""Experiments and figures of the chapter `fusion-context`."""
