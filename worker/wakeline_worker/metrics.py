"""Every Prometheus metric of the worker. No label takes its values from events."""

from functools import partial
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from wakeline_schemas.problems import ErrorCode

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)

_counter = partial(Counter, registry=REGISTRY)
_gauge = partial(Gauge, registry=REGISTRY)
_histogram = partial(Histogram, buckets=_SECONDS, registry=REGISTRY)

EVENTS = _counter(
    "wakeline_worker_events_total",
    "Events taken in, duplicates included.",
    ["source", "outcome", "error_code"],
)
BATCH_SECONDS = _histogram("wakeline_worker_batch_seconds", "Time to store one batch.", ["source"])
FOLD_SECONDS = _histogram("wakeline_worker_fold_seconds", "Time to fold the outbox.")
LAG = _gauge(
    "wakeline_worker_kafka_lag",
    "Offsets that the group has not committed. Absent while Kafka does not answer.",
    ["topic", "partition"],
)
LOST_OFFSETS = _counter("wakeline_worker_lost_offsets_total", "Offsets that Kafka removed unread.")
NULL_RECORDS = _counter("wakeline_worker_null_records_total", "Records with a null value, which are skipped.")
DELIVERIES = _counter("wakeline_worker_deliveries_total", "Attempts to deliver a change event.", ["outcome"])
DATABASE_RETRIES = _counter(
    "wakeline_worker_database_retries_total", "Database operations that had to be repeated."
)

# A series that is born at 1 shows no increase, so the first failure would raise no alert.
DELIVERIES.labels("ok")
DELIVERIES.labels("failed")
for _source in ("kafka", "http"):
    BATCH_SECONDS.labels(_source)
    EVENTS.labels(_source, "processed", "")
    for _code in get_args(ErrorCode):
        EVENTS.labels(_source, "failed", _code)
