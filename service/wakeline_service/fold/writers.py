"""Each dataset's last writer, and the flows that keep datasets with no current writer attached."""

from collections.abc import Awaitable, Callable, Iterable

from wakeline_lineage.rules.run import Unit
from wakeline_lineage.rules.run_lineage import Flow, flow_key
from wakeline_lineage.rules.state import AssetState, Writer
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import Workspace
from wakeline_store.graph import relations, runs
from wakeline_store.graph.lineages import LiveFlow

FlowLoader = Callable[[Iterable[Iterable[Key]]], Awaitable[dict[Key, Flow]]]


async def last_writers(flows_of: FlowLoader, units: Iterable[Unit]) -> dict[Key, Writer]:
    """The best of these units for each dataset that they write."""
    best_of_flow: dict[frozenset[Key], tuple[bytes, Unit]] = {}
    for unit in units:
        if unit.tier:
            shapes, rank = frozenset(unit.shapes), unit.writer_rank()
            if shapes not in best_of_flow or rank > best_of_flow[shapes][0]:
                best_of_flow[shapes] = (rank, unit)
    flows = await flows_of(best_of_flow)
    writers: dict[Key, Writer] = {}
    for rank, unit in sorted(best_of_flow.values(), key=lambda best: best[0]):
        writer = Writer(rank, unit.key, unit.subject, sorted(unit.shapes))
        writers |= dict.fromkeys(flows[flow_key(unit.shapes)].written, writer)
    return writers


async def refresh_writers(work: Workspace) -> None:
    """The relations must be saved first, because a query here has to see them."""
    candidates = await last_writers(work.flows_of, work.units.states.values())
    written = {r.target for r in work.relations.states.values() if r.type == "writes"}
    await work.assets.load(candidates.keys() | written)
    datasets = [asset for asset in work.assets.states.values() if asset.writer or asset.key in candidates]

    demoted = []
    for dataset in datasets:
        known = dataset.writer
        untouched = known if known and known.unit not in work.touched else None
        dataset.writer = max(filter(None, (untouched, candidates.get(dataset.key))), default=None)
        if known and (dataset.writer is None or dataset.writer.rank < known.rank):
            demoted.append(dataset)
    if demoted:
        jobs = await work.generation.shapes.subjects_with_end("targets", [dataset.key for dataset in demoted])
        writers = await last_writers(
            work.flows_of, await runs.with_flow(work.generation.runs, jobs, await work.transaction.session())
        )
        for dataset in demoted:
            dataset.writer = writers.get(dataset.key)

    in_play = candidates.keys() | written | work.repaired
    await _attach(work, [dataset for dataset in datasets if dataset.attached_flow or dataset.key in in_play])


async def _attach(work: Workspace, datasets: list[AssetState]) -> None:
    has_writer = {r.target for r in work.relations.states.values() if r.type == "writes" and r.is_current}
    if unsure := [dataset.key for dataset in datasets if dataset.key not in has_writer]:
        has_writer |= await relations.currently_written(
            work.generation.relations, unsure, await work.transaction.session()
        )
    orphans = {d.key: d.writer for d in datasets if d.writer and d.key not in has_writer}
    await work.flows.load(flow_key(writer.shapes) for writer in orphans.values())
    await work.flows.load(dataset.attached_flow for dataset in datasets if dataset.attached_flow)

    live_flows = work.flows.states
    for dataset in datasets:
        if dataset.attached_flow in live_flows:
            live_flows[dataset.attached_flow].keeps.pop(dataset.key, None)
        dataset.attached_flow = None
        if writer := orphans.get(dataset.key):
            dataset.attached_flow = key = flow_key(writer.shapes)
            live = live_flows.setdefault(key, LiveFlow(key, writer.subject, writer.shapes))
            live.keeps[dataset.key] = dataset.is_deleted

    for key in [key for key, live in live_flows.items() if not live.is_current and not live.keeps]:
        del live_flows[key]
    flows = await work.flows_of(live.shapes for live in live_flows.values())
    for key, live in live_flows.items():
        live.index_ends(flows[key])
