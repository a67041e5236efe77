"""Puts the API's answers into lines that a person reads."""
