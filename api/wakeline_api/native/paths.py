"""Where the native routes live, and the ids in their paths."""

from aiohttp import web

from wakeline_api.errors import not_found
from wakeline_schemas.ids import Key, KeyKind, parse_event_id, parse_public_id

PREFIX = "/api/v1/openlineage"


def event_key_in(request: web.Request) -> Key:
    key = parse_event_id(request.match_info["id"])
    if key is None:
        raise not_found("event")
    return key


def key_in(request: web.Request, kind: KeyKind) -> Key:
    key = parse_public_id(kind, request.match_info["id"])
    if key is None:
        raise not_found(kind)
    return key
