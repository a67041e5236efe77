"""Every Prometheus metric of the API. No label takes its values from a request or an event."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from wakeline_schemas.problems import ErrorCode

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

REQUESTS = Counter(
    "wakeline_api_requests_total", "Answered requests.", ["method", "route", "status"], registry=REGISTRY
)
REQUEST_SECONDS = Histogram(
    "wakeline_api_request_seconds", "Time to answer a request.", ["method", "route"], registry=REGISTRY
)
EVENTS = Counter(
    "wakeline_api_events_total",
    "Events posted over HTTP, duplicates included.",
    ["outcome", "error_code"],
    registry=REGISTRY,
)
DATABASE_UP = Gauge("wakeline_api_database_up", "Whether MongoDB answered this scrape.", registry=REGISTRY)

# A series that is born at 1 shows no increase, so the first failure would raise no alert.
EVENTS.labels("accepted", "")
for _code in get_args(ErrorCode):
    EVENTS.labels("failed", _code)

# These describe the whole deployment. They are read from MongoDB, and left out while it is away.
DEPLOYMENT = CollectorRegistry()

PENDING = Gauge("wakeline_pending_events", "Posted events that await a worker.", registry=DEPLOYMENT)
UNRESOLVED = Gauge("wakeline_unresolved_failures", "Failed events that need attention.", registry=DEPLOYMENT)
OUTBOX = Gauge("wakeline_outbox_entries", "Stored batches that are not folded yet.", registry=DEPLOYMENT)
OUTBOX_AGE = Gauge(
    "wakeline_outbox_age_seconds", "How long the oldest batch has awaited its fold.", registry=DEPLOYMENT
)
SET_ASIDE = Gauge("wakeline_set_aside_jobs", "Jobs with work that cannot be folded.", registry=DEPLOYMENT)
PROBLEMS = Gauge("wakeline_problems", "Problems of datasets, as last checked.", ["kind"], registry=DEPLOYMENT)
UNCHECKED = Gauge(
    "wakeline_unchecked_assets", "Assets that await a check of their health.", registry=DEPLOYMENT
)
WORKERS = Gauge("wakeline_live_workers", "Workers that have reported lately.", registry=DEPLOYMENT)
LAG = Gauge(
    "wakeline_kafka_lag", "Uncommitted offsets in all partitions; NaN if unknown.", registry=DEPLOYMENT
)
LAST_LOSS = Gauge(
    "wakeline_last_loss_timestamp_seconds", "When lost offsets were last noticed, or 0.", registry=DEPLOYMENT
)
LOST_OFFSETS = Gauge("wakeline_lost_offsets", "Offsets that Kafka ever removed unread.", registry=DEPLOYMENT)
