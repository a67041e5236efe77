"""Fernway, a made-up online plant shop, and three days of its pipelines."""

from wakeline.sample.events import sample_messages
from wakeline.sample.loading import load_sample

__all__ = ["load_sample", "sample_messages"]
