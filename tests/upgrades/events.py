"""The events of every frozen database: a copy of the sample, which stays as it is when the sample changes."""

import gzip
from pathlib import Path

SAMPLE = gzip.decompress(Path(__file__).with_name("events.jsonl.gz").read_bytes()).splitlines()
# Of the three broken messages at the end, the one that adding /job/namespace mends.
MENDABLE = SAMPLE[-3]
