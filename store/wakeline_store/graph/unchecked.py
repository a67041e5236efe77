"""The `unchecked` collection: the queue of assets whose health may have changed since it was stored."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from wakeline_schemas.ids import Key
from wakeline_store.mongo.connection import Database, Document, Session
from wakeline_store.mongo.transaction import Transaction

_KEY_BYTES = 16
_KEYS_PER_ENTRY = 2_000
_ENTRIES_PER_CHECK = 500

# `jobs` stands for what they write too. `rest` is what a check had no room for.
Kind = Literal["assets", "jobs", "rest"]


class Taken(NamedTuple):
    entries: list[Any]
    assets: dict[Key, bool]  # whether each was queued only silently
    jobs: set[Key]
    is_everything: bool


class Mark(NamedTuple):
    """While this stays the same, no other check has been stored, and no rebuild or removal has run."""

    generation: int
    epoch: int
    checks: int


class Unchecked:
    """It outlives a rebuild. What is queued silently announces nothing."""

    def __init__(self, database: Database) -> None:
        self.collection = database["unchecked"]
        self._meta = database["meta"]

    async def add(
        self, assets: Iterable[Key], transaction: Transaction, *, is_silent: bool, kind: Kind = "assets"
    ) -> None:
        keys = list(assets)
        parts = (keys[start : start + _KEYS_PER_ENTRY] for start in range(0, len(keys), _KEYS_PER_ENTRY))
        flags = {"silent": is_silent, "kind": kind}
        if entries := [{"keys": b"".join(part), "count": len(part), **flags} for part in parts]:
            await transaction.write(lambda session: self.collection.insert_many(entries, session=session))

    async def add_everything(self, about: int, session: Session) -> None:
        """One entry, which the next check replaces with the keys of about so many assets."""
        await self.collection.insert_one({"count": about, "silent": True}, session=session)

    async def oldest(self, enough_assets: int) -> Taken:
        """They stay in the queue until they are removed."""
        taken = Taken([], {}, set(), False)
        # A rest goes first, or a job with very many outputs could queue them faster than they are checked.
        rest = {"kind": "rest", "silent": False}
        match = rest if await self.collection.find_one(rest, ["_id"]) else {}
        async with self.collection.find(
            match, sort=[("_id", 1)], limit=_ENTRIES_PER_CHECK, batch_size=50
        ) as cursor:
            async for entry in cursor:
                if "keys" not in entry:
                    return taken if taken.entries else Taken([entry["_id"]], {}, set(), True)
                taken.entries.append(entry["_id"])
                for start in range(0, len(entry["keys"]), _KEY_BYTES):
                    key = entry["keys"][start : start + _KEY_BYTES]
                    taken.assets[key] = entry["silent"] and taken.assets.get(key, True)
                    if entry["kind"] == "jobs":
                        taken.jobs.add(key)
                if len(taken.assets) >= enough_assets:
                    break
        return taken

    async def replace(self, taken: Taken, rest: dict[Key, bool], transaction: Transaction) -> None:
        match = {"_id": {"$in": taken.entries}}
        await transaction.write(lambda session: self.collection.delete_many(match, session=session))
        for is_silent in (False, True):
            assets = (key for key in rest if rest[key] == is_silent)
            await self.add(assets, transaction, is_silent=is_silent, kind="rest")

    async def mark(self, session: Session | None = None) -> Mark:
        fields = ["generation", "epoch", "checks"]
        cursor = self._meta.find({"_id": {"$in": ["fence", "state"]}}, fields, session=session)
        values = {name: value for row in await cursor.to_list(None) for name, value in row.items()}
        return Mark(values["generation"], values["epoch"], values.get("checks", 0))

    async def advance(self, mark: Mark, session: Session) -> bool:
        """False if a check that began at this mark is out of date."""
        if await self.mark(session) != mark:
            return False
        await self._meta.update_one({"_id": "fence"}, {"$inc": {"checks": 1}}, session=session)
        return True

    async def newest(self) -> Any:
        entry = await self.collection.find_one({}, ["_id"], sort=[("_id", -1)])
        return entry and entry["_id"]

    async def count(self, up_to: Any = None) -> int:
        """An asset counts once for each time that it was queued. A rest counts with any entry."""
        match: Document = {} if up_to is None else {"$or": [{"_id": {"$lte": up_to}}, {"kind": "rest"}]}
        stages: list[Document] = [{"$match": match}, {"$group": {"_id": None, "all": {"$sum": "$count"}}}]
        return sum(row["all"] for row in await self.collection.aggregate(stages).to_list(None))
