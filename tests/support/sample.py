"""The sample, as of a fixed day."""

from datetime import date

from wakeline_tools.sample.events import sample_messages

SAMPLE = sample_messages(date(2025, 3, 5))
# Of the three broken messages at the end, the one that adding /job/namespace mends.
MENDABLE = SAMPLE[-3]
