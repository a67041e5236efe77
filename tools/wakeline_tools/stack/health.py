"""Asking a worker or an API how it is."""

from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from wakeline_tools.stack.ports import LOOPBACK


def answers_ok(port: int, path: str) -> bool:
    # Not urllib, which would send this through the user's proxy.
    with closing(HTTPConnection(LOOPBACK, port, timeout=10)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status == HTTPStatus.OK
        except (OSError, HTTPException):
            return False
