"""Draws a lineage graph as lines of text."""
