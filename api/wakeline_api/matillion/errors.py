"""Matillion's format of an error: problem details."""

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.errors import ApiError
from wakeline_api.routing import json_reply

MEDIA_TYPE = "application/problem+json"


class MatillionProblem(TypedDict):
    type: str
    title: str
    status: int
    detail: str
    instance: str
    violations: list[str]


def render_error(request: web.Request, error: ApiError) -> web.Response:
    problem = MatillionProblem(
        type="about:blank",
        title=error.status.phrase,
        status=error.status.value,
        detail=error.message,
        instance=request.rel_url.raw_path,
        violations=[f"{name}: {reason}" for name, reason in error.problems],
    )
    return json_reply(problem, error.status, error.headers, MEDIA_TYPE)
