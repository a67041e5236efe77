"""Subscriptions, and how far each has been served."""
