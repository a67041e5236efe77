"""Fernway, a made-up online plant shop, and its pipelines' last days."""
