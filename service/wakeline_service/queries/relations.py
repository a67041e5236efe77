"""Relations with their column mappings: now, over a window, or as of a moment."""

from collections import defaultdict
from dataclasses import dataclass

from wakeline_lineage.rules.run import RunSummary
from wakeline_lineage.rules.run_lineage import merged_mappings
from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.structure import EventEdge, EventStructure, Mapping
from wakeline_schemas.ids import Key, parse_public_id
from wakeline_schemas.queries import Period, RelationQuery
from wakeline_service.queries import past, past_runs
from wakeline_service.queries.run_status import RunStatus, last_runs, statuses_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window


@dataclass(slots=True)
class Edge:
    relation: RelationState
    is_current: bool
    mappings: list[Mapping]
    is_inferred: bool = False


async def last_runs_of(
    generation: Generation, edges: list[Edge], period: Period
) -> dict[Key, tuple[RunSummary, RunStatus]]:
    """By relation, for the `writes` edges that a run has named."""
    known = past.known_by(period)
    writes = {(r.source, r.target): r.key for r in (edge.relation for edge in edges) if r.type == "writes"}
    runs = await last_runs(generation, writes, known)
    statuses = await statuses_of(generation, runs.values(), known)
    return {writes[write]: (run, statuses[run.run]) for write, run in runs.items()}


async def search(generation: Generation, query: RelationQuery) -> tuple[int, list[Edge]]:
    asset = None
    if query.asset is not None and (asset := parse_public_id("asset", query.asset)) is None:
        return 0, []
    retired = await past.retired_assets(generation, past.known_by(query))
    if query.as_of is None and not query.has_window:
        total, page = await generation.relations.search(query, asset, retired)
        return total, await _edges_now(generation, page, retired, current_mappings=query.wants_current)
    listing = await _Listing.load(generation, query, asset, retired)
    keys = sorted(
        key
        for key, edge in listing.edges.items()
        if query.type in (None, edge.type) and (listing.is_current(key) or not query.wants_current)
    )
    return len(keys), await listing.page(keys[query.offset : query.offset + query.limit], query.wants_current)


async def get(generation: Generation, key: Key, period: Period) -> Edge | None:
    """A relation that is no longer current shows all the mappings that it ever had."""
    relation = (await generation.relations.load([key])).get(key)
    if relation is None:
        return None
    retired = await past.retired_assets(generation, past.known_by(period))
    if period.as_of is None and not period.has_window:
        only_current = period.wants_current and relation.is_current
        return (await _edges_now(generation, [relation], retired, current_mappings=only_current))[0]
    listing = await _Listing.load(generation, period, relation.target, retired)
    if key not in listing.edges:
        return None
    return next(iter(await listing.page([key], period.wants_current and listing.is_current(key))), None)


def is_current_without(relation: RelationState | EventEdge, is_current: bool, retired: set[Key]) -> bool:
    return is_current and relation.source not in retired and relation.target not in retired


async def _edges_now(
    generation: Generation, page: list[RelationState], retired: set[Key], *, current_mappings: bool
) -> list[Edge]:
    targets = list({relation.target for relation in page if relation.type == "feeds"})
    structure_keys: list[Key] = []
    if targets and current_mappings:
        structure_keys = list(await generation.lineages.current_structures(targets))
    elif targets:
        structure_keys = await generation.structures.naming(each.key for each in page if each.type == "feeds")
    asserting = _by_relation(await generation.structures.load(structure_keys))
    return [
        Edge(
            r, is_current_without(r, r.is_current, retired), merged_mappings(asserting.get(r.key, ()), r.key)
        )
        for r in page
    ]


def _by_relation(structures: dict[Key, EventStructure]) -> dict[Key, list[EventStructure]]:
    asserting = defaultdict(list)
    for structure in structures.values():
        for key in structure.edges:
            asserting[key].append(structure)
    return asserting


@dataclass(slots=True)
class _Listing:
    """The relations asserted in a period, from the event rows."""

    generation: Generation
    known: Window
    retired: set[Key]
    edges: dict[Key, EventEdge]
    asserting: dict[Key, list[EventStructure]]  # up to the moment, whatever the window
    in_window: set[Key]
    current_structures: set[Key]

    @classmethod
    async def load(
        cls, generation: Generation, period: Period, asset: Key | None, retired: set[Key]
    ) -> "_Listing":
        known = past.known_by(period)
        candidates = await generation.structures.naming(None if asset is None else [asset])
        structures = await generation.structures.load(await generation.history.earliest(candidates, known))
        in_window = set(structures)
        if period.has_window:
            in_window = set(await generation.history.earliest(list(structures), past.asked_about(period)))
        edges = {
            key: edge
            for structure_key in in_window
            for key, edge in structures[structure_key].edges.items()
            if asset in (None, edge.source, edge.target)
        }
        main_assets = {
            structure.main_asset
            for structure in structures.values()
            if structure.level and structure.main_asset
        }
        current = await past_runs.current_structures(generation, main_assets, known, retired)
        return cls(generation, known, retired, edges, _by_relation(structures), in_window, current)

    def is_current(self, key: Key) -> bool:
        is_asserted = any(
            s.edges[key].is_permanent or s.key in self.current_structures for s in self.asserting[key]
        )
        return is_current_without(self.edges[key], is_asserted, self.retired)

    async def page(self, keys: list[Key], current_mappings: bool) -> list[Edge]:
        structure_keys = {structure.key for key in keys for structure in self.asserting[key]}
        seen_ranges = await self.generation.history.seen_ranges(structure_keys, self.known)
        shown = self.in_window & self.current_structures if current_mappings else self.in_window
        edges = []
        for key in keys:
            relation = RelationState.named_by(self.edges[key])
            structures = [structure for structure in self.asserting[key] if structure.key in seen_ranges]
            for structure in structures:
                relation.absorb(structure.edges[key], seen_ranges[structure.key])
            if structures:
                mappings = merged_mappings(
                    (structure for structure in structures if structure.key in shown), key
                )
                edges.append(Edge(relation, self.is_current(key), mappings))
        return edges
