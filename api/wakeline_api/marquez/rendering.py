"""Our datasets, jobs and runs as Marquez's."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from aiohttp import web

from wakeline_api.marquez import records
from wakeline_api.marquez.names import job_name, run_uuid, uuid_of
from wakeline_api.withholding import only_browses
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventAsset
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import RunState
from wakeline_schemas.records import ColumnRecord
from wakeline_schemas.times import EventOrder, format_optional_time, format_time, parse_event_time, time_of
from wakeline_service.answers.inventory.datasets import FullDataset
from wakeline_service.answers.inventory.facets import Facets, text_in
from wakeline_service.answers.inventory.jobs import FullJob
from wakeline_service.answers.inventory.runs import FullRun, Use
from wakeline_service.answers.inventory.sources import source_name
from wakeline_service.answers.inventory.version_ids import dataset_version

DEFAULT = "default"  # a namespace and a source that Marquez always has
STATES: dict[RunState, records.RunStateName] = {
    "UNKNOWN": "RUNNING",
    "RUNNING": "RUNNING",
    "COMPLETE": "COMPLETED",
    "FAIL": "FAILED",
    "ABORT": "ABORTED",
}


def when(order: EventOrder | None) -> str:
    """What exists without any event dates from 1970."""
    return format_time(time_of(order) if order else 0)


def facets_record(request: web.Request, facets: Facets) -> dict[str, Any]:
    return {} if only_browses(request) else {name: jsontext.Verbatim(text) for name, text in facets.items()}


def tag_name(key: str, value: str | None) -> str:
    return f"{key}={value}" if value else key


def refs(assets: Iterable[AssetState | EventAsset]) -> list[records.MarquezRef]:
    return [
        {"namespace": space, "name": name} for space, name in sorted((a.namespace, a.name) for a in assets)
    ]


def version_uuid(dataset: Key, writer: Key | None) -> str:
    return uuid_of(dataset_version(dataset, writer))


def id_of_run(full: FullRun) -> str:
    return run_uuid(full.run.main_asset, full.run.run_id or "")


def transformation(steps: list[dict[str, Any]]) -> records.MarquezTransformation:
    first = steps[0] if steps else {}
    return {
        "transformationDescription": first.get("description") or None,
        "transformationType": first.get("type"),
    }


def shared_transformation(inputs: Iterable[records.MarquezTransformation]) -> records.MarquezTransformation:
    """A column has one only if all its inputs agree."""
    each = list(inputs)
    descriptions, types = (
        {i["transformationDescription"] for i in each},
        {i["transformationType"] for i in each},
    )
    return {
        "transformationDescription": descriptions.pop() if len(descriptions) == 1 else None,
        "transformationType": types.pop() if len(types) == 1 else None,
    }


def lifecycle_state(facets: Facets) -> str:
    return text_in(facets, "lifecycleStateChange", "lifecycleStateChange") or ""


def location(facets: Facets) -> str | None:
    return text_in(facets, "sourceCodeLocation", "url")


def fields_record(columns: list[ColumnRecord]) -> list[records.MarquezField]:
    return [
        {
            "name": each["name"],
            "type": each["type"],
            "tags": [tag_name(tag["key"], tag["value"]) for tag in each.get("tags", ())],
            "description": each["description"],
        }
        for each in columns
    ]


def dataset_base(full: FullDataset) -> records.MarquezDatasetBase:
    asset = full.asset
    return {
        "id": {"namespace": asset.namespace, "name": asset.name},
        "type": "DB_TABLE",
        "name": asset.name,
        "physicalName": full.primary.name,
        "createdAt": when(asset.first),
        "namespace": asset.namespace,
        "sourceName": source_name(full.facets) or DEFAULT,
        "fields": fields_record(full.columns),
        "tags": [tag_name(*tag) for tag in asset.tags],
        "description": full.description,
    }


def dataset_data(full: FullDataset) -> records.MarquezDatasetData:
    state = lifecycle_state(full.facets)
    return {
        **dataset_base(full),
        "updatedAt": when(full.asset.last),
        "lastModifiedAt": None,
        # The facet outlasts a DROP that a later write has undone.
        "lastLifecycleState": "DROP" if full.is_deleted else "" if state.upper() == "DROP" else state,
    }


def job_base(
    request: web.Request, full: FullJob, inputs: Iterable[AssetState], outputs: Iterable[AssetState]
) -> records.MarquezJobBase:
    asset, name = full.asset, job_name(full.descent)
    parent = job_name(full.descent[:-1]) if len(full.descent) > 1 else None
    is_stream = (text_in(full.facets, "jobType", "processingType") or "").upper() == "STREAMING"
    return {
        "id": {"namespace": asset.namespace, "name": name},
        "type": "STREAM" if is_stream else "BATCH",
        "name": name,
        "simpleName": name if parent is None else name[len(parent) + 1 :],
        "parentJobName": parent,
        "parentJobUuid": None if parent is None else uuid_of(full.descent[-2].key),
        "createdAt": when(asset.first),
        "updatedAt": when(asset.last),
        "namespace": asset.namespace,
        "inputs": refs(inputs),
        "outputs": refs(outputs),
        "location": location(full.facets),
        "description": full.description,
        "latestRun": run_record(request, full.runs[0]) if full.runs else None,
    }


def run_record(request: web.Request, full: FullRun) -> records.MarquezRun:
    run, started, version = full.run, full.started, full.job_version
    ended = run.ending.time if run.ending else None
    nominal_start, nominal_end = (_nominal(full, each) for each in ("nominalStartTime", "nominalEndTime"))
    args = {"nominal_start_time": nominal_start, "nominal_end_time": nominal_end}
    if parent := full.parent_job:
        run_id = run.parent_run_id and run_uuid(parent.key, run.parent_run_id)
        args |= {"run_id": run_id, "name": parent.name, "namespace": parent.namespace}
    return {
        "id": id_of_run(full),
        "createdAt": when(run.first),
        "updatedAt": when(run.last),
        "nominalStartTime": nominal_start,
        "nominalEndTime": nominal_end,
        "state": STATES[run.state],
        "startedAt": format_optional_time(started),
        "endedAt": format_optional_time(ended),
        "durationMs": None if started is None or ended is None else max(0, ended - started) // 1_000,
        "args": {name: value for name, value in args.items() if value is not None},
        "jobVersion": job_version_ref(full, version) if version else None,
        "inputDatasetVersions": _uses(request, full.inputs),
        "outputDatasetVersions": _uses(request, full.outputs),
        "facets": facets_record(request, full.facets),
    }


def job_version_ref(full: FullRun, version: Key) -> records.MarquezVersionRef:
    return {
        "namespace": full.descent[-1].namespace,
        "name": job_name(full.descent),
        "version": uuid_of(version),
    }


def _nominal(full: FullRun, field: str) -> str | None:
    time = parse_event_time(text_in(full.facets, "nominalTime", field) or "")
    return format_time(time.micros) if time else None


def _uses(request: web.Request, uses: dict[Key, Use]) -> list[records.MarquezDatasetUse]:
    named = sorted(((u.dataset.namespace, u.dataset.name, u) for u in uses.values()), key=itemgetter(0, 1))
    return [
        {
            "datasetVersionId": {
                "namespace": namespace,
                "name": name,
                "version": version_uuid(use.dataset.key, use.writer),
            },
            "facets": facets_record(request, use.facets),
        }
        for namespace, name, use in named
    ]
