"""Records every admin route that changes something, whatever its dialect.

An entry takes only ids, counts and names that an admin chose from a request and its reply. Any other text
there may be a secret, or an event's text that must be gone once the event is erased.
"""

from aiohttp import web

from wakeline_api.errors import as_api_error
from wakeline_api.inputs import read_query
from wakeline_api.openmetadata.paths import SUBSCRIPTIONS
from wakeline_api.routing import PRINCIPAL, STORE, Handler, Route
from wakeline_schemas import jsontext
from wakeline_schemas.audit import Details
from wakeline_schemas.ids import is_id

_COUNTS = ("dismissed", "matched", "retried", "erased", "failedAgain", "dryRun", "version")
_NAME_CHARS = 256


def is_audited(route: Route) -> bool:
    return route.scope == "admin" and route.method != "GET"


async def audited(request: web.Request, handler: Handler, route: Route) -> web.StreamResponse:
    """The handler does not run unless its entry is stored."""
    if route.query and getattr(read_query(request, route.query), "dry_run", False):
        return await handler(request)
    audit, target = request.app[STORE].audit, id_in_path(request)
    action, details = f"{request.method} {route_of(request)}", _named(request.match_info.get("name"))
    entry = await audit.begin(request[PRINCIPAL].subject, "api", action, target, details)
    try:
        response = await handler(request)
    except Exception as error:
        refusal = as_api_error(error, request)
        # After a fault of ours, a part of the action may have taken effect.
        await audit.end(
            entry, "failed" if refusal.status < 500 else "unknown", int(refusal.status), target, details
        )
        raise refusal from None
    reply = _reply_in(response)
    details |= {key: count for key in _COUNTS if isinstance(count := reply.get(key), int | float)}
    if request.path.startswith(SUBSCRIPTIONS):  # an admin chose that name; no event did
        details |= _named(reply.get("name") or reply.get("entityName"))
    if isinstance(subject := reply.get("subject"), str):  # whose token was revoked
        details["subject"] = subject[:_NAME_CHARS]
    if isinstance(made := reply.get("id"), str) and is_id(made):
        target = target or made
        details |= {} if made == target else {"result": made}
    await audit.end(
        entry, "succeeded" if response.status < 400 else "failed", response.status, target, details
    )
    return response


def route_of(request: web.Request) -> str:
    """The path with its variables left as names."""
    resource = request.match_info.route.resource
    return "unmatched" if resource is None else resource.canonical


def id_in_path(request: web.Request) -> str | None:
    text = request.match_info.get("id", "")
    return text.lower() if is_id(text) else None


def _named(name: object) -> Details:
    return {"name": name[:_NAME_CHARS]} if isinstance(name, str) else {}


def _reply_in(response: web.StreamResponse) -> dict[str, object]:
    body = response.body if isinstance(response, web.Response) else None
    return jsontext.loads(body) if isinstance(body, bytes) and body.startswith(b"{") else {}
