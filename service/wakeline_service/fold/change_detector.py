"""What a fold has to announce: the differences between what it loaded and what it saved."""

from collections import defaultdict
from typing import Literal

from msgspec.structs import replace

from wakeline_lineage.changes.announcing import (
    FIRST_VERSION,
    MOST_NEIGHBOURS,
    SIDES,
    AssetDiff,
    Cause,
    Name,
    Rejection,
    RunResult,
    announcements_of,
    change_of_rejection,
)
from wakeline_lineage.changes.snapshot import AssetSnapshot, compare
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.changes.naming import qualified_name
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import Budget, FoldBatch
from wakeline_service.fold.schema_changes import SchemaChanges
from wakeline_store.changes.log import ChangeLog
from wakeline_store.slicing import in_slices

_EDGE_TYPES = ("reads", "writes")
_MOST_EDGES = 100_000
_ANNOUNCED_FACETS = ("documentation", "tags")
_END_AT: dict[str, Literal["from", "to"]] = {"upstream": "to", "downstream": "from"}

# Each asset's neighbours, by "upstream" and "downstream".
Sides = dict[tuple[Key, str], list[Key]]


async def announce(batch: FoldBatch, log: ChangeLog, rejections: list[Rejection], results_since: int) -> None:
    """Everything must be saved first, because a query here has to see it."""
    results = defaultdict(list)
    for job, result in batch.results:
        if result.ended >= results_since:
            results[job].append(result)
    detector = ChangeDetector(batch)
    diffs = await detector.diffs(set(results))
    if not diffs and not rejections:
        return
    known = [diff.key for diff in diffs if not diff.is_new]
    async with batch.transaction.ahead_of_writes() as session:  # the log is written last
        writer = log.writer(await log.head(session))
        versions, raised = await log.versions(known, session) if known else {}, dict[Key, int]()
        announced = await log.mentioned([each.event for each in rejections], session) if rejections else set()
    async for diff in in_slices(diffs):
        version = raised.get(diff.key) or versions.get(diff.key, FIRST_VERSION)
        planned = announcements_of(diff, detector.cause_of(diff.key), results.pop(diff.key, []), version)
        writer.add(diff, planned)
        if planned and planned[-1].version != version:
            raised[diff.key] = planned[-1].version
    for rejection in {each.event: each for each in rejections if each.event not in announced}.values():
        writer.add_rendered(change_of_rejection(rejection))
    await log.append(writer, batch.transaction)
    await log.save_versions(raised, batch.transaction)


