"""The `shapes` collection. A structure never changes, so every process may cache it."""

from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter

from cachetools import LRUCache, TTLCache
from pymongo import IndexModel, UpdateOne

from wakeline_lineage.parse.deriving import Derived
from wakeline_lineage.rules.occurrence import Occurrence, SeenRange
from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_lineage.structure import EventStructure, decode_structure
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_schemas.times import EventOrder, start_of
from wakeline_store.graph.collection import DOCUMENTS_PER_BATCH
from wakeline_store.mongo.compression import compress, decompress
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document, insert_absent
from wakeline_store.mongo.transaction import Transaction
from wakeline_store.slicing import in_slices

_CHUNK_BYTES = 4 * MIB
_LARGE_BYTES = 4 * MIB


class StructureCache:
    def __init__(self) -> None:
        self._usual = LRUCache[Key, EventStructure](24 * MIB, attrgetter("weight"))
        # A large one is folded in many pieces, each of which needs it. It must not push out all the others.
        self._large: TTLCache[Key, EventStructure] = TTLCache(160 * MIB, 30, getsizeof=attrgetter("weight"))
        # A walk adds indexes and decoded column mappings to each.
        self.lineages = LRUCache[Key, RunLineage](
            48 * MIB, lambda each: 2 * sum(s.weight for s in each.structures.values())
        )

    def get(self, key: Key) -> EventStructure | None:
        return self._usual.get(key) or self._large.get(key)

    def keep(self, structure: EventStructure) -> None:
        self._large.expire()
        with suppress(ValueError):  # larger than the whole cache
            (self._large if structure.weight > _LARGE_BYTES else self._usual)[structure.key] = structure


