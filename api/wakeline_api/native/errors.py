"""The native format of an error."""

from aiohttp import web

from wakeline_api.errors import ApiError
from wakeline_api.routing import json_reply
from wakeline_schemas.records import ErrorReply

_CODES = {400: "VALIDATION_ERROR", 413: "PAYLOAD_TOO_LARGE", 500: "INTERNAL_ERROR"}


def error_reply(error: ApiError) -> ErrorReply:
    status = error.status
    reply = ErrorReply(
        statusCode=status.value,
        code=_CODES.get(status, status.name),
        error=status.phrase,
        message=error.message,
    )
    if error.problems:
        reply["validationErrors"] = [{"path": path, "message": message} for path, message in error.problems]
    if error.candidates is not None:
        reply["candidates"] = error.candidates
    return reply


def render_error(_request: web.Request, error: ApiError) -> web.Response:
    return json_reply(error_reply(error), error.status, error.headers)
