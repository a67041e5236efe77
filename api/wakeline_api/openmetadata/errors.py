"""OpenMetadata's format of an error: one message, which names the field itself."""

from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web
from pydantic import ValidationError

from wakeline_api.errors import ApiError, invalid
from wakeline_api.inputs import problems_of
from wakeline_api.routing import json_reply
from wakeline_schemas.problems import Problem
from wakeline_schemas.queries import ParameterError
from wakeline_schemas.subscriptions.replies import ErrorMessage

_LISTED_PROBLEMS = 10
_LONGEST_PATH = 200


def render_error(_request: web.Request, error: ApiError) -> web.Response:
    message = " ".join(map(_sentence, error.problems[:_LISTED_PROBLEMS])) or error.message
    if (unlisted := len(error.problems) - _LISTED_PROBLEMS) > 0:
        message += f" ({unlisted} more not listed.)"
    reply = ErrorMessage(code=error.status.value, message=message)
    if error.problems:
        reply["validationErrors"] = [
            {"path": path[:_LONGEST_PATH], "message": reason}
            for path, reason in error.problems[:_LISTED_PROBLEMS]
        ]
    return json_reply(reply, error.status, error.headers)


@contextmanager
def refusing_bad_fields() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise invalid(problems_of(error)) from None
    except ParameterError as error:
        raise invalid([Problem(error.name, str(error))]) from None


def _sentence(problem: Problem) -> str:
    subject = problem.path[:_LONGEST_PATH] or "The body"
    # Pydantic's own messages are whole sentences.
    return f"{subject}{':' if problem.message[0].isupper() else ''} {problem.message.removesuffix('.')}."
