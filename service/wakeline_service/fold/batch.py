"""What one fold has loaded, and how new sightings enter it."""

from collections.abc import Iterable

from wakeline_lineage.changes.announcing import Cause, RunResult
from wakeline_lineage.rules.occurrence import Sighting, Span
from wakeline_lineage.rules.run import absorb_into_units
from wakeline_lineage.rules.run_lineage import Flow, flow_key
from wakeline_lineage.rules.state import absorb_shape
from wakeline_lineage.structure import Shape
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_store.graph import assets, lineages, relations, runs
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.table import Table
from wakeline_store.mongo.transaction import Transaction
from wakeline_store.slicing import in_slices


class Workspace:
    def __init__(self, generation: Generation, transaction: Transaction) -> None:
        self.generation = generation
        self.transaction = transaction
        self.units = Table(generation.runs, transaction, runs.from_document, runs.to_document)
        self.assets = Table(generation.assets, transaction, assets.from_document, assets.to_document)
        self.relations = Table(
            generation.relations, transaction, relations.from_document, relations.to_document
        )
        self.flows = Table(generation.flows, transaction, lineages.from_document, lineages.to_document)
        self.shapes: dict[Key, Shape] = {}
        self._flows: dict[Key, Flow] = {}
        # Each touched unit with its subject. One that is missing from `units` is gone.
        self.touched: dict[Key, Key] = {}
        # For the change log: each shape's latest sighting, and the runs that ended, with their jobs.
        self.latest_sightings: dict[Key, Sighting] = {}
        self.results: list[tuple[Key, RunResult]] = []
        # After a removal: the assets that its events named, and those of them that nothing names now.
        self.repaired: set[Key] = set()
        self.gone: set[Key] = set()

    async def absorb(self, sightings: list[Sighting]) -> None:
        """The part of a fold that only ever grows: times, facets, and the units, which it saves."""
        await self.load_shapes({sighting.shape for sighting in sightings})
        # A shape is missing only if a removal ran meanwhile, and then its writer repeats the batch.
        rows = [(s, shape, s.unit_key(shape)) for s in sightings if (shape := self.shapes.get(s.shape))]
        await self.units.load(unit for _, _, unit in rows)
        for sighting, shape, unit in rows:
            run = absorb_into_units(self.units.states, unit, sighting, shape)
            if run and run.run_id and run.ending:
                cause = Cause(event_of(sighting.stamp), sighting.producer)
                self.results.append((run.subject, RunResult(run.run_id, run.state, run.ending.time, cause)))
        await self.units.save()  # the longest write, which runs beside all that follows
        self.touched = {key: unit.subject for key, unit in self.units.states.items()}
        spans: dict[Key, Span] = {}
        for sighting, shape, unit in rows:
            span = spans.get(shape.key)
            if span is None:
                span = spans[shape.key] = Span(sighting.stamp, sighting.stamp)
            span.absorb(sighting, unit)
            if sighting.stamp == span.last:
                self.latest_sightings[shape.key] = sighting
        async for key, span in in_slices(spans.items()):
            absorb_shape(self.assets.states, self.relations.states, self.shapes[key], span)

    async def flows_of(self, shape_sets: Iterable[Iterable[Key]]) -> dict[Key, Flow]:
        """At least these, by flow key. They stay out of the process's cache, which is for walks."""
        wanted = {flow_key(shapes): shapes for shapes in map(sorted, shape_sets)}
        missing = {key: shapes for key, shapes in wanted.items() if key not in self._flows}
        needed = {key for shapes in missing.values() for key in shapes}
        known = self.shapes | await self.generation.shapes.load(needed - self.shapes.keys())
        self._flows |= {
            key: Flow([known[s] for s in shapes if s in known]) for key, shapes in missing.items()
        }
        return self._flows

    def touched_in_graph(self) -> set[Key] | None:
        """The assets and relations of which a walk may now find something else. None stands for all."""
        if any(
            asset.is_retired != self.assets.was(key, "retired") for key, asset in self.assets.states.items()
        ):
            return None
        keys = {*self.assets.states, *self.relations.states}
        for live in (*self.flows.states.values(), *map(lineages.from_document, self.flows.documents())):
            keys.update(live.sources, live.targets)
        return keys

    async def load_shapes(self, keys: set[Key]) -> None:
        """Along with the assets and relations that they name."""
        shapes = await self.generation.shapes.load(keys)
        self.shapes |= shapes
        await self.assets.load(key for shape in shapes.values() for key in shape.mentions)
        await self.relations.load(key for shape in shapes.values() for key in shape.assertions)
