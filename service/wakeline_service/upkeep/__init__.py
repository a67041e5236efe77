"""Erasing and pruning events, and trying out naming rules."""
