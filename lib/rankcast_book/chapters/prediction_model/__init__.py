"""Results and figures of the chapter `prediction-model`."""
