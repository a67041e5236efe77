"""Sending one message to one destination. The API and the worker share it."""
