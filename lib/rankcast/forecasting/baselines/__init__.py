"""Published forecasting methods, which the default method is compared with."""