class ChangeDetector:
    def __init__(self, batch: FoldBatch) -> None:
        self._batch = batch
        self._gained: Sides = defaultdict(list)
        self._lost: Sides = defaultdict(list)
        self._names: dict[Key, Name] = {}
        for key, relation in batch.relations.states.items():
            if relation.type in _EDGE_TYPES and relation.is_current != batch.relations.was(key, "current"):
                sides = self._gained if relation.is_current else self._lost
                sides[relation.source, "downstream"].append(relation.target)
                sides[relation.target, "upstream"].append(relation.source)

    async def diffs(self, with_results: set[Key]) -> list[AssetDiff]:
        """Tables first, each kind by name."""
        batch, certain = self._batch, with_results | {key for key, _ in (*self._gained, *self._lost)}
        schemas = SchemaChanges(batch)
        reported = await schemas.find()
        self._names = {key: (a.type, a.namespace, a.name) for key, a in batch.assets.states.items()}
        candidates = [
            (asset, before)
            async for key, asset in in_slices(batch.assets.states.items())
            if (before := batch.assets.before(key)) is None
            or key in certain
            or key in reported
            or _origins(before) != _origins(asset)
        ]
        states = (state for pair in candidates for state in pair if state)
        await batch.load_structures(key for state in states for key in _structures_of(state))
        diffs = []
        async for asset, before in in_slices(candidates):
            steps, new = schemas.steps(before, asset), self._snapshot(asset)
            for number, (old_columns, columns) in enumerate(steps):
                # The first also carries whatever else changed.
                old = (
                    replace(new if number else self._snapshot(before), schema_text=old_columns)
                    if before
                    else None
                )
                new = replace(new, schema_text=columns)
                if old is None or (asset.key in certain and not number) or _differ(old, new):
                    diff = AssetDiff(
                        asset.key, self._names[asset.key], None if old == new else old, new, old is None
                    )
                    diff.last_result = _last_result(asset) if before else None
                    diffs.append(diff)
        await self._add_neighbours(diffs)
        return sorted(diffs, key=lambda diff: (diff.name[0] != "dataset", qualified_name(*diff.name[1:])))

    def cause_of(self, key: Key) -> Cause:
        causes = self._batch.causes
        if key in causes:
            return causes[key]
        neighbours = (
            other
            for sides in (self._lost, self._gained)
            for side in SIDES
            for other in sides.get((key, side), ())
        )
        cause = next((causes[other] for other in neighbours if other in causes), Cause(b"", None))
        return Cause(cause.event, cause.producer, is_indirect=True)

    async def _add_neighbours(self, diffs: list[AssetDiff]) -> None:
        stored = await self._stored_neighbours(
            [self._batch.assets.states[diff.key] for diff in diffs if not diff.is_new]
        )
        if unnamed := {key for keys in stored.values() for key in keys} - self._names.keys():
            self._names |= await self._batch.generation.assets.names(
                unnamed, await self._batch.transaction.session()
            )
        told: set[Key] = set()
        for diff in diffs:
            diff.neighbours = self._named(self._gained if diff.is_new else stored, diff.key)
            if not diff.is_new:
                if diff.key not in told:
                    diff.gained = self._named(self._gained, diff.key)
                    diff.lost = self._named(self._lost, diff.key)
                told.add(diff.key)
                asset = self._batch.assets.states[diff.key]
                diff.is_truncated = (
                    sum(map(len, diff.neighbours.values())) < asset.upstream + asset.downstream
                )

    async def _stored_neighbours(self, assets: list[AssetState]) -> Sides:
        found: Sides = defaultdict(list)
        budget, relations = Budget(_MOST_EDGES), self._batch.generation.relations
        for side, end in _END_AT.items():
            degrees = {
                asset.key: degree
                for asset in assets
                if (degree := getattr(asset, side)) and budget.take(min(degree, MOST_NEIGHBOURS))
            }
            few = [key for key, degree in degrees.items() if degree <= MOST_NEIGHBOURS]
            for keys in filter(
                None, (few, *([key] for key, degree in degrees.items() if degree > MOST_NEIGHBOURS))
            ):
                for key, other in await relations.current_ends(
                    end, keys, MOST_NEIGHBOURS * len(keys), await self._batch.transaction.session()
                ):
                    found[key, side].append(other)
        return found

    def _named(self, sides: Sides, key: Key) -> dict[str, list[Name]]:
        return {
            side: [self._names[other] for other in sides[key, side] if other in self._names]
            for side in SIDES
            if (key, side) in sides
        }

    def _snapshot(self, asset: AssetState) -> AssetSnapshot:
        """Without its columns."""
        documentation, tags = (self._event_asset(asset, name) for name in _ANNOUNCED_FACETS)
        return AssetSnapshot(
            asset.is_deleted,
            None,
            documentation.description if documentation else None,
            asset.owners,
            asset.tags,
            [tuple(row) for row in tags.values.get("columnTags", ())] if tags else [],
        )

    def _event_asset(self, asset: AssetState, facet: str) -> EventAsset | None:
        source = asset.facets.get(facet)
        structure = self._batch.structures.get(source.structure) if source and source.position >= 0 else None
        return structure.assets[asset.key] if structure else None


def _origins(asset: AssetState) -> tuple[object, ...]:
    """While these stay the same, so does its snapshot."""
    sources = (source and source.structure for source in map(asset.facets.get, _ANNOUNCED_FACETS))
    digests = [each.digest for each in asset.schema_sources()]
    return asset.is_deleted, asset.owners, asset.tags, digests, *sources


def _structures_of(asset: AssetState) -> list[Key]:
    facets = (asset.facets[name].structure for name in _ANNOUNCED_FACETS if name in asset.facets)
    return [*facets, *(each.structure for each in asset.schema_sources())]


def _differ(old: AssetSnapshot, new: AssetSnapshot) -> bool:
    return old != new and (old.is_deleted != new.is_deleted or bool(compare(old, new)))


def _last_result(job: AssetState) -> RunResult | None:
    run = job.latest_run
    if run is None or run.ended is None:
        return None
    return RunResult(run.run_id, run.state, run.ended, Cause(b"", None))
