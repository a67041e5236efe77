"""Marquez's read API, as a view of the graph and the stored events."""
