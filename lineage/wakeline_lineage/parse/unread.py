"""The note that is stored in place of Kafka records that were too large to inflate.

It is parsed like any message, so a replay finds the same failure again.
"""

import re

from wakeline_schemas.limits import MAX_INFLATED_BYTES, MIB
from wakeline_schemas.problems import Failure

_NOTE = re.compile(
    rb"Unread: (topic [\w.-]{1,249}, partition \d{1,10}, offsets \d{1,19} to \d{1,19}), checksum [0-9a-f]{8}"
)


def note_of_unread(topic: str, partition: int, first: int, last: int, checksum: int) -> bytes:
    """The batch's checksum tells it from one at the same place in an earlier topic of that name."""
    place = f"topic {topic}, partition {partition}, offsets {first} to {last}"
    return f"Unread: {place}, checksum {checksum:08x}".encode()


def failure_of_note(raw: bytes) -> Failure | None:
    if (note := _NOTE.fullmatch(raw)) is None:
        return None
    return Failure(
        "TOO_LARGE",
        f"Compressed Kafka records ({note[1].decode()}) inflate to over {MAX_INFLATED_BYTES // MIB} MiB "
        "in one piece, and were not read. Shrink the event or lower the producer's batch.size, "
        "send the events again, and dismiss this failure.",
    )
