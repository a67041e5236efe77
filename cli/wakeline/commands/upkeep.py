"""`wakeline rebuild`, `prune`, `retire` and `events delete`."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, TypeVar
from urllib.parse import quote

import typer

from wakeline.commands.lineage import AssetType
from wakeline.output import JsonFlag, counted, print_json, print_line
from wakeline_tools.terminal import print_note

if TYPE_CHECKING:
    from wakeline_service.backend import Backend

Result = TypeVar("Result")


def rebuild(
    abandon: Annotated[
        bool, typer.Option("--abandon", help="Give up an interrupted rebuild instead.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Derive everything again from the stored events. Ingest and queries go on meanwhile."""
    from wakeline_service import rebuilding
    from wakeline_tools.progress import progress_bar

    async def run(backend: "Backend") -> rebuilding.Rebuilt:
        with progress_bar("Rebuilding", await backend.store.generations.size()) as advance:
            return await backend.rebuilder.rebuild(advance)

    if abandon:
        _on_backend(lambda backend: backend.rebuilder.abandon())
        if as_json:
            print_json({"rebuilding": False})
        else:
            print_line("No rebuild is under way now.")
        return
    result = _on_backend(run)
    if as_json:
        print_json(asdict(result))
        return
    print_line(f"Rebuilt from {counted(result.events, 'event')}.")
    for event_id in result.skipped:
        print_note(f"{event_id} cannot be derived by this version, and now has no lineage.")


def prune(
    before: Annotated[
        str, typer.Option(metavar="TIME", help="An ISO 8601 date or time, or an age in days such as 90d.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what would be removed.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Remove old runs. Unresolved failures, and all that today's graph rests on, are kept."""
    from wakeline_schemas.times import format_time
    from wakeline_service.upkeep import pruning
    from wakeline_tools.progress import progress_bar

    limit = _time_limit(before)

    async def run(backend: "Backend") -> tuple[int, pruning.Pruned]:
        older = await backend.store.events.count_finished_before(limit)
        with progress_bar("Pruning", older) as advance:
            return older, await backend.pruner.prune(limit, advance, dry_run=dry_run)

    older, pruned = _on_backend(run)
    kept = max(older - pruned.events, 0)
    if as_json:
        print_json(
            {
                "dryRun": dry_run,
                "removed": pruned.events,
                "runs": pruned.runs,
                "kept": kept,
                "changes": pruned.changes,
            }
        )
    else:
        print_line(
            f"{'Would remove' if dry_run else 'Removed'} {counted(pruned.events, 'event')}"
            f" ({counted(pruned.runs, 'whole run')}) from before {format_time(limit)}; {kept:,} must stay."
        )
        if pruned.changes:
            print_line(
                f"{'Would remove' if dry_run else 'Removed'} {counted(pruned.changes, 'change event')}."
            )


def retire(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A job's or dataset's id or whole name.")],
    namespace: Annotated[str | None, typer.Option(metavar="TEXT", help="Look for NAME only here.")] = None,
    asset_type: Annotated[
        AssetType | None, typer.Option("--type", case_sensitive=False, help="What NAME is.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Take a dead job or dataset out of current lineage, until an event names it again."""
    import asyncio

    from wakeline.client import NATIVE, open_client
    from wakeline.resolving import resolve_asset
    from wakeline_schemas.errors import WakelineError
    from wakeline_tools.environment import load_settings

    async def run() -> tuple[Any, Any]:
        async with open_client(load_settings()) as client:
            asset = await resolve_asset(client, name, namespace=namespace, asset_type=asset_type)
            if name not in (asset["id"], asset["name"]):
                raise WakelineError(
                    f"Nothing is named '{name}'. To retire '{asset['name']}', give its whole name."
                )
            return asset, await client.post(f"{NATIVE}/assets/{asset['id']}/retire", {})

    asset, receipt = asyncio.run(run())
    if as_json:
        print_json({"asset": asset["id"], **receipt})
    else:
        verb = "Retired" if receipt["status"] == "processed" else "A worker will retire"
        print_line(f"{verb} the {asset['type']} {asset['name']} in {asset['namespace']}, by {receipt['id']}.")


def delete_event(
    event_id: Annotated[str, typer.Argument(metavar="ID", help="As `events list` shows it: evt-...")],
    as_json: JsonFlag = False,
) -> None:
    """Erase an event for good, with what only it asserted."""
    import asyncio

    from wakeline.client import NATIVE, open_client
    from wakeline_tools.environment import load_settings

    async def run() -> None:
        async with open_client(load_settings()) as client:
            await client.request("DELETE", f"{NATIVE}/events/{quote(event_id, safe='', errors='replace')}")

    asyncio.run(run())
    if as_json:
        print_json({"id": event_id, "status": "erased"})
    else:
        print_line(f"Erased {event_id}. Kafka, MongoDB's oplog and your backups still hold it.")


def _time_limit(text: str) -> int:
    from wakeline_schemas.times import DAY, parse_bound
    from wakeline_store.clock import now

    if age := re.fullmatch(r"([0-9]{1,5})d", text):
        return now() - int(age[1]) * DAY
    try:
        return parse_bound(text)
    except ValueError as error:
        raise typer.BadParameter(f"{error}, or an age such as 90d.", param_hint="--before") from None


def _on_backend(action: Callable[["Backend"], Awaitable[Result]]) -> Result:
    import asyncio

    from wakeline.direct import open_backend

    async def run() -> Result:
        async with open_backend() as backend:
            return await action(backend)

    return asyncio.run(run())
