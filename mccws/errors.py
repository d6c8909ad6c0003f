"""The exception for invalid input."""


class MccwsError(ValueError):
    """Invalid input. The message gives the cause and the location, and is written for the end user."""
