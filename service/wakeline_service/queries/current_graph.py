"""Current lineage, from the cache or else from the stored run lineages. It never reads a run."""

from collections.abc import Iterable
from typing import Any

from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.walk.source import FollowedLineage, Neighbours
from wakeline_schemas.ids import Key
from wakeline_service.queries.graph_cache import CacheView, Topic
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.lineages import StoredLineage

_RELATION_BYTES = 700


class CurrentGraph:
    def __init__(self, generation: Generation, retired: set[Key], most: int, cache: CacheView) -> None:
        self._generation = generation
        self._retired = retired
        self._most = most
        self._cache = cache
        self._followed: dict[Key, FollowedLineage] = {}

    async def around(self, into: list[Key], out_of: list[Key], *, links_only: bool = False) -> Neighbours:
        links, *unknown = self._cached_around(into, out_of, "links into", "links out of")
        if links_only:
            if any(unknown):
                read = await self._generation.relations.permanent_links(unknown[0], unknown[1], self._most)
                links |= self._keep_links(unknown[0], unknown[1], read)
            return Neighbours([], list(links.values()), len(links) >= self._most)
        stored, *also_unknown = self._cached_around(into, out_of, "lineages into", "lineages out of")
        into, out_of = (list({*first, *second}) for first, second in zip(unknown, also_unknown, strict=True))
        found: list[StoredLineage] = []
        if is_read := bool(into or out_of):
            found, read = await self._generation.around(into, out_of, self._most)
            links |= self._keep_links(into, out_of, read)
            stored |= {each.key: each for each in found}
        unseen = [each for each in stored.values() if each.key not in self._followed]
        loaded = await self._generation.structures.lineages(each.structures for each in unseen)
        for each in unseen:
            orphans = None if each.is_current else each.orphan_outputs
            self._followed[each.key] = FollowedLineage(loaded[each.key], each.is_current, orphans)
        if is_read and len(found) < self._most:
            self._keep_lineages(into, out_of, found)
        shown = [self._followed[key] for key, each in stored.items() if each.main_asset not in self._retired]
        return Neighbours(shown, list(links.values()), max(len(stored), len(links)) >= self._most)

    def _cached_around(
        self, into: list[Key], out_of: list[Key], *topics: Topic
    ) -> tuple[dict[Key, Any], list[Key], list[Key]]:
        """The links or run lineages that are cached, and on each side the assets of which nothing is."""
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

    def _keep_lineages(self, into: list[Key], out_of: list[Key], found: list[StoredLineage]) -> None:
        weights = (600 + 100 * (len(each.structures) + len(each.orphan_outputs)) for each in found)
        ends = [
            (each, each.ends(self._followed[each.key].lineage), w)
            for each, w in zip(found, weights, strict=True)
        ]
        self._keep("lineages into", into, [(each, sides[1], weight) for each, sides, weight in ends])
        self._keep("lineages out of", out_of, [(each, sides[0], weight) for each, sides, weight in ends])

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
        retired = await generation.assets.retired()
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
        assets, relations = await generation.summaries(asset_keys, relation_keys)
        for asset in assets:
            summaries[asset.key] = asset
            texts = (asset.namespace, asset.name, *(text or "" for owner in asset.owners for text in owner))
            cache.keep("asset", asset.key, asset, 1_200 + sum(100 + len(text) for text in texts))
        for relation in relations:
            stored[relation.key] = relation
            cache.keep("relation", relation.key, relation, _RELATION_BYTES + 100 * len(relation.asserted_by))
    return summaries, stored


async def summaries_of(generation: Generation, cache: CacheView, keys: list[Key]) -> dict[Key, AssetState]:
    return (await states_of(generation, cache, keys, ()))[0]
