"""The `wakeline` command. Command modules import heavy libraries inside their functions, to start quickly."""

import io
import sys
from typing import Annotated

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

app.command()(stack.up)
app.command()(stack.down)
app.command()(worker.worker)
app.command()(api.api)
app.command()(token.token)
app.command()(send.send)
app.command()(pull.pull)
app.command()(failures.failures)
app.command()(replay.replay)
app.command()(export.export)
app.command()(status.status)
app.command()(lineage.lineage)
app.command()(upkeep.rebuild)
app.command()(upkeep.prune)
app.command()(rules.rules)
app.command()(upkeep.retire)
app.command()(migrate.migrate)

events_app = typer.Typer(help="Show stored events.", no_args_is_help=True)
events_app.command("list")(events.list_events)
events_app.command("get")(events.get_event)
events_app.command("delete")(upkeep.delete_event)
events_app.command("dismiss")(failures.dismiss)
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
