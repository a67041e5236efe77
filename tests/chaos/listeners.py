"""What follows the change log during the faults: the topic of changes, and a webhook subscription."""

from contextlib import closing, suppress

import requests
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

from tests.chaos.comparing import Copy, compare_copies
from tests.support.changes import logged
from tests.support.deployment import PARTITIONS
from tests.support.events import DATASET_NAMESPACE, JOB_NAMESPACE
from tests.support.subscribing import SUBSCRIPTIONS, Watch, webhook
from wakeline_schemas import jsontext
from wakeline_schemas.changes.naming import quote

# With the tables, these are a share of the log that one request at a time can keep up with.
_WATCHED_JOBS = [f"{JOB_NAMESPACE}.job_{number}" for number in range(3)]


class Listeners:
    def __init__(self, rig, receiver):
        self._rig, self._receiver = rig, receiver
        names = {"name": "fqnList", "input": [quote(DATASET_NAMESPACE), *_WATCHED_JOBS]}
        filters = [{"name": "filterByFqn", "arguments": [names]}]
        self._watch = Watch(rig.deployment, webhook(receiver.url), input={"filters": filters})

    def wait_until_served(self):
        """Until wakeline holds both to be done. Whether they are is for `compare` to say."""
        self._rig.wait_for("the topic of changes", self._is_published)
        self._rig.wait_for("the webhook", self._is_delivered)

    def compare(self):
        log = self._rig.wait_for("the change log", lambda: logged(self._rig.deployment))
        [published] = self._rig.wait_for("the topic's records", lambda: [self._read_topic()])
        yield from compare_copies("on the topic", log, published)
        matching = {offset: body for offset, body in log.items() if _is_watched(jsontext.loads(body))}
        delivered = [Copy(None, request.offset, request.body) for request in self._receiver.requests]
        yield from compare_copies("at the webhook", matching, delivered)

    def _is_published(self):
        meta = self._rig.database.meta
        head = meta.find_one({"_id": "changes"})["offset"]
        return meta.find_one({"_id": "topic", "offset": {"$gte": head}})

    def _is_delivered(self):
        with suppress(requests.ConnectionError):  # an API that was killed may still be starting
            reply = self._rig.deployment.request("GET", f"{SUBSCRIPTIONS}/{self._watch.id}/processedEvents")
            return reply.ok and reply.json()
        return False

    def _read_topic(self):
        topic, copies, unfinished = self._rig.deployment.settings.changes_topic, [], set(range(PARTITIONS))
        config = {"group.id": "listener", "enable.auto.commit": False, "enable.partition.eof": True}
        with closing(Consumer(self._rig.broker.client_config | config)) as consumer:
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unfinished])
            while unfinished:
                record = consumer.poll(60)
                assert record is not None, "the topic of changes cannot be read"
                if not record.error():
                    # By partition too, so that a repeat in another partition counts as a second change.
                    lane, offset = (record.partition(), record.key()), int(dict(record.headers())["offset"])
                    copies.append(Copy(lane, offset, record.value()))
                elif record.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(record.partition())
                else:
                    raise KafkaException(record.error())
        return copies


def _is_watched(change):
    return change["entityType"] == "table" or change["entityFullyQualifiedName"] in _WATCHED_JOBS
