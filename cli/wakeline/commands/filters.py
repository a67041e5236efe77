"""The event filters, as options for every command that selects events."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

import typer


class EventStatus(StrEnum):
    PENDING = "pending"
    PROCESSED = "processed"
    FAILED = "failed"


class Answer(StrEnum):
    TRUE = "true"
    FALSE = "false"


RunId = Annotated[str | None, typer.Option("--run-id", metavar="ID", help="Of this run.")]
JobNamespace = Annotated[str | None, typer.Option("--job-namespace", metavar="TEXT", help="Exact match.")]
JobName = Annotated[str | None, typer.Option("--job-name", metavar="TEXT", help="Exact match.")]
EventType = Annotated[
    str | None,
    typer.Option("--event-type", metavar="TYPE", help="START, RUNNING, COMPLETE, ABORT, FAIL or OTHER."),
]
From = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="At or after this ISO 8601 date or time.")
]
To = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Before this ISO 8601 date or time.")]
Status = Annotated[EventStatus | None, typer.Option("--status", case_sensitive=False, help="In this state.")]
ErrorCode = Annotated[
    str | None, typer.Option("--error-code", metavar="CODE", help="Failed with this code, such as NOT_JSON.")
]
Producer = Annotated[str | None, typer.Option("--producer", metavar="URI", help="Exact match.")]
Asset = Annotated[str | None, typer.Option("--asset", metavar="ID", help="Naming this job or dataset.")]
ErrorPath = Annotated[
    str | None, typer.Option("--error-path", metavar="PATH", help="Failed here, as `failures` shows it.")
]
Resolved = Annotated[
    Answer | None,
    typer.Option("--resolved", case_sensitive=False, help="Failures that were fixed or dismissed, or not."),
]

# The filters that were given, under the API's names.
Chosen = dict[str, str]

_OPTIONS: dict[str, Any] = {
    "runId": RunId,
    "jobNamespace": JobNamespace,
    "jobName": JobName,
    "eventType": EventType,
    "from": From,
    "to": To,
    "status": Status,
    "errorCode": ErrorCode,
    "errorPath": ErrorPath,
    "resolved": Resolved,
    "producer": Producer,
    "asset": Asset,
}


def takes_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command every filter as an option, and hands them to its first parameter as `Chosen`."""

    @functools.wraps(command)
    def with_filters(**arguments: Any) -> None:
        given = {name: arguments.pop(f"by_{name.lower()}") for name in _OPTIONS}
        command({name: str(value) for name, value in given.items() if value is not None}, **arguments)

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
