"""Where the native routes live, and the ids in their paths."""

from aiohttp import web

from wakeline_api.errors import or_not_found
from wakeline_schemas.ids import Key, KeyKind, parse_event_id, parse_public_id

PREFIX = "/api/v1/openlineage"


def event_key_in(request: web.Request) -> Key:
    return or_not_found(parse_event_id(request.match_info["id"]), "event")


def key_in(request: web.Request, kind: KeyKind) -> Key:
    return or_not_found(parse_public_id(kind, request.match_info["id"]), kind)
