"""Matillion's lineage API, as a view of the stored events."""
