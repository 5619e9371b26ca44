"""Experiments and figures of the chapter `forecasts`."""
