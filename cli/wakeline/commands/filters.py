"""The event filters, as options for every command that selects events."""

import functools
import inspect
import re
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

import typer

from wakeline_schemas.event_filters import FILTERS, PRESENCE_FILTERS, Filter


class EventStatus(StrEnum):
    PENDING = "pending"
    PROCESSED = "processed"
    FAILED = "failed"


class Answer(StrEnum):
    TRUE = "true"
    FALSE = "false"


From = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="At or after this ISO 8601 date or time.")
]
To = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Before this ISO 8601 date or time.")]

# The filters that were given, under the API's names.
Chosen = dict[str, str]

_CHOICES: dict[str, Any] = {"status": EventStatus, "resolved": Answer} | dict.fromkeys(
    PRESENCE_FILTERS, Answer
)


def _option(each: Filter) -> Any:
    flag = "--" + re.sub("[A-Z]", r"-\g<0>", each.name).lower()
    metavar = None if each.name in _CHOICES else each.metavar
    option = typer.Option(flag, metavar=metavar, case_sensitive=False, help=each.description)
    return Annotated[_CHOICES.get(each.name, str) | None, option]


_PRESENCE = [Filter(name, 0, "BOOLEAN", description) for name, description in PRESENCE_FILTERS.items()]
_OPTIONS = {each.name: _option(each) for each in FILTERS + _PRESENCE} | {"from": From, "to": To}


def takes_filters(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command every filter as an option, and hands them to its first parameter as `Chosen`."""

    @functools.wraps(command)
    def with_filters(**arguments: Any) -> Any:
        given = {name: arguments.pop(f"by_{name.lower()}") for name in _OPTIONS}
        return command({name: str(value) for name, value in given.items() if value is not None}, **arguments)

    parameters = [*inspect.signature(command).parameters.values()][1:] + [
        inspect.Parameter(
            f"by_{name.lower()}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option
        )
        for name, option in _OPTIONS.items()
    ]
    # Typer reads a command's options from these two.
    vars(with_filters)["__signature__"] = inspect.Signature(parameters)
    with_filters.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_filters
