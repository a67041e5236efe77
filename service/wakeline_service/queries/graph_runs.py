"""The runs that a graph shows: each job's latest, and the last one of each `writes`."""

from wakeline_lineage.rules.run import RunSummary
from wakeline_schemas.ids import Key
from wakeline_service.queries.graph_cache import CacheView
from wakeline_service.queries.graph_result import GraphResult
from wakeline_service.queries.run_status import last_runs, statuses_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window

_RUN_BYTES = 500


async def add_runs(generation: Generation, cache: CacheView, graph: GraphResult, known: Window) -> None:
    if known.end is not None:
        cache = CacheView()
    writes = {job + dataset: (job, dataset) for edge in graph.edges for job, dataset in edge.writes}
    last = cache.known_since_last_fold("last run", writes)
    if unknown := {key: pair for key, pair in writes.items() if key not in last}:
        found = await last_runs(generation, list(unknown.values()), known)
        for key, pair in unknown.items():
            last[key] = found.get(pair)
            cache.keep_until_next_fold("last run", key, last[key], _RUN_BYTES)
    for edge in graph.edges:
        edge.last_job, edge.last_run = _failed_or_latest(
            [(job, run) for job, dataset in edge.writes if (run := last[job + dataset])]
        )

    assets = (*(node.asset for node in graph.nodes), *graph.related)
    shown = (*(asset.latest_run for asset in assets), *(edge.last_run for edge in graph.edges))
    runs = {run.run: run for run in shown if run}
    graph.statuses = cache.known_since_last_fold("run status", runs)
    if unseen := [run for key, run in runs.items() if key not in graph.statuses]:
        for key, status in (await statuses_of(generation, unseen, known)).items():
            graph.statuses[key] = status
            cache.keep_until_next_fold("run status", key, status, _RUN_BYTES)


def _failed_or_latest(runs: list[tuple[Key, RunSummary]]) -> tuple[Key | None, RunSummary | None]:
    """Where an edge stands for several jobs, one's success must not hide another's failure."""
    latest = dict(sorted(runs, key=lambda each: each[1].last))
    if not latest:
        return None, None
    return max(latest.items(), key=lambda each: (each[1].state in ("FAIL", "ABORT"), each[1].last))
