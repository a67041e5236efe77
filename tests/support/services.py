"""A real MongoDB and a real Kafka: those named in the environment, else containers, else the local stack."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pymongo import MongoClient

from tests.support.waiting import eventually
from wakeline_schemas.limits import MAX_RECORD_BYTES, MIB
from wakeline_tools.stack import mongodb
from wakeline_tools.stack.lifecycle import Stack
from wakeline_tools.stack.plan import Options
from wakeline_tools.stack.ports import LOOPBACK, free_port
from wakeline_tools.stack.topics import ensure_topics

MONGO_VARIABLE = "WAKELINE_TEST_MONGO_URL"
KAFKA_VARIABLE = "WAKELINE_TEST_KAFKA_BOOTSTRAP"


@dataclass(frozen=True)
class Services:
    mongo_url: str
    kafka_bootstrap: str


@contextmanager
def provide_services(stack_directory: Path) -> Iterator[Services]:
    """Whoever owns `stack_directory` stops the stack in it, as several test processes may share that."""
    mongo_url, kafka_bootstrap = os.environ.get(MONGO_VARIABLE), os.environ.get(KAFKA_VARIABLE)
    if mongo_url and kafka_bootstrap:
        yield _checked(Services(mongo_url, kafka_bootstrap))
    elif mongo_url or kafka_bootstrap:
        raise RuntimeError(f"Set both {MONGO_VARIABLE} and {KAFKA_VARIABLE}, or neither.")
    elif _docker_answers():
        with _mongo_container() as mongo_url, _kafka_container() as kafka_bootstrap:
            yield Services(mongo_url, kafka_bootstrap)
    else:
        settings = Stack(stack_directory).up(Options(api_port=0, services_only=True))
        yield Services(settings.required_mongo_url(), settings.kafka_bootstrap)


def _checked(services: Services) -> Services:
    with MongoClient(services.mongo_url, serverSelectionTimeoutMS=10_000) as client:
        client.admin.command("ping")
    if not ensure_topics(services.kafka_bootstrap, []):
        raise RuntimeError(f"Kafka does not answer at {services.kafka_bootstrap}. Check {KAFKA_VARIABLE}.")
    return services


def _docker_answers() -> bool:
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def _mongo_container() -> Iterator[str]:
    from testcontainers.core.container import DockerContainer

    port = free_port()
    container = DockerContainer(f"mongo:{mongodb.SERIES}").with_bind_ports(27017, (LOOPBACK, port))
    container.with_command(f"--replSet {mongodb.REPLICA_SET} --bind_ip_all --wiredTigerCacheSizeGB 1")
    container.with_env("GLIBC_TUNABLES", mongodb.SAFE_TUNABLE)
    url = mongodb.mongo_url(port)
    with container, MongoClient(url, serverSelectionTimeoutMS=500) as client:
        eventually(lambda: mongodb.has_primary(client, [f"{LOOPBACK}:27017"], mongodb.REPLICA_SET))
        yield url


@contextmanager
def _kafka_container() -> Iterator[str]:
    from testcontainers.core.container import DockerContainer

    # The same port inside and out, so that the advertised address holds on both sides.
    port = free_port()
    bootstrap = f"{LOOPBACK}:{port}"
    container = DockerContainer("apache/kafka:4.1.2").with_bind_ports(port, (LOOPBACK, port))
    container.with_envs(
        KAFKA_NODE_ID="1",
        KAFKA_PROCESS_ROLES="broker,controller",
        KAFKA_LISTENERS=f"PLAINTEXT://:{port},CONTROLLER://:9093",
        KAFKA_ADVERTISED_LISTENERS=f"PLAINTEXT://{bootstrap}",
        KAFKA_LISTENER_SECURITY_PROTOCOL_MAP="PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        KAFKA_CONTROLLER_LISTENER_NAMES="CONTROLLER",
        KAFKA_CONTROLLER_QUORUM_VOTERS="1@localhost:9093",
        KAFKA_MESSAGE_MAX_BYTES=str(MAX_RECORD_BYTES + MIB),
        KAFKA_AUTO_CREATE_TOPICS_ENABLE="false",
        KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS="0",
        KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR="1",
        KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR="1",
        KAFKA_TRANSACTION_STATE_LOG_MIN_ISR="1",
    )
    with container:
        eventually(lambda: ensure_topics(bootstrap, []), timeout=120)
        yield bootstrap
