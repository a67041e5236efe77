"""`wakeline events list` and `wakeline events get`."""

from enum import StrEnum
from typing import Annotated, Any
from urllib.parse import quote

import typer

from wakeline.commands import filters
from wakeline.output import JsonFlag, counted, print_bytes, print_json, print_line, print_table
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

EventId = Annotated[str, typer.Argument(metavar="ID", help="As `events list` shows it: evt-...")]


class Order(StrEnum):
    ASC = "asc"
    DESC = "desc"


@filters.takes_filters
async def list_events(
    chosen: filters.Chosen,
    order: Annotated[Order, typer.Option(case_sensitive=False, help="By event time.")] = Order.DESC,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Events on the page.")] = 50,
    offset: Annotated[int, typer.Option(metavar="N", min=0, help="Events to skip.")] = 0,
    cursor: Annotated[str | None, typer.Option(metavar="TEXT", help="Go on after an earlier page.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List stored events, newest first."""
    query = {**chosen, "order": order.value, "limit": limit, "offset": offset, "cursor": cursor}
    page = await fetch("/events", query)
    if as_json:
        print_json(page)
    else:
        _print_page(page)


async def get_event(
    event_id: EventId,
    raw: Annotated[bool, typer.Option("--raw", help="Print the exact bytes that were received.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show one event with its payload."""
    if raw and as_json:
        raise typer.BadParameter("use either --raw or --json.")
    path = event_path(event_id)
    if raw:
        print_bytes(await fetch(f"{path}/raw", raw=True))
    elif as_json:
        print_json(await fetch(path))
    else:
        _print_event(await fetch(path))


def event_path(event_id: str) -> str:
    if not event_id.startswith("evt-"):
        raise WakelineError(f"No event has the id '{event_id}'. Ids start with evt-; see `events list`.")
    return f"/events/{quote(event_id, safe='', errors='replace')}"


async def fetch(path: str, query: dict[str, Any] | None = None, *, raw: bool = False) -> Any:
    from wakeline.client import NATIVE, open_client

    async with open_client() as client:
        return await (client.request("GET", NATIVE + path) if raw else client.get(NATIVE + path, query))


def _print_page(page: dict[str, Any]) -> None:
    rows = [
        (
            event["id"],
            event["eventTime"],
            event["eventType"],
            _status_text(event),
            event["jobNamespace"],
            event["jobName"],
        )
        for event in page["events"]
    ]
    if rows:
        print_table(rows, ("ID", "TIME", "TYPE", "STATUS", "NAMESPACE", "JOB"))
    more = f" For the next page, pass --cursor {page['nextCursor']}" if page["nextCursor"] else ""
    print_note(f"{len(rows):,} of {counted(page['total'], 'event')}.{more}")


def _status_text(event: dict[str, Any]) -> str:
    if "error" not in event:
        return str(event["status"])
    return f"failed: {event['error']['code']}" + (" (resolved)" if event.get("resolved") else "")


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
    links = (("Corrects", "replayOf"), ("Resolved by", "resolvedBy"))
    rows += [(label, event[field]) for label, field in links if field in event]
    if dismissed := event.get("dismissed"):
        rows.append(("Dismissed", f"{dismissed['at']} by {dismissed['by']}"))
    rows += [("Attempt", _attempt_text(attempt)) for attempt in event.get("attempts", ())]
    print_table(rows)
    print_line("")
    if "payload" not in event:
        print_line("The payload needs a token with the scope read.")
    elif event["payload"] is None:
        print_line("There is no JSON payload to show; --raw prints the bytes.")
    else:
        print_json(event["payload"], indented=True)


def _attempt_text(attempt: dict[str, str]) -> str:
    details = [attempt[field] for field in ("result", "errorCode", "correctedId") if field in attempt]
    return f"{attempt['at']} by {attempt['by']}: {', '.join(details)}"


def _problem_text(problem: dict[str, str]) -> str:
    return f"{problem['path'] or '(whole event)'}: {problem['message']}"
