"""The base of every failure that we expect and can explain."""


class WakelineError(Exception):
    """Its text is one line that names the cause and the remedy, and holds no secret."""
