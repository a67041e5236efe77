"""From an outline to its shape."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wakeline_lineage.facets import describing, linking
from wakeline_lineage.facets.builder import Draft, Respell
from wakeline_lineage.parse.lineage_fields import RETIRED_FACET, Entry, Outline, is_deleted
from wakeline_lineage.structure import DELETED_FACET, Mention, Shape, encode_shape
from wakeline_schemas.limits import MAX_LABEL_CHARS
from wakeline_schemas.problems import Path, Problem

FacetReader = Callable[[Draft, Mention, dict[str, Any], Path], bool]

_COMMON_READERS: dict[str, FacetReader] = {
    "ownership": describing.read_ownership,
    "tags": describing.read_tags,
    "documentation": describing.read_documentation,
}
_DATASET_READERS = _COMMON_READERS | {
    "schema": describing.read_schema,
    "symlinks": linking.read_symlinks,
    "lifecycleStateChange": linking.read_lifecycle,
    "columnLineage": linking.read_column_lineage,
    "lineage": linking.read_dataset_lineage,
}
_READERS: dict[str, dict[str, FacetReader]] = {
    "job": _COMMON_READERS | {"jobType": describing.read_job_type, "lineage": linking.read_job_lineage},
    "dataset": _DATASET_READERS,
    "outputs": _DATASET_READERS,
    "inputs": _DATASET_READERS | {"columnLineage": linking.read_input_column_lineage},
}


@dataclass(frozen=True, slots=True)
class Derived:
    shape: Shape
    encoded: bytes
    warnings: tuple[Problem, ...]

    @property
    def weight(self) -> int:
        return self.shape.weight + len(self.encoded) + 200 * len(self.warnings)


def derive(outline: Outline, respell: Respell | None = None) -> Derived:
    draft = Draft(respell)
    run_facets: list[str] = []
    if outline.job is None:
        subject = _add_dataset(draft, outline.datasets[0], 0)
    else:
        subject = draft.job = draft.asset("job", outline.job.namespace, outline.job.name, ("job",))
        if subject is not None:
            _read_facets(draft, subject, outline.job, 0, ("job",))
            run_facets = _add_run(draft, subject, outline)
            for position, entry in enumerate(outline.datasets):
                _add_dataset(draft, entry, position)
    draft.attach_mappings()
    if subject is not None and outline.kind != "run":
        subject.is_retired = subject.facets.pop(RETIRED_FACET, DELETED_FACET) != DELETED_FACET
    subject_key = None if subject is None else subject.key
    shape = Shape(outline.kind, subject_key, draft.mentions, draft.assertions, run_facets, draft.is_streaming)
    encoded = encode_shape(shape)
    shape.seal(encoded)
    # Sorted, because the order of an event's keys is not part of its content.
    return Derived(shape, encoded, tuple(sorted(draft.warnings)))


def _add_run(draft: Draft, job: Mention, outline: Outline) -> list[str]:
    path = ("run", "facets")
    if outline.root_job:
        draft.asset("job", *outline.root_job, (*path, "parent", "root", "job"))
    if outline.parent_job:
        parent = draft.asset("job", *outline.parent_job, (*path, "parent", "job"))
        if parent is not None and parent is not job:
            draft.relate("parent", parent, job, permanent=True)
    readers = {"jobDependencies": linking.read_job_dependencies}
    return sorted(
        name
        for name, facet in draft.members(outline.run_facets, path).items()
        if _is_usable(draft, job, readers.get(name), facet, (*path, name))
    )


def _add_dataset(draft: Draft, entry: Entry, position: int) -> Mention | None:
    path: Path = (entry.role,) if entry.position is None else (entry.role, entry.position)
    if not entry.name:
        draft.warn((*path, "name"), "is empty, so this dataset was left out")
        return None
    dataset = draft.asset("dataset", entry.namespace, entry.name, path)
    if dataset is None:
        return None
    if draft.job is not None:
        is_input = entry.role == "inputs"
        if is_input:
            draft.relate("reads", dataset, draft.job)
        else:
            draft.relate("writes", draft.job, dataset)
            dataset.is_output = True
        io_path = (*path, "inputFacets" if is_input else "outputFacets")
        dataset.listings[position] = sorted(draft.members(entry.io_facets, io_path))
    _read_facets(draft, dataset, entry, position, path)
    return dataset


def _read_facets(draft: Draft, asset: Mention, entry: Entry, position: int, path: Path) -> None:
    readers = _READERS[entry.role]
    for name, facet in draft.members(entry.facets, (*path, "facets")).items():
        facet_path = (*path, "facets", name)
        if len(name) > MAX_LABEL_CHARS:
            draft.warn(facet_path, f"has a name of over {MAX_LABEL_CHARS} characters, and was ignored")
        elif _is_usable(draft, asset, readers.get(name), facet, facet_path):
            asset.facets[name] = DELETED_FACET if is_deleted(facet) else position


def _is_usable(draft: Draft, asset: Mention, reader: FacetReader | None, facet: Any, path: Path) -> bool:
    if reader is None or is_deleted(facet):
        return True
    return draft.object(facet, path) is not None and reader(draft, asset, facet, path)
