"""What one event or request may hold. docs/limits.md states each figure."""

MIB = 1024 * 1024

MAX_EVENT_BYTES = 32 * MIB
MAX_DEPTH = 200
MAX_VALUES = 4_000_000  # parsed, a value of two bytes takes about a hundred
MAX_NAME_CHARS = 16_384
MAX_DATASETS_PER_EVENT = 20_000
MAX_RELATIONS_PER_EVENT = 50_000
MAX_COLUMN_MAPPINGS_PER_EVENT = 250_000

# Above the event limit, so that an oversized event reaches us and is kept as failed.
MAX_RECORD_BYTES = 40 * MIB
MAX_BATCH_EVENTS = 10_000
# The most of a compressed Kafka batch that is inflated in one piece.
MAX_INFLATED_BYTES = 64 * MIB

# What a worker takes on at once.
BATCH_EVENTS = 1_000
BATCH_BYTES = 8 * MIB

# One API process holds this many bodies over that size at once; the others wait.
MAX_LARGE_BODIES = 4
LARGE_BODY_BYTES = MIB

# An event with more faults or warnings reports the first ones and how many follow.
MAX_PROBLEMS = 1_000

# Bounds on an asset's searchable summary. The payloads keep everything.
MAX_FACETS_PER_ASSET = 500
MAX_LABELS = 500  # owners, and tags
MAX_LABEL_CHARS = 500  # an owner, a tag or the name of a facet

# A provider's token lists every group of its user.
MAX_TOKEN_BYTES = 64 * 1024

# Of a reply that describes each of its datasets, jobs and runs in full.
MAX_FACET_BYTES_PER_REPLY = 128 * MIB
MAX_INVENTORY_NODES = 5_000
MAX_INVENTORY_COLUMNS = 50_000
MAX_INVENTORY_SEARCHED_JOBS = 2_000
