"""Derived state as the records of the API."""

from wakeline_lineage.rules.run import RunSummary
from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.structure import Mapping
from wakeline_schemas.ids import public_id
from wakeline_schemas.queries import Paging
from wakeline_schemas.records import AssetRecord, LatestRun, Owner, Page, RelationRecord
from wakeline_schemas.times import format_optional_time, format_time, time_of
from wakeline_service.queries.run_status import RunStatus


def page_of(query: Paging, total: int) -> Page:
    return {"total": total, "offset": query.offset, "limit": query.limit}


def asset_record(asset: AssetState) -> AssetRecord:
    record: AssetRecord = {
        "id": public_id("asset", asset.key),
        "type": asset.type,
        "namespace": asset.namespace,
        "name": asset.name,
        "deleted": asset.is_deleted,
        "retired": asset.is_retired,
        "firstSeen": format_time(time_of(asset.first)),
        "lastSeen": format_time(time_of(asset.last)),
    }
    if asset.is_temporary:
        record["temporary"] = True
    return record


def owner_records(asset: AssetState) -> list[Owner]:
    return [{"name": name, "type": kind} for name, kind in asset.owners]


def run_summary_record(run: RunSummary, status: RunStatus) -> LatestRun:
    started = run.started if status.started is None else status.started
    return {
        "id": public_id("run", run.run),
        "runId": run.run_id,
        "state": run.state,
        "startedAt": format_optional_time(started),
        "endedAt": format_optional_time(run.ended),
        "durationMs": None if started is None or run.ended is None else max(0, run.ended - started) // 1_000,
        "failedChildren": status.failed_children,
        "abandoned": status.is_abandoned,
    }


def relation_record(relation: RelationState, is_current: bool, mappings: list[Mapping]) -> RelationRecord:
    record: RelationRecord = {
        "id": public_id("relation", relation.key),
        "type": relation.type,
        "from": public_id("asset", relation.source),
        "to": public_id("asset", relation.target),
        "current": is_current,
        "firstSeen": format_time(time_of(relation.first)),
        "lastSeen": format_time(time_of(relation.last)),
    }
    if relation.type == "feeds":
        record["columns"] = [
            {"from": m.source, "to": m.target, "transformations": m.transformations} for m in mappings
        ]
    return record
