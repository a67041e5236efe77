"""Brings a database to the layout that this version expects. Every step can be repeated."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pymongo import HASHED
from pymongo.errors import OperationFailure

from wakeline_schemas.errors import WakelineError
from wakeline_store.mongo.connection import Database, is_refusal
from wakeline_store.mongo.meta import FORMAT_VERSION
from wakeline_store.store import Store


@dataclass(frozen=True, slots=True)
class Migrated:
    format: int
    created_indexes: list[str]
    sharded: list[str]
    is_rebuild_due: bool


async def migrate(store: Store, open_store: Callable[[], Awaitable[None]], shard: bool) -> Migrated:
    """`store` is not open yet: opening it converts an older format and creates what is missing."""
    before = await _index_names(store.database)
    await open_store()
    if shard and not store.generations.is_sharded:
        raise WakelineError("--shard needs a sharded cluster. Point WAKELINE_MONGO_URL at a mongos.")
    generations = [store.generations.get(number) for number in (await store.meta.read()).generations]
    for generation in generations:
        await generation.create_indexes()
    growing = (
        ["events", "chunks", *(generation.runs.collection.name for generation in generations)]
        if shard
        else []
    )
    for name in growing:
        await _shard(store, name)
    created = sorted(await _index_names(store.database) - before)
    return Migrated(FORMAT_VERSION, created, growing, (await store.generations.report())["rebuildDue"])


async def _index_names(database: Database) -> set[str]:
    return {
        f"{collection}.{index}"
        for collection in await database.list_collection_names(filter={"type": "collection"})
        for index in await database[collection].index_information()
        if index != "_id_"
    }


async def _shard(store: Store, name: str) -> None:
    """With `_id` as the key, MongoDB still refuses a second copy of a document, on which ingest rests."""
    collection = store.database[name]
    await collection.create_index([("_id", HASHED)])  # MongoDB makes it only for an empty collection
    try:
        await store.client.admin.command("shardCollection", collection.full_name, key={"_id": HASHED})
    except OperationFailure as error:
        if is_refusal(error):
            raise WakelineError(
                "MongoDB does not let this user shard. Run it as one with the clusterManager role too."
            ) from None
        raise
