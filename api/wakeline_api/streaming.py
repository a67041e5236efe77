"""JSON replies that may be too large to hold in memory."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping
from contextlib import suppress

from aiohttp import web

from wakeline_api.routing import json_reply
from wakeline_schemas import jsontext
from wakeline_schemas.records import RelationRecord
from wakeline_store.slicing import in_slices

_WRITE_BYTES = 1024 * 1024
_MOST_MAPPINGS_AT_ONCE = 10_000
_HOLDING_MAPPINGS = {"edges", "relations", "columns"}


async def stream_list(
    request: web.Request,
    fields: Mapping[str, object],
    name: str,
    items: AsyncIterable[object],
    headers: Mapping[str, str] | None = None,
) -> web.StreamResponse:
    """An object of `fields` and, under `name`, the `items`."""

    async def pieces() -> AsyncIterator[bytes]:
        yield jsontext.dumps({**fields, name: []}).removesuffix(b"]}")
        separator = b""
        async for item in items:
            yield separator + jsontext.dumps(item)
            separator = b","
        yield b"]}"

    return await _stream(request, pieces(), headers or {})


async def reply_with_relations(
    request: web.Request, body: object, relations: list[RelationRecord]
) -> web.StreamResponse:
    """A column's text stands once in memory, but in the reply once for each of its sources."""
    if sum(len(each.get("columns", ())) for each in relations) <= _MOST_MAPPINGS_AT_ONCE:
        return json_reply(body)
    return await _stream(request, in_slices(_pieces(body)), {})


def _pieces(value: object) -> Iterator[bytes]:
    """Its JSON, with no piece larger than one node or one column mapping."""
    if isinstance(value, list) and value:
        for at, item in enumerate(value):
            yield b"," if at else b"["
            yield from _pieces(item)
        yield b"]"
    elif isinstance(value, dict) and not _HOLDING_MAPPINGS.isdisjoint(value):
        for at, (name, item) in enumerate(value.items()):
            yield (b"," if at else b"{") + jsontext.dumps(name) + b":"
            yield from _pieces(item)
        yield b"}"
    else:
        yield jsontext.dumps(value)


async def _stream(
    request: web.Request, pieces: AsyncIterable[bytes], headers: Mapping[str, str]
) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "application/json", **headers})
    unsent = bytearray()
    with suppress(ConnectionError):  # the reader has had enough
        async for piece in pieces:
            unsent += piece
            if len(unsent) >= _WRITE_BYTES:
                await response.prepare(request)
                await response.write(unsent)
                unsent = bytearray()
                await asyncio.sleep(0)  # a write to a fast reader never waits
        if not response.prepared:
            return web.Response(body=unsent, headers=response.headers)
        await response.write(unsent)
    return response
