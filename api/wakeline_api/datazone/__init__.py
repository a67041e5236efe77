"""Amazon DataZone's lineage operations, as a view of the stored events."""
