"""Checks on HTTP replies."""

from http import HTTPStatus

_CODES = {
    400: "VALIDATION_ERROR",
    401: "UNAUTHORIZED",
    403: "FORBIDDEN",
    404: "NOT_FOUND",
    405: "METHOD_NOT_ALLOWED",
    500: "INTERNAL_ERROR",
    503: "SERVICE_UNAVAILABLE",
}


def assert_error(response, status, parameters=None):
    """The reply has the API's error shape and, if `parameters` is given, blames exactly those."""
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"].startswith("application/json"), response.headers
    body = response.json()
    assert body.keys() - {"validationErrors", "candidates"} == {"statusCode", "code", "error", "message"}, (
        body
    )
    assert (body["statusCode"], body["code"]) == (status, _CODES[status]), body
    assert body["error"] == HTTPStatus(status).phrase, body
    assert body["message"], body
    faults = body.get("validationErrors", [])
    assert all(fault.keys() == {"path", "message"} and fault["message"] for fault in faults), body
    if parameters is not None:
        assert sorted(fault["path"] for fault in faults) == sorted(parameters), body
