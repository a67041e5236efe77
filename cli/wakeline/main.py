"""The `wakeline` command. Command modules import heavy libraries inside their functions, to start quickly."""

import functools
import io
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from wakeline.commands import (
    api,
    events,
    export,
    failures,
    lineage,
    migrate,
    pull,
    replay,
    rules,
    send,
    stack,
    status,
    token,
    upkeep,
    worker,
)
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

app = typer.Typer(
    help="A lineage service for OpenLineage events.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # Typer's own tracebacks can show local variables, secrets among them.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _blocking(command: Callable[..., Any]) -> Callable[..., None]:
    """Lets a command be `async def`. One that reads stdin should not be, or Ctrl-C would have to wait."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        if (coroutine := command(**arguments)) is not None:
            import asyncio

            asyncio.run(coroutine)

    return run


def _add(*commands: Callable[..., Any]) -> None:
    for command in commands:
        app.command()(_blocking(command))


_add(stack.up, stack.down, worker.worker, api.api, token.token)
_add(send.send, pull.pull, failures.failures, replay.replay, export.export, status.status, lineage.lineage)
_add(upkeep.rebuild, upkeep.prune, rules.rules, upkeep.retire, migrate.migrate)

events_app = typer.Typer(help="Show stored events.", no_args_is_help=True)
events_app.command("list")(_blocking(events.list_events))
events_app.command("get")(_blocking(events.get_event))
events_app.command("delete")(_blocking(upkeep.delete_event))
events_app.command("dismiss")(_blocking(failures.dismiss))
app.add_typer(events_app, name="events")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"wakeline {version('wakeline')}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Typer itself ends quietly on Ctrl-C (130) and a closed pipe (1), and with 2 on wrong usage.
        app(prog_name="wakeline")
    except WakelineError as error:
        print_note(f"wakeline: {error}")
        sys.exit(1)
