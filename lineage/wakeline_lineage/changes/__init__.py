"""From the difference between two states of an asset to change events."""
