"""The servers that a chaos run owns, and may therefore kill."""

from contextlib import suppress

import psutil
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic
from pymongo import MongoClient

from wakeline_tools.stack import kafka, mongodb
from wakeline_tools.stack.ports import LOOPBACK, free_port, is_listening
from wakeline_tools.stack.processes import Daemon

_QUICK_ELECTIONS = {"electionTimeoutMillis": 2_000, "heartbeatIntervalMillis": 300}
_MONGOD_OPTIONS = [
    *("--setParameter", "enableTestCommands=1"),  # for the failpoint that holds a write
    *("--setParameter", "diagnosticDataCollectionEnabled=false"),
    *("--setParameter", "replWriterThreadCount=2"),  # three nodes share one machine
]
_QUICK_BROKER = {
    "group.min.session.timeout.ms": "1000",
    # A restarted broker waits for its former self's session to run out.
    "broker.session.timeout.ms": "3000",
    "broker.heartbeat.interval.ms": "300",
}
_ANSWER_SECONDS = 60


class ReplicaSet:
    def __init__(self, directory, name, size):
        self._directory, self._name = directory, name
        self.ports = [free_port() for _ in range(size)]
        self._hosts = [f"{LOOPBACK}:{port}" for port in self.ports]
        self.url = f"mongodb://{','.join(self._hosts)}/?replicaSet={name}"
        self.members = {
            port: MongoClient(mongodb.mongo_url(port), serverSelectionTimeoutMS=2_000, connect=False)
            for port in self.ports
        }

    def start(self):
        for port in self.ports:
            self.start_member(port)
        for port in self.ports:
            self._daemon(port).wait_until(lambda port=port: is_listening(port))
        members = [{"_id": index, "host": host} for index, host in enumerate(self._hosts)]
        config = {"_id": self._name, "members": members, "settings": _QUICK_ELECTIONS}
        with MongoClient(mongodb.mongo_url(self.ports[0])) as first:
            first.admin.command("replSetInitiate", config)
        mongodb.form_replica_set(self._daemon(self.ports[0]), self.ports, self._name)

    def start_member(self, port):
        name = self._daemon(port).name
        mongodb.start_mongod(
            self._directory, port, name=name, replica_set=self._name, cache_gb=4, options=_MONGOD_OPTIONS
        )

    def kill_member(self, port):
        _kill(self._daemon(port))

    def close(self):
        for port, client in self.members.items():
            client.close()
            self.kill_member(port)

    def _daemon(self, port):
        return Daemon(self._directory, f"{self._name}-{port}")


class Broker:
    def __init__(self, directory):
        self._daemon = Daemon(directory, "kafka")
        self._ports = free_port(), free_port()
        self.bootstrap = f"{LOOPBACK}:{self._ports[0]}"
        self.client_config = {
            "bootstrap.servers": self.bootstrap,
            "reconnect.backoff.max.ms": 300,
            "log_level": 0,  # a broker that is away is no news here
        }

    def start(self):
        quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        kafka.start_kafka(
            self._daemon.directory, *self._ports, properties=_QUICK_BROKER, jvm_options=quick_start
        )
        self._daemon.wait_until(lambda: is_listening(self._ports[0]))
        self._daemon.wait_until(self._answers)

    def kill(self):
        _kill(self._daemon)

    def create_topic(self, topic, partitions):
        admin = AdminClient(self.client_config)
        admin.create_topics([NewTopic(topic, partitions, 1)])[topic].result(_ANSWER_SECONDS)

    def grow_topic(self, topic, partitions):
        admin = AdminClient(self.client_config)
        admin.create_partitions([NewPartitions(topic, partitions)])[topic].result(_ANSWER_SECONDS)

    def _answers(self):
        with suppress(KafkaException):
            return bool(AdminClient(self.client_config).list_topics(timeout=1).brokers)
        return False


def _kill(daemon):
    if process := daemon.process():
        with suppress(psutil.NoSuchProcess):
            process.kill()
            process.wait(_ANSWER_SECONDS)
