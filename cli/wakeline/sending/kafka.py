"""Sends messages to the first of the configured topics."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaProducer, errors

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.limits import MAX_RECORD_BYTES, MIB
from wakeline_schemas.settings import Settings
from wakeline_worker.kafka.connection import connection_options, stop_within
from wakeline_worker.kafka.refusals import check_access
from wakeline_worker.kafka.tokens import TokenUnavailableError

_REQUEST_TIMEOUT_SECONDS = 30
_BATCH_TIMEOUT_SECONDS = 120
_STOP_TIMEOUT_SECONDS = 3

# Well under a topic's default limit of 1 MB, so that the broker never refuses small events for their number.
_PRODUCER_BATCH_BYTES = 256 * 1024


class KafkaSender:
    def __init__(self, producer: AIOKafkaProducer, topic: str) -> None:
        self._producer = producer
        self._topic = topic
        self.destination = f"Kafka topic {topic}"

    async def send(self, messages: Sequence[bytes]) -> dict[int, str]:
        """Returns, by position, why a message was refused."""
        async with asyncio.timeout(_BATCH_TIMEOUT_SECONDS):
            deliveries = [await self._producer.send(self._topic, message) for message in messages]
            outcomes = await asyncio.gather(*deliveries, return_exceptions=True)
        refusals = {}
        for position, outcome in enumerate(outcomes):
            if isinstance(outcome, errors.MessageSizeTooLargeError | errors.RecordListTooLargeError):
                refusals[position] = (
                    f"it is too large for the topic. Set max.message.bytes={MAX_RECORD_BYTES} "
                    f"on {self._topic}, or use --http."
                )
            elif isinstance(outcome, BaseException):
                raise outcome
        return refusals


@asynccontextmanager
async def open_kafka_sender(settings: Settings) -> AsyncIterator[KafkaSender]:
    # aiokafka logs every failed attempt; we report the outcome once.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    topic = settings.kafka_topics[0]
    producer = AIOKafkaProducer(
        **connection_options(settings),
        acks="all",
        max_request_size=MAX_RECORD_BYTES + MIB,
        max_batch_size=_PRODUCER_BATCH_BYTES,
        request_timeout_ms=_REQUEST_TIMEOUT_SECONDS * 1000,
    )
    try:
        await check_access(settings)
        await producer.start()
        yield KafkaSender(producer, topic)
    except (errors.KafkaError, TimeoutError) as error:
        raise WakelineError(_explain(error, settings.kafka_bootstrap, topic)) from None
    finally:
        await stop_within(_STOP_TIMEOUT_SECONDS, producer.stop())


def _explain(error: Exception, bootstrap: str, topic: str) -> str:
    cause = type(error).__name__
    if isinstance(error, TokenUnavailableError):
        return str(error.args[0])
    if isinstance(error, errors.UnknownTopicOrPartitionError):
        return f"Kafka at {bootstrap} has no topic {topic}. Create it, or set WAKELINE_KAFKA_TOPICS."
    if isinstance(error, errors.TopicAuthorizationFailedError):
        return f"Kafka at {bootstrap} does not let this user write to {topic}. Grant that, or use --http."
    if isinstance(error, errors.KafkaConnectionError | errors.KafkaTimeoutError | TimeoutError):
        return (
            f"Cannot reach Kafka at {bootstrap}. Start it with `wakeline up`, check "
            "WAKELINE_KAFKA_BOOTSTRAP and the WAKELINE_KAFKA_* security settings, or use --http."
        )
    return f"Kafka at {bootstrap} refused events for {topic} ({cause}). Check the broker, or use --http."
