"""DataZone's format of an error."""

import uuid

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.errors import ApiError
from wakeline_api.routing import json_reply

DataZoneError = TypedDict("DataZoneError", {"__type": str, "message": str})

_TYPES = {
    400: "ValidationException",
    401: "UnauthorizedException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    500: "InternalServerException",
}


def request_id_header() -> dict[str, str]:
    return {"x-amzn-RequestId": str(uuid.uuid4())}


def render_error(_request: web.Request, error: ApiError) -> web.Response:
    status = _nearest_status(error.status)
    # There is no field for a list of faults.
    message = " ".join([error.message, *(f"{name} {reason}." for name, reason in error.problems)])
    body: DataZoneError = {"__type": _TYPES[status], "message": message}
    return json_reply(
        body, status, error.headers | request_id_header() | {"x-amzn-ErrorType": _TYPES[status]}
    )


def _nearest_status(status: int) -> int:
    if status == 405:  # another method is another operation
        return 404
    return status if status in _TYPES else status // 100 * 100
