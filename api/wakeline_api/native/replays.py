"""Starting replays and following them. A worker runs them."""

from aiohttp import web

from wakeline_api.errors import ApiError, not_found, or_not_found
from wakeline_api.inputs import read_model
from wakeline_api.native.paths import PREFIX, event_key_in, key_in
from wakeline_api.native.rendering import page_of
from wakeline_api.routing import PRINCIPAL, STORE, Route, json_reply
from wakeline_schemas.ids import event_id, public_id
from wakeline_schemas.limits import MAX_RECORD_BYTES, MIB
from wakeline_schemas.queries import Paging
from wakeline_schemas.replays import (
    EventReplayRequest,
    NoOptions,
    ReplayKind,
    ReplayPage,
    ReplayProblem,
    ReplayRecord,
    ReplayRequest,
)
from wakeline_schemas.times import format_optional_time, format_time
from wakeline_store.events.replays import FailedReplay, Replay


@Route(
    "POST", f"{PREFIX}/events/{{id}}/replay", "admin", ReplayRecord, body=EventReplayRequest, statuses=(202,)
)
async def replay_event(request: web.Request) -> web.Response:
    """Run one event again: as it is, patched, or replaced by a payload."""
    key = event_key_in(request)
    wanted = await read_model(request, EventReplayRequest, MAX_RECORD_BYTES)
    if (await request.app[STORE].events.statuses([key])).get(key, "erased") == "erased":
        raise not_found("event")
    kind: ReplayKind = "payload" if wanted.payload else "patch" if wanted.patch else "plain"
    replay = Replay(kind, wanted.dry_run, request[PRINCIPAL].subject, event=key)
    return await _start(request, replay, wanted.payload or wanted.patch)


@Route("POST", f"{PREFIX}/replays", "admin", ReplayRecord, body=ReplayRequest, statuses=(202,))
async def replay_matches(request: web.Request) -> web.Response:
    """Run every event that matches a filter again, as it is or patched.

    A patch leaves out resolved failures, unless the filter has `resolved`.
    """
    wanted = await read_model(request, ReplayRequest, 2 * MIB)
    kind: ReplayKind = "patch" if wanted.patch else "plain"
    replay = Replay(kind, wanted.dry_run, request[PRINCIPAL].subject, filter=wanted.filter.written())
    return await _start(request, replay, wanted.patch)


@Route("GET", f"{PREFIX}/replays", "browse", ReplayPage)
async def list_replays(request: web.Request, query: Paging) -> web.Response:
    """A page of replays, newest first."""
    total, replays = await request.app[STORE].replays.page(query.offset, query.limit)
    records = [_record(replay) for replay in replays]
    return json_reply(ReplayPage(**page_of(query, total), replays=records))


@Route("GET", f"{PREFIX}/replays/{{id}}", "browse", ReplayRecord)
async def get_replay(request: web.Request) -> web.Response:
    """One replay, with the first 100 events that did not pass."""
    replay = or_not_found(await request.app[STORE].replays.get(key_in(request, "replay")), "replay")
    return json_reply({**_record(replay), "problems": [_problem(each) for each in replay.problems]})


@Route("POST", f"{PREFIX}/replays/{{id}}/cancel", "admin", ReplayRecord)
async def cancel_replay(request: web.Request) -> web.Response:
    """Stop a replay after the batch in hand. What it has replayed stays."""
    await read_model(request, NoOptions)
    found = await request.app[STORE].replays.cancel(key_in(request, "replay"), request[PRINCIPAL].subject)
    replay = or_not_found(found, "replay")
    if replay.state == "done" and replay.cancelled_by is None:
        raise ApiError(409, "This replay has ended already, so there is nothing to cancel.")
    return json_reply(_record(replay))


async def _start(request: web.Request, replay: Replay, correction: bytes | None) -> web.Response:
    store = request.app[STORE]
    await store.replays.add(replay, correction, await store.generations.active())
    record = _record(replay)
    return json_reply(record, 202, {"Location": f"{PREFIX}/replays/{record['id']}"})


def _record(replay: Replay) -> ReplayRecord:
    record = ReplayRecord(
        id=public_id("replay", replay.key),
        state=replay.state,
        kind=replay.kind,
        dryRun=replay.dry_run,
        matched=replay.matched,
        processed=replay.processed,
        failed=replay.failed,
        skipped=replay.matched - replay.processed - replay.failed if replay.is_finished else 0,
        failedByCode=replay.failed_by_code,
        createdBy=replay.created_by,
        createdAt=format_time(replay.created_at),
        finishedAt=format_optional_time(replay.finished_at),
    )
    if replay.filter is not None:
        record["filter"] = replay.filter
    if replay.event:
        record["eventId"] = event_id(replay.event)
    if replay.corrected:
        record["correctedId"] = event_id(replay.corrected)
    if replay.error:
        record["error"] = replay.error
    if replay.cancelled_by is not None:
        record["cancelledBy"] = replay.cancelled_by
    return record


def _problem(stored: FailedReplay) -> ReplayProblem:
    problem = ReplayProblem(id=event_id(stored.event), code=stored.code, message=stored.message)
    if stored.corrected:
        problem["correctedId"] = event_id(stored.corrected)
    return problem
