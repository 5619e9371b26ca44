"""Simulators and the trainer of the forecast model."""
