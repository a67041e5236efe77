"""Current lineage, from the cache or else from the stored run lineages. It never reads a run."""

from collections.abc import Iterable
from typing import Any

from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.rules.stored_lineage import StoredLineage
from wakeline_lineage.walk.source import FollowedLineage, Neighbours
from wakeline_schemas.ids import Key
from wakeline_service.queries.graph_cache import CacheView, Topic
from wakeline_service.queries.long_runs import LongRuns
from wakeline_store.graph.generation import Generation

_RELATION_BYTES = 700


class CurrentGraph:
    def __init__(
        self,
        generation: Generation,
        retired: set[Key],
        highest_limit: int,
        cache: CacheView,
        *,
        shows_jobs: bool,
    ) -> None:
        self.highest_limit = highest_limit
        self._generation = generation
        self._retired = retired
        self._cache = cache
        self._shows_jobs = shows_jobs
        self._followed: dict[Key, FollowedLineage] = {}
        self._long_runs = LongRuns(generation, None)

    async def around(
        self, into: list[Key], out_of: list[Key], limit: int, *, links_only: bool = False
    ) -> Neighbours:
        if links_only:
            return Neighbours([], await self._aliases([*into, *out_of]))
        links, *unknown = self._cached_around(into, out_of, "links into", "links out of")
        stored, *also_unknown = self._cached_around(into, out_of, "lineages into", "lineages out of")
        unknown = [list({*first, *second}) for first, second in zip(unknown, also_unknown, strict=True)]
        is_cut = False
        if any(unknown):
            found, read, is_cut = await self._generation.around(unknown[0], unknown[1], limit)
            links |= {link.key: link for link in read}
            stored |= {each.key: each for each in found}
            if not is_cut:
                self._keep_around(unknown[0], unknown[1], found, read)
        rows = [row for row in stored.values() if row.main_asset not in self._retired]
        is_cut |= await self._follow(rows, into, out_of, limit)
        followed = [self._followed[key] for key in dict.fromkeys(row.long_run or row.key for row in rows)]
        return Neighbours(followed, list(links.values()), is_cut)

    async def _follow(
        self, rows: list[StoredLineage], into: list[Key], out_of: list[Key], limit: int
    ) -> bool:
        """True if the limit cut a long run short."""
        unseen = [row for row in rows if not row.long_run and row.key not in self._followed]
        loaded = await self._generation.structures.lineages({row.key: row.structures for row in unseen})
        for row in unseen:
            self._followed[row.key] = FollowedLineage(
                loaded[row.key], row.is_current, None if row.is_current else row.orphan_outputs
            )
        long_runs = {row.long_run: row.is_current for row in rows if row.long_run}
        for key, is_current in long_runs.items():
            orphans = None if is_current else self._long_runs.orphan_outputs[key]
            self._followed.setdefault(
                key, FollowedLineage(self._long_runs.lineages[key], is_current, orphans)
            )
        is_cut, is_cut_beyond = await self._long_runs.load_at(
            list(long_runs), into, out_of, limit, only_open=True
        )
        # A walk that shows jobs comes to a current run's other side in a step of its own.
        return is_cut or (is_cut_beyond and not (self._shows_jobs and all(long_runs.values())))

    async def _aliases(self, assets: list[Key]) -> list[RelationState]:
        known = self._cache.known("aliases", assets)
        unknown = [key for key in assets if key not in known]
        read = await self._generation.relations.aliases(unknown) if unknown else []
        self._keep("aliases", unknown, [(link, (link.source, link.target), _RELATION_BYTES) for link in read])
        return list({link.key: link for links in (read, *known.values()) for link in links}.values())

    def _cached_around(
        self, into: list[Key], out_of: list[Key], *topics: Topic
    ) -> tuple[dict[Key, Any], list[Key], list[Key]]:
        """The links or run lineages that are cached, and on each side the assets of which nothing is."""
        before, after = self._cache.known(topics[0], into), self._cache.known(topics[1], out_of)
        found = {item.key: item for items in (*before.values(), *after.values()) for item in items}
        return found, [key for key in into if key not in before], [key for key in out_of if key not in after]

    def _keep_around(
        self, into: list[Key], out_of: list[Key], rows: list[StoredLineage], links: list[RelationState]
    ) -> None:
        def ends(link: RelationState, end: Key) -> set[Key]:
            return {link.source, link.target} if link.type == "alias" else {end}

        self._keep("links into", into, [(link, ends(link, link.target), _RELATION_BYTES) for link in links])
        self._keep(
            "links out of", out_of, [(link, ends(link, link.source), _RELATION_BYTES) for link in links]
        )
        weights = [
            800 + 60 * sum(map(len, (row.structures, row.sources, row.targets, row.written))) for row in rows
        ]
        self._keep(
            "lineages into",
            into,
            [(row, row.ends()[1], weight) for row, weight in zip(rows, weights, strict=True)],
        )
        self._keep(
            "lineages out of",
            out_of,
            [(row, row.ends()[0], weight) for row, weight in zip(rows, weights, strict=True)],
        )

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
            cache.keep("relation", relation.key, relation, _RELATION_BYTES)
    return summaries, stored


async def summaries_of(generation: Generation, cache: CacheView, keys: list[Key]) -> dict[Key, AssetState]:
    return (await states_of(generation, cache, keys, ()))[0]
