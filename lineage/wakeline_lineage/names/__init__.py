"""The names that assets get."""
