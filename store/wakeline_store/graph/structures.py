"""The `shapes` collection. A structure never changes, so every process may cache it."""

from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter

from cachetools import LRUCache
from pymongo import IndexModel

from wakeline_lineage.parse.deriving import Derived
from wakeline_lineage.rules.run_lineage import RunLineage, lineage_key
from wakeline_lineage.structure import EventStructure, decode_structure
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_store.mongo.compression import compress, decompress
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document, Session, insert_absent

_KEYS_PER_QUERY = 20_000


class StructureCache:
    def __init__(self) -> None:
        self.structures = LRUCache[Key, EventStructure](24 * MIB, attrgetter("weight"))
        # A walk adds indexes and decoded column mappings to each.
        self.lineages = LRUCache[Key, RunLineage](
            48 * MIB, lambda each: 2 * sum(s.weight for s in each.structures)
        )


class Structures:
    def __init__(self, collection: Collection, cache: StructureCache) -> None:
        self._collection = collection
        self._cache = cache
        self._stored = LRUCache[tuple[int, Key], bool](50_000)

    async def create_indexes(self) -> None:
        retiring = IndexModel("retires", partialFilterExpression={"retires": True})
        await self._collection.create_indexes([IndexModel("assets"), retiring])

    async def save(self, derived: Iterable[Derived], epoch: int) -> None:
        """Structures are deleted only between epochs, so one that was saved in this epoch is still there."""
        unsure = {
            item.structure.key: item for item in derived if not self._stored.get((epoch, item.structure.key))
        }
        await insert_absent(self._collection, [_document(item) for item in unsure.values()])
        for key, item in unsure.items():
            self._stored[epoch, key] = True
            self._keep(item.structure)

    async def load(self, keys: Iterable[Key]) -> dict[Key, EventStructure]:
        """A structure that was erased meanwhile is left out."""
        structures, missing = {}, []
        for key in set(keys):
            if structure := self._cache.structures.get(key):
                structures[key] = structure
            else:
                missing.append(key)
        for start in range(0, len(missing), _KEYS_PER_QUERY):
            wanted = {"_id": {"$in": missing[start : start + _KEYS_PER_QUERY]}}
            for document in await self._collection.find(wanted, ["body"], batch_size=_KEYS_PER_QUERY).to_list(
                None
            ):
                structures[document["_id"]] = structure = decode_structure(decompress(document["body"]))
                self._keep(structure)
        return structures

    async def lineages(
        self, structure_sets: Iterable[Iterable[Key]], known: dict[Key, EventStructure] | None = None
    ) -> dict[Key, RunLineage]:
        """The run lineage of each set, by its key. With `known` structures, none enters the cache."""
        wanted = {lineage_key(keys): keys for keys in map(sorted, structure_sets)}
        lineages = {key: lineage for key in wanted if (lineage := self._cache.lineages.get(key))}
        missing = {key: keys for key, keys in wanted.items() if key not in lineages}
        structures = known or {}
        structures = structures | await self.load(
            k for keys in missing.values() for k in keys if k not in structures
        )
        for key, keys in missing.items():
            lineages[key] = RunLineage([structures[each] for each in keys if each in structures])
            if known is None and len(lineages[key].structures) == len(keys):
                with suppress(ValueError):  # larger than the whole cache
                    self._cache.lineages[key] = lineages[key]
        return lineages

    async def naming(self, assets: Iterable[Key] | None) -> list[Key]:
        """The structures that name any of these assets; with None, all."""
        return await self._keys({} if assets is None else {"assets": {"$in": list(assets)}})

    async def with_end(self, end: str, assets: list[Key]) -> list[Key]:
        """The structures whose data flow has one of these assets among its `sources` or `targets`."""
        return await self._keys({"assets": {"$in": assets}, end: {"$in": assets}})

    async def main_assets_with_end(self, end: str, assets: list[Key]) -> list[Key]:
        match = {"assets": {"$in": assets}, end: {"$in": assets}}
        return await self._collection.distinct("subject", match, maxTimeMS=QUERY_TIMEOUT_MS)

    async def ever_retired(self) -> list[Key]:
        return await self._collection.distinct("subject", {"retires": True})

    async def delete(self, keys: list[Key], session: Session) -> None:
        await self._collection.delete_many({"_id": {"$in": keys}}, session=session)

    def _keep(self, structure: EventStructure) -> None:
        with suppress(ValueError):  # larger than the whole cache
            self._cache.structures[structure.key] = structure

    async def _keys(self, match: Document) -> list[Key]:
        cursor = self._collection.find(
            match, ["_id"], batch_size=_KEYS_PER_QUERY, max_time_ms=QUERY_TIMEOUT_MS
        )
        return [document["_id"] for document in await cursor.to_list(None)]


def _document(derived: Derived) -> Document:
    structure = derived.structure
    lineage = [edge for edge in structure.edges.values() if edge.is_data_flow]
    document: Document = {
        "_id": structure.key,
        "subject": structure.main_asset,
        "assets": sorted(structure.assets),
        "sources": sorted({edge.source for edge in lineage}),
        "targets": sorted({edge.target for edge in lineage}),
        "body": compress(derived.encoded),
    }
    if structure.main_asset is not None and structure.assets[structure.main_asset].is_retired:
        document["retires"] = True
    return document
