"""The drops in volume and the changes of schema and SQL that many datasets have lately had."""

import asyncio
from collections.abc import Iterable
from itertools import chain

from wakeline_lineage.answers import messages
from wakeline_lineage.answers.causes import (
    alike,
    is_usual_beside,
    last_code_change,
    runs_to_compare,
    usual_rows_above,
)
from wakeline_lineage.answers.health import Fault
from wakeline_lineage.answers.history import in_groups
from wakeline_lineage.answers.retries import ended_at
from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of
from wakeline_service.answers.health import jobs_and_errors, runs_of_events
from wakeline_service.answers.run_facts import RunFacts, facts_of
from wakeline_service.answers.writes import WrittenDataset
from wakeline_service.queries.schema_history import schema_history
from wakeline_store.graph.changed_schemas import with_several_schemas
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.recent_runs import RecentRuns
from wakeline_store.mongo.window import Window

_COMPARED_WRITES = 8
_MAJORITY = _COMPARED_WRITES // 2  # of the writes before the last
_SHOWN_WRITES = 30

Faults = list[tuple[WrittenDataset, Fault]]


async def recent_changes(
    generation: Generation, datasets: list[WrittenDataset], since: int | None, known: Window
) -> Faults:
    """Changes count after `since`. A drop counts while it is the last write."""
    of_runs, of_schemas = await asyncio.gather(
        _in_runs(generation, datasets, since, known), _in_schemas(generation, datasets, since, known)
    )
    return of_runs + of_schemas


async def recent_rows(
    generation: Generation, dataset: WrittenDataset, known: Window
) -> tuple[list[tuple[int, int]], Fault | None]:
    """The time and row count of the recent writes that gave one, newest first, and a drop in the last."""
    runs = (await _last_completed(generation, {dataset}, known, _SHOWN_WRITES))[dataset]
    facts = await facts_of(generation, runs, ["rows"])
    counts = ((ended_at(run), _rows_written(dataset, facts[run.key])) for run in runs)
    drop = _volume_drop(dataset, runs[0], alike(runs[0], runs[1:_COMPARED_WRITES]), facts) if runs else None
    return [(at, count) for at, count in counts if count is not None], drop


async def _last_completed(
    generation: Generation, datasets: set[WrittenDataset], known: Window, limit: int
) -> dict[WrittenDataset, list[Run]]:
    spans = {each: each.span(known.end, limit) for each in datasets if each.recent}
    starts = {span: each.recent[-limit:][0].order for each, span in spans.items()}
    found = await RecentRuns(generation).completed_from(starts)
    return {each: found[spans[each]] if each in spans else [] for each in datasets}


def _volume_drop(
    dataset: WrittenDataset, last: Run, earlier: list[Run], facts: dict[Key, RunFacts]
) -> Fault | None:
    rows, *counts = (_rows_written(dataset, facts[run.key]) for run in (last, *earlier))
    if rows is None or not (usual := usual_rows_above(rows, [each for each in counts if each is not None])):
        return None
    message = messages.volume_drop(dataset.status.names[0].name, rows, usual)
    return Fault("volumeDrop", ended_at(last), last, message)


def _rows_written(dataset: WrittenDataset, facts: RunFacts) -> int | None:
    return next((facts.row_counts[key] for key in dataset.keys if key in facts.row_counts), None)


