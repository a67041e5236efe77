"""Starting replays and following them. A worker runs them."""

from aiohttp import web

from wakeline_api.errors import not_found
from wakeline_api.inputs import read_model, read_query
from wakeline_api.native.paths import PREFIX, event_key_in, key_in
from wakeline_api.routing import PRINCIPAL, STORE, Route, json_reply
from wakeline_schemas.ids import event_id, public_id
from wakeline_schemas.limits import MAX_RECORD_BYTES, MIB
from wakeline_schemas.queries import Paging
from wakeline_schemas.replays import (
    EventReplayRequest,
    ReplayKind,
    ReplayPage,
    ReplayProblem,
    ReplayRecord,
    ReplayRequest,
)
from wakeline_schemas.times import format_optional_time, format_time
from wakeline_store.events.replays import FailedReplay, Replay


async def replay_event(request: web.Request) -> web.Response:
    """Run one event again: as it is, patched, or replaced by a payload."""
    key = event_key_in(request)
    wanted = await read_model(request, EventReplayRequest, MAX_RECORD_BYTES)
    if (await request.app[STORE].events.statuses([key])).get(key, "erased") == "erased":
        raise not_found("event")
    kind: ReplayKind = "payload" if wanted.payload else "patch" if wanted.patch else "plain"
    replay = Replay(kind, wanted.dry_run, request[PRINCIPAL].subject, event=key)
    return await _start(request, replay, wanted.payload or wanted.patch)


async def replay_matches(request: web.Request) -> web.Response:
    """Run every event that matches a filter again, as it is or patched.

    A patch leaves out resolved failures, unless the filter has `resolved`.
    """
    wanted = await read_model(request, ReplayRequest, 2 * MIB)
    kind: ReplayKind = "patch" if wanted.patch else "plain"
    replay = Replay(kind, wanted.dry_run, request[PRINCIPAL].subject, filter=wanted.filter.written())
    return await _start(request, replay, wanted.patch)


async def list_replays(request: web.Request) -> web.Response:
    """A page of replays, newest first."""
    query = read_query(request, Paging)
    total, replays = await request.app[STORE].replays.page(query.offset, query.limit)
    records = [_record(replay) for replay in replays]
    return json_reply(ReplayPage(total=total, offset=query.offset, limit=query.limit, replays=records))


async def get_replay(request: web.Request) -> web.Response:
    """One replay, with the first 100 events that did not pass."""
    replay = await request.app[STORE].replays.get(key_in(request, "replay"))
    if replay is None:
        raise not_found("replay")
    return json_reply({**_record(replay), "problems": [_problem(each) for each in replay.problems]})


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
        skipped=replay.matched - replay.processed - replay.failed if replay.state == "done" else 0,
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
    return record


def _problem(stored: FailedReplay) -> ReplayProblem:
    problem = ReplayProblem(id=event_id(stored.event), code=stored.code, message=stored.message)
    if stored.corrected:
        problem["correctedId"] = event_id(stored.corrected)
    return problem


_ONE_EVENT = f"{PREFIX}/events/{{id}}/replay"

ROUTES = [
    Route("POST", _ONE_EVENT, replay_event, "admin", ReplayRecord, body=EventReplayRequest, statuses=(202,)),
    Route(
        "POST",
        f"{PREFIX}/replays",
        replay_matches,
        "admin",
        ReplayRecord,
        body=ReplayRequest,
        statuses=(202,),
    ),
    Route("GET", f"{PREFIX}/replays", list_replays, "read", ReplayPage, query=Paging),
    Route("GET", f"{PREFIX}/replays/{{id}}", get_replay, "read", ReplayRecord),
]
