"""Experiments and figures of the chapter `distortion`."""