class Structures:
    def __init__(self, collection: Collection, chunks: Collection, cache: StructureCache) -> None:
        self.collection = collection
        self._chunks = chunks
        self._cache = cache
        self._stored = LRUCache[tuple[int, Key], bool](50_000)

    async def create_indexes(self) -> None:
        retiring = IndexModel("retires", partialFilterExpression={"retires": True})
        await self.collection.create_indexes([IndexModel(["names", "last", "first"]), retiring])
        await self._chunks.create_index("shape")

    async def save(self, events: Iterable[tuple[Occurrence, Derived]], epoch: int) -> None:
        """Structures are deleted only between epochs, so one that was saved in this epoch is still there."""
        unsure = {
            each.structure: (each.order, derived)
            for each, derived in events
            if (epoch, each.structure) not in self._stored
        }
        documents = [
            await self._document(derived) | {"first": order, "last": order}
            for order, derived in unsure.values()
        ]
        await insert_absent(self.collection, documents)
        for key, (_, derived) in unsure.items():
            self._stored[epoch, key] = True
            self._cache.keep(derived.structure)

    async def rewrite(self, key: Key, derived: Derived) -> None:
        """Stores the same structure anew, under the key by which its events know it."""
        await self.collection.replace_one({"_id": key}, await self._document(derived, key))

    async def widen(self, seen_ranges: list[tuple[Key, SeenRange]], transaction: Transaction) -> None:
        updates = [
            UpdateOne({"_id": key}, {"$min": {"first": seen.first}, "$max": {"last": seen.last}})
            for key, seen in seen_ranges
        ]
        if updates:
            await transaction.write(lambda session: self.collection.bulk_write(updates, session=session))

    async def keep_only(self, keys: Iterable[Key], seen_ranges: dict[Key, SeenRange]) -> None:
        """After a removal. Of these structures, those without a range have no event left."""
        for key, seen in seen_ranges.items():
            await self.collection.update_one({"_id": key}, {"$set": {"first": seen.first, "last": seen.last}})
        unused = [key for key in keys if key not in seen_ranges]
        await self.collection.delete_many({"_id": {"$in": unused}})
        await self._chunks.delete_many({"shape": {"$in": unused}})

    async def load(self, keys: Iterable[Key]) -> dict[Key, EventStructure]:
        """A structure that was erased meanwhile is left out."""
        structures, missing = {}, []
        for key in set(keys):
            if structure := self._cache.get(key):
                structures[key] = structure
            else:
                missing.append(key)
        for start in range(0, len(missing), DOCUMENTS_PER_BATCH):
            wanted = {"_id": {"$in": missing[start : start + DOCUMENTS_PER_BATCH]}}
            cursor = self.collection.find(wanted, ["body"], batch_size=DOCUMENTS_PER_BATCH)
            async for document in in_slices(await cursor.to_list(None)):
                key = document["_id"]
                if body := document.get("body") or await self._join_chunks(key):
                    structures[key] = decode_structure(decompress(body), key)
                    self._cache.keep(structures[key])
        return structures

    async def lineages(self, wanted: dict[Key, list[Key]]) -> dict[Key, RunLineage]:
        """`wanted` has the structures of each lineage, by its key."""
        lineages = {key: lineage for key in wanted if (lineage := self._cache.lineages.get(key))}
        missing = {key: keys for key, keys in wanted.items() if key not in lineages}
        structures = await self.load(each for keys in missing.values() for each in keys)
        for key, keys in missing.items():
            lineages[key] = RunLineage(structures[each] for each in keys if each in structures)
            if len(lineages[key].structures) == len(keys):
                with suppress(ValueError):  # larger than the whole cache
                    self._cache.lineages[key] = lineages[key]
        return lineages

    async def main_assets(self, keys: Iterable[Key]) -> dict[Key, Key]:
        """Without decoding, which may be what fails."""
        rows = await self._find({"_id": {"$in": list(keys)}}, "subject")
        return {row["_id"]: row["subject"] or b"" for row in rows}

    async def naming(self, names: Iterable[Key] | None) -> list[Key]:
        """The structures that name any of these assets or relations; with None, all."""
        return [
            row["_id"] for row in await self._find({} if names is None else {"names": {"$in": list(names)}})
        ]

    async def around(self, names: list[bytes], time: int) -> dict[Key, EventOrder | None]:
        """The structures that may hold the latest event before this time to have one of the names.

        Each comes with its last event, or with None if it also has later ones.
        """
        bound = start_of(time)
        latest = [
            {"$match": {"last": {"$lt": bound}}},
            {"$sort": {"last": -1}},
            {"$limit": 1},
            {"$project": {"last": True}},
        ]
        lookup = {
            "from": self.collection.name,
            "localField": "name",
            "foreignField": "names",
            "pipeline": latest,
            "as": "found",
        }
        stages: list[Document] = [
            {"$limit": 1},
            {"$project": {"name": {"$literal": names}}},
            {"$unwind": "$name"},
            {"$lookup": lookup},
            {"$unwind": "$found"},
            {"$replaceWith": "$found"},
        ]
        cursor = self.collection.aggregate(stages, maxTimeMS=QUERY_TIMEOUT_MS, batchSize=len(names) + 1)
        spanning = await self._find(
            {"names": {"$in": names}, "last": {"$gte": bound}, "first": {"$lt": bound}}
        )
        return {row["_id"]: row.get("last") for row in (*await cursor.to_list(None), *spanning)}

    async def ever_retired(self) -> list[Key]:
        return await self.collection.distinct("subject", {"retires": True})

    async def _find(self, match: Document, field: str = "_id") -> list[Document]:
        cursor = self.collection.find(
            match, [field], batch_size=DOCUMENTS_PER_BATCH, max_time_ms=QUERY_TIMEOUT_MS
        )
        return await cursor.to_list(None)

    async def _document(self, derived: Derived, key: Key | None = None) -> Document:
        """Chunks are written here, before the document that needs them."""
        structure, body = derived.structure, compress(derived.encoded)
        key = key or structure.key
        owned = (owners_name(asset.key) for asset in structure.assets.values() if "ownership" in asset.facets)
        document: Document = {
            "_id": key,
            "subject": structure.main_asset,
            "names": [*structure.assets, *structure.edges, *owned],
        }
        if structure.main_asset is not None and structure.assets[structure.main_asset].is_retired:
            document["retires"] = True
        if len(body) <= _CHUNK_BYTES:
            return document | {"body": body}
        starts = range(0, len(body), _CHUNK_BYTES)
        chunks = [
            {"_id": key + at.to_bytes(4), "shape": key, "data": body[at : at + _CHUNK_BYTES]} for at in starts
        ]
        await insert_absent(self._chunks, chunks)
        return document

    async def _join_chunks(self, key: Key) -> bytes:
        return b"".join(
            [chunk["data"] async for chunk in self._chunks.find({"shape": key}, sort=[("_id", 1)])]
        )


def owners_name(asset: Key) -> bytes:
    """Under this name, the structures that say who owns an asset can be found."""
    return asset + b"o"
