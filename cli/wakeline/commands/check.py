"""`wakeline check`."""

from pathlib import Path
from typing import Annotated

import typer

from wakeline.commands import answering
from wakeline.output import JsonFlag
from wakeline_schemas.errors import WakelineError


def check(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="The events of a trial run, in any form `send` reads."),
    ],
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Naming rules from the trial's names to production's.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Exit 1 if a trial run loses a column that is in use, and 3 if that is unknown. Nothing is stored."""
    import asyncio

    from wakeline.answers.check import check_lines, check_markdown
    from wakeline.asking import ask_check
    from wakeline.client import open_client
    from wakeline_schemas.answers.check import Check

    async def post(trial: bytes) -> Check:
        async with open_client() as client:
            return await ask_check(client, trial)

    if markdown and as_json:
        raise typer.BadParameter("use either --markdown or --json.")
    with answering.failures_exit_apart():
        reply = asyncio.run(post(_trial(files, rules)))
    answering.print_answer(as_json, reply, check_markdown(reply) if markdown else check_lines(reply))
    if reply["breaking"]:
        raise typer.Exit(answering.FOUND_A_PROBLEM)
    if reply["state"] != "ok":
        raise typer.Exit(answering.CANNOT_TELL)


def _trial(files: list[str], rules_path: Path | None) -> bytes:
    from wakeline.rules_file import read_rules

    events = b"[" + b",".join(_events(files)) + b"]"
    if rules_path is None:
        return events
    rules = read_rules(rules_path).model_dump_json(by_alias=True, exclude_unset=True)
    return b'{"events":%b,"rules":%b}' % (events, rules.encode())


def _events(files: list[str]) -> list[bytes]:
    from wakeline.sending.files import EventFile, check_none_is_empty
    from wakeline_schemas.jsontext import is_json
    from wakeline_schemas.limits import MAX_BATCH_EVENTS, MAX_RECORD_BYTES, MIB

    events, size = [], 0
    event_files = [EventFile(name) for name in files]
    for file in event_files:
        for number, message in enumerate(file, 1):
            # The event that is skipped could be the one that loses a column.
            if not is_json(message):
                raise WakelineError(f"Event {number:,} of {file.name} is not JSON, or is cut short.")
            events.append(message)
            size += len(message)
            if len(events) > MAX_BATCH_EVENTS or size > MAX_RECORD_BYTES:
                raise WakelineError(
                    f"A check takes at most {MAX_BATCH_EVENTS:,} events and {MAX_RECORD_BYTES // MIB} MiB. "
                    "Build only the changed models, or check the files one by one."
                )
    check_none_is_empty(event_files)
    return events