async def _in_runs(
    generation: Generation, datasets: list[WrittenDataset], since: int | None, known: Window
) -> Faults:
    lasts = {each: run for each in datasets if (run := each.status.last_write)}
    facts = await facts_of(generation, lasts.values(), ["rows", "sql"])
    counted = [each for each, run in lasts.items() if _rows_written(each, facts[run.key]) is not None]
    coded = [each for each, run in lasts.items() if facts[run.key].sql]
    recent = await _last_completed(generation, {*counted, *coded}, known, _COMPARED_WRITES)
    earlier = {
        each: [run for run in alike(lasts[each], recent[each]) if run.key != lasts[each].key]
        for each in counted
    }
    compared = await _compared_for_code(generation, {each: recent[each] for each in coded}, since)

    async def read(lists: Iterable[list[Run]]) -> None:
        unread = [run for runs in lists for run in runs if run.key not in facts]
        facts.update(await facts_of(generation, unread, ["rows", "sql"]))

    def may_have_dropped(dataset: WrittenDataset) -> bool:
        runs = (lasts[dataset], *earlier[dataset][:_MAJORITY])
        rows, *counts = (_rows_written(dataset, facts[run.key]) for run in runs)
        return not all(is_usual_beside(rows, count) for count in counts)

    await read(chain((runs[:_MAJORITY] for runs in earlier.values()), *compared.values()))
    suspects = list(filter(may_have_dropped, earlier))
    await read(earlier[each] for each in suspects)
    faults = [
        (each, drop) for each in suspects if (drop := _volume_drop(each, lasts[each], earlier[each], facts))
    ]
    sql_of = {key: each.sql for key, each in facts.items()}
    changed = {
        each: change.run for each, groups in compared.items() if (change := last_code_change(groups, sql_of))
    }
    told = await jobs_and_errors(generation, list(changed.values()))
    for dataset, run in changed.items():
        message = messages.code_change(told[run.key][0], dataset.status.names[0].name)
        faults.append((dataset, Fault("codeChange", time_of(run.first), run, message)))
    return faults


async def _compared_for_code(
    generation: Generation, recent: dict[WrittenDataset, list[Run]], since: int | None
) -> dict[WrittenDataset, list[list[Run]]]:
    """A dataset that is written often is also compared with its writes just before `since`."""
    cut = {each for each, runs in recent.items() if len(runs) == _COMPARED_WRITES}
    # The limit may have cut the oldest pipeline run in two.
    whole = {
        each: [run for group in in_groups(runs)[each in cut :] for run in group]
        for each, runs in recent.items()
    }
    frequent = [
        each for each in cut if since is not None and all(ended_at(run) > since for run in whole[each])
    ]
    spans = {each: each.span((since or 0) + 1, _COMPARED_WRITES) for each in frequent}
    before = await RecentRuns(generation).completed(spans.values())
    for dataset, span in spans.items():
        groups = in_groups(before[span])[len(before[span]) == _COMPARED_WRITES :]
        whole[dataset] += groups[-1] if groups else []
    return {
        each: runs_to_compare(alike(attempt, [*runs, attempt]), since)
        for each, runs in whole.items()
        if (attempt := each.status.last_attempt)
    }


async def _in_schemas(
    generation: Generation, datasets: list[WrittenDataset], since: int | None, known: Window
) -> Faults:
    suspects = await _with_new_schema(generation, datasets, since)
    histories = await asyncio.gather(*(schema_history(generation, *each.keys) for each in suspects))
    window, changes = Window(None if since is None else since + 1, known.end), []
    for dataset, versions in zip(suspects, histories, strict=True):
        within = (each for each in (versions or [])[1:] if window.holds(time_of(each.first)))
        changes += [(dataset, each) for each in within if each.removed or each.retyped or each.added]
    runs = await runs_of_events(generation, (version.first for _, version in changes), known)
    faults: Faults = []
    for dataset, version in changes:
        retyped = [name for name, _, _ in version.retyped]
        message = messages.schema_change(
            dataset.status.names[0].name, version.removed, retyped, version.added
        )
        faults.append(
            (dataset, Fault("schemaChange", time_of(version.first), runs.get(version.first), message))
        )
    return faults


async def _with_new_schema(
    generation: Generation, datasets: list[WrittenDataset], since: int | None
) -> list[WrittenDataset]:
    """Those for which some reporter's latest schema was not yet in force at that time."""
    by_name = {key: each for each in datasets for key in each.keys}
    reported = [
        (relation.target if relation.type == "writes" else relation.source, relation.reported_schemas())
        for relation in await with_several_schemas(generation.relations, list(by_name))
    ]
    reported += [(name.key, name.declared_schemas) for each in datasets for name in each.status.names]
    pairs = [(key, sorted(schemas)[-2], max(schemas)) for key, schemas in reported if len(schemas) > 1]
    seen: dict[Key, bytes] = {}
    if pairs and since is not None:
        seen = await generation.history.latest({new.structure for _, _, new in pairs}, Window(end=since + 1))
    return list({by_name[key] for key, old, new in pairs if seen.get(new.structure, b"") < old.order})
