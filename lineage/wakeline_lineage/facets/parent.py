"""The run that started this one. `parentRun` is its old name."""

from typing import Any

from wakeline_lineage.building.facet import PerRunFacet
from wakeline_lineage.building.reading import Json, Parent, Reader, RunReader, check_length
from wakeline_schemas.ids import comparable_run_id
from wakeline_schemas.problems import Path


def read(reader: RunReader, facet: Any, path: Path) -> bool:
    reader.parent = reader.parent or _read_parent(facet, reader.job, reader, path)
    return reader.parent is not None


def read_of_job(reader: RunReader, facets: Any, *, has_run: bool) -> None:
    """Some producers put it among the job's facets. One on the run comes first."""
    facet = facets.get("parent") if type(facets) is dict else None
    if reader.parent is None and type(facet) is dict and facet.get("_deleted") is not True:
        # It need not name a run here, and a job's own facet of that name may mean something else.
        parent = _read_parent(facet, reader.job, Reader(), ("job", "facets", "parent"))
        reader.parent = parent if has_run or not parent else Parent(parent.job, None, parent.root_job)


def _read_parent(facet: Any, job: tuple[str, str], reader: Reader, path: Path) -> Parent | None:
    if reader.object(facet, path) is None:
        return None
    parent = Parent(reader.name(facet.get("job"), (*path, "job")), _run_id(facet, reader, path))
    if parent.job == job:
        reader.warn((*path, "job"), "names the job itself as its parent, and was ignored")
        parent = Parent()
    root = facet.get("root")
    if root is not None and reader.object(root, (*path, "root")) is not None:
        parent.root_job = reader.name(root.get("job"), (*path, "root", "job"))
        parent.root_run_id = _run_id(root, reader, (*path, "root"))
    return parent if parent.job or parent.run_id or parent.root_job or parent.root_run_id else None


def _run_id(holder: Json, reader: Reader, path: Path) -> str | None:
    run = holder.get("run")
    run_id = run.get("runId") if type(run) is dict else None
    if type(run_id) is str and run_id:
        check_length(run_id, (*path, "run", "runId"))
        return comparable_run_id(run_id)
    reader.ignore((*path, "run"), "an object with a runId")
    return None


FACETS = [PerRunFacet("parent", read), PerRunFacet("parentRun", read)]
