"""The part of a fold that only ever grows: times, facets and runs."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter

from msgspec.structs import replace

from wakeline_lineage.changes.announcing import Cause, RunResult
from wakeline_lineage.rules.occurrence import Occurrence, SeenRange
from wakeline_lineage.rules.run import Run, absorb_into_runs
from wakeline_lineage.rules.state import absorb_assets, absorb_edges
from wakeline_lineage.structure import EventAsset, EventEdge, EventStructure
from wakeline_schemas.times import event_of
from wakeline_service.fold.batch import Budget, FoldBatch
from wakeline_store.graph.outbox import COST_PER_ENTRY, Task
from wakeline_store.graph.run_structures import RunStructure
from wakeline_store.slicing import in_slices


@dataclass
class _Piece:
    """As much of a structure as this fold takes. Its runs wait for the last, since they refer to all."""

    structure: EventStructure
    occurrences: list[Occurrence]
    assets: Collection[EventAsset]
    edges: Collection[EventEdge]
    is_last: bool = True

    def __post_init__(self) -> None:
        self.runs = [each.run_key_under(self.structure.main_asset) for each in self.occurrences]
        self.seen = SeenRange(self.occurrences[0].order, self.occurrences[0].order)
        for each, run in zip(self.occurrences, self.runs, strict=True):
            self.seen.absorb(each, run)


async def absorb(batch: FoldBatch, occurrences: list[Occurrence]) -> None:
    pieces = await _pieces(batch, occurrences)
    await batch.assets.load(asset.key for piece in pieces for asset in piece.assets)
    await batch.assets.load(filter(None, (piece.structure.main_asset for piece in pieces)))
    await batch.relations.load(edge.key for piece in pieces for edge in piece.edges)
    last_pieces = [piece for piece in pieces if piece.is_last]
    await batch.runs.load(key for piece in last_pieces for key in piece.runs)
    # What takes MongoDB longest goes first, and is written beside all that follows.
    seen_ranges = [(piece.structure.key, piece.seen) for piece in last_pieces]
    await batch.generation.structures.widen(seen_ranges, batch.transaction)
    await _absorb_runs(batch, last_pieces)

    async for piece in in_slices(sorted(pieces, key=attrgetter("seen.last"))):
        absorb_assets(batch.assets.states, piece.assets, piece.structure.key, piece.seen)
        absorb_edges(batch.relations.states, piece.edges, piece.seen)
        named = [piece.structure.main_asset or b"", *(asset.key for asset in piece.assets)]
        batch.causes |= dict.fromkeys(named, _cause(max(piece.occurrences, key=attrgetter("order"))))
    assets = ((asset, not batch.assets.existed(key)) for key, asset in batch.assets.states.items())
    await batch.generation.namespaces.note(assets, batch.transaction)


async def _pieces(batch: FoldBatch, occurrences: list[Occurrence]) -> list[_Piece]:
    by_structure = defaultdict(list)
    for each in occurrences:
        by_structure[each.structure].append(each)
    await batch.load_structures(by_structure)
    pieces, large, budget = [], batch.take_tasks("structure"), batch.budget()
    # A structure is missing only if a removal ran meanwhile, and then its writer repeats the batch.
    for structure in filter(None, map(batch.structures.get, by_structure)):
        own = by_structure[structure.key]
        if structure.cost <= batch.share * COST_PER_ENTRY:
            pieces.append(_Piece(structure, own, structure.assets.values(), structure.edges.values()))
        else:
            large.append(
                Task("structure", structure.main_asset or b"", structure=structure.key, occurrences=own)
            )
    for task in large:
        if not budget.take(1):
            batch.tasks.append(task)
            continue
        await batch.load_structures([task.structure])
        if task.structure in batch.structures:
            pieces.append(piece := _next_piece(batch.structures[task.structure], task, budget))
            if not piece.is_last:
                batch.tasks.append(
                    replace(task, position=task.position + len(piece.assets) + len(piece.edges))
                )
    return pieces


def _next_piece(structure: EventStructure, task: Task, budget: Budget) -> _Piece:
    """Assets come first, so that no relation is ever without its ends."""
    assets_left = [structure.assets[key] for key in sorted(structure.assets)[task.position :]]
    edges_left = [
        structure.edges[key]
        for key in sorted(structure.edges)[max(0, task.position - len(structure.assets)) :]
    ]
    assets = list(takewhile(lambda asset: budget.take(asset.cost), assets_left))
    edges = list(takewhile(lambda _: budget.take(1), edges_left))
    return _Piece(
        structure,
        task.occurrences,
        assets,
        edges,
        len(assets) + len(edges) == len(assets_left) + len(edges_left),
    )


async def _absorb_runs(batch: FoldBatch, pieces: list[_Piece]) -> None:
    results = []
    async for piece in in_slices(pieces):
        for occurrence, key in zip(piece.occurrences, piece.runs, strict=True):
            run = absorb_into_runs(batch.runs.states, key, occurrence, piece.structure)
            if run and run.run_id and run.ending:
                results.append((run, RunResult(run.run_id, run.state, run.ending.time, _cause(occurrence))))
    # An ending that came in ahead of a final one was never true.
    batch.results += [
        (run.main_asset, result)
        for run, result in results
        if result.state == run.state or not (run.ending and run.ending.is_final)
    ]
    batch.touched = {key: run.main_asset for key, run in batch.runs.states.items()}
    await _list_structures(batch, [run for run in batch.runs.states.values() if run.is_long])
    await batch.runs.save()


async def _list_structures(batch: FoldBatch, long_runs: list[Run]) -> None:
    rows = [
        (run, RunStructure.of(run.key, key, seen))
        for run in long_runs
        for key, seen in run.structures.items()
    ]
    await batch.run_structures.load(row.key for _, row in rows)
    for run, row in rows:
        known = batch.run_structures.states.setdefault(row.key, row)
        if row.seen.edges and (known is row or row.seen.first < known.seen.first):
            batch.tasks.append(Task("statements", run.main_asset, run.key, row.structure))
        known.seen.first, known.seen.last = (
            min(known.seen.first, row.seen.first),
            max(known.seen.last, row.seen.last),
        )
    await batch.run_structures.save()


def _cause(occurrence: Occurrence) -> Cause:
    return Cause(event_of(occurrence.order), occurrence.producer)
