"""Relations with their column mappings: now, over a window, or as of a moment."""

from collections import defaultdict
from dataclasses import dataclass

from wakeline_lineage.rules.run_lineage import merged_mappings
from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.structure import Assertion, Mapping, Shape
from wakeline_schemas.ids import Key, parse_public_id
from wakeline_schemas.queries import Period, RelationQuery
from wakeline_service.queries import past
from wakeline_store.graph import history, relations
from wakeline_store.graph.generation import Generation


@dataclass(slots=True)
class Edge:
    relation: RelationState
    is_current: bool
    mappings: list[Mapping]
    is_inferred: bool = False


async def search(generation: Generation, query: RelationQuery) -> tuple[int, list[Edge]]:
    asset = None
    if query.asset is not None and (asset := parse_public_id("asset", query.asset)) is None:
        return 0, []
    retired = await past.retired_assets(generation, past.known_by(query))
    if query.as_of is None and not query.has_window:
        total, page = await relations.search(
            generation.relations,
            asset=asset,
            relation_type=query.type,
            current_without=retired if query.wants_current else None,
            offset=query.offset,
            limit=query.limit,
        )
        return total, await _edges_now(generation, page, retired, current_mappings=query.wants_current)
    listing = await _Listing.load(generation, query, asset, retired)
    keys = sorted(
        key
        for key, assertion in listing.assertions.items()
        if query.type in (None, assertion.type) and (listing.is_current(key) or not query.wants_current)
    )
    return len(keys), await listing.edges(
        keys[query.offset : query.offset + query.limit], query.wants_current
    )


async def get(generation: Generation, key: Key, period: Period) -> Edge | None:
    """A relation that is no longer current shows all the mappings that it ever had."""
    relation = (await relations.load(generation.relations, [key])).get(key)
    if relation is None:
        return None
    retired = await past.retired_assets(generation, past.known_by(period))
    if period.as_of is None and not period.has_window:
        only_current = period.wants_current and relation.is_current
        return (await _edges_now(generation, [relation], retired, current_mappings=only_current))[0]
    listing = await _Listing.load(generation, period, relation.target, retired)
    if key not in listing.assertions:
        return None
    return next(iter(await listing.edges([key], period.wants_current and listing.is_current(key))), None)


def is_current_without(relation: RelationState | Assertion, is_current: bool, retired: set[Key]) -> bool:
    return is_current and relation.source not in retired and relation.target not in retired


async def _edges_now(
    generation: Generation, page: list[RelationState], retired: set[Key], *, current_mappings: bool
) -> list[Edge]:
    targets = list({relation.target for relation in page if relation.type == "feeds"})
    shape_keys: list[Key] = []
    if targets and current_mappings:
        flows = await generation.flows.find(
            {"targets": {"$in": targets}, "current": True}, ["shapes"]
        ).to_list(None)
        shape_keys = [key for flow in flows for key in flow["shapes"]]
    elif targets:
        shape_keys = await generation.shapes.with_end("targets", targets)
    asserting = _by_relation(await generation.shapes.load(shape_keys))
    return [
        Edge(
            r, is_current_without(r, r.is_current, retired), merged_mappings(asserting.get(r.key, ()), r.key)
        )
        for r in page
    ]


def _by_relation(shapes: dict[Key, Shape]) -> dict[Key, list[Shape]]:
    asserting = defaultdict(list)
    for shape in shapes.values():
        for key in shape.assertions:
            asserting[key].append(shape)
    return asserting


@dataclass(slots=True)
class _Listing:
    """The relations asserted in a period, from the event rows."""

    generation: Generation
    known: history.Window
    retired: set[Key]
    assertions: dict[Key, Assertion]
    asserting: dict[Key, list[Shape]]  # up to the moment, whatever the window
    in_window: set[Key]
    current_shapes: set[Key]

    @classmethod
    async def load(
        cls, generation: Generation, period: Period, asset: Key | None, retired: set[Key]
    ) -> "_Listing":
        known = past.known_by(period)
        candidates = await generation.shapes.naming(None if asset is None else [asset])
        shapes = await generation.shapes.load(await history.edge_events(generation, candidates, known, 1))
        in_window = set(shapes)
        if period.has_window:
            in_window = set(await history.edge_events(generation, list(shapes), past.asked_about(period), 1))
        assertions = {
            key: assertion
            for shape_key in in_window
            for key, assertion in shapes[shape_key].assertions.items()
            if asset in (None, assertion.source, assertion.target)
        }
        subjects = {shape.subject for shape in shapes.values() if shape.tier and shape.subject}
        current = await past.current_shapes(generation, subjects, known, retired)
        return cls(generation, known, retired, assertions, _by_relation(shapes), in_window, current)

    def is_current(self, key: Key) -> bool:
        held = any(
            s.assertions[key].is_permanent or s.key in self.current_shapes for s in self.asserting[key]
        )
        return is_current_without(self.assertions[key], held, self.retired)

    async def edges(self, keys: list[Key], current_mappings: bool) -> list[Edge]:
        shape_keys = {shape.key for key in keys for shape in self.asserting[key]}
        spans = await history.spans_of(self.generation, shape_keys, self.known)
        shown = self.in_window & self.current_shapes if current_mappings else self.in_window
        edges = []
        for key in keys:
            relation = RelationState.named_by(self.assertions[key])
            shapes = [shape for shape in self.asserting[key] if shape.key in spans]
            for shape in shapes:
                relation.absorb(shape.assertions[key], spans[shape.key])
            if shapes:
                mappings = merged_mappings((shape for shape in shapes if shape.key in shown), key)
                edges.append(Edge(relation, self.is_current(key), mappings))
        return edges
