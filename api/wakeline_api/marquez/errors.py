"""Marquez's two formats of an error."""

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.errors import ApiError
from wakeline_api.marquez.parameters import NOT_A_NUMBER, NOT_A_TIME, NOT_ONE_OF
from wakeline_api.marquez.writes import refusal_of
from wakeline_api.routing import json_reply


class MarquezError(TypedDict):
    code: int
    message: str


class MarquezFaults(TypedDict):
    errors: list[str]


def missing(kind: str, name: str) -> ApiError:
    return ApiError(404, f"{kind} '{name}' not found.")


def render_error(request: web.Request, error: ApiError) -> web.Response:
    status, message, headers = error.status.value, error.message, error.headers
    if status in (404, 405) and (refusal := refusal_of(request.method, request.rel_url.raw_path)):
        status, message, headers = 405, refusal, {"Allow": ""} | headers
    faults = {f"query param {name} {reason}": reason for name, reason in error.problems}
    # Marquez first converts each parameter, and only then checks them together.
    for text, reason in faults.items():
        if reason.startswith((NOT_A_NUMBER, NOT_A_TIME, NOT_ONE_OF)):
            status, message = 404 if reason == NOT_A_NUMBER else 400, text
            break
    else:
        if faults:
            return json_reply(MarquezFaults(errors=list(faults)), 400)
    return json_reply(MarquezError(code=status, message=message), status, headers)
