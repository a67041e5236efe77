"""What is wrong with an asset, or upstream of it."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from wakeline_lineage.answers import messages
from wakeline_lineage.answers.causes import (
    Cause,
    alike,
    changes_count_from,
    last_code_change,
    likeliest_first,
    runs_to_compare,
)
from wakeline_lineage.answers.health import Fault
from wakeline_lineage.answers.history import in_groups
from wakeline_lineage.answers.retries import ended_at
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.ids import Key, public_id
from wakeline_schemas.queries import GraphQuery
from wakeline_schemas.times import time_of
from wakeline_service.answers import caveats
from wakeline_service.answers.health import examine
from wakeline_service.answers.held_back import held_back
from wakeline_service.answers.job_health import JobStatus, job_status
from wakeline_service.answers.recent_changes import recent_changes
from wakeline_service.answers.run_facts import facts_of
from wakeline_service.answers.writes import WrittenDataset
from wakeline_service.queries.graph import walk_graph
from wakeline_service.queries.graph_cache import CacheView
from wakeline_service.queries.graph_result import GraphResult
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window

_DEPTH = 100
_MOST_DATASETS = 2_000


@dataclass(slots=True)
class Explanation:
    causes: list[Cause]
    caveats: list[Caveat]


async def explain(
    generation: Generation, cache: CacheView, asset: AssetState, now: int, known: Window
) -> Explanation:
    graph = await _upstream(generation, cache, asset, known)
    depths = {node.asset.key: node.depth for node in graph.nodes if node.asset.type == "dataset"}
    datasets = await examine(generation, depths, now, known, due_times=False)
    job = await job_status(generation, asset, known) if asset.type == "job" else None
    since = changes_count_from(_write_times(asset, datasets, job))
    writers = {each: run.main_asset for each in datasets if (run := each.status.last_attempt)}
    changes, held, general = await asyncio.gather(
        recent_changes(generation, datasets, since, known),
        held_back(generation, {*writers.values(), asset.key}, known),
        caveats.of_the_graph(generation),
    )
    faults = [(each, fault) for each in datasets for fault in each.status.faults] + changes
    faults += [(each, fault) for each, writer in writers.items() for fault in held.get(writer, ())]
    causes = [
        Cause(each.status.shown, min(depths[key] for key in each.keys if key in depths), fault)
        for each, fault in faults
    ]
    if job:
        own = [
            *job.faults,
            *held.get(asset.key, ()),
            *await _code_changes(generation, asset, job.runs, since),
        ]
        causes += (Cause(asset, 0, fault) for fault in own)
    notes = [*caveats.of_chain([each.status for each in datasets], now), *general]
    if not known.holds(time_of(asset.first)):
        notes.append(caveats.unknown_then(asset.name))
    if graph.is_truncated or _DEPTH in depths.values() or (job and job.unlisted_faults):
        notes.append(
            Caveat(kind="truncated", message="The search reached its limit, so there may be more causes.")
        )
    if job and not job.runs:
        notes.append(Caveat(kind="noRuns", message="It has reported no run."))
    return Explanation(likeliest_first(causes, *_flow(asset, graph, datasets)), notes)


async def _upstream(
    generation: Generation, cache: CacheView, asset: AssetState, known: Window
) -> GraphResult:
    """Of datasets, so that the other inputs of a job with several outputs stay out."""
    asked = {"asset": public_id("asset", asset.key), "direction": "upstream", "view": "datasets"}
    query = GraphQuery.model_validate(asked | {"depth": _DEPTH, "maxNodes": _MOST_DATASETS})
    if known.end is not None:
        query = query.model_copy(update={"as_of": known.end - 1})
    return await walk_graph(generation, cache, query, asset.key) or GraphResult([], [], False, set())


def _write_times(asset: AssetState, datasets: list[WrittenDataset], job: JobStatus | None) -> list[int]:
    if job:
        return sorted(
            max(map(ended_at, group))
            for group in in_groups(run for run in job.runs if run.state == "COMPLETE")
        )
    return next((each.status.writes for each in datasets if asset.key in each.keys), [])


def _flow(
    asset: AssetState, graph: GraphResult, datasets: list[WrittenDataset]
) -> tuple[Key, dict[Key, set[Key]]]:
    """The start and each dataset's sources, under the names that are shown."""
    shown = {key: each.status.names[0].key for each in datasets for key in each.keys}
    sources = defaultdict[Key, set[Key]](set)
    for relation in (edge.relation for edge in graph.edges):
        if relation.source in shown and relation.target in shown:
            sources[shown[relation.target]].add(shown[relation.source])
    if asset.type == "job":
        sources[asset.key] = set(shown.values())
    return shown.get(asset.key, asset.key), sources


async def _code_changes(
    generation: Generation, job: AssetState, runs: list[Run], since: int | None
) -> list[Fault]:
    groups = runs_to_compare(alike(runs[0], runs), since) if runs else []
    facts = await facts_of(generation, (run for group in groups for run in group), ["sql"])
    if change := last_code_change(groups, {key: each.sql for key, each in facts.items()}):
        return [
            Fault("codeChange", time_of(change.run.first), change.run, messages.code_change(job.name, None))
        ]
    return []
