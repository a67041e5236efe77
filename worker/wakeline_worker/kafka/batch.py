"""Records that are stored together, and the offsets to commit after that."""

from dataclasses import dataclass, field

from aiokafka import ConsumerRecord, TopicPartition

from wakeline_lineage.parse.messages import is_overlong_array, split_message
from wakeline_lineage.parse.unread import note_of_unread
from wakeline_schemas.limits import BATCH_BYTES, BATCH_EVENTS
from wakeline_service.ingest.ingestor import Message
from wakeline_store.events.rows import Arrival
from wakeline_worker.kafka.records import Unread


@dataclass(slots=True)
class Batch:
    unparsed: list[Message] = field(default_factory=list)
    arrivals: list[Arrival] = field(default_factory=list)
    next_offsets: dict[TopicPartition, int] = field(default_factory=dict)
    size: int = 0
    null_records: int = 0
    has_backlog: bool = False

    @property
    def is_full(self) -> bool:
        records = len(self.unparsed) + len(self.arrivals) + self.null_records
        return records >= BATCH_EVENTS or self.size >= BATCH_BYTES

    def add(self, partition: TopicPartition, record: ConsumerRecord) -> None:
        self.next_offsets[partition] = record.offset + 1
        if record.value is None:
            self.null_records += 1
            return
        origin = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
        if isinstance(record.value, Unread):
            note = note_of_unread(record.topic, record.partition, *record.value)
            self.unparsed.append(Message(note, origin | {"offset": record.value.first}))
            return
        # An array that is too long fails as one event, which keeps its bytes.
        if record.value.startswith(b"{") or is_overlong_array(record.value):
            self.unparsed.append(Message(record.value, origin))
        else:
            self.unparsed += [Message(raw, origin) for raw in split_message(record.value)]
        self.size += len(record.value)
