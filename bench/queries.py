"""Times of reads, as a client on the same machine sees them."""

import statistics
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import requests

from bench.harness import Wakeline

BY_ID = "get by id"
COUNTED = {"no filter, with total": {}, "status, with total": {"status": "processed"}}

_SAMPLES = 40


@dataclass(frozen=True)
class Timing:
    median_ms: float
    p95_ms: float


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def timed(http: requests.Session, url: str, parameters: dict[str, Any]) -> tuple[float, requests.Response]:
    started = time.perf_counter()
    reply = http.get(url, params=parameters)
    elapsed = time.perf_counter() - started
    reply.raise_for_status()
    return elapsed * 1_000, reply


def time_event_reads(wakeline: Wakeline) -> dict[str, Timing]:
    """Each sample filters by the values of another stored event, and each call draws new ones.

    Only the pages in `COUNTED` ask for `total`, so the others do the same work in a database of any size.
    """
    url = f"{wakeline.url}/events"
    keys = [
        row["_id"].hex() for row in wakeline.database["events"].aggregate([{"$sample": {"size": _SAMPLES}}])
    ]
    times: dict[str, list[float]] = {}
    for key in keys:
        elapsed, reply = timed(
            wakeline.http, f"{url}/evt-{key[:8]}-{key[8:12]}-{key[12:16]}-{key[16:20]}-{key[20:]}", {}
        )
        times.setdefault(BY_ID, []).append(elapsed)
        for name, parameters in _filters(reply.json()).items():
            times.setdefault(name, []).append(timed(wakeline.http, url, parameters | {"count": "false"})[0])
    for name, parameters in COUNTED.items():
        for _ in range(_SAMPLES // 2):
            elapsed, reply = timed(wakeline.http, url, parameters)
            if (total := reply.json()["total"]) != wakeline.sent:
                raise AssertionError(f"{reply.url} counts {total} events, not {wakeline.sent}.")
            times.setdefault(name, []).append(elapsed)
    return {name: Timing(statistics.median(each), percentile(each, 0.95)) for name, each in times.items()}


def _filters(event: dict[str, Any]) -> dict[str, dict[str, Any]]:
    moment = datetime.fromisoformat(event["eventTime"])
    return {
        "no filter": {},
        **{
            name: {name: event[name]}
            for name in ("runId", "jobName", "jobNamespace", "eventType", "producer", "status")
        },
        "errorCode": {"errorCode": "NOT_JSON"},
        "asset": {"asset": event["assetsCreated"][0]},
        "from and to": {"from": event["eventTime"], "to": (moment + timedelta(minutes=5)).isoformat()},
    }
