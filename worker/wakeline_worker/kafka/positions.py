"""Asks Kafka where the consumer group stands, without joining it."""

import asyncio

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_schemas.stats import Position
from wakeline_store.clock import now
from wakeline_worker.kafka.connection import connection_options, stop_within

_ANSWER_SECONDS = 10
_CLOSE_SECONDS = 2


class GroupObserver:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = connection_options(settings)
        self._clients: tuple[AIOKafkaAdminClient, AIOKafkaConsumer] | None = None
        self._existing: set[str] = set()

    async def positions(self) -> list[Position]:
        """Of every partition of those of our topics that exist."""
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                return await self._ask()
        except (KafkaError, OSError) as error:
            await self.close()
            raise WakelineError(
                f"Kafka at {self._settings.kafka_bootstrap} gave no offsets ({type(error).__name__})."
            ) from None

    async def close(self) -> None:
        if self._clients is not None:
            (admin, consumer), self._clients = self._clients, None
            await stop_within(_CLOSE_SECONDS, admin.close())
            await stop_within(_CLOSE_SECONDS, consumer.stop())

    async def _ask(self) -> list[Position]:
        if self._clients is None:
            self._clients = AIOKafkaAdminClient(**self._options), AIOKafkaConsumer(**self._options)
            for client in self._clients:
                await client.start()
        admin, consumer = self._clients
        partitions = await self._partitions(admin)
        if not partitions:
            return []
        # The ends are read last, so that a commit in between cannot seem to lie beyond them.
        commits = await admin.list_consumer_group_offsets(self._settings.kafka_group, partitions=partitions)
        committed = {partition: commit.offset for partition, commit in commits.items() if commit.offset >= 0}
        starts = await consumer.beginning_offsets(partitions)
        ends = await consumer.end_offsets(partitions)
        return [
            Position(p.topic, p.partition, starts[p], ends[p], committed.get(p), now()) for p in partitions
        ]

    async def _partitions(self, admin: AIOKafkaAdminClient) -> list[TopicPartition]:
        wanted = set(self._settings.kafka_topics)
        if self._existing != wanted:
            self._existing = wanted & set(await admin.list_topics())
        topics = await admin.describe_topics(sorted(self._existing)) if self._existing else []
        partitions = [TopicPartition(t["topic"], p["partition"]) for t in topics for p in t["partitions"]]
        self._existing = {partition.topic for partition in partitions}
        return partitions
