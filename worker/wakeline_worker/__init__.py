"""The loops of the worker process."""
