"""Chooses the old events that today's state does not rest on."""

from collections import defaultdict
from dataclasses import dataclass, field

from wakeline_lineage.parse.placeholder import PLACEHOLDER
from wakeline_lineage.rules.current import current_runs, group_of, rule_under
from wakeline_lineage.rules.occurrence import Occurrence
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, event_of, time_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window


@dataclass(slots=True)
class Slice:
    events: list[Key] = field(default_factory=list)
    runs: int = 0


async def choose(generation: Generation, found: list[Occurrence], before: int, decided: set[Key]) -> Slice:
    structures = await generation.structures.load(occurrence.structure for occurrence in found)
    # What a job's state rests on is not known while some of its work is set aside.
    unsettled = await generation.set_aside.jobs()
    structures = {key: each for key, each in structures.items() if (each.main_asset or b"") not in unsettled}
    keys = {s: s.run_key(structures[s.structure]) for s in found if s.structure in structures}
    wanted = set(keys.values()) - decided
    runs = await generation.runs.load(wanted)
    run_ids = {run.key: run.run_id for run in runs.values() if run.run_id}
    decided.update(run_ids)

    # A run is decided once and whole, whichever slices its events fall in.
    events: dict[Key, list[Occurrence]] = defaultdict(list)
    for occurrence, key in keys.items():
        if (
            key in wanted
            and key not in run_ids
            and (occurrence.run_id is None or not structures[occurrence.structure].main_asset)
        ):
            events[key].append(occurrence)
    of_runs = await generation.history.of_runs(run_ids.values(), Window(end=before))
    structures |= await generation.structures.load(occurrence.structure for occurrence in of_runs)
    for occurrence in of_runs:
        if (
            occurrence.structure in structures
            and (key := occurrence.run_key(structures[occurrence.structure])) in run_ids
        ):
            events[key].append(occurrence)

    needed_runs, needed_events = await _needed(generation, structures, list(runs.values()))
    needed_events |= await _starts_of_runs(
        generation, [each for each in keys if each.structure == PLACEHOLDER.structure.key]
    )
    result = Slice()
    for key, own in events.items():
        run = runs.get(key)
        is_old = run is None or time_of(run.last) < before
        if is_old and key not in needed_runs and needed_events.isdisjoint(s.order for s in own):
            result.events += [event_of(occurrence.order) for occurrence in own]
            result.runs += key in run_ids
        elif run is not None:
            result.events += [
                event_of(order) for order in _empty_checkpoints(run, own, structures) - needed_events
            ]
    return result


async def _starts_of_runs(generation: Generation, placeholders: list[Occurrence]) -> set[EventOrder]:
    """A run takes its start from these. They go in the pruning after the one that takes their run."""
    run_ids = {each.run_id for each in placeholders if each.run_id}
    stored = (
        {run.run_id for run in await generation.runs.with_run_ids(run_ids, limit=0)} if run_ids else set()
    )
    return {each.order for each in placeholders if each.run_id in stored}


async def _needed(
    generation: Generation, structures: dict[Key, EventStructure], runs: list[Run]
) -> tuple[set[Key], set[EventOrder]]:
    """The runs and the single events that the state of these structures' assets and relations rests on."""
    named = await generation.assets.load(
        list({key for structure in structures.values() for key in structure.assets})
    )
    permanent = {
        key for structure in structures.values() for key, a in structure.edges.items() if a.is_permanent
    }
    reporting = {key for each in structures.values() for key, edge in each.edges.items() if edge.schema}
    links = await generation.relations.load(list(permanent | reporting))
    orders = {link.last_permanent for link in links.values() if link.last_permanent}
    # A current job's next schema is compared with its last.
    orders.update(
        link.reported_schemas()[-1].order for link in links.values() if link.schemas and link.is_current
    )
    keys = await _holding_current_lineage(generation, runs, named) | await _long_last_writers(
        generation, named
    )
    for asset in named.values():
        keys.update(holder.run for holder in (asset.writer, asset.latest_run) if holder)
        orders.update(source.order for source in asset.facets.values())
        orders.update(source.order for source in asset.schema_sources())
        orders.update(source.order for source in asset.declared_schemas[-1:])
        orders.update(result.order for result in asset.tests)
        orders.update((asset.model_tagged, asset.tests_cleared))
        if asset.drop:
            # What brought it back must stay as long as the drop does.
            orders.update(order for order, _ in (asset.drop, *asset.writes) if order >= asset.drop[0])
        if asset.is_retired:
            orders.add(asset.last)
    return keys, orders


async def _holding_current_lineage(
    generation: Generation, runs: list[Run], assets: dict[Key, AssetState]
) -> set[Key]:
    """The baseline's group, and the latest run of each current lineage. The earlier ones add nothing."""
    baselines = {
        run.main_asset: asset.baseline if (asset := assets.get(run.main_asset)) else None for run in runs
    }
    current = current_runs(runs, baselines)
    rows = await generation.lineages.load({run.lineage or b"" for run in current})
    in_group = {run.key for run in current if group_of(run) == rule_under(baselines[run.main_asset]).group}
    return in_group | {row.last_run for row in rows.values()}


async def _long_last_writers(generation: Generation, assets: dict[Key, AssetState]) -> set[Key]:
    statements = await generation.lineages.long_writers(
        [key for key, asset in assets.items() if asset.has_long_writer]
    )
    runs = await generation.lineages.load({row.long_run or b"" for row in statements})
    best = {key: (asset.writer.rank, b"") for key, asset in assets.items() if asset.writer}
    for row in statements:
        if run := runs.get(row.long_run or b""):
            best[row.written[0]] = max(best.get(row.written[0], (b"", b"")), (run.rank, run.key))
    return {run for _, run in best.values()}


def _empty_checkpoints(
    run: Run, events: list[Occurrence], structures: dict[Key, EventStructure]
) -> set[EventOrder]:
    if not run.streaming or not run.streaming[1]:
        return set()
    checkpoints = {
        s.order
        for s in events
        if s.event_type not in ("START", "COMPLETE", "FAIL", "ABORT") and not structures[s.structure].level
    }
    telling = {run.first, run.last, run.streaming[0], *([run.parent.order] if run.parent else [])}
    if run.started is None and run.ending is None:
        telling.add(min((s.order for s in events if s.event_type == "RUNNING"), default=run.first))
    return checkpoints - telling
