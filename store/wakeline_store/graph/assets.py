"""The `assets` collection."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from functools import lru_cache
from typing import Any, ClassVar, Literal, NamedTuple

from pymongo import IndexModel, UpdateMany

from wakeline_lineage.answers.terms import owner_texts, plain_name, searchable, tag_texts, terms_of
from wakeline_lineage.changes.announcing import Name
from wakeline_lineage.names.spellings import standard_keys
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.health import HealthState
from wakeline_schemas.catalog import CatalogQuery
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.names import clean_name, clean_namespace
from wakeline_store.graph.collection import StateCollection
from wakeline_store.graph.namespaces import Namespaces
from wakeline_store.mongo.codec import Codec, loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document, Session
from wakeline_store.mongo.paging import Part, find_together, sparse_index
from wakeline_store.mongo.transaction import Transaction

# What a list or a graph shows.
SUMMARY_FIELDS = [
    "type",
    "namespace",
    "name",
    "first",
    "last",
    "retired",
    "temporary",
    "drop",
    "writes",
    "owners",
    "latestRun",
]

_CODEC = Codec(
    AssetState,
    key="_id",
    is_retired="retired",
    is_temporary="temporary",
    attached_lineage="attachedTo",
    writer="lastWriter",
)
_MOST_TRIGRAMS = 200
ANY_TRIGRAM = ""  # stands for the trigrams of a name that has too many
_COMPARED_TRIGRAMS = 12
_PROBED_KEYS = (50, 1_000)
_NAME_FIELDS = ["type", "namespace", "name"]
_BY_TRIGRAM = [("trigrams", 1), ("type", 1)]
_BY_NAME = [("namespace", 1), ("name", 1), ("type", 1)]
_BY_HEALTH = [("health", 1), *_BY_NAME]


class Spellings(NamedTuple):
    """Of one key, which need not be an asset's."""

    standard: list[Key]  # its standard spellings, unless it is one
    others: list[Key]  # the datasets of which it is a standard spelling


