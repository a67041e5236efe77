"""How long an event takes to show, at a steady rate."""

import argparse
import threading
import time

from confluent_kafka import Producer

from bench.harness import Servers, Wakeline
from bench.queries import percentile
from bench.report import row, table
from bench.targets import Figures
from bench.workload import Workload
from wakeline_lineage.parse.parser import event_id_of

_EVENTS_PER_SECOND = 200
_MOST_TIMED = 4_000


def measure(servers: Servers, options: argparse.Namespace) -> Figures:
    workload = Workload()
    with Wakeline(servers) as wakeline:
        wakeline.fill(workload.events(0, options.events))
        wakeline.start_api()
        events = list(workload.events(wakeline.sent, min(options.events, _MOST_TIMED)))
        delays = _time_to_visible(wakeline, events, _EVENTS_PER_SECOND)
    table(f"Produce to visible at {_EVENTS_PER_SECOND} events/s", "Median ms", "p99 ms", "Longest ms")
    row(*(f"{percentile(delays, share):.0f}" for share in (0.5, 0.99, 1)))
    return {"p99": percentile(delays, 0.99)}


def _time_to_visible(wakeline: Wakeline, events: list[tuple[str, bytes]], per_second: int) -> list[float]:
    """Milliseconds from the moment each event is due to be produced until the API shows it processed."""
    producer = Producer({"bootstrap.servers": wakeline.servers.kafka_bootstrap})
    producer.list_topics(wakeline.name)
    ids = [event_id_of(event) for _, event in events]
    started = time.perf_counter() + 0.5

    def produce() -> None:
        for number, (key, event) in enumerate(events):
            time.sleep(max(0, started + number / per_second - time.perf_counter()))
            producer.produce(wakeline.name, event, key)
            producer.poll(0)
        producer.flush()

    sender = threading.Thread(target=produce)
    sender.start()
    waiting, due, delays = {}, 0, []
    while len(delays) < len(events):
        time.sleep(0.02)
        while due < len(events) and started + due / per_second <= time.perf_counter():
            waiting[ids[due]], due = started + due / per_second, due + 1
        reply = wakeline.http.post(f"{wakeline.url}/events/statuses", json={"ids": list(waiting)[:1_000]})
        seen = time.perf_counter()
        delays += [(seen - waiting.pop(event)) * 1_000 for event in reply.json()["statuses"]]
    sender.join()
    wakeline.sent += len(events)
    return delays
