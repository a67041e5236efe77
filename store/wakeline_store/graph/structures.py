"""The `shapes` collection. A structure never changes, so every process may cache it."""

from collections.abc import Iterable

from pymongo import IndexModel

from wakeline_lineage.parse.deriving import Derived
from wakeline_lineage.rules.run_lineage import RunLineage, lineage_key
from wakeline_lineage.structure import EventStructure, decode_structure
from wakeline_schemas.cache import WeightedCache
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document, Session, insert_absent
from wakeline_store.mongo.encoding import compress, decompress

_KEYS_PER_QUERY = 20_000


class StructureCache:
    def __init__(self) -> None:
        self.structures: WeightedCache[Key, EventStructure] = WeightedCache(24 * MIB)
        self.lineages: WeightedCache[Key, RunLineage] = WeightedCache(48 * MIB)


class Structures:
    def __init__(self, collection: Collection, cache: StructureCache) -> None:
        self._collection = collection
        self._cache = cache
        self._stored: WeightedCache[tuple[int, Key], bool] = WeightedCache(50_000)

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
            self._stored.put((epoch, key), True)
            self._cache.structures.put(key, item.structure, item.structure.weight)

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
                self._cache.structures.put(structure.key, structure, structure.weight)
        return structures

    async def lineages(self, structure_sets: Iterable[Iterable[Key]]) -> dict[Key, RunLineage]:
        """The run lineage of each set of structures, by its lineage key."""
        lineages, missing = {}, {}
        for structure_keys in map(sorted, structure_sets):
            key = lineage_key(structure_keys)
            if lineage := self._cache.lineages.get(key):
                lineages[key] = lineage
            else:
                missing[key] = structure_keys
        structures = await self.load(key for structure_keys in missing.values() for key in structure_keys)
        for key, structure_keys in missing.items():
            lineages[key] = lineage = RunLineage(
                [structures[structure] for structure in structure_keys if structure in structures]
            )
            if len(lineage.structures) == len(structure_keys):
                # A walk adds indexes and decoded column mappings to it.
                self._cache.lineages.put(
                    key, lineage, 2 * sum(structure.weight for structure in lineage.structures)
                )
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
