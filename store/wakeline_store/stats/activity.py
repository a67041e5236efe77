"""The `workers`, `arrivals`, `heard` and `counters` collections: who is working, and what came in when."""

import hashlib
import os
import socket
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field

from pymongo import UpdateOne

from wakeline_schemas.stats import FRESH_SECONDS, REPORT_SECONDS, Rate, WorkerRecord
from wakeline_schemas.times import HOUR, SECOND, format_time
from wakeline_store.clock import now
from wakeline_store.mongo.connection import Database

_BUCKET = 5 * SECOND
_RATE_SECONDS = (60, 300, 3_600)


@dataclass(slots=True)
class Tally:
    """What one worker has taken in and not reported yet."""

    processed: int = 0
    failed: int = 0
    null_records: int = 0
    heard: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class WorkerIdentity:
    reads_kafka: bool
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started_at: int = field(default_factory=now)


class Activity:
    def __init__(self, database: Database) -> None:
        self._workers = database["workers"]
        self._arrivals = database["arrivals"]
        self._heard = database["heard"]
        self._counters = database["counters"]

    async def prove_writable(self) -> None:
        await self._counters.update_one({"_id": "probes"}, {"$inc": {"count": 1}}, upsert=True)

    async def check_in(self, worker: WorkerIdentity) -> None:
        row = {
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "readsKafka": worker.reads_kafka,
            "startedAt": worker.started_at,
            "seenAt": now(),
        }
        if (await self._workers.replace_one({"_id": worker.id}, row, upsert=True)).upserted_id:
            await self._workers.delete_many({"seenAt": {"$lt": now() - HOUR}})

    async def check_out(self, worker: WorkerIdentity) -> None:
        await self._workers.delete_one({"_id": worker.id})

    async def has_live_worker(self) -> bool:
        """A worker that was killed holds readers up for no longer than a few of its reports."""
        lately = {"seenAt": {"$gte": now() - 3 * REPORT_SECONDS * SECOND}}
        return await self._workers.find_one(lately, ["_id"]) is not None

    async def live_workers(self) -> list[WorkerRecord]:
        live = {"seenAt": {"$gte": now() - FRESH_SECONDS * SECOND}}
        return [
            WorkerRecord(
                host=row["host"],
                pid=row["pid"],
                readsKafka=row["readsKafka"],
                startedAt=format_time(row["startedAt"]),
                seenAt=format_time(row["seenAt"]),
            )
            async for row in self._workers.find(live, sort=[("startedAt", 1)])
        ]

    async def flush(self, tally: Tally) -> None:
        """Takes out of `tally` what has been stored. Ingest may add to it meanwhile."""
        if heard := dict(tally.heard):
            updates = [
                UpdateOne({"_id": _key(name)}, {"$max": {"at": at}}, True) for name, at in heard.items()
            ]
            await self._heard.bulk_write(updates, ordered=False)
            tally.heard = {name: at for name, at in tally.heard.items() if at != heard.get(name)}
        if nulls := tally.null_records:
            await self._counters.update_one({"_id": "nullRecords"}, {"$inc": {"count": nulls}}, upsert=True)
            tally.null_records -= nulls
        counts, moment = {"processed": tally.processed, "failed": tally.failed}, now()
        if any(counts.values()):
            await self._arrivals.update_one({"_id": moment - moment % _BUCKET}, {"$inc": counts}, upsert=True)
            tally.processed -= counts["processed"]
            tally.failed -= counts["failed"]
            await self._arrivals.delete_many({"_id": {"$lt": moment - max(_RATE_SECONDS) * SECOND}})

    async def rates(self) -> list[Rate]:
        moment = now()
        buckets = await self._arrivals.find().to_list(None)
        rates = []
        for seconds in _RATE_SECONDS:
            within = [row for row in buckets if row["_id"] >= moment - seconds * SECOND]
            processed, failed = (sum(row[outcome] for row in within) for outcome in ("processed", "failed"))
            per_second = round((processed + failed) / seconds, 4)
            rates.append(Rate(seconds=seconds, processed=processed, failed=failed, perSecond=per_second))
        return rates

    async def null_records(self) -> int:
        return int((await self._counters.find_one({"_id": "nullRecords"}) or {}).get("count", 0))

    async def last_heard(self, namespaces: Iterable[str]) -> dict[str, int]:
        names = {_key(name): name for name in namespaces}
        return {names[row["_id"]]: row["at"] async for row in self._heard.find({"_id": {"$in": list(names)}})}


def _key(namespace: str) -> bytes:
    """Only a hash is kept, so that erasing a namespace's events leaves no name behind."""
    return hashlib.sha256(namespace.encode(errors="surrogatepass")).digest()[:16]
