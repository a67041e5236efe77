"""Creating topics on the local broker."""

import asyncio
from collections.abc import Sequence

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, NoError, TopicAlreadyExistsError, for_code

from wakeline_schemas.errors import WakelineError

PARTITIONS = 6


def ensure_topics(bootstrap: str, names: Sequence[str]) -> bool:
    """False while the broker cannot do it yet."""
    try:
        return asyncio.run(_ensure_topics(bootstrap, names))
    except (KafkaError, OSError):
        return False


async def _ensure_topics(bootstrap: str, names: Sequence[str]) -> bool:
    admin = AIOKafkaAdminClient(bootstrap_servers=bootstrap, request_timeout_ms=10_000)
    try:
        await admin.start()
        missing = set(names) - set(await admin.list_topics())
        if not missing:
            return True
        reply = await admin.create_topics([NewTopic(name, PARTITIONS, 1) for name in missing])
    finally:
        await admin.close()
    for name, code, *explanation in reply.topic_errors:
        error = for_code(code)
        if error not in (NoError, TopicAlreadyExistsError) and not error.retriable:
            raise WakelineError(
                f"Kafka refuses the topic {name!r} ({explanation[0] if explanation else error.message}). "
                "Change WAKELINE_KAFKA_TOPICS or WAKELINE_CHANGES_TOPIC."
            )
    return False
