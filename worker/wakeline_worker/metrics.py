"""Every Prometheus metric of the worker. No label takes its values from events."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from wakeline_schemas.problems import ErrorCode

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)

EVENTS = Counter(
    "wakeline_worker_events_total",
    "Events taken in, duplicates included.",
    ["source", "outcome", "error_code"],
    registry=REGISTRY,
)
BATCH_SECONDS = Histogram(
    "wakeline_worker_batch_seconds",
    "Time to store one batch.",
    ["source"],
    buckets=_SECONDS,
    registry=REGISTRY,
)
FOLD_SECONDS = Histogram(
    "wakeline_worker_fold_seconds", "Time to fold the outbox.", buckets=_SECONDS, registry=REGISTRY
)
LAG = Gauge(
    "wakeline_worker_kafka_lag",
    "Offsets that the group has not committed. Absent while Kafka does not answer.",
    ["topic", "partition"],
    registry=REGISTRY,
)
LOST_OFFSETS = Counter(
    "wakeline_worker_lost_offsets_total", "Offsets that Kafka removed unread.", registry=REGISTRY
)
NULL_RECORDS = Counter(
    "wakeline_worker_null_records_total", "Records with a null value, which are skipped.", registry=REGISTRY
)
DELIVERIES = Counter(
    "wakeline_worker_deliveries_total", "Attempts to deliver a change event.", ["outcome"], registry=REGISTRY
)
DATABASE_RETRIES = Counter(
    "wakeline_worker_database_retries_total",
    "Database operations that had to be repeated.",
    registry=REGISTRY,
)

# A series that is born at 1 shows no increase, so the first failure would raise no alert.
DELIVERIES.labels("ok")
DELIVERIES.labels("failed")
for _source in ("kafka", "http"):
    BATCH_SECONDS.labels(_source)
    EVENTS.labels(_source, "processed", "")
    for _code in get_args(ErrorCode):
        EVENTS.labels(_source, "failed", _code)