class Assets(StateCollection[AssetState]):
    INDEXES: ClassVar = [
        IndexModel(_BY_NAME),
        IndexModel("name"),
        *map(sparse_index, ("tagTerms", "owners.name", "retired", "spellings")),
        sparse_index(*(field for field, _ in _BY_HEALTH)),
        IndexModel(_BY_TRIGRAM),
        IndexModel(["backwards", "type"]),
        *(IndexModel(field, sparse=True) for field in ("columnTerms", "labelTerms")),
    ]
    # `columnTerms` is written when a schema changes, and `health` by each check.
    FIXED = ("search", "backwards", "trigrams", "spellings", "columnTerms", "health")

    def fixed_fields(self, asset: AssetState) -> Document:
        trigrams = trigrams_of(search := searchable(asset.name))
        fields = {
            "search": search,
            "backwards": plain_name(asset.name)[::-1],  # so that an index finds a name by its last parts
            "trigrams": sorted(trigrams) if len(trigrams) <= _MOST_TRIGRAMS else [ANY_TRIGRAM],
        }
        standard = standard_keys(asset.namespace, asset.name) if asset.type == "dataset" else []
        return {**fields, "spellings": standard} if standard else fields

    def to_document(self, asset: AssetState) -> Document:
        tags = [*asset.tags, *asset.column_tags]
        terms = {key for key, _ in tags} | {f"{key}={value}" for key, value in tags if value}
        special = {
            "facets": [(name, s.order, s.structure, s.position) for name, s in sorted(asset.facets.items())]
            or None,
            "owners": [{"name": name, "type": kind} for name, kind in asset.owners] or None,
            "tagTerms": terms or None,
            "labelTerms": _label_terms(asset),
        }
        return _CODEC.document(asset, special)

    def from_document(self, document: Document) -> AssetState:
        facets = {name: source for name, *source in document.get("facets", ())}
        owners = [(owner["name"], owner["type"]) for owner in document.get("owners", ())]
        return _CODEC.state(document, facets=facets, owners=owners)

    async def summaries(self, keys: Iterable[Key]) -> dict[Key, AssetState]:
        return await self.load(keys, SUMMARY_FIELDS)

    async def spellings(self, keys: list[Key], limit: int) -> tuple[dict[Key, Spellings], bool]:
        """Also whether they have more than `limit` other spellings."""
        own = Part(self.collection, {"_id": {"$in": keys}, "spellings": {"$exists": True}}, ["spellings"])
        others = Part(self.collection, {"spellings": {"$in": keys}}, ["spellings"])
        own_rows, other_rows = await find_together([own, others], limit + len(keys))
        found = {key: Spellings([], []) for key in keys}
        for row in own_rows:
            found[row["_id"]].standard.extend(row["spellings"])
        for row in other_rows:
            for key in filter(found.__contains__, row["spellings"]):
                found[key].others.append(row["_id"])
        return found, len(other_rows) == limit + len(keys)

    async def retired(self) -> set[Key]:
        return {document["_id"] for document in await self.documents({"retired": True}, projection=["_id"])}

    async def jobs_named(self, namespace: str | None, name: str | None) -> list[Key]:
        match = stored(_naming_match("job", namespace, name))
        return [document["_id"] for document in await self.documents(match, projection=["_id"])]

    async def all_names(self) -> AsyncIterator[Name]:
        async for row in self.collection.find({}, _NAME_FIELDS, batch_size=500):
            yield _name(row)

    async def names(self, keys: Iterable[Key], session: Session) -> dict[Key, Name]:
        rows = await self.documents({"_id": {"$in": list(keys)}}, projection=_NAME_FIELDS, session=session)
        return {row["_id"]: _name(row) for row in rows}

    async def save_health(self, states: dict[Key, HealthState | None], transaction: Transaction) -> None:
        """A copy of the stored states, so that a list can filter on them by an index. None removes it."""
        by_state = defaultdict(list)
        for key, state in states.items():
            by_state[state].append(key)
        updates = [
            UpdateMany({"_id": {"$in": keys}}, {"$set" if state else "$unset": {"health": state}})
            for state, keys in by_state.items()
        ]
        if updates:
            await transaction.write(lambda session: self.collection.bulk_write(updates, session=session))

    async def search(self, query: CatalogQuery, namespaces: Namespaces) -> tuple[int, list[AssetState]]:
        match = _naming_match(query.type, query.namespace, query.name)
        options: Document = {}
        if query.tag is not None:
            match["tagTerms"] = {"$in": tag_spellings(query.tag)}
        if query.owner is not None:
            match["owners.name"] = query.owner
        if query.ids is not None:
            match["_id"] = {"$in": query.ids}
        if query.health is not None:
            match["health"] = query.health
        if query.q is not None:
            text = searchable(query.q)
            if "name" not in match and (rarest := await self.rarest_trigram(text)):
                match["trigrams"], options["hint"] = {"$in": [rarest, ANY_TRIGRAM]}, _BY_TRIGRAM
            match["search"] = containing(text)
        if match.keys() <= {"type", "namespace"}:
            options |= {
                "hint": _BY_NAME,
                "total": await namespaces.count_assets(query.type, match.get("namespace")),
            }
        elif match.keys() <= {"type", "namespace", "health"}:
            options["hint"] = _BY_HEALTH
        fields = SUMMARY_FIELDS + (["tags", "columnTags"] if query.details or query.health else [])
        return await self._page(match, _BY_NAME, query, projection=fields, **options)

    async def rarest_trigram(self, text: str) -> str | None:
        """Every name with the text has it. None for a text that is too short."""
        trigrams = sorted(trigrams_of(text))
        compared = trigrams[:: 1 + len(trigrams) // _COMPARED_TRIGRAMS]
        for limit in _PROBED_KEYS if compared else ():
            counts = await self._count_each(compared, limit)
            if min(counts) < limit:
                break
        return min(zip(counts, compared, strict=True))[1] if compared else None

    async def _count_each(self, trigrams: list[str], limit: int) -> list[int]:
        first, *others = (
            [{"$match": {"trigrams": each}}, {"$limit": limit}, {"$group": {"_id": at, "n": {"$sum": 1}}}]
            for at, each in enumerate(trigrams)
        )
        unions = [{"$unionWith": {"coll": self.collection.name, "pipeline": each}} for each in others]
        stages: list[Any] = [*first, *unions]
        cursor = self.collection.aggregate(stages, maxTimeMS=QUERY_TIMEOUT_MS)
        counts = {row["_id"]: row["n"] for row in await cursor.to_list(None)}
        return [counts.get(at, 0) for at in range(len(trigrams))]


def _naming_match(asset_type: str | None, namespace: str | None, name: str | None) -> Document:
    """Names are cleaned as they were on the way in, so that a producer's own spelling finds its asset."""
    match = {
        "type": asset_type,
        "namespace": namespace and clean_namespace(namespace),
        "name": name and clean_name(name),
    }
    return {field: value for field, value in match.items() if value is not None}


def column_term_fields(terms: dict[Key, list[str]]) -> dict[Key, Document]:
    return {key: {"columnTerms": each or None} for key, each in terms.items()}


def containing(text: str) -> Document:
    return {"$regex": re.escape(text).replace("\0", r"\x00")}


def label_prefix(asset_type: AssetType, label: Literal["tag", "owner"]) -> str:
    return asset_type[0] + label[0]


def _label_terms(asset: AssetState) -> list[str] | None:
    if not (asset.tags or asset.column_tags or asset.owners):
        return None
    return _terms_of_labels(asset.type, tuple(tag_texts(asset)), tuple(owner_texts(asset)))


@lru_cache(maxsize=256)
def _terms_of_labels(asset_type: AssetType, tags: tuple[str, ...], owners: tuple[str, ...]) -> list[str]:
    """Every fold asks for them again, and many assets share them."""
    return [
        *(label_prefix(asset_type, "tag") + term for term in terms_of(tags)),
        *(label_prefix(asset_type, "owner") + term for term in terms_of(owners)),
    ]


def tag_spellings(tag: str) -> set[str]:
    """`key:value` and `key.value` are as common as `key=value`."""
    return {tag, tag.replace(":", "=", 1), tag.replace(".", "=", 1)}


def trigrams_of(text: str) -> set[str]:
    return {text[start : start + 3] for start in range(len(text) - 2)}


def _name(row: Document) -> Name:
    return row["type"], loaded(row["namespace"], str), loaded(row["name"], str)
