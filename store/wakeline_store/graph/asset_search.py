"""Finds assets by what someone types. Each way to match is a bounded read of one index of `assets`."""

import asyncio
import sys
from typing import NamedTuple

from wakeline_lineage.answers.terms import NAME_SEPARATORS, TOO_MANY, plain_name, searchable, term_of
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.search import Matched
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.masking import clean_namespace
from wakeline_store.graph.assets import (
    ANY_TRIGRAM,
    SUMMARY_FIELDS,
    containing,
    label_prefix,
    tag_spellings,
    trigrams_of,
)
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document
from wakeline_store.mongo.paging import MAX_SKIP, Part, find_together, together

_NEAR_TRIGRAMS = 16
_NEAR_ROWS = 60
_MOST_TOO_WIDE = 100


class Hit(NamedTuple):
    rank: int  # of the way in which it matched
    matched: Matched
    key: Key
    name: str
    spellings: list[Key]  # its standard ones, unless it is one


class AssetSearch:
    def __init__(self, generation: Generation) -> None:
        self._assets = generation.assets
        self._collection = generation.assets.collection
        self._namespaces = generation.namespaces.collection

    async def hits(self, text: str, asset_type: AssetType | None, most: int) -> list[Hit]:
        """Best first, each asset once. A larger `most` only adds to the end."""
        most = min(most, MAX_SKIP)
        ways = await self._ways(text, _types(asset_type))
        stages = together([Part(self._collection, match, ["name", "spellings"]) for _, match in ways], most)
        found: dict[Key, Hit] = {}
        # The server runs the parts one after another, and only as far as the cursor is read.
        size = min(most + 20, 20_000)
        async with self._collection.aggregate(stages, batchSize=size, maxTimeMS=QUERY_TIMEOUT_MS) as cursor:
            while len(found) < most and (rows := await cursor.to_list(size)):
                for row in rows:
                    if row["_id"] not in found:
                        rank, name = row["part"], loaded(row["name"], str)
                        found[row["_id"]] = Hit(
                            rank, ways[rank][0], row["_id"], name, row.get("spellings", [])
                        )
        return list(found.values())[:most]

    async def too_wide(self) -> list[AssetState]:
        """Some of the datasets of which not every column can be found."""
        match = {"columnTerms": TOO_MANY}
        rows = await self._assets.documents(match, projection=SUMMARY_FIELDS, limit=_MOST_TOO_WIDE)
        return [*map(self._assets.from_document, rows)]

    async def named(
        self, text: str, asset_type: AssetType | None, namespace: str | None, limit: int
    ) -> list[AssetState]:
        """Those of the first kind that has any: this very name, in another case, as a name's last parts.

        In each, datasets come before jobs, since a model's job often has the name of its table.
        """
        within = {"namespace": stored(clean_namespace(namespace))} if namespace else {}
        kinds: list[Document] = [{"name": stored(text)}, _named(text), _ending(text)]
        parts = [
            Part(self._collection, each | within | {"type": kind}, SUMMARY_FIELDS)
            for each in kinds
            for kind in _types(asset_type)
        ]
        rows = next(filter(None, await find_together(parts, limit)), list[Document]())
        return [*map(self._assets.from_document, rows)]

    async def alike(self, text: str) -> list[AssetState]:
        """Some names that share three letters with the text, and those that end most like it."""
        trigrams, backwards = sorted(trigrams_of(searchable(text))), plain_name(text)[::-1]
        ways: list[tuple[Document, Document | None]] = [
            ({"backwards": {"$gte": backwards}}, {"backwards": 1}),
            ({"backwards": {"$lt": backwards}}, {"backwards": -1}),
            *(({"trigrams": each}, None) for each in trigrams[:: 1 + len(trigrams) // _NEAR_TRIGRAMS]),
        ]
        fields = ["type", "namespace", "name"]
        parts = [Part(self._collection, match, fields, order) for match, order in ways]
        rows = {row["_id"]: row for part in await find_together(parts, _NEAR_ROWS) for row in part}
        return [*map(self._assets.from_document, rows.values())]

    async def _ways(self, text: str, types: list[AssetType]) -> list[tuple[Matched, Document]]:
        ways: list[tuple[Matched, Document]] = [
            ("name", match | {"type": kind}) for match in (_named(text), _ending(text)) for kind in types
        ]
        in_name: Document = {"search": containing(searchable(text))}
        in_namespace = containing(text.encode(errors="replace").decode()) | {"$options": "i"}
        rarest, counts = await asyncio.gather(
            self._assets.rarest_trigram(searchable(text)),
            self._namespaces.find({"_id": in_namespace}, max_time_ms=QUERY_TIMEOUT_MS).to_list(None),
        )
        if rarest:
            in_name["trigrams"] = {"$in": [rarest, ANY_TRIGRAM]}
        term = term_of(text)
        tags = tag_spellings(term)
        for kind in types:
            ways.append(("name", in_name | {"type": kind}))
            if kind == "dataset":
                ways.append(("column", with_term("columnTerms", term)))
            ways += [("tag", with_term("labelTerms", label_prefix(kind, "tag") + t)) for t in sorted(tags)]
            ways.append(("owner", with_term("labelTerms", label_prefix(kind, "owner") + term)))
            if namespaces := [row["_id"] for row in counts if row[kind]]:
                ways.append(("namespace", {"namespace": {"$in": namespaces}, "type": kind}))
        return ways


def _types(asset_type: AssetType | None) -> list[AssetType]:
    return [asset_type] if asset_type else ["dataset", "job"]


def _named(text: str) -> Document:
    return {"backwards": plain_name(text)[::-1]}


def _ending(text: str) -> Document:
    backwards = plain_name(text)[::-1]
    return {"$or": [{"backwards": _beginning(backwards + each)} for each in NAME_SEPARATORS]}


def with_term(field: str, start: str) -> Document:
    return {field: {"$elemMatch": _beginning(start)}}


def _beginning(start: str) -> Document:
    return {"$gte": start, "$lt": start + chr(sys.maxunicode)}
