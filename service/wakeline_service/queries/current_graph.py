"""Current lineage, from memory or else from the `flows` collection. It never reads a run."""

from collections.abc import Iterable
from typing import Any

from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_schemas.ids import Key
from wakeline_service.queries.graph_cache import CacheView, Topic
from wakeline_service.queries.historical_graph import FollowedLineage, Neighbours
from wakeline_store.graph import assets as asset_documents
from wakeline_store.graph import lineages as lineage_documents
from wakeline_store.graph import relations
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.lineages import StoredLineage
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.paging import Part, find_in_two

_LINEAGE_FIELDS = ["subject", "shapes", "current", "keeps"]
_RELATION_BYTES = 700


class CurrentGraph:
    def __init__(self, generation: Generation, retired: set[Key], most: int, cache: CacheView) -> None:
        self._generation = generation
        self._retired = retired
        self._most = most
        self._cache = cache
        self._followed: dict[Key, FollowedLineage] = {}

    async def links_around(self, into: list[Key], out_of: list[Key]) -> Neighbours:
        links, into, out_of = self._cached_around(into, out_of, "links into", "links out of")
        if into or out_of:
            read = await relations.permanent_links(self._generation.relations, into, out_of, self._most)
            links |= self._keep_links(into, out_of, read)
        return Neighbours([], list(links.values()), len(links) >= self._most)

    async def around(self, into: list[Key], out_of: list[Key]) -> Neighbours:
        links, *no_links = self._cached_around(into, out_of, "links into", "links out of")
        stored_lineage, *no_lineages = self._cached_around(into, out_of, "flows into", "flows out of")
        into, out_of = (list({*first, *second}) for first, second in zip(no_links, no_lineages, strict=True))
        if into or out_of:
            clauses = [{end: {"$in": keys}} for end, keys in (("targets", into), ("sources", out_of)) if keys]
            lineage_rows, link_rows = await find_in_two(
                Part(self._generation.lineages, {"$or": clauses}, _LINEAGE_FIELDS),
                Part(self._generation.relations, relations.links_match(into, out_of), relations.FIELDS),
                self._most,
            )
            links |= self._keep_links(into, out_of, [relations.from_document(row) for row in link_rows])
            stored_lineage |= await self._keep_lineages(into, out_of, lineage_rows)
        shown = [lineage for lineage in stored_lineage.values() if lineage.main_asset not in self._retired]
        unseen = [lineage for lineage in shown if lineage.key not in self._followed]
        loaded = await self._generation.structures.lineages(lineage.structures for lineage in unseen)
        for lineage in unseen:
            self._followed[lineage.key] = FollowedLineage(
                loaded[lineage.key],
                lineage.is_current,
                None if lineage.is_current else lineage.orphan_outputs,
            )
        is_cut = max(len(stored_lineage), len(links)) >= self._most
        return Neighbours([self._followed[lineage.key] for lineage in shown], list(links.values()), is_cut)

    def _cached_around(
        self, into: list[Key], out_of: list[Key], *topics: Topic
    ) -> tuple[dict[Key, Any], list[Key], list[Key]]:
        """The links or run lineages that are remembered, and on each side the assets of which nothing is."""
        before, after = self._cache.known(topics[0], into), self._cache.known(topics[1], out_of)
        found = {item.key: item for items in (*before.values(), *after.values()) for item in items}
        return found, [key for key in into if key not in before], [key for key in out_of if key not in after]

    def _keep_links(
        self, into: list[Key], out_of: list[Key], links: list[RelationState]
    ) -> dict[Key, RelationState]:
        def ends(link: RelationState, end: Key) -> set[Key]:
            return {link.source, link.target} if link.type == "alias" else {end}

        if len(links) < self._most:
            self._keep(
                "links into", into, [(link, ends(link, link.target), _RELATION_BYTES) for link in links]
            )
            self._keep(
                "links out of", out_of, [(link, ends(link, link.source), _RELATION_BYTES) for link in links]
            )
        return {link.key: link for link in links}

    async def _keep_lineages(
        self, into: list[Key], out_of: list[Key], rows: list[Document]
    ) -> dict[Key, StoredLineage]:
        stored_lineage = [lineage_documents.from_document(row) for row in rows]
        if len(stored_lineage) < self._most:
            loaded = await self._generation.structures.lineages(
                lineage.structures for lineage in stored_lineage
            )
            ends = [
                (f, *f.ends(loaded[f.key]), 600 + 100 * (len(f.structures) + len(f.orphan_outputs)))
                for f in stored_lineage
            ]
            self._keep(
                "flows into", into, [(lineage, targets, weight) for lineage, _, targets, weight in ends]
            )
            self._keep(
                "flows out of", out_of, [(lineage, sources, weight) for lineage, sources, _, weight in ends]
            )
        return {lineage.key: lineage for lineage in stored_lineage}

    def _keep(self, topic: Topic, keys: list[Key], found: list[tuple[object, Iterable[Key], int]]) -> None:
        """Files each item, which comes with its assets and its weight, under those of `keys` that it has."""
        items: dict[Key, list[object]] = {key: [] for key in keys}
        weights = dict.fromkeys(keys, 0)
        for item, ends, weight in found if keys else ():
            for key in filter(items.__contains__, ends):
                items[key].append(item)
                weights[key] += weight
        for key in keys:
            self._cache.keep(topic, key, items[key], weights[key])


async def retired_assets(generation: Generation, cache: CacheView) -> set[Key]:
    retired: set[Key] | None = cache.known("retired", [b""]).get(b"")
    if retired is None:
        retired = await asset_documents.retired(generation.assets)
        cache.keep("retired", b"", retired, 100 * len(retired))
    return retired


async def states_of(
    generation: Generation, cache: CacheView, asset_keys: Iterable[Key], relation_keys: Iterable[Key]
) -> tuple[dict[Key, AssetState], dict[Key, RelationState]]:
    """Of the assets, only their summaries."""
    asset_keys, relation_keys = set(asset_keys), set(relation_keys)
    summaries, stored = cache.known("asset", asset_keys), cache.known("relation", relation_keys)
    asset_keys, relation_keys = list(asset_keys - summaries.keys()), list(relation_keys - stored.keys())
    if asset_keys or relation_keys:
        asset_rows, relation_rows = await find_in_two(
            Part(generation.assets, {"_id": {"$in": asset_keys}}, asset_documents.SUMMARY_FIELDS),
            Part(generation.relations, {"_id": {"$in": relation_keys}}, relations.FIELDS),
            len(asset_keys) + len(relation_keys) + 1,
        )
        for asset in map(asset_documents.from_document, asset_rows):
            summaries[asset.key] = asset
            texts = (asset.namespace, asset.name, *(text or "" for owner in asset.owners for text in owner))
            cache.keep("asset", asset.key, asset, 1_200 + sum(100 + len(text) for text in texts))
        for relation in map(relations.from_document, relation_rows):
            stored[relation.key] = relation
            cache.keep("relation", relation.key, relation, _RELATION_BYTES + 100 * len(relation.asserted_by))
    return summaries, stored
