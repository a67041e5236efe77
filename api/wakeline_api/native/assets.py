"""One dataset or job."""

from operator import attrgetter

from aiohttp import web

from wakeline_api.errors import ApiError, or_not_found
from wakeline_api.native.paths import PREFIX, key_in
from wakeline_api.native.rendering import asset_record, owner_records, page_of, run_summary_record
from wakeline_api.routing import FOLDS, STORE, Route, json_reply
from wakeline_api.withholding import facets_for
from wakeline_lineage.rules.state import DataTestResult
from wakeline_schemas.queries import Moment, Paging
from wakeline_schemas.records import (
    AssetDetail,
    DataTest,
    SchemaPage,
    SchemaRecord,
)
from wakeline_schemas.times import format_time, time_of
from wakeline_service.queries import assets as asset_queries
from wakeline_service.queries.past import known_by
from wakeline_service.queries.run_status import statuses_of
from wakeline_service.queries.schema_history import schema_history


@Route("GET", f"{PREFIX}/assets/{{id}}", "browse", AssetDetail)
async def get_asset(request: web.Request, query: Moment) -> web.Response:
    """One asset, with its columns, merged facets and aliases, now or at an earlier time."""
    events, generation = request.app[STORE].events, await request.app[FOLDS].folded()
    key, known = key_in(request, "asset"), known_by(query)
    found = await asset_queries.describe(events, generation, key, known)
    if found is None:
        later = or_not_found((await generation.assets.summaries([key])).get(key), "asset")
        raise ApiError(404, f"This asset was first seen at {format_time(time_of(later.first))}, after asOf.")
    asset = found.asset
    detail: dict[str, object] = {
        **asset_record(asset),
        **found.shown,
        "facets": facets_for(request, found.facets),
        "aliases": [asset_record(alias) for alias in found.aliases],
        "owners": owner_records(asset),
        "tags": [{"key": key, "value": value} for key, value in asset.tags],
    }
    if asset.type == "dataset":
        detail["tests"] = [_test_record(each) for each in sorted(asset.tests, key=attrgetter("identity"))]
    else:
        detail["latestRun"] = (
            run_summary_record(run, (await statuses_of(generation, [run], known))[run.run])
            if (run := asset.latest_run)
            else None
        )
    return json_reply(detail)


@Route("GET", f"{PREFIX}/assets/{{id}}/schemas", "browse", SchemaPage)
async def list_schemas(request: web.Request, query: Paging) -> web.Response:
    """The schemas that a dataset has had, oldest first, each with what its reporter saw change."""
    generation = await request.app[FOLDS].folded()
    versions = or_not_found(await schema_history(generation, key_in(request, "asset")), "asset")
    records: list[SchemaRecord] = [
        {
            "columns": [column.as_record() for column in version.columns],
            "firstSeen": format_time(time_of(version.first)),
            "lastSeen": format_time(time_of(version.last)),
            "added": version.added,
            "removed": version.removed,
            "retyped": [{"name": name, "from": old, "to": new} for name, old, new in version.retyped],
        }
        for version in versions[query.offset : query.offset + query.limit]
    ]
    return json_reply(SchemaPage(**page_of(query, len(versions)), schemas=records))


def _test_record(result: DataTestResult) -> DataTest:
    return {
        "name": result.name,
        "assertion": result.assertion,
        "column": result.column,
        "success": result.success,
        "severity": result.severity,
        "at": format_time(time_of(result.order)),
    }
