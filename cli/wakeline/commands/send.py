"""`wakeline send`."""

from typing import Annotated

import typer

from wakeline.output import JsonFlag, counted, print_result


def send(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="JSON Lines, JSON, or a log with events; gzip too. - is stdin."
        ),
    ],
    http: Annotated[bool, typer.Option("--http", help="Post to the API even when Kafka is set.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Return when all are processed or failed.")] = False,
    patience_seconds: Annotated[
        int,
        typer.Option(
            "--patience", metavar="SECONDS", min=1, help="With --wait: give up when nothing moves this long."
        ),
    ] = 120,
    as_json: JsonFlag = False,
) -> None:
    """Send files of OpenLineage events."""
    import asyncio

    from wakeline.sending.delivery import check_can_wait, deliver, outcome_of
    from wakeline.sending.files import EventFile, check_none_is_empty, size_of
    from wakeline_tools.environment import load_settings
    from wakeline_tools.progress import progress_bar

    settings = load_settings()
    sizes = [size_of(name) for name in files]
    if wait:
        asyncio.run(check_can_wait(settings))
    with progress_bar("Sending", None if None in sizes else sum(filter(None, sizes))) as advance:
        event_files = [EventFile(name, advance) for name in files]
        messages = (message for file in event_files for message in file)
        delivery = asyncio.run(deliver(settings, messages, http=http, keep_ids=wait))

    counts = {"sent": delivery.sent, "refused": delivery.refused}
    if skipped_lines := sum(file.skipped_lines for file in event_files):
        counts["skippedLines"] = skipped_lines
    if not delivery.messages:
        check_none_is_empty(event_files)
    if wait:
        finished = asyncio.run(outcome_of(settings, delivery, patience_seconds))
        counts |= {status: finished[status] for status in ("processed", "failed", "erased")}
        counts["duplicates"] = delivery.sent - len(delivery.event_ids)
    print_result(as_json, counts, _summary(counts, delivery.destination))
    check_none_is_empty(event_files)
    if delivery.refused:
        raise typer.Exit(1)


def _summary(counts: dict[str, int], destination: str) -> str:
    parts = [f"{counts[name]:,} {name}" for name in ("processed", "failed") if name in counts]
    if counts.get("erased"):
        parts.append(f"{counts['erased']:,} erased earlier")
    if counts.get("duplicates"):
        parts.append(counted(counts["duplicates"], "duplicate"))
    text = f"Sent {counted(counts['sent'], 'event')} to {destination}"
    text += f": {', '.join(parts)}." if parts else "."
    if counts["refused"]:
        text += f" {counted(counts['refused'], 'message')} could not be sent."
    if counts.get("failed"):
        text += " See `wakeline failures`."
    return text
