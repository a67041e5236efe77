"""The facets that lineage reads."""
