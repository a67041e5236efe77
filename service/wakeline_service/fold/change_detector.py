"""What a fold has to announce: the differences between what it loaded and what it saved."""

from collections import defaultdict
from itertools import chain

from wakeline_lineage.changes.announcing import (
    FIRST_VERSION,
    Cause,
    Rejection,
    RunResult,
    Story,
    tell,
    tell_of_rejection,
)
from wakeline_lineage.changes.snapshot import Json, Traits, compare
from wakeline_lineage.rules.occurrence import Sighting
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import Mention, Shape
from wakeline_schemas.changes.naming import ENTITY_TYPES, entity_id, qualified_name
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_service.fold.batch import Workspace
from wakeline_store.changes.log import ChangeLog, Head
from wakeline_store.slicing import in_slices

_EDGE_TYPES = ("reads", "writes")
_MOST_EDGES = 100_000
_TOLD_FACETS = ("schema", "documentation")

# Each asset's neighbours, by "upstream" and "downstream".
Sides = dict[tuple[Key, str], list[Key]]


async def announce(
    work: Workspace, log: ChangeLog, head: Head, rejections: list[Rejection], results_since: int
) -> None:
    """Everything must be saved first, because a query here has to see it."""
    stories = await _Newsroom(work).stories(results_since)
    known = [story.key for story in stories if story.old is not None]
    versions = await log.versions(known, await work.transaction.session()) if known else {}
    for story in stories:
        story.version = versions.get(story.key, FIRST_VERSION)
    told = (
        await log.mentioned([r.event for r in rejections], await work.transaction.session())
        if rejections
        else set()
    )
    untold = {rejection.event: rejection for rejection in rejections if rejection.event not in told}
    if stories or untold:
        await log.append(
            chain(chain.from_iterable(map(tell, stories)), map(tell_of_rejection, untold.values())),
            head,
            work.transaction,
        )
        raised = {s.key: s.version for s in stories if s.version != versions.get(s.key, FIRST_VERSION)}
        await log.save_versions(raised, work.transaction)


