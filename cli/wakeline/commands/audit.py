"""`wakeline audit`."""

from typing import Annotated

import typer

from wakeline.commands.answering import Limit, Offset
from wakeline.commands.filters import From, To
from wakeline.output import JsonFlag, print_json, print_table
from wakeline_tools.terminal import print_note


async def audit(
    actor: Annotated[str | None, typer.Option(metavar="NAME", help="Only by this token's subject.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="ID", help="Only to this event, asset, replay or subscription.")
    ] = None,
    start: From = None,
    end: To = None,
    limit: Limit = 20,
    offset: Offset = 0,
    as_json: JsonFlag = False,
) -> None:
    """List who did which admin action, newest first."""
    from wakeline.client import NATIVE, open_client

    query: dict[str, str | int | None] = {"actor": actor, "target": target, "from": start, "to": end}
    async with open_client() as client:
        page = await client.get(f"{NATIVE}/audit", query | {"limit": limit, "offset": offset})
    if as_json:
        print_json(page)
        return
    rows = [
        (
            entry["time"],
            entry["actor"],
            entry["outcome"] + (f" ({entry['status']})" if (entry["status"] or 0) >= 400 else ""),
            entry["action"].replace(NATIVE, ""),
            entry["target"],
            " ".join(f"{key}={value}" for key, value in entry["details"].items()),
        )
        for entry in page["entries"]
    ]
    if rows:
        print_table(rows, ("TIME", "ACTOR", "OUTCOME", "ACTION", "TARGET", "DETAILS"))
    if not rows or len(rows) < page["total"]:
        print_note(f"Showing {len(rows):,} of {page['total']:,}." if page["total"] else "No action matches.")
