"""The OpenLineage HTTP API."""

import asyncio

from aiohttp import web

from wakeline_api.errors import ApiError
from wakeline_api.inputs import read_body
from wakeline_api.intake import INTAKE, Receipt
from wakeline_api.native.errors import error_reply
from wakeline_api.routing import PRINCIPAL, Route, json_reply
from wakeline_lineage.parse.messages import is_overlong_array, split_message
from wakeline_schemas.limits import LARGE_BODY_BYTES, MAX_BATCH_EVENTS
from wakeline_schemas.openlineage import Event
from wakeline_schemas.records import Accepted, BatchFailure, BatchReply


@Route("POST", "/api/v1/lineage", "write", Accepted | BatchReply, body=Event, from_producer=True)
async def post_event(request: web.Request) -> web.Response:
    """Store one event durably. An invalid one is stored as failed, and answered with 400 and its id.

    An array is taken as a batch, and answered like one.
    """
    body = await read_body(request)
    raws = await _events_in(body)
    receipts = await _accept(request, raws)
    if raws != [body]:
        return _batch_reply(receipts)
    [receipt] = receipts
    if (failure := receipt.failure) is None:
        return json_reply({"id": receipt.id, "status": receipt.status})
    reply = error_reply(ApiError(400, failure.message, list(failure.faults)))
    return json_reply({**reply, "id": receipt.id, "status": "failed", "errorCode": failure.code}, 400)


@Route("POST", "/api/v1/lineage/batch", "write", BatchReply, body=list[Event])
async def post_batch(request: web.Request) -> web.Response:
    """Store an array of events durably. An invalid one is stored as failed and costs only itself."""
    return _batch_reply(await _accept(request, await _events_in(await read_body(request))))


async def _events_in(body: bytes) -> list[bytes]:
    return await asyncio.to_thread(_split, body) if len(body) > LARGE_BODY_BYTES else _split(body)


def _split(body: bytes) -> list[bytes]:
    if is_overlong_array(body):
        raise ApiError(413, f"The batch has over {MAX_BATCH_EVENTS:,} events, and none was stored. Split it.")
    return split_message(body)


async def _accept(request: web.Request, raws: list[bytes]) -> list[Receipt]:
    return await request.app[INTAKE].accept(raws, request[PRINCIPAL])


def _batch_reply(receipts: list[Receipt]) -> web.Response:
    failed = [
        BatchFailure(index=index, reason=f"{failure.code}: {failure.message}", retriable=False, id=receipt.id)
        for index, receipt in enumerate(receipts)
        if (failure := receipt.failure)
    ]
    reply: BatchReply = {
        "status": "partial_success" if failed else "success",
        "summary": {
            "received": len(receipts),
            "successful": len(receipts) - len(failed),
            "failed": len(failed),
            "retriable": 0,
            "non_retriable": len(failed),
        },
        "failed_events": failed,
    }
    return json_reply(reply)
