"""Fetches what each answer rests on."""
