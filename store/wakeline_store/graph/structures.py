"""The `shapes` collection. A shape never changes, so every process may cache it."""

from collections.abc import Iterable

from pymongo import IndexModel

from wakeline_lineage.parse.deriving import Derived
from wakeline_lineage.rules.run_lineage import Flow, flow_key
from wakeline_lineage.structure import Shape, decode_shape
from wakeline_schemas.cache import WeightedCache
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document, Session, insert_absent
from wakeline_store.mongo.encoding import compress, decompress

_KEYS_PER_QUERY = 20_000


class ShapeCache:
    def __init__(self) -> None:
        self.shapes: WeightedCache[Key, Shape] = WeightedCache(24 * MIB)
        self.flows: WeightedCache[Key, Flow] = WeightedCache(48 * MIB)


class Shapes:
    def __init__(self, collection: Collection, cache: ShapeCache) -> None:
        self._collection = collection
        self._cache = cache
        self._stored: WeightedCache[tuple[int, Key], bool] = WeightedCache(50_000)

    async def create_indexes(self) -> None:
        retiring = IndexModel("retires", partialFilterExpression={"retires": True})
        await self._collection.create_indexes([IndexModel("assets"), retiring])

    async def save(self, derived: Iterable[Derived], epoch: int) -> None:
        """Shapes are deleted only between epochs, so one that was saved in this epoch is still there."""
        unsure = {item.shape.key: item for item in derived if not self._stored.get((epoch, item.shape.key))}
        await insert_absent(self._collection, [_document(item) for item in unsure.values()])
        for key, item in unsure.items():
            self._stored.put((epoch, key), True)
            self._cache.shapes.put(key, item.shape, item.shape.weight)

    async def load(self, keys: Iterable[Key]) -> dict[Key, Shape]:
        """A shape that was erased meanwhile is left out."""
        shapes, missing = {}, []
        for key in set(keys):
            if shape := self._cache.shapes.get(key):
                shapes[key] = shape
            else:
                missing.append(key)
        for start in range(0, len(missing), _KEYS_PER_QUERY):
            wanted = {"_id": {"$in": missing[start : start + _KEYS_PER_QUERY]}}
            for document in await self._collection.find(wanted, ["body"], batch_size=_KEYS_PER_QUERY).to_list(
                None
            ):
                shapes[document["_id"]] = shape = decode_shape(decompress(document["body"]))
                self._cache.shapes.put(shape.key, shape, shape.weight)
        return shapes

    async def flows(self, shape_sets: Iterable[Iterable[Key]]) -> dict[Key, Flow]:
        """The flow of each set of shapes, by its flow key."""
        flows, missing = {}, {}
        for shape_keys in map(sorted, shape_sets):
            key = flow_key(shape_keys)
            if flow := self._cache.flows.get(key):
                flows[key] = flow
            else:
                missing[key] = shape_keys
        shapes = await self.load(key for shape_keys in missing.values() for key in shape_keys)
        for key, shape_keys in missing.items():
            flows[key] = flow = Flow([shapes[shape] for shape in shape_keys if shape in shapes])
            if len(flow.shapes) == len(shape_keys):
                # A walk adds indexes and decoded column mappings to it.
                self._cache.flows.put(key, flow, 2 * sum(shape.weight for shape in flow.shapes))
        return flows

    async def naming(self, assets: Iterable[Key] | None) -> list[Key]:
        """The shapes that name any of these assets; with None, all."""
        return await self._keys({} if assets is None else {"assets": {"$in": list(assets)}})

    async def with_end(self, end: str, assets: list[Key]) -> list[Key]:
        """The shapes whose data flow has one of these assets among its `sources` or `targets`."""
        return await self._keys({"assets": {"$in": assets}, end: {"$in": assets}})

    async def subjects_with_end(self, end: str, assets: list[Key]) -> list[Key]:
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
    shape = derived.shape
    flow = [assertion for assertion in shape.assertions.values() if assertion.is_flow]
    document: Document = {
        "_id": shape.key,
        "subject": shape.subject,
        "assets": sorted(shape.mentions),
        "sources": sorted({assertion.source for assertion in flow}),
        "targets": sorted({assertion.target for assertion in flow}),
        "body": compress(derived.encoded),
    }
    if shape.subject is not None and shape.mentions[shape.subject].is_retired:
        document["retires"] = True
    return document
