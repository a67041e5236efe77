"""Airflow's provider tells the order of tasks, and which mapped instance ran, only in its own facets."""

import re
from typing import Any

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.fields import Entry, LineageFields
from wakeline_lineage.building.producer import MAP_INDEX, Producer
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.limits import MAX_DATASETS_PER_EVENT, MAX_NAME_CHARS, MAX_RELATIONS_PER_EVENT
from wakeline_schemas.problems import Path

FACET = "airflow"
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")  # Airflow allows no quote in a task's id


def repeating_part(run_facet: Any) -> dict[str, Any]:
    """Of a task's run facet, what is the same in every run of the DAG. Most of it is times and ids."""
    task, index = _member(run_facet, "task"), _member(_member(run_facet, "taskInstance"), "map_index")
    part: dict[str, Any] = {}
    if type(index) is int and abs(index) < 2**31:
        part["map_index"] = index
    if downstream := _downstream_of(task):
        ids = {"task": _member(task, "task_id"), "dag": _member(_member(run_facet, "dag"), "dag_id")}
        part |= {"downstream": downstream} | {key: each for key, each in ids.items() if type(each) is str}
    return part


def finish(builder: StructureBuilder, fields: LineageFields) -> None:
    if fields.job is None or builder.job is None:
        return
    of_task = fields.of_run.get(FACET, {})
    if "map_index" in of_task:
        builder.values[MAP_INDEX] = of_task["map_index"]
    if "downstream" in of_task:
        _add_task_order(builder, builder.job, fields.job, of_task)
    if type(tasks := _member(_member(fields.job.facets, FACET), "tasks")) is dict:
        _add_dag_order(builder, builder.job, fields.job, tasks)


def _add_task_order(builder: StructureBuilder, job: EventAsset, entry: Entry, task: dict[str, Any]) -> None:
    # The provider names a task's job `{dag_id}.{task_id}`, and a task group puts more dots in the id.
    if "task" in task and f".{entry.name}".endswith(f".{task['task']}"):
        prefix = entry.name.removesuffix(task["task"])
    elif "dag" in task:
        prefix = f"{task['dag']}."
    else:
        return
    path = ("run", "facets", FACET)
    for later in _jobs(builder, entry, prefix, task["downstream"], len(task["downstream"]), path).values():
        if later is not job:
            builder.relate("precedes", job, later, permanent=True)


def _add_dag_order(builder: StructureBuilder, dag: EventAsset, entry: Entry, tasks: dict[str, Any]) -> None:
    pairs = [(task, later) for task in sorted(tasks) for later in _downstream_of(tasks[task])]
    ids = sorted({task for pair in pairs for task in pair})
    jobs = _jobs(builder, entry, f"{entry.name}.", ids, len(pairs) + len(ids), ("job", "facets", FACET))
    for job in jobs.values():
        if job is not dag:  # a task that never ran has no event to say whose it is
            builder.relate("parent", dag, job, permanent=True)
    for task, later in pairs:
        if task in jobs and later in jobs and jobs[task] is not jobs[later]:
            builder.relate("precedes", jobs[task], jobs[later], permanent=True)


def _jobs(
    builder: StructureBuilder, entry: Entry, prefix: str, ids: list[str], edges: int, path: Path
) -> dict[str, EventAsset]:
    """By task id. An order that is over the limits costs only itself, and not the event."""
    if (
        len(builder.assets) + len(ids) > MAX_DATASETS_PER_EVENT
        or len(builder.edges) + edges > MAX_RELATIONS_PER_EVENT
        or any(len(prefix) + len(task) > MAX_NAME_CHARS for task in ids)
    ):
        builder.warn(path, "has too many tasks or too long a task id, so their order was ignored")
        return {}
    return {task: job for task in ids if (job := builder.asset("job", entry.namespace, prefix + task, path))}


def _downstream_of(task: Any) -> list[str]:
    # A DAG's facet has a list. A task's facet turns every list and set into Python's text for it.
    ids = _member(task, "downstream_task_ids")
    if type(ids) is str and ids.startswith(("[", "{")):
        ids = _QUOTED.findall(ids)
    return sorted({each for each in ids if type(each) is str and each}) if type(ids) is list else []


def _member(holder: Any, key: str) -> Any:
    return holder.get(key) if type(holder) is dict and holder.get("_deleted") is not True else None


PRODUCER = Producer(FACET, finish=finish, repeating_part=repeating_part)
