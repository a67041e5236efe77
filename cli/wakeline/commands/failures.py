"""`wakeline failures` and `wakeline events dismiss`."""

import shlex
from typing import Annotated, Any

import typer

from wakeline.commands import filters
from wakeline.commands.events import event_path, fetch
from wakeline.output import JsonFlag, counted, print_json, print_line, print_result, print_table
from wakeline_schemas.event_filters import PRESENCE_FILTERS
from wakeline_tools.terminal import print_note


async def failures(
    error_code: Annotated[
        str | None, typer.Option(metavar="CODE", help="Only this one, such as NOT_JSON.")
    ] = None,
    producer: Annotated[str | None, typer.Option(metavar="URI", help="Exact match.")] = None,
    has_producer: Annotated[
        filters.Answer | None, typer.Option(case_sensitive=False, help=PRESENCE_FILTERS["hasProducer"])
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Causes to show.")] = 50,
    offset: Annotated[int, typer.Option(metavar="N", min=0, help="Causes to skip.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Show why events failed, by cause."""
    query = {
        "errorCode": error_code,
        "producer": producer,
        "hasProducer": has_producer and has_producer.value,
        "limit": limit,
        "offset": offset,
    }
    page = await fetch("/failures", query)
    if as_json:
        print_json(page)
    elif not page["total"]:
        print_line("No unresolved failures.")
    else:
        _print_causes(page)


@filters.takes_filters
async def dismiss(
    chosen: filters.Chosen,
    event_ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", show_default=False)] = None,
    as_json: JsonFlag = False,
) -> None:
    """Stop counting failures that will not be fixed. The events stay."""
    from wakeline.client import NATIVE, open_client

    if bool(event_ids) == bool(chosen):
        raise typer.BadParameter("give either ids or filters; --resolved false selects every failure.")
    paths = [event_path(each) for each in dict.fromkeys(event_ids or ())]
    count = len(paths)
    async with open_client() as client:
        if chosen:
            count = (await client.post(f"{NATIVE}/failures/dismiss", {"filter": chosen}))["dismissed"]
        for path in paths:
            await client.post(f"{NATIVE}{path}/dismiss", {}, repeatable=True)
    print_result(as_json, {"dismissed": count}, f"Dismissed {counted(count, 'failure')}.")


def _print_causes(page: dict[str, Any]) -> None:
    causes = page["failures"]
    rows = [
        (
            f"{cause['count']:,}",
            cause["errorCode"],
            f"{cause['path']} {cause['message']}".strip(),
            cause["producer"],
            *(cause[moment][:19] + "Z" for moment in ("firstSeen", "lastSeen")),
            cause["sampleIds"][0],
        )
        for cause in causes
    ]
    print_table(rows, ("EVENTS", "CODE", "CAUSE", "PRODUCER", "FIRST", "LAST", "SAMPLE"))
    shown = f"; {len(causes):,} shown" if len(causes) < page["total"] else ""
    print_note(
        f"{counted(page['unresolved'], 'unresolved failure')}, {counted(page['total'], 'cause')}{shown}."
    )
    if causes:
        print_note(f"Next: {_next_command(causes[0])}")


def _next_command(cause: dict[str, Any]) -> str:
    """Selects exactly this cause."""
    if cause["errorCode"] in ("NOT_JSON", "NOT_AN_EVENT", "TOO_DEEP", "FORBIDDEN_NAMESPACE"):
        return f"wakeline events get {cause['sampleIds'][0]} --raw"
    words = ["wakeline", "replay", "--error-code", cause["errorCode"]]
    for name, value in (("error-path", cause["path"]), ("producer", cause["producer"])):
        words += [f"--{name}", value] if value else [f"--has-{name}", "false"]
    if cause["message"] == "is required" and "*" not in cause["path"]:
        from wakeline_schemas.jsontext import dumps

        words += ["--patch", dumps([{"op": "add", "path": cause["path"], "value": "VALUE"}]).decode()]
    return shlex.join([*words, "--dry-run"])
