"""How far each destination has come in the change log. A subscription's positions share one document."""

from dataclasses import asdict, astuple, dataclass
from hashlib import sha256
from typing import Literal

from pymongo import ReturnDocument

from wakeline_schemas.subscriptions.model import Destination, Subscription, without_nulls
from wakeline_store.changes.log import ChangeLog
from wakeline_store.changes.outcomes import Outcomes
from wakeline_store.clock import now
from wakeline_store.mongo.connection import Database, Document, insert_absent
from wakeline_store.mongo.leases import Leases

Status = Literal["active", "failed", "awaitingRetry", "retryLimitReached"]

NO_WAIT: Document = {"attempts": 0, "next_attempt": 0}


@dataclass(frozen=True, slots=True)
class Position:
    """Times are Unix milliseconds."""

    offset: int  # the last entry passed
    enabled: bool
    fingerprint: str
    timestamp: int
    token: int = 0  # of the latest holder of the destination's lease
    status: Status = "active"
    attempts: int = 0  # that failed, on the entry after `offset`
    next_attempt: int = 0
    last_successful_at: int | None = None
    last_failed_at: int | None = None
    last_failed_status_code: int | None = None
    last_failed_reason: str | None = None

    def status_details(self) -> Document:
        """As the Events API shows it."""
        is_waiting = self.enabled and self.status == "awaitingRetry"
        details = {
            "status": self.status if self.enabled else "disabled",
            "timestamp": self.timestamp,
            "lastSuccessfulAt": self.last_successful_at,
            "lastFailedAt": self.last_failed_at,
            "lastFailedStatusCode": self.last_failed_status_code,
            "lastFailedReason": self.last_failed_reason,
            "nextAttempt": (self.next_attempt or now() // 1_000) if is_waiting else None,
            # OpenMetadata gives `nextAttempt` for one status only, but the other failures are retried too.
            "nextRetryAt": (self.next_attempt or None) if self.enabled else None,
        }
        return without_nulls(details)


@dataclass(frozen=True, slots=True)
class Progress:
    subscription_id: str
    revision: int
    enabled: bool
    starting_offset: int
    positions: dict[str, Position]  # by destination id

    @property
    def current_offset(self) -> int:
        enabled = [position for position in self.positions.values() if position.enabled]
        return min(position.offset for position in enabled or self.positions.values())

    def is_due(self, destination_id: str, latest_offset: int) -> bool:
        position = self.positions.get(destination_id)
        if position is None or not (self.enabled and position.enabled):
            return False
        return position.offset < latest_offset and position.next_attempt <= now() // 1_000


def lease_name(subscription_id: str, destination_id: str = "") -> str:
    return f"delivery/{subscription_id}/{destination_id}"


class Deliveries:
    def __init__(self, database: Database, changes: ChangeLog, leases: Leases) -> None:
        self._collection = database["delivery_progress"]
        self._changes = changes
        self._leases = leases
        self.outcomes = Outcomes(database, changes)

    async def all(self) -> list[Progress]:
        return [_progress(row) for row in await self._collection.find().to_list(None)]

    async def is_tracked(self, subscription_id: str) -> bool:
        return await self._collection.find_one({"_id": subscription_id}, {"_id": True}) is not None

    async def reconcile(self, subscription: Subscription) -> Progress:
        """The subscription's progress, first brought in line with it unless a later revision has been."""
        while True:
            row = await self._collection.find_one({"_id": subscription.id})
            if row is not None and row["revision"] >= subscription.revision:
                return _progress(row)
            latest = (await self._changes.head()).offset
            if row is None:
                positions = {each.id: _first_position(each, latest) for each in subscription.destinations}
                row = {"_id": subscription.id, "starting": latest, "positions": positions}
                await insert_absent(self._collection, [row | _header(subscription)])
            else:
                unchanged = {"_id": subscription.id, "revision": row["revision"]}
                await self._collection.update_one(unchanged, _revised(row["positions"], subscription, latest))

    async def sync_offset(self, subscription: Subscription) -> Progress:
        """Skip the backlog."""
        while True:
            before = await self.reconcile(subscription)
            latest = (await self._changes.head()).offset
            offsets: Document = {"starting": latest}
            fields: Document = {"revision": before.revision}
            for name, position in before.positions.items():
                offsets[f"positions.{name}.offset"] = latest
                if position.offset < latest:
                    fields |= _of(name, NO_WAIT | {"status": "active", "timestamp": now() // 1_000})
            await self.outcomes.forget_unfinished(subscription.id, before.current_offset)
            unchanged = {"_id": subscription.id, "revision": before.revision}
            if after := await self._update(unchanged, {"$max": offsets, "$set": fields}):
                return after

    async def advance(
        self, subscription_id: str, destination_id: str, token: int, offset: int, fields: Document
    ) -> Progress | None:
        """Never moves back. None if the destination is gone, or a later holder of its lease has written."""
        match = {"_id": subscription_id} | _of(destination_id, {"token": {"$lte": token}})
        update = {
            "$max": _of(destination_id, {"offset": offset}),
            "$set": _of(destination_id, fields | {"token": token}),
        }
        return await self._update(match, update)

    async def stay(
        self, subscription_id: str, destination_id: str, tried: Position, fields: Document
    ) -> Progress | None:
        """Note a failed attempt. None if the destination has since been moved, edited or taken over."""
        same = {"token": tried.token, "offset": tried.offset, "fingerprint": tried.fingerprint}
        match = {"_id": subscription_id} | _of(destination_id, same)
        return await self._update(match, {"$set": _of(destination_id, fields)})

    async def note_obstacle(self, subscription_id: str, destination_id: str, reason: str) -> None:
        """A failure before anything is sent. It counts as an attempt, so passing an entry ends it."""
        moment = now() // 1_000
        fields = {"status": "failed", "timestamp": moment, "last_failed_at": moment}
        fields |= {"last_failed_reason": reason, "last_failed_status_code": None}
        match = {"_id": subscription_id, f"positions.{destination_id}": {"$exists": True}}
        await self._update(
            match, {"$set": _of(destination_id, fields), "$max": _of(destination_id, {"attempts": 1})}
        )

    async def slowest_offset(self) -> int | None:
        """What every destination has passed, paused ones included. None if there is none."""
        offsets = (each.offset for progress in await self.all() for each in progress.positions.values())
        return min(offsets, default=None)

    async def forget(self, subscription_id: str) -> None:
        """Call it after deleting the subscription. If it is cut short, a worker finishes it."""
        await self._collection.update_one({"_id": subscription_id}, {"$set": {"enabled": False}})
        await self.outcomes.forget(subscription_id)
        await self._leases.drop(lease_name(subscription_id))
        await self._collection.delete_one({"_id": subscription_id})

    async def _update(self, match: Document, update: Document) -> Progress | None:
        row = await self._collection.find_one_and_update(match, update, return_document=ReturnDocument.AFTER)
        return None if row is None else _progress(row)


def _progress(row: Document) -> Progress:
    positions = {name: Position(**fields) for name, fields in row["positions"].items()}
    return Progress(row["_id"], row["revision"], row["enabled"], row["starting"], positions)


def _header(subscription: Subscription) -> Document:
    return {"revision": subscription.revision, "enabled": subscription.enabled}


def _first_position(destination: Destination, latest: int) -> Document:
    return asdict(Position(latest, destination.enabled, _fingerprint(destination), now() // 1_000))


def _revised(stored: Document, subscription: Subscription, latest: int) -> Document:
    """Sets single fields, because the destinations go on delivering meanwhile."""
    fields = _header(subscription)
    for destination in subscription.destinations:
        fingerprint = _fingerprint(destination)
        if destination.id not in stored:
            fields[f"positions.{destination.id}"] = _first_position(destination, latest)
        elif stored[destination.id]["fingerprint"] != fingerprint:
            fields |= _of(
                destination.id, NO_WAIT | {"fingerprint": fingerprint, "enabled": destination.enabled}
            )
    removed = stored.keys() - {destination.id for destination in subscription.destinations}
    return {"$set": fields, "$unset": {f"positions.{name}": "" for name in removed}}


def _fingerprint(destination: Destination) -> str:
    return sha256(ascii(astuple(destination)).encode()).hexdigest()


def _of(destination_id: str, fields: Document) -> Document:
    return {f"positions.{destination_id}.{name}": value for name, value in fields.items()}
