"""The run facets that differ in every run, and so are read for each event."""

from typing import Any

import msgspec

from wakeline_lineage.facets.reading import Reader, check_length
from wakeline_schemas.ids import comparable_run_id
from wakeline_schemas.problems import Path


class Parent(msgspec.Struct, gc=False):
    job: tuple[str, str] | None = None
    run_id: str | None = None
    root_job: tuple[str, str] | None = None
    root_run_id: str | None = None


def read_run_facets(facets: Any, job: tuple[str, str], reader: Reader) -> tuple[Parent | None, list[str]]:
    """The parent, and the names of the facets that were wholly unreadable."""
    if type(facets) is not dict:
        return None, []
    parent, unreadable = None, []
    for name in ("parent", "parentRun"):
        if parent is None and facets.get(name) is not None:
            parent = _read_parent(facets[name], job, reader, ("run", "facets", name))
            if parent is None:
                unreadable.append(name)
    if (error := facets.get("errorMessage")) is not None:
        path = ("run", "facets", "errorMessage")
        if reader.object(error, path) is None:
            unreadable.append("errorMessage")
        else:
            reader.text(error, "message", path)
    return parent, unreadable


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


def _run_id(holder: dict[str, Any], reader: Reader, path: Path) -> str | None:
    run = holder.get("run")
    run_id = run.get("runId") if type(run) is dict else None
    if type(run_id) is str and run_id:
        check_length(run_id, (*path, "run", "runId"))
        return comparable_run_id(run_id)
    reader.ignore((*path, "run"), "an object with a runId")
    return None
