"""The exception raised for invalid input."""


class InputError(ValueError):
    """Invalid input. The message gives the location, the cause and the fix.

    A parameter name in backticks is shown as the matching flag on the command line.
    """
