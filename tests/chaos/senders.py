"""Sends a stream as far as it is released, and repeats each message until it is acknowledged."""

import threading
from concurrent.futures import ThreadPoolExecutor

import requests
from confluent_kafka import Producer

_HTTP_BATCH = 500


class Senders:
    def __init__(self, deployment, broker, messages):
        self._deployment = deployment
        self._messages = messages
        self._producer = Producer(
            broker.client_config
            | {
                "enable.idempotence": True,
                "message.timeout.ms": 0,
                "queue.buffering.max.messages": 0,
                "sticky.partitioning.linger.ms": 0,
                "topic.metadata.refresh.interval.ms": 500,
            }
        )
        self._poster = ThreadPoolExecutor(1)
        self._posts = []
        self._closing = threading.Event()
        self._acknowledged_by_kafka = 0
        self.released = 0
        self.repeated_posts = 0

    def release(self, up_to):
        messages, self.released = self._messages[self.released : up_to], up_to
        posted = [message.raw for message in messages if message.by_http]
        for start in range(0, len(posted), _HTTP_BATCH):
            self._posts.append(self._poster.submit(self._post, posted[start : start + _HTTP_BATCH]))
        for message in messages:
            if not message.by_http:
                self._produce(message.raw)

    def are_idle(self):
        """Whether all that was released is acknowledged."""
        self._producer.poll(0)
        by_http = sum(post.result() for post in self._posts if post.done())
        return self._acknowledged_by_kafka + by_http == self.released

    def sees_partitions(self, count):
        topic = self._deployment.topic
        return len(self._producer.list_topics(topic, timeout=2).topics[topic].partitions) == count

    def close(self):
        self._closing.set()
        self._poster.shutdown(cancel_futures=True)

    def _produce(self, raw):
        self._producer.produce(self._deployment.topic, raw, on_delivery=self._on_delivery)

    def _on_delivery(self, error, message):
        if error:
            self._produce(message.value())
        else:
            self._acknowledged_by_kafka += 1

    def _post(self, raws):
        body, headers = b"[" + b",".join(raws) + b"]", {"Content-Type": "application/json"}
        while not self._closing.is_set():
            try:
                reply = self._deployment.request("POST", "/api/v1/lineage/batch", data=body, headers=headers)
            except requests.RequestException:
                pass
            else:
                if reply.status_code == 200:
                    return reply.json()["summary"]["received"]
                assert reply.status_code == 503, f"the API answered {reply.status_code}: {reply.text[:300]}"
            self.repeated_posts += 1
            self._closing.wait(0.2)
        return 0
