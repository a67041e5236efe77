from contextlib import closing

from confluent_kafka import Consumer, TopicPartition

from tests.support.events import run_event
from wakeline_lineage.parse.parser import event_id_of


def test_every_topic_is_read_and_each_events_origin_leads_back_to_its_record(deployment, services):
    topics = [deployment.topic, f"{deployment.topic}-second"]
    deployment.create_topics(topics[1])
    deployment.env["WAKELINE_KAFKA_TOPICS"] = ",".join(topics)
    for topic in topics:
        messages = [*(run_event(topic) for _ in range(5)), f"{topic} is not JSON".encode()]
        deployment.produce(messages, topic, sticky_partitioning_linger_ms=0)
    deployment.start().drain()

    events = deployment.all("events")
    assert sorted(event["origin"]["topic"] for event in events) == sorted(topics * 6)
    config = {
        "bootstrap.servers": services.kafka_bootstrap,
        "group.id": f"{deployment.topic}-reader",
        "enable.auto.commit": False,
        "fetch.wait.max.ms": 10,
        "fetch.queue.backoff.ms": 10,
    }
    with closing(Consumer(config)) as reader:
        for event in events:
            reader.assign([TopicPartition(**event["origin"])])
            assert event_id_of(reader.poll(60).value()) == event["id"]
