"""The stored events: the truth that everything else is derived from."""
