"""Reading a request's parameters and body."""

import asyncio
import zlib
from collections import Counter
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar, get_origin
from urllib.parse import parse_qsl

from aiohttp import web
from pydantic import BaseModel, ValidationError

from wakeline_api.allowance import ALLOWANCE
from wakeline_api.errors import ApiError, invalid
from wakeline_schemas import jsontext
from wakeline_schemas.limits import LARGE_BODY_BYTES, MAX_RECORD_BYTES, MAX_VALUES, MIB
from wakeline_schemas.problems import Problem
from wakeline_schemas.queries import ParameterError
from wakeline_schemas.times import EventOrder
from wakeline_store.events.cursors import read_cursor

Model = TypeVar("Model", bound=BaseModel)

_HASHED_BODY = web.RequestKey("hashed_body", bytes)
_GZIP = 16 + zlib.MAX_WBITS
_MESSAGES = {
    "missing": "is required",
    "extra_forbidden": "is not a known key",
    "model_type": "must be an object",
}


def read_query(request: web.Request, model: type[Model]) -> Model:
    """Unknown parameters are ignored, an empty value is absent, and only a list may be repeated."""
    try:
        # Names may hold lone surrogates, which `request.query` would replace.
        pairs = parse_qsl(request.rel_url.raw_query_string, errors="surrogatepass")
    except UnicodeDecodeError:
        pairs = parse_qsl(request.rel_url.raw_query_string)
    known = [(name, value) for name, value in pairs if name in _parameter_names(model)]
    lists = {name: [value for each, value in known if each == name] for name in _list_names(model)}
    counts = Counter(name for name, _ in known if name not in lists)
    problems = [Problem(name, "is given more than once") for name, count in counts.items() if count > 1]
    try:
        query = model.model_validate(dict(known) | lists)
    except ValidationError as error:
        problems += [problem for problem in problems_of(error) if counts[problem.path] < 2]
    if problems:
        raise invalid(problems)
    return query


def position_in(cursor: str | None, bound_to: object, parameter: str) -> EventOrder | None:
    position = None if cursor is None else read_cursor(cursor, bound_to)
    if cursor is not None and position is None:
        raise invalid([Problem(parameter, "is malformed, or belongs to other filters or another order")])
    return position


async def read_model(request: web.Request, model: type[Model], limit: int = MIB) -> Model:
    """A JSON body, of which an empty one counts as `{}`."""
    try:
        return model.model_validate(await read_json(request, limit, if_empty={}))
    except ValidationError as error:
        raise invalid(problems_of(error), "field") from None


async def read_json(request: web.Request, limit: int = MIB, if_empty: Any = None) -> Any:
    body = await read_body(request, limit)
    if jsontext.has_too_many_values(body):
        raise ApiError(413, f"The request body holds over {MAX_VALUES:,} JSON values.")
    try:
        return jsontext.loads(body) if body.strip() else if_empty
    except (jsontext.NotJsonError, jsontext.TooDeepError) as error:
        raise ApiError(400, f"The request body {error}.") from None


async def read_body(request: web.Request, limit: int = MAX_RECORD_BYTES) -> bytes:
    """The limit holds both as sent and after inflating."""
    encoding = request.headers.get("Content-Encoding", "identity").strip().lower()
    if encoding not in ("identity", "", "gzip", "x-gzip"):
        raise ApiError(415, "The only Content-Encoding that is understood is gzip.")
    if (request.content_length or 0) > limit:
        raise _too_large(limit)
    allowance, body = request[ALLOWANCE], bytearray(request.get(_HASHED_BODY, b""))
    while len(body) <= limit and (chunk := await allowance.next_chunk(request)):
        body += chunk
        if LARGE_BODY_BYTES < len(body) <= limit:
            await allowance.take_place()
    if len(body) > limit:
        raise _too_large(limit)
    if "gzip" not in encoding:
        return bytes(body)
    inflated = await asyncio.to_thread(_inflate, body, min(limit, LARGE_BODY_BYTES))
    if inflated is None and limit > LARGE_BODY_BYTES:
        await allowance.take_place()
        inflated = await asyncio.to_thread(_inflate, body, limit)
    if inflated is None:
        raise _too_large(limit)
    return inflated


async def hash_body(request: web.Request, limit: int) -> str:
    """The SHA-256 of the body as sent. It keeps what `read_body` needs under the same limit."""
    digest, kept, size = sha256(), bytearray(), 0
    while chunk := await request[ALLOWANCE].next_chunk(request):
        digest.update(chunk)
        kept += chunk[: limit + 1 - len(kept)]
        if (size := size + len(chunk)) > MAX_RECORD_BYTES:
            raise _too_large(limit)
    request[_HASHED_BODY] = bytes(kept)
    return digest.hexdigest()


def problems_of(error: ValidationError) -> list[Problem]:
    problems = []
    for detail in error.errors(include_url=False, include_input=False):
        path = [str(part) for part in detail["loc"]]
        if isinstance(cause := detail.get("ctx", {}).get("error"), ParameterError):
            path.append(cause.name)
        message = _MESSAGES.get(detail["type"]) or detail["msg"].removeprefix("Value error, ")
        problems.append(Problem(".".join(path), message.replace("Input should be", "must be")))
    return problems


def _inflate(packed: bytearray, limit: int) -> bytes | None:
    """None if it inflates to more than the limit."""
    body, position, step = bytearray(), 0, 16_384
    inflater = zlib.decompressobj(_GZIP)
    try:
        while position < len(packed):
            if inflater.eof:  # a gzip file may have several members
                inflater = zlib.decompressobj(_GZIP)
            piece = packed[position : position + step]
            body += inflater.decompress(piece, limit + 1 - len(body))
            if len(body) > limit:
                return None
            position += len(piece) - len(inflater.unused_data)
    except zlib.error:
        raise ApiError(400, "The body is not valid gzip, although Content-Encoding says so.") from None
    if not inflater.eof:
        raise ApiError(400, "The gzip body is cut short.")
    return bytes(body)


def _too_large(limit: int) -> ApiError:
    return ApiError(413, f"The body is over the limit of {limit:,} bytes, and nothing of it was stored.")


@cache
def _parameter_names(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(field.alias or name for name, field in model.model_fields.items())


@cache
def _list_names(model: type[BaseModel]) -> list[str]:
    fields = model.model_fields.items()
    return [field.alias or name for name, field in fields if get_origin(field.annotation) is list]
