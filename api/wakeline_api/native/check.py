"""Whether a change may be merged."""

import asyncio

from aiohttp import web

from wakeline_api.inputs import read_body
from wakeline_api.native.affected import affected_record, nearest_first
from wakeline_api.native.answering import answer_asset
from wakeline_api.native.paths import PREFIX
from wakeline_api.native.trial_body import read_trial
from wakeline_api.routing import GRAPH_CACHE, STORE, Route, json_reply
from wakeline_schemas.answers.check import Check, LostColumn, Trial
from wakeline_schemas.openlineage import Event
from wakeline_schemas.times import format_time
from wakeline_service.answers.check import Comparison, Loss, compare


@Route("POST", f"{PREFIX}/check", "browse", Check, body=Trial | list[Event] | Event)
async def post_check(request: web.Request) -> web.Response:
    """The columns in use that the events of a trial run have lost. Nothing is stored."""
    body = await read_body(request)
    _, rules = await request.app[STORE].naming.read()
    trial = await asyncio.to_thread(read_trial, body, rules)
    found = await compare(*await request.app[GRAPH_CACHE].up_to_date(), trial)
    losses = [_lost_column(found, loss) for loss in found.losses]
    compared = sorted((found.assets[key] for key in found.compared), key=lambda a: (a.namespace, a.name))
    return json_reply(
        Check(
            state=found.state,
            breaking=[loss for loss in losses if loss["affected"]],
            unused=[loss for loss in losses if not loss["affected"]],
            compared=[answer_asset(asset) for asset in compared],
            caveats=found.caveats,
        )
    )


def _lost_column(found: Comparison, loss: Loss) -> LostColumn:
    return {
        "asset": answer_asset(found.assets[loss.write.output]),
        "column": loss.column,
        "job": answer_asset(found.assets[loss.write.job]),
        "missingFrom": loss.parts,
        "lastReportedAt": format_time(loss.reported_at),
        "affected": [affected_record(found.trace, *each) for each in nearest_first(found.trace, loss.reach)],
    }
