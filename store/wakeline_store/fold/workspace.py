"""What one fold has loaded, and how new sightings enter it."""

from wakeline_schemas.changes.announcing import Cause, RunResult
from wakeline_schemas.derive.shape import Shape
from wakeline_schemas.ids import Key
from wakeline_schemas.lineage.sighting import Sighting, Span
from wakeline_schemas.lineage.state import absorb_shape
from wakeline_schemas.lineage.unit import absorb_into_units
from wakeline_schemas.times import event_of
from wakeline_store.connection import Session
from wakeline_store.derived import assets, flows, relations, runs
from wakeline_store.derived.generation import Generation
from wakeline_store.fold.table import Table


class Workspace:
    def __init__(self, generation: Generation, session: Session) -> None:
        self.generation = generation
        self.session = session
        self.units = Table(generation.runs, session, runs.from_document, runs.to_document)
        self.assets = Table(generation.assets, session, assets.from_document, assets.to_document)
        self.relations = Table(generation.relations, session, relations.from_document, relations.to_document)
        self.flows = Table(generation.flows, session, flows.from_document, flows.to_document)
        self.shapes: dict[Key, Shape] = {}
        # Each touched unit with its subject. One that is missing from `units` is gone.
        self.touched: dict[Key, Key] = {}
        # For the change log: each shape's latest sighting, and the runs that ended, with their jobs.
        self.latest_sightings: dict[Key, Sighting] = {}
        self.results: list[tuple[Key, RunResult]] = []
        # After a removal: the assets that its events named, and those of them that nothing names now.
        self.repaired: set[Key] = set()
        self.gone: set[Key] = set()

    async def absorb(self, sightings: list[Sighting]) -> None:
        """The part of a fold that only ever grows: times, facets, and each unit's own state."""
        await self.load_shapes({sighting.shape for sighting in sightings})
        # A shape is missing only if a removal ran meanwhile, and then its writer repeats the batch.
        rows = [(s, shape, s.unit_key(shape)) for s in sightings if (shape := self.shapes.get(s.shape))]
        await self.units.load(unit for _, _, unit in rows)
        spans: dict[Key, Span] = {}
        for sighting, shape, unit in rows:
            if shape.key not in spans:
                spans[shape.key] = Span(sighting.stamp, sighting.stamp)
            spans[shape.key].absorb(sighting, unit)
            if sighting.stamp == spans[shape.key].last:
                self.latest_sightings[shape.key] = sighting
            self._absorb_into_unit(unit, sighting, shape)
        for key, span in spans.items():
            absorb_shape(self.assets.states, self.relations.states, self.shapes[key], span)
        self.touched = {key: unit.subject for key, unit in self.units.states.items()}

    def _absorb_into_unit(self, key: Key, sighting: Sighting, shape: Shape) -> None:
        units = self.units.states
        endings_had = units[key].endings_had if key in units else 0
        absorb_into_units(units, key, sighting, shape)
        if (run := units.get(key)) and run.run_id and run.ending and run.endings_had != endings_had:
            cause = Cause(event_of(sighting.stamp), sighting.producer)
            self.results.append((run.subject, RunResult(run.run_id, run.state, run.ending.time, cause)))

    async def load_shapes(self, keys: set[Key]) -> None:
        """Along with the assets and relations that they name."""
        shapes = await self.generation.shapes.load(keys)
        self.shapes |= shapes
        await self.assets.load(key for shape in shapes.values() for key in shape.mentions)
        await self.relations.load(key for shape in shapes.values() for key in shape.assertions)
