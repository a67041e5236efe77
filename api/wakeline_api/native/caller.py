"""Tells a client what its token may do."""

from typing import NotRequired, get_args

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import PRINCIPAL, Route, json_reply
from wakeline_schemas.settings import Scope


class Caller(TypedDict):
    subject: str
    scopes: list[Scope]
    namespaces: NotRequired[list[str]]


@Route("GET", f"{PREFIX}/me", "browse", Caller)
async def get_caller(request: web.Request) -> web.Response:
    """The token's subject, every scope that it grants, and its namespaces if it is confined."""
    principal = request[PRINCIPAL]
    scopes = [scope for scope in get_args(Scope) if principal.may(scope)]
    caller = Caller(subject=principal.subject, scopes=scopes)
    if principal.namespaces is not None:
        caller["namespaces"] = list(principal.namespaces)
    return json_reply(caller)
