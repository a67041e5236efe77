"""The only module that reaches past aiokafka's public interface. pyproject.toml bounds its version."""

from aiokafka import AIOKafkaConsumer
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.partitioner import murmur2
from aiokafka.protocol.metadata import MetadataRequest

__all__ = ["MetadataRequest", "close_sockets", "collect_hosts", "create_conn", "has_broken_down", "murmur2"]


def has_broken_down(consumer: AIOKafkaConsumer) -> bool:
    """aiokafka never restarts these tasks, and without its fetcher a consumer just looks idle for ever."""
    return bool(consumer._fetcher._fetch_task.done() or consumer._coordinator._coordination_task.done())


async def close_sockets(consumer: AIOKafkaConsumer) -> None:
    """`stop` leaves the connections open when it meets a dead task, or is cut short."""
    await consumer._client.close()
