"""`wakeline rebuild`, `prune`, `retire` and `events delete`."""

import re
from contextlib import nullcontext
from dataclasses import asdict
from typing import Annotated
from urllib.parse import quote

import typer

from wakeline.commands.events import EventId
from wakeline.commands.lineage import InNamespace, OfType
from wakeline.commands.times import time_of
from wakeline.output import JsonFlag, counted, print_result
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note


async def rebuild(
    abandon: Annotated[
        bool, typer.Option("--abandon", help="Give up an interrupted rebuild instead.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Derive everything again from the stored events. Ingest and queries go on meanwhile."""
    from wakeline.direct import audited, open_backend
    from wakeline_tools.progress import progress_bar

    async with open_backend() as backend, audited(backend, "rebuild", {"abandon": abandon}):
        if abandon:
            await backend.rebuilder.abandon()
            print_result(as_json, {"rebuilding": False}, "No rebuild is under way now.")
            return
        with progress_bar("Rebuilding", await backend.store.generations.size()) as advance:
            result = await backend.rebuilder.rebuild(advance)
    print_result(as_json, asdict(result), f"Rebuilt from {counted(result.events, 'event')}.")
    if not as_json:
        for event_id in result.skipped:
            print_note(f"{event_id} cannot be derived by this version, and now has no lineage.")


async def prune(
    before: Annotated[
        str, typer.Option(metavar="TIME", help="An ISO 8601 date or time, or an age in days such as 90d.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what would be removed.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Remove old runs. Unresolved failures, and all that today's graph rests on, are kept."""
    from wakeline.direct import audited, open_backend
    from wakeline_schemas.audit import Details
    from wakeline_schemas.times import format_time
    from wakeline_tools.progress import progress_bar

    limit = _time_limit(before)
    async with open_backend() as backend:
        older = await backend.store.events.count_finished_before(limit)
        details: Details = {"before": format_time(limit)}
        async with nullcontext() if dry_run else audited(backend, "prune", details):
            with progress_bar("Pruning", older) as advance:
                pruned = await backend.pruner.prune(limit, advance, dry_run=dry_run)
            details["removed"] = pruned.events
    kept, verb = max(older - pruned.events, 0), "Would remove" if dry_run else "Removed"
    lines = [
        f"{verb} {counted(pruned.events, 'event')} ({counted(pruned.runs, 'whole run')})"
        f" from before {format_time(limit)}; {kept:,} must stay."
    ]
    if pruned.changes:
        lines.append(f"{verb} {counted(pruned.changes, 'change event')}.")
    counts = {"removed": pruned.events, "runs": pruned.runs, "kept": kept, "changes": pruned.changes}
    print_result(as_json, {"dryRun": dry_run, **counts}, *lines)


async def retire(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A job's or dataset's id or whole name.")],
    namespace: InNamespace = None,
    asset_type: OfType = None,
    as_json: JsonFlag = False,
) -> None:
    """Take a dead job or dataset out of current lineage, until an event names it again."""
    from wakeline.client import NATIVE, open_client
    from wakeline.resolving import resolve_asset

    async with open_client() as client:
        asset = await resolve_asset(client, name, namespace=namespace, asset_type=asset_type)
        if name not in (asset["id"], asset["name"]):
            raise WakelineError(
                f"Nothing is named '{name}'. To retire '{asset['name']}', give its whole name."
            )
        receipt = await client.post(f"{NATIVE}/assets/{asset['id']}/retire", {})
    verb = "Retired" if receipt["status"] == "processed" else "A worker will retire"
    text = f"{verb} the {asset['type']} {asset['name']} in {asset['namespace']}, by {receipt['id']}."
    print_result(as_json, {"asset": asset["id"], **receipt}, text)


async def delete_event(event_id: EventId, as_json: JsonFlag = False) -> None:
    """Erase an event for good, with what only it asserted."""
    from wakeline.client import NATIVE, open_client

    async with open_client() as client:
        await client.request("DELETE", f"{NATIVE}/events/{quote(event_id, safe='', errors='replace')}")
    text = f"Erased {event_id}. Kafka, MongoDB's oplog and your backups still hold it."
    print_result(as_json, {"id": event_id, "status": "erased"}, text)


def _time_limit(text: str) -> int:
    from wakeline_schemas.times import DAY
    from wakeline_store.clock import now

    if age := re.fullmatch(r"([0-9]{1,5})d", text):
        return now() - int(age[1]) * DAY
    return time_of("--before", text, ", or an age such as 90d")
