"""Server starters for other people's tests, under their documented names."""
