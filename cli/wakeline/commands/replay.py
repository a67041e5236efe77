"""`wakeline replay`."""

import sys
import time
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from wakeline.commands import filters
from wakeline.commands.events import event_path
from wakeline.output import JsonFlag, counted, print_json, print_line, print_table
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

if TYPE_CHECKING:
    from wakeline.client import ApiClient

_POLL_SECONDS = 0.2
_NOTE_SECONDS = 5
_SHOWN_PROBLEMS = 10


@filters.takes_filters
def replay(
    chosen: filters.Chosen,
    target: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="One event, or a replay to follow again.")
    ] = None,
    patch: Annotated[
        str | None, typer.Option(metavar="JSON|@FILE", help="A JSON Patch. Each result is a new event.")
    ] = None,
    payload: Annotated[
        str | None, typer.Option(metavar="FILE", help="The whole corrected event, for one ID. - is stdin.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report the outcome; change no event.")] = False,
    cancel: Annotated[
        bool, typer.Option("--cancel", help="Stop the replay with this ID. What it has replayed stays.")
    ] = False,
    patience_seconds: Annotated[
        int, typer.Option("--patience", metavar="SECONDS", min=1, help="Stop waiting when nothing moves.")
    ] = 120,
    as_json: JsonFlag = False,
) -> None:
    """Run stored events again, as they are or corrected."""
    import asyncio

    if cancel and not (target or "").startswith("replay-"):
        raise typer.BadParameter("--cancel needs a replay's ID, which starts with replay-.")
    if (target is None) != bool(chosen):
        raise typer.BadParameter("give either an ID or filters; --resolved false selects every failure.")
    if payload is not None and (target is None or patch is not None):
        raise typer.BadParameter("--payload needs an ID, and cannot be combined with --patch.")
    body: dict[str, Any] = {"dryRun": True} if dry_run else {}
    if patch is not None:
        body["patch"] = _json_in(patch[1:]) if patch.startswith("@") else _inline_patch(patch)
    if payload is not None:
        body["payload"] = _json_in(payload)
    if None in body.values():  # the API takes null for absent
        raise WakelineError("The correction is null. A patch is a list of operations, a payload an object.")
    job = asyncio.run(_run(target, chosen, body, patience_seconds, cancel))
    if as_json:
        print_json(job)
    else:
        _print_report(job)
    if "error" in job:
        raise WakelineError(job["error"])
    if job["state"] == "cancelled" and not cancel:
        raise WakelineError(f"{job['cancelledBy']} cancelled this replay before its end.")


def _inline_patch(text: str) -> Any:
    from wakeline_schemas.jsontext import loads

    try:
        return loads(text)
    except ValueError as error:
        raise typer.BadParameter(f"--patch {error}. For a file, write --patch @FILE.") from None


def _json_in(name: str) -> Any:
    from wakeline.sending.files import read_whole
    from wakeline_schemas.jsontext import loads

    try:
        return loads(read_whole(name))
    except ValueError as error:
        raise WakelineError(f"{name} {error}.") from None


async def _run(
    target: str | None, chosen: filters.Chosen, body: dict[str, Any], patience_seconds: int, cancel: bool
) -> Any:
    from wakeline.client import NATIVE, open_client

    async with open_client() as client:
        if target is None:
            job = await client.post(f"{NATIVE}/replays", body | {"filter": chosen})
        elif not target.startswith("replay-"):
            job = await client.post(f"{NATIVE}{event_path(target)}/replay", body)
        elif body:
            raise typer.BadParameter(
                "a replay that has begun can only be followed or cancelled, not changed."
            )
        elif cancel:
            job = await client.post(f"{NATIVE}{_replay_path(target)}/cancel", {}, repeatable=True)
        else:
            job = await client.get(NATIVE + _replay_path(target))
        if target is None:
            print_note(
                f"Started {job['id']} on {counted(job['matched'], 'event')}. Ctrl-C leaves it running; "
                f"`wakeline replay {job['id']} --cancel` stops it."
            )
        return await _follow(client, f"{NATIVE}/replays/{job['id']}", job["matched"], patience_seconds)


def _replay_path(replay_id: str) -> str:
    return f"/replays/{quote(replay_id, safe='', errors='replace')}"


async def _follow(client: "ApiClient", path: str, total: int, patience_seconds: int) -> Any:
    import asyncio

    from wakeline_tools.progress import progress_bar

    handled, moved_at, noted_at = 0, time.monotonic(), time.monotonic()
    with progress_bar("Replaying", total) as advance:
        while (job := await client.get(path, repeatable=True))["state"] in ("queued", "running"):
            if step := job["processed"] + job["failed"] - handled:
                advance(step)
                handled, moved_at = handled + step, time.monotonic()
            elif time.monotonic() - moved_at > patience_seconds:
                raise WakelineError(
                    f"The replay has not moved for {patience_seconds} s. It is stored, and goes on once "
                    f"`wakeline worker` runs; follow it with `wakeline replay {job['id']}`."
                )
            if not sys.stderr.isatty() and time.monotonic() - noted_at > _NOTE_SECONDS:
                print_note(f"{handled:,} of {total:,} ({job['state']})")
                noted_at = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)
    return job


def _print_report(job: dict[str, Any]) -> None:
    problems = job["problems"][:_SHOWN_PROBLEMS]
    if problems:
        print_table(
            [(each["id"], each["code"], each["message"]) for each in problems], ("EVENT", "CODE", "WHY")
        )
    if job["failed"] > len(problems):
        print_line(f"... and {job['failed'] - len(problems):,} more.")
    passed, failed = ("would be processed", "would fail") if job["dryRun"] else ("processed", "failed")
    text = f"{counted(job['matched'], 'event')} matched: "
    text += f"{job['processed']:,} {passed}, {job['failed']:,} {failed}"
    if job["failed"]:
        text += f" ({', '.join(f'{count:,} {code}' for code, count in job['failedByCode'].items())})"
    if job["skipped"]:
        text += f", {job['skipped']:,} skipped"
    if job["state"] == "cancelled":
        text = f"Cancelled. {text}"
    if job["dryRun"]:
        print_line(f"Dry run. {text}. No event was changed.")
    else:
        print_line(f"{text}." + (f" The correction is {job['correctedId']}." if "correctedId" in job else ""))
