"""What breaks if an asset or a column changes."""

from aiohttp import web

from wakeline_api.errors import ApiError, invalid
from wakeline_api.native.affected import affected_csv, affected_record, nearest_first
from wakeline_api.native.answering import asked_asset
from wakeline_api.native.graph import gap_records
from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import GRAPH_CACHE, Route, json_reply
from wakeline_lineage.answers.nearest import suggestion
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.impact import Impact, ImpactQuery
from wakeline_schemas.problems import Problem
from wakeline_service.answers.caveats import unknown_then
from wakeline_service.answers.known_columns import missing_column
from wakeline_service.answers.tracing import Trace, start_at, trace
from wakeline_store.graph.generation import Generation


@Route("GET", f"{PREFIX}/assets/{{id}}/impact", "browse", Impact, also_as="text/csv")
async def get_impact(request: web.Request, query: ImpactQuery) -> web.Response:
    """The datasets and jobs that a change to an asset, or to one of its columns, affects."""
    generation, cache = await request.app[GRAPH_CACHE].up_to_date()
    asset = await asked_asset(request, generation, query)
    if query.column is not None and asset.type == "job":
        raise invalid([Problem("column", "needs a dataset, and this asset is a job")])
    starts = [start_at(asset, query.column)]
    traced = await trace(generation, cache, starts, query.depth, query.max_nodes, query.as_of)
    caveats = await _doubts_about_start(generation, traced, asset, query.column)
    reach = traced.reach(starts, query.depth)
    caveats += traced.caveats(reach)
    affected = [affected_record(traced, *each) for each in nearest_first(traced, reach)]
    if query.format == "csv":
        return affected_csv(((item, ()) for item in affected), (), caveats)
    gaps = gap_records(reach.gaps)
    return json_reply(Impact(affected=affected, gaps=gaps, truncated=traced.is_truncated, caveats=caveats))


async def _doubts_about_start(
    generation: Generation, traced: Trace, asset: AssetState, column: str | None
) -> list[Caveat]:
    caveats = []
    if asset.key not in traced.stand_ins:
        caveats.append(unknown_then(asset.name))
    if column is not None and (missing := await missing_column(generation, traced, asset.key, column)):
        nearest = suggestion(column, missing.known)
        if missing.is_sure:
            raise ApiError(404, f"{asset.name} never had a column {column}.{nearest}")
        message = f"No event names a column {column} of {asset.name}, whose full schema is unknown.{nearest}"
        caveats.append(Caveat(kind="unknownColumn", message=message))
    return caveats
