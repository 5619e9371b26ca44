"""Experiments and figures of the chapter `learning-loop`."""
