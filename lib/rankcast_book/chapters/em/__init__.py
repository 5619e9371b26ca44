"""Results and figures of the chapter `em`."""
