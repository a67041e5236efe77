"""What a fold has to announce: the differences between what it loaded and what it saved."""

from collections import defaultdict
from itertools import chain

from wakeline_lineage.changes.announcing import (
    FIRST_VERSION,
    AssetDiff,
    Cause,
    Rejection,
    RunResult,
    change_of_rejection,
    changes_of,
)
from wakeline_lineage.changes.snapshot import AssetSnapshot, Json, compare
from wakeline_lineage.rules.occurrence import Occurrence
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventAsset, EventStructure
from wakeline_schemas.changes.naming import ENTITY_TYPES, entity_id, qualified_name
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_service.fold.batch import FoldBatch
from wakeline_store.changes.log import ChangeLog, Head
from wakeline_store.slicing import in_slices

_EDGE_TYPES = ("reads", "writes")
_MOST_EDGES = 100_000
_ANNOUNCED_FACETS = ("schema", "documentation")

# Each asset's neighbours, by "upstream" and "downstream".
Sides = dict[tuple[Key, str], list[Key]]


async def announce(
    batch: FoldBatch, log: ChangeLog, head: Head, rejections: list[Rejection], results_since: int
) -> None:
    """Everything must be saved first, because a query here has to see it."""
    diffs = await ChangeDetector(batch).diffs(results_since)
    known = [diff.key for diff in diffs if diff.old is not None]
    versions = await log.versions(known, await batch.transaction.session()) if known else {}
    for diff in diffs:
        diff.version = versions.get(diff.key, FIRST_VERSION)
    announced = (
        await log.mentioned([r.event for r in rejections], await batch.transaction.session())
        if rejections
        else set()
    )
    unannounced = {rejection.event: rejection for rejection in rejections if rejection.event not in announced}
    if diffs or unannounced:
        await log.append(
            chain(
                chain.from_iterable(map(changes_of, diffs)), map(change_of_rejection, unannounced.values())
            ),
            head,
            batch.transaction,
        )
        raised = {s.key: s.version for s in diffs if s.version != versions.get(s.key, FIRST_VERSION)}
        await log.save_versions(raised, batch.transaction)


class ChangeDetector:
    def __init__(self, batch: FoldBatch) -> None:
        self._work = batch
        self._references: dict[Key, Json] = {}
        self._structures: dict[Key, EventStructure] = {}

    async def diffs(self, results_since: int) -> list[AssetDiff]:
        """Tables first, each kind by name."""
        batch = self._work
        gained, lost = self._changed_edges()
        with_edge_changes = {key for key, _ in (*gained, *lost)}
        await batch.assets.load(with_edge_changes)
        results = defaultdict(list)
        for job, result in batch.results:
            if result.ended >= results_since:
                results[job].append(result)
        before = {key: batch.assets.before(key) async for key in in_slices(batch.assets.states)}
        states = (*batch.assets.states.values(), *filter(None, before.values()))
        sources = (
            state.facets[name].structure
            for state in states
            for name in _ANNOUNCED_FACETS
            if name in state.facets
        )
        self._structures = batch.structures | await batch.generation.structures.load(
            set(sources) - batch.structures.keys()
        )

        diffs, causes = [], self._causes()
        async for key, asset in in_slices(batch.assets.states.items()):
            known = before[key]
            old, new = self._snapshot(known) if known else None, self._snapshot(asset)
            if key in results or key in with_edge_changes or old is None or _differ(old, new):
                cause = causes.get(key) or _indirect_cause(key, lost, causes)
                diff = AssetDiff(key, self._reference(key), asset.namespace, asset.name, old, new, cause)
                diff.results, diff.last_status = (
                    results.get(key, []),
                    _last_status(asset) if known else None,
                )
                diffs.append(diff)
        await self._add_edges(diffs, gained, lost)
        return sorted(
            diffs, key=lambda s: (s.reference["type"] != "table", s.reference["fullyQualifiedName"])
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

    async def _add_edges(self, diffs: list[AssetDiff], gained: Sides, lost: Sides) -> None:
        batch = self._work
        stored: Sides = defaultdict(list)
        rows = []
        if known := [diff.key for diff in diffs if diff.old is not None]:
            rows = await batch.generation.relations.current_ends(
                known, _MOST_EDGES, await batch.transaction.session()
            )
            for source, target in rows:
                _add_edge(stored, source, target)
            await batch.assets.load(key for key, _ in stored)
        for diff in diffs:
            edges = gained if diff.old is None else stored
            diff.upstream = self._listed(edges, diff.key, "upstream")
            diff.downstream = self._listed(edges, diff.key, "downstream")
            if diff.old is not None:
                diff.is_truncated = len(rows) == _MOST_EDGES
                for side in ("upstream", "downstream"):
                    diff.edge_changes.of_items(
                        side, self._listed(gained, diff.key, side), self._listed(lost, diff.key, side)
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

    def _snapshot(self, asset: AssetState) -> AssetSnapshot:
        schema, documentation = (self._event_asset(asset, name) for name in _ANNOUNCED_FACETS)
        return AssetSnapshot(
            asset.is_deleted,
            schema.schema_text if schema else None,
            documentation.description if documentation else None,
            asset.owners,
            asset.tags,
        )

    def _event_asset(self, asset: AssetState, facet: str) -> EventAsset | None:
        source = asset.facets.get(facet)
        structure = self._structures.get(source.structure) if source and source.position >= 0 else None
        return structure.assets[asset.key] if structure else None

    def _causes(self) -> dict[Key, Cause]:
        """For each asset, the event that named it last in this fold."""
        causes: dict[Key, Cause] = {}
        latest: list[Occurrence] = sorted(
            self._work.latest_occurrences.values(), key=lambda occurrence: occurrence.order
        )
        for occurrence in latest:
            cause = Cause(event_of(occurrence.order), occurrence.producer)
            causes |= dict.fromkeys(self._work.structures[occurrence.structure].assets, cause)
        return causes


def _add_edge(sides: Sides, source: Key, target: Key) -> None:
    sides[source, "downstream"].append(target)
    sides[target, "upstream"].append(source)


def _indirect_cause(key: Key, lost: Sides, causes: dict[Key, Cause]) -> Cause:
    neighbours = (other for side in ("upstream", "downstream") for other in lost.get((key, side), ()))
    cause = next((causes[k] for k in neighbours if k in causes), Cause(b"", None))
    return Cause(cause.event, cause.producer, is_indirect=True)


def _differ(old: AssetSnapshot, new: AssetSnapshot) -> bool:
    return old != new and (old.is_deleted != new.is_deleted or bool(compare(old, new)))


def _last_status(job: AssetState) -> Json | None:
    run = job.latest_run
    if run is None or run.ended is None:
        return None
    return RunResult(run.run_id, run.state, run.ended, Cause(b"", None)).as_json()
