"""The event filters, as options for every command that selects events."""

from enum import StrEnum
from typing import Annotated

import typer


class EventStatus(StrEnum):
    PENDING = "pending"
    PROCESSED = "processed"
    FAILED = "failed"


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


def event_filter(
    *,
    run_id: str | None,
    job_namespace: str | None,
    job_name: str | None,
    event_type: str | None,
    from_time: str | None,
    to_time: str | None,
    status: EventStatus | None,
    error_code: str | None,
    producer: str | None,
    asset: str | None,
) -> dict[str, str]:
    """The filters that were given, under the API's names."""
    filters = {
        "runId": run_id,
        "jobNamespace": job_namespace,
        "jobName": job_name,
        "eventType": event_type,
        "from": from_time,
        "to": to_time,
        "status": status,
        "errorCode": error_code,
        "producer": producer,
        "asset": asset,
    }
    return {name: str(value) for name, value in filters.items() if value is not None}
