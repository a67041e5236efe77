"""The change log, and how far each of its readers has come."""
