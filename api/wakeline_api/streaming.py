"""A JSON reply whose list may be too large to hold in memory."""

import asyncio
from collections.abc import AsyncIterable, Mapping
from contextlib import suppress

from aiohttp import web

from wakeline_schemas import jsontext

_WRITE_BYTES = 1024 * 1024


async def stream_list(
    request: web.Request,
    fields: Mapping[str, object],
    name: str,
    items: AsyncIterable[object],
    headers: Mapping[str, str] | None = None,
) -> web.StreamResponse:
    """An object of `fields` and, under `name`, the `items`."""
    response = web.StreamResponse(headers={"Content-Type": "application/json", **(headers or {})})
    unsent = bytearray(jsontext.dumps({**fields, name: []}).removesuffix(b"]}"))
    separator = b""
    with suppress(ConnectionError):  # the reader has had enough
        async for item in items:
            unsent += separator
            unsent += jsontext.dumps(item)
            separator = b","
            if len(unsent) >= _WRITE_BYTES:
                await response.prepare(request)
                await response.write(unsent)
                unsent = bytearray()
                await asyncio.sleep(0)  # a write to a fast reader never waits
        unsent += b"]}"
        if not response.prepared:
            return web.Response(body=unsent, headers=response.headers)
        await response.write(unsent)
    return response
