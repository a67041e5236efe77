"""Traversal of the graph, over any source of edges."""
