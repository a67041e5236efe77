"""Contracts: OpenLineage, API records, change events, ids, limits, settings and JSON. No I/O."""
