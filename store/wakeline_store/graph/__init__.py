"""The lineage graph: one walk, over the flows of now or of the past."""
