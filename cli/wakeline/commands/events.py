"""`wakeline events list` and `wakeline events get`."""

from enum import StrEnum
from typing import Annotated, Any
from urllib.parse import quote

import typer

from wakeline.commands import filters
from wakeline.output import JsonFlag, counted, print_bytes, print_json, print_line, print_note, print_table
from wakeline_schemas.errors import WakelineError


class Order(StrEnum):
    ASC = "asc"
    DESC = "desc"


def list_events(
    run_id: filters.RunId = None,
    job_namespace: filters.JobNamespace = None,
    job_name: filters.JobName = None,
    event_type: filters.EventType = None,
    from_time: filters.From = None,
    to_time: filters.To = None,
    status: filters.Status = None,
    error_code: filters.ErrorCode = None,
    producer: filters.Producer = None,
    asset: filters.Asset = None,
    order: Annotated[Order, typer.Option(case_sensitive=False, help="By event time.")] = Order.DESC,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Events on the page.")] = 50,
    offset: Annotated[int, typer.Option(metavar="N", min=0, help="Events to skip.")] = 0,
    cursor: Annotated[str | None, typer.Option(metavar="TEXT", help="Go on after an earlier page.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List stored events, newest first."""
    import asyncio

    chosen = filters.event_filter(
        run_id=run_id,
        job_namespace=job_namespace,
        job_name=job_name,
        event_type=event_type,
        from_time=from_time,
        to_time=to_time,
        status=status,
        error_code=error_code,
        producer=producer,
        asset=asset,
    )
    query = {**chosen, "order": order.value, "limit": limit, "offset": offset, "cursor": cursor}
    page = asyncio.run(_fetch("/events", query))
    if as_json:
        print_json(page)
    else:
        _print_page(page)


def get_event(
    event_id: Annotated[str, typer.Argument(metavar="ID", help="As `events list` shows it: evt-...")],
    raw: Annotated[bool, typer.Option("--raw", help="Print the exact bytes that were received.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show one event with its payload."""
    import asyncio

    if raw and as_json:
        raise typer.BadParameter("use either --raw or --json.")
    if not event_id.startswith("evt-"):
        raise WakelineError(f"No event has the id '{event_id}'. Ids start with evt-; see `events list`.")
    path = f"/events/{quote(event_id, safe='', errors='replace')}"
    if raw:
        print_bytes(asyncio.run(_fetch(f"{path}/raw", raw=True)))
    elif as_json:
        print_json(asyncio.run(_fetch(path)))
    else:
        _print_event(asyncio.run(_fetch(path)))


async def _fetch(path: str, query: dict[str, Any] | None = None, *, raw: bool = False) -> Any:
    from wakeline.client import NATIVE, open_client
    from wakeline.environment import load_settings

    async with open_client(load_settings()) as client:
        return await (client.request("GET", NATIVE + path) if raw else client.get(NATIVE + path, query))


def _print_page(page: dict[str, Any]) -> None:
    rows = [
        (
            event["id"],
            event["eventTime"],
            event["eventType"],
            f"failed: {event['error']['code']}" if event.get("error") else event["status"],
            event["jobNamespace"],
            event["jobName"],
        )
        for event in page["events"]
    ]
    if rows:
        print_table(rows, ("ID", "TIME", "TYPE", "STATUS", "NAMESPACE", "JOB"))
    more = f" For the next page, pass --cursor {page['nextCursor']}" if page["nextCursor"] else ""
    print_note(f"{len(rows):,} of {counted(page['total'], 'event')}.{more}")


def _print_event(event: dict[str, Any]) -> None:
    rows = [
        ("Id", event["id"]),
        ("Status", event["status"]),
        ("Type", event["eventType"]),
        ("Time", event["eventTime"]),
        ("Namespace", event["jobNamespace"]),
        ("Job", event["jobName"]),
        ("Run", event["runId"]),
        ("Producer", event["producer"]),
        ("Stored", event["createdAt"]),
        ("Settled", event["processedAt"]),
        ("Assets", len(event["assetsCreated"])),
        ("Relations", len(event["relationsCreated"])),
    ]
    if error := event.get("error"):
        rows.append(("Error", f"{error['code']}: {error['message']}"))
        rows += [("Fault", _problem_text(fault)) for fault in error["validationErrors"]]
    rows += [("Warning", _problem_text(warning)) for warning in event.get("warnings", ())]
    print_table(rows)
    print_line("")
    if event["payload"] is None:
        print_line("There is no JSON payload to show; --raw prints the bytes.")
    else:
        print_json(event["payload"], indented=True)


def _problem_text(problem: dict[str, str]) -> str:
    return f"{problem['path'] or '(whole event)'}: {problem['message']}"
