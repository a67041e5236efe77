"""Fernway, a made-up online plant shop, and three days of its pipelines."""
