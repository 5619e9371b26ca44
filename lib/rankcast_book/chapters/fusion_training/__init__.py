"""Experiments and figures of the chapter `fusion-training`."""
