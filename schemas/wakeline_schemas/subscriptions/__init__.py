"""Subscriptions to change events."""
