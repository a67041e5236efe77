"""One wakeline under a stream: its processes, its senders and its progress."""

import sched
import time
from contextlib import closing, suppress

from confluent_kafka import Consumer, KafkaException, TopicPartition
from pymongo.errors import PyMongoError

from tests.chaos.senders import Senders
from tests.support.deployment import PARTITIONS, Deployment
from tests.support.services import Services
from wakeline_tools.stack.ports import LOOPBACK

FIRST_PARTITIONS = 6
SESSION_SECONDS = 4

_PATIENCE_SECONDS = 180


class Rig:
    def __init__(self, directory, replica_set, broker, messages, changes_topic=""):
        self.replica_set, self.broker = replica_set, broker
        self.deployment = Deployment(
            Services(replica_set.url, broker.bootstrap),
            directory,
            kafka_session_seconds=SESSION_SECONDS,
            changes_topic=changes_topic,
            webhook_allow=LOOPBACK,
        )
        self.deployment.forks = False  # forks share a hash seed, which could hide a dependence on set order
        self.database = self.deployment.database
        self.senders = Senders(self.deployment, broker, messages)
        self.partitions = FIRST_PARTITIONS
        self.workers, self.apis = [], []
        self.frozen = set()
        self.repairs = sched.scheduler()

    def start(self, workers, apis):
        self.broker.create_topic(self.deployment.topic, self.partitions)
        if changes_topic := self.deployment.settings.changes_topic:
            self.broker.create_topic(changes_topic, PARTITIONS)
        self.workers += [self.deployment.start_worker(wait=False) for _ in range(workers)]
        self.apis += [self.deployment.start_api(wait=False) for _ in range(apis)]
        for process in self.workers + self.apis:
            process.wait_until_ready()

    def close(self):
        for process in self.workers + self.apis:
            process.kill()
        self.senders.close()
        self.database.client.close()

    def wait_for(self, what, condition, pause=0.1):
        """Meanwhile it makes the repairs that are due, and sees that no process ends by itself."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            self.repairs.run(blocking=False)
            for process in self.workers + self.apis:
                assert process.is_running, f"{process.log_file.name} ended by itself:\n{process.log[-3_000:]}"
            with suppress(PyMongoError, KafkaException):  # the servers come and go
                if value := condition():
                    return value
            assert time.monotonic() < deadline, f"waited {_PATIENCE_SECONDS} s for {what}"
            time.sleep(pause)

    def wait_for_progress(self, events):
        """Lost events never get stored, so having nothing left to do also counts."""
        self.wait_for(f"{events:,} stored events", lambda: self.stored() >= events or self._is_drained())

    def finish(self):
        self.wait_for("the end of the work", lambda: self.repairs.empty() and self._is_drained(), 0.25)
        # An asset's row holds its health, which is worked out after the fold.
        self.wait_for("the checks of health", lambda: not self.database.unchecked.find_one({}, ["_id"]))
        # Lateness joins the change log only once the workers know that no event is waiting.
        self.wait_for("the late tables", lambda: not self.database.health.find_one({"held": True}, ["_id"]))

    def stored(self):
        return self.database.events.estimated_document_count()

    def _is_drained(self):
        return (
            self.senders.are_idle()
            and self._has_empty_queues()  # the cheaper question
            and self.is_committed()
            and self._has_empty_queues()
        )

    def _has_empty_queues(self):
        pending = self.database.events.find_one({"claimableAt": {"$exists": True}}, ["_id"])
        return not pending and not self.database.outbox1.find_one({}, ["_id"])

    def is_committed(self):
        partitions = [TopicPartition(self.deployment.topic, number) for number in range(self.partitions)]
        # It reads the offsets without joining the group. An old one would not know added partitions.
        group = {"group.id": self.deployment.settings.kafka_group, "enable.auto.commit": False}
        with closing(Consumer(self.broker.client_config | group)) as observer:
            return all(
                max(committed.offset, 0) >= observer.get_watermark_offsets(committed, timeout=2)[1]
                for committed in observer.committed(partitions, timeout=2)
            )
