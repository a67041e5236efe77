"""Where tagged data flows."""

from aiohttp import web

from wakeline_api.native.affected import affected_csv, affected_record, nearest_first
from wakeline_api.native.answering import answer_asset
from wakeline_api.native.graph import gap_records
from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import GRAPH_CACHE, Route, json_reply
from wakeline_lineage.answers.nearest import suggestion
from wakeline_lineage.walk.steps import Node
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.exposure import Exposed, Exposure, ExposureQuery, Tagged
from wakeline_schemas.ids import Key
from wakeline_service.answers.tagged import known_tags, tagged_nodes
from wakeline_service.answers.tracing import Trace, trace


@Route("GET", f"{PREFIX}/exposure", "browse", Exposure, also_as="text/csv")
async def get_exposure(request: web.Request, query: ExposureQuery) -> web.Response:
    """The impact of every asset and column that has a tag."""
    generation, cache = await request.app[GRAPH_CACHE].up_to_date()
    starts, has_more = await tagged_nodes(generation, query.tag, query.max_nodes)
    traced = await trace(generation, cache, starts, query.depth, query.max_nodes)
    traced.is_truncated |= has_more
    reach = traced.reach(starts, query.depth)
    caveats = traced.caveats(reach)
    if not starts:
        message = f"Nothing has the tag {query.tag}.{suggestion(query.tag, await known_tags(generation))}"
        caveats.insert(0, Caveat(kind="unknownTag", message=message))
    exposed = [
        Exposed(
            **affected_record(traced, key, reached),
            masked=reached.plainest.is_masked,
            source=answer_asset(traced.assets[reached.plainest.source]),
        )
        for key, reached in nearest_first(traced, reach)
    ]
    if query.format == "csv":
        rows = ((item, (str(item["masked"]).lower(), item["source"]["name"])) for item in exposed)
        return affected_csv(rows, ("masked", "source"), caveats)
    return json_reply(
        Exposure(
            tagged=_tagged(traced, starts),
            exposed=exposed,
            gaps=gap_records(reach.gaps),
            truncated=traced.is_truncated,
            caveats=caveats,
        )
    )


def _tagged(traced: Trace, starts: list[Node]) -> list[Tagged]:
    columns: dict[Key, set[str | None]] = {}
    for node in starts:
        if node.key in traced.stand_ins:
            columns.setdefault(traced.stand_ins[node.key], set()).add(node.column)
    return [
        Tagged(
            asset=answer_asset(traced.assets[key]), columns=[] if None in own else sorted(filter(None, own))
        )
        for key, own in columns.items()
    ]