class _Newsroom:
    def __init__(self, work: Workspace) -> None:
        self._work = work
        self._references: dict[Key, Json] = {}
        self._shapes: dict[Key, Shape] = {}

    async def stories(self, results_since: int) -> list[Story]:
        """Tables first, each kind by name."""
        work = self._work
        gained, lost = self._changed_edges()
        with_edge_changes = {key for key, _ in (*gained, *lost)}
        await work.assets.load(with_edge_changes)
        results = defaultdict(list)
        for job, result in work.results:
            if result.ended >= results_since:
                results[job].append(result)
        before = {key: work.assets.before(key) async for key in in_slices(work.assets.states)}
        states = (*work.assets.states.values(), *filter(None, before.values()))
        sources = (
            state.facets[name].shape for state in states for name in _TOLD_FACETS if name in state.facets
        )
        self._shapes = work.shapes | await work.generation.shapes.load(set(sources) - work.shapes.keys())

        stories, causes = [], self._causes()
        async for key, asset in in_slices(work.assets.states.items()):
            known = before[key]
            old, new = self._traits(known) if known else None, self._traits(asset)
            if key in results or key in with_edge_changes or old is None or _differ(old, new):
                cause = causes.get(key) or _indirect_cause(key, lost, causes)
                story = Story(key, self._reference(key), asset.namespace, asset.name, old, new, cause)
                story.results, story.last_status = (
                    results.get(key, []),
                    _last_status(asset) if known else None,
                )
                stories.append(story)
        await self._add_edges(stories, gained, lost)
        return sorted(
            stories, key=lambda s: (s.reference["type"] != "table", s.reference["fullyQualifiedName"])
        )

    def _changed_edges(self) -> tuple[Sides, Sides]:
        gained: Sides = defaultdict(list)
        lost: Sides = defaultdict(list)
        for key, relation in self._work.relations.states.items():
            if relation.type in _EDGE_TYPES and relation.is_current != self._work.relations.was(
                key, "current"
            ):
                _add_edge(gained if relation.is_current else lost, relation.source, relation.target)
        return gained, lost

    async def _add_edges(self, stories: list[Story], gained: Sides, lost: Sides) -> None:
        work = self._work
        stored: Sides = defaultdict(list)
        rows = []
        if known := [story.key for story in stories if story.old is not None]:
            match = {
                "$or": [{"from": {"$in": known}}, {"to": {"$in": known}}],
                "current": True,
                "type": {"$in": _EDGE_TYPES},
            }
            cursor = work.generation.relations.find(
                match,
                {"_id": False, "from": True, "to": True},
                limit=_MOST_EDGES,
                batch_size=_MOST_EDGES,
                session=await work.transaction.session(),
            )
            rows = await cursor.to_list(None)
            for row in rows:
                _add_edge(stored, row["from"], row["to"])
            await work.assets.load(key for key, _ in stored)
        for story in stories:
            edges = gained if story.old is None else stored
            story.upstream = self._listed(edges, story.key, "upstream")
            story.downstream = self._listed(edges, story.key, "downstream")
            if story.old is not None:
                story.is_truncated = len(rows) == _MOST_EDGES
                for side in ("upstream", "downstream"):
                    story.edge_changes.of_items(
                        side, self._listed(gained, story.key, side), self._listed(lost, story.key, side)
                    )

    def _listed(self, sides: Sides, key: Key, side: str) -> list[Json]:
        references = [
            self._reference(other)
            for other in sides.get((key, side), ())
            if other in self._work.assets.states
        ]
        return sorted(references, key=lambda reference: reference["fullyQualifiedName"])

    def _reference(self, key: Key) -> Json:
        if key not in self._references:
            asset = self._work.assets.states[key]
            entity_type, name = ENTITY_TYPES[asset.type], qualified_name(asset.namespace, asset.name)
            self._references[key] = {
                "id": entity_id(entity_type, name),
                "type": entity_type,
                "fullyQualifiedName": name,
            }
        return self._references[key]

    def _traits(self, asset: AssetState) -> Traits:
        schema, documentation = (self._mention(asset, name) for name in _TOLD_FACETS)
        return Traits(
            asset.is_deleted,
            schema.schema_text if schema else None,
            documentation.description if documentation else None,
            asset.owners,
            asset.tags,
        )

    def _mention(self, asset: AssetState, facet: str) -> Mention | None:
        source = asset.facets.get(facet)
        shape = self._shapes.get(source.shape) if source and source.position >= 0 else None
        return shape.mentions[asset.key] if shape else None

    def _causes(self) -> dict[Key, Cause]:
        """For each asset, the event that named it last in this fold."""
        causes: dict[Key, Cause] = {}
        latest: list[Sighting] = sorted(
            self._work.latest_sightings.values(), key=lambda sighting: sighting.stamp
        )
        for sighting in latest:
            cause = Cause(event_of(sighting.stamp), sighting.producer)
            causes |= dict.fromkeys(self._work.shapes[sighting.shape].mentions, cause)
        return causes


def _add_edge(sides: Sides, source: Key, target: Key) -> None:
    sides[source, "downstream"].append(target)
    sides[target, "upstream"].append(source)


def _indirect_cause(key: Key, lost: Sides, causes: dict[Key, Cause]) -> Cause:
    neighbours = (other for side in ("upstream", "downstream") for other in lost.get((key, side), ()))
    cause = next((causes[k] for k in neighbours if k in causes), Cause(b"", None))
    return Cause(cause.event, cause.producer, is_indirect=True)


def _differ(old: Traits, new: Traits) -> bool:
    return old != new and (old.is_deleted != new.is_deleted or bool(compare(old, new)))


def _last_status(job: AssetState) -> Json | None:
    run = job.latest_run
    if run is None or run.ended is None:
        return None
    return RunResult(run.run_id, run.state, run.ended, Cause(b"", None)).as_json()
