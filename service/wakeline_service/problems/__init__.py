"""Keeps each asset's health and problems stored, and announces those that begin and end."""
