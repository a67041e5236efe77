"""Adds to a source of edges an `alias` between the spellings of the same data."""

import asyncio
from collections.abc import Iterable

from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.walk.source import EdgeSource, Neighbours
from wakeline_schemas.ids import Key, relation_key
from wakeline_schemas.times import time_of
from wakeline_service.queries.current_graph import summaries_of
from wakeline_service.queries.graph_cache import CacheView
from wakeline_store.graph.assets import Spellings
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window


class SpelledGraph:
    def __init__(
        self, source: EdgeSource, generation: Generation, cache: CacheView, known: Window, avoid: set[Key]
    ) -> None:
        self.highest_limit = source.highest_limit
        self.inferred: set[Key] = set()  # the relations that it has added
        self._source = source
        self._generation = generation
        self._cache = cache
        self._known = known
        self._avoid = avoid
        self._is_on: bool | None = None

    async def around(
        self, into: list[Key], out_of: list[Key], limit: int, *, links_only: bool = False
    ) -> Neighbours:
        found, (links, is_cut) = await asyncio.gather(
            self._source.around(into, out_of, limit, links_only=links_only),
            self._links({*into, *out_of}, limit),
        )
        stated = {frozenset((link.source, link.target)) for link in found.links if link.type == "alias"}
        links = [link for link in links if frozenset((link.source, link.target)) not in stated]
        self.inferred.update(link.key for link in links)
        return Neighbours(found.lineages, [*found.links, *links], found.is_cut or is_cut)

    async def _links(self, assets: set[Key], limit: int) -> tuple[list[RelationState], bool]:
        """The earliest spelling is linked to each other one, so that n spellings do not make n² edges."""
        spellings, is_cut = await self._spellings(assets, limit)
        standards = {key for asset in assets for key in spellings[asset].standard or [asset]}
        further, is_also_cut = await self._spellings(standards - assets, limit)
        spellings |= further
        groups = [[key, *spellings[key].others] for key in standards if spellings[key].others]
        if not groups or not await self._is_linking():
            return [], False
        states = await summaries_of(self._generation, self._cache, [key for group in groups for key in group])
        links = {}
        for group in groups:
            present = sorted(
                (states[key].first, key)
                for key in group
                if key in states and key not in self._avoid and self._known.holds(time_of(states[key].first))
            )
            for _, other in present[1:]:
                if (earliest := present[0][1]) in assets or other in assets:
                    key = relation_key("alias", earliest, other)
                    links[key] = RelationState(key, "alias", earliest, other)
        return list(links.values()), is_cut or is_also_cut

    async def _spellings(self, keys: Iterable[Key], limit: int) -> tuple[dict[Key, Spellings], bool]:
        known = self._cache.known("spellings", keys)
        unknown = [key for key in keys if key not in known]
        if not unknown:
            return known, False
        read, is_cut = await self._generation.assets.spellings(unknown, limit)
        if not is_cut:
            for key, each in read.items():
                self._cache.keep("spellings", key, each, 200 + 60 * (len(each.standard) + len(each.others)))
        return known | read, is_cut

    async def _is_linking(self) -> bool:
        """Asked only by a walk that meets a second spelling."""
        if self._is_on is None:
            self._is_on = (await self._generation.naming.read())[1].link_spellings
        return self._is_on
