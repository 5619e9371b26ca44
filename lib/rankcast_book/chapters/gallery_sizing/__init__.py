"""Results and figures of the chapter `gallery-sizing`."""
