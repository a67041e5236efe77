"""Stored events as one stream of JSON Lines."""

import asyncio
from contextlib import aclosing, suppress

from aiohttp import web

from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import STORE, Route
from wakeline_lineage.parse.lines import line_of
from wakeline_schemas.replays import ExportQuery
from wakeline_store.events.selecting import select_events

_WRITE_BYTES = 256 * 1024
_MEDIA_TYPE = "application/x-ndjson"


@Route("GET", f"{PREFIX}/events/export", "read", bytes_media_type=_MEDIA_TYPE)
async def export_events(request: web.Request, query: ExportQuery) -> web.StreamResponse:
    """Every event that matches, oldest first, as JSON Lines that `wakeline send` reads back."""
    store = request.app[STORE]
    selection = await select_events(store.events, query, await store.generations.active())
    response = web.StreamResponse(headers={"Content-Type": _MEDIA_TYPE})

    async def write(lines: list[bytes]) -> None:
        # Not earlier, so that a query that fails at once still gets a proper error.
        await response.prepare(request)
        await response.write(b"\n".join([*lines, b""]))
        await asyncio.sleep(0)  # a write to a fast reader never waits, and other requests must get to run

    lines: list[bytes] = []
    size = 0
    with suppress(ConnectionError):  # the reader has had enough
        async with aclosing(store.events.stream(selection)) as events:
            async for raw, form in events:
                lines.append(line_of(raw, is_json=form != "opaque"))
                size += len(lines[-1])
                if size >= _WRITE_BYTES:
                    await write(lines)
                    lines, size = [], 0
        await write([*lines, b""] if query.end_mark else lines)
    return response
