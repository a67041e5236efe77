"""Errors that a handler raises. Each dialect gives them its own format."""

import asyncio
from http import HTTPStatus
from typing import TypeVar

import structlog
from aiohttp import web

from wakeline_api.auth import TokenRefused
from wakeline_api.jwks import KeysUnavailable
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.problems import Problem
from wakeline_schemas.records import Candidate
from wakeline_store.mongo.connection import (
    describe,
    is_disk_full,
    is_passing,
    is_slow_query,
    is_unreachable,
    is_unsupported,
)

Found = TypeVar("Found")

log = structlog.get_logger()


class ApiError(Exception):
    """Its message is sent to the client."""

    def __init__(
        self,
        status: int,
        message: str,
        problems: list[Problem] | None = None,
        headers: dict[str, str] | None = None,
        candidates: list[Candidate] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = HTTPStatus(status)
        self.message = message
        self.problems = problems or []
        self.headers = headers or {}
        self.candidates = candidates


def not_found(what: str) -> ApiError:
    return ApiError(404, f"No {what} has this id.")


def or_not_found(value: Found | None, noun: str) -> Found:
    if value is None:
        raise not_found(noun)
    return value


def invalid(problems: list[Problem], noun: str = "parameter") -> ApiError:
    message = f"One {noun} is invalid." if len(problems) == 1 else f"{len(problems)} {noun}s are invalid."
    return ApiError(400, message, problems)


def as_api_error(error: Exception, request: web.Request) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, TokenRefused):
        return ApiError(401, str(error), headers={"WWW-Authenticate": "Bearer"})
    if isinstance(error, web.HTTPMethodNotAllowed):
        allowed = ", ".join(sorted(error.allowed_methods))
        return ApiError(405, f"This route takes {allowed}.", headers={"Allow": allowed})
    if isinstance(error, web.HTTPException):
        return ApiError(error.status, "There is no such route." if error.status == 404 else error.reason)
    if isinstance(error, ConnectionResetError | web.RequestPayloadError):
        return ApiError(400, "The request body was cut short.")
    if is_slow_query(error) or isinstance(error, asyncio.TimeoutError):
        return ApiError(503, "The query took too long. Narrow it, or try again later.")
    if isinstance(error, KeysUnavailable):
        return _unavailable("The token provider's keys cannot be fetched. Try again shortly.")
    if isinstance(error, WakelineError):
        return _unavailable(str(error))
    if is_unsupported(error):
        log.error("request failed", path=request.path, reason=describe(error))
        return ApiError(500, describe(error))
    if is_passing(error):
        log.warning("request failed", path=request.path, reason=describe(error))
        if is_disk_full(error):
            return _unavailable("MongoDB's disk is full. Try again once it has room.")
        problem = "cannot be reached" if is_unreachable(error) else "refused the request"
        return _unavailable(f"MongoDB {problem}. Try again shortly.")
    log.error("unexpected fault", method=request.method, path=request.path, exc_info=error)
    return ApiError(500, "Something went wrong on our side. The server's log has the details.")


def _unavailable(message: str) -> ApiError:
    return ApiError(503, message, headers={"Retry-After": "5"})
