"""The lineage rules, as state that absorbs events in any order and any number of times."""
