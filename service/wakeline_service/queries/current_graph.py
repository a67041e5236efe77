"""Current lineage, from memory or else from the `flows` collection. It never reads a run."""

from collections.abc import Iterable
from typing import Any

from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_schemas.ids import Key
from wakeline_service.queries.graph_cache import Recall, Topic
from wakeline_service.queries.historical_graph import Lane, Surroundings
from wakeline_store.graph import assets, lineages, relations
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.lineages import LiveFlow
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.paging import Part, find_in_two

_FLOW_FIELDS = ["subject", "shapes", "current", "keeps"]
_RELATION_BYTES = 700


class Present:
    def __init__(self, generation: Generation, retired: set[Key], most: int, recall: Recall) -> None:
        self._generation = generation
        self._retired = retired
        self._most = most
        self._recall = recall
        self._lanes: dict[Key, Lane] = {}

    async def links_around(self, into: list[Key], out_of: list[Key]) -> Surroundings:
        links, into, out_of = self._recall_around(into, out_of, "links into", "links out of")
        if into or out_of:
            read = await relations.permanent_links(self._generation.relations, into, out_of, self._most)
            links |= self._keep_links(into, out_of, read)
        return Surroundings([], list(links.values()), len(links) >= self._most)

    async def around(self, into: list[Key], out_of: list[Key]) -> Surroundings:
        links, *no_links = self._recall_around(into, out_of, "links into", "links out of")
        live, *no_flows = self._recall_around(into, out_of, "flows into", "flows out of")
        into, out_of = (list({*first, *second}) for first, second in zip(no_links, no_flows, strict=True))
        if into or out_of:
            clauses = [{end: {"$in": keys}} for end, keys in (("targets", into), ("sources", out_of)) if keys]
            flow_rows, link_rows = await find_in_two(
                Part(self._generation.flows, {"$or": clauses}, _FLOW_FIELDS),
                Part(self._generation.relations, relations.links_match(into, out_of), relations.FIELDS),
                self._most,
            )
            links |= self._keep_links(into, out_of, [relations.from_document(row) for row in link_rows])
            live |= await self._keep_flows(into, out_of, flow_rows)
        shown = [flow for flow in live.values() if flow.subject not in self._retired]
        unseen = [flow for flow in shown if flow.key not in self._lanes]
        loaded = await self._generation.shapes.flows(flow.shapes for flow in unseen)
        for flow in unseen:
            self._lanes[flow.key] = Lane(
                loaded[flow.key], flow.is_current, None if flow.is_current else flow.keeps
            )
        is_cut = max(len(live), len(links)) >= self._most
        return Surroundings([self._lanes[flow.key] for flow in shown], list(links.values()), is_cut)

    def _recall_around(
        self, into: list[Key], out_of: list[Key], *topics: Topic
    ) -> tuple[dict[Key, Any], list[Key], list[Key]]:
        """The links or flows that are remembered, and on each side the assets of which nothing is."""
        before, after = self._recall.known(topics[0], into), self._recall.known(topics[1], out_of)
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

    async def _keep_flows(
        self, into: list[Key], out_of: list[Key], rows: list[Document]
    ) -> dict[Key, LiveFlow]:
        live = [lineages.from_document(row) for row in rows]
        if len(live) < self._most:
            loaded = await self._generation.shapes.flows(flow.shapes for flow in live)
            ends = [(f, *f.ends(loaded[f.key]), 600 + 100 * (len(f.shapes) + len(f.keeps))) for f in live]
            self._keep("flows into", into, [(flow, targets, weight) for flow, _, targets, weight in ends])
            self._keep("flows out of", out_of, [(flow, sources, weight) for flow, sources, _, weight in ends])
        return {flow.key: flow for flow in live}

    def _keep(self, topic: Topic, keys: list[Key], found: list[tuple[object, Iterable[Key], int]]) -> None:
        """Files each item, which comes with its assets and its weight, under those of `keys` that it has."""
        items: dict[Key, list[object]] = {key: [] for key in keys}
        weights = dict.fromkeys(keys, 0)
        for item, ends, weight in found if keys else ():
            for key in filter(items.__contains__, ends):
                items[key].append(item)
                weights[key] += weight
        for key in keys:
            self._recall.keep(topic, key, items[key], weights[key])


async def retired_assets(generation: Generation, recall: Recall) -> set[Key]:
    retired: set[Key] | None = recall.known("retired", [b""]).get(b"")
    if retired is None:
        retired = await assets.retired(generation.assets)
        recall.keep("retired", b"", retired, 100 * len(retired))
    return retired


async def states_of(
    generation: Generation, recall: Recall, asset_keys: Iterable[Key], relation_keys: Iterable[Key]
) -> tuple[dict[Key, AssetState], dict[Key, RelationState]]:
    """Of the assets, only their summaries."""
    asset_keys, relation_keys = set(asset_keys), set(relation_keys)
    summaries, stored = recall.known("asset", asset_keys), recall.known("relation", relation_keys)
    asset_keys, relation_keys = list(asset_keys - summaries.keys()), list(relation_keys - stored.keys())
    if asset_keys or relation_keys:
        asset_rows, relation_rows = await find_in_two(
            Part(generation.assets, {"_id": {"$in": asset_keys}}, assets.SUMMARY_FIELDS),
            Part(generation.relations, {"_id": {"$in": relation_keys}}, relations.FIELDS),
            len(asset_keys) + len(relation_keys) + 1,
        )
        for asset in map(assets.from_document, asset_rows):
            summaries[asset.key] = asset
            texts = (asset.namespace, asset.name, *(text or "" for owner in asset.owners for text in owner))
            recall.keep("asset", asset.key, asset, 1_200 + sum(100 + len(text) for text in texts))
        for relation in map(relations.from_document, relation_rows):
            stored[relation.key] = relation
            recall.keep("relation", relation.key, relation, _RELATION_BYTES + 100 * len(relation.holders))
    return summaries, stored
