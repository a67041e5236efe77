"""Sends messages by Kafka or HTTP, and counts what became of them."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Protocol

from wakeline.client import open_client
from wakeline.sending.batches import batches_of
from wakeline.sending.http import HttpSender
from wakeline.sending.waiting import statuses_of, wait_until_finished
from wakeline_lineage.parse.messages import split_message
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.limits import MAX_RECORD_BYTES, MIB
from wakeline_schemas.settings import Settings
from wakeline_tools.progress import progress_bar
from wakeline_tools.terminal import print_note


class Sender(Protocol):
    destination: str

    async def send(self, messages: list[bytes]) -> dict[int, str]: ...


@dataclass
class Delivery:
    destination: str
    messages: int = 0
    sent: int = 0
    refused: int = 0
    # Of a pull: what the source counts but does not give out.
    unlisted: int = 0
    # A dict for its order: events finish roughly as they were sent.
    event_ids: dict[str, None] = field(default_factory=dict)


async def deliver(settings: Settings, messages: Iterable[bytes], *, http: bool, keep_ids: bool) -> Delivery:
    """A message that is refused for its own sake is reported on stderr, and the rest go on."""
    async with open_sender(settings, http=http) as sender:
        delivery = Delivery(sender.destination)
        await deliver_by(sender, messages, delivery, keep_ids=keep_ids)
    return delivery


async def deliver_by(
    sender: Sender, messages: Iterable[bytes], delivery: Delivery, *, keep_ids: bool
) -> None:
    """Adds to `delivery`, and returns once every message is acknowledged or refused."""
    async for batch in batches_of(messages):
        if len(batch[0]) > MAX_RECORD_BYTES:  # a message this large is alone in its batch
            refusals = {0: f"wakeline takes at most {MAX_RECORD_BYTES // MIB} MiB."}
        else:
            refusals = await sender.send(batch)
        for position, message in enumerate(batch):
            if position in refusals:
                delivery.refused += 1
                number = delivery.messages + position + 1
                print_note(f"Message {number} ({len(message):,} bytes) was not sent: {refusals[position]}")
                continue
            events = split_message(message)
            delivery.sent += len(events)
            if keep_ids:
                delivery.event_ids.update(dict.fromkeys(map(event_id_of, events)))
        delivery.messages += len(batch)


async def check_can_wait(settings: Settings) -> None:
    """Finds a missing API or scope before a long send, not after it."""
    async with open_client(settings) as client:
        await statuses_of(client, [event_id_of(b"{}")])


async def outcome_of(settings: Settings, delivery: Delivery, patience_seconds: float) -> Counter[str]:
    async with open_client(settings) as client:
        with progress_bar("Processing", len(delivery.event_ids)) as advance:
            return await wait_until_finished(client, delivery.event_ids, advance, patience_seconds)


@asynccontextmanager
async def open_sender(settings: Settings, *, http: bool) -> AsyncIterator[Sender]:
    if http or not settings.kafka_bootstrap:
        async with open_client(settings) as client:
            yield HttpSender(client)
    else:
        from wakeline.sending.kafka import open_kafka_sender

        async with open_kafka_sender(settings) as sender:
            yield sender
