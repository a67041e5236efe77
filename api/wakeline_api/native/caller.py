"""Tells a client what its token may do."""

from typing import get_args

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import PRINCIPAL, Route, json_reply
from wakeline_schemas.settings import Scope


class Caller(TypedDict):
    subject: str
    scopes: list[Scope]


@Route("GET", f"{PREFIX}/me", "browse", Caller)
async def get_caller(request: web.Request) -> web.Response:
    """The token's subject, and every scope that it grants."""
    principal = request[PRINCIPAL]
    scopes = [scope for scope in get_args(Scope) if principal.may(scope)]
    return json_reply(Caller(subject=principal.subject, scopes=scopes))
