"""Folding stored events into the graph: one writer at a time, each step in one transaction."""
