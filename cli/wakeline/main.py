"""The `wakeline` command. Command modules import heavy libraries inside their functions, to start quickly."""

import functools
import io
import sys
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from wakeline.failing import print_failure
from wakeline_schemas.errors import WakelineError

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


def _add(group: typer.Typer, *functions: str, name: str | None = None) -> None:
    """Each is `module:function` in `wakeline.commands`. The help lists them in this order."""
    for function in functions:
        group.command(name)(_blocking(resolve_name(f"wakeline.commands.{function}")))


_add(app, "stack:up", "stack:down", "worker:worker", "api:api", "send:send", "pull:pull")
_add(app, "failures:failures", "replay:replay", "export:export", "status:status", "lineage:lineage")
_add(app, "health:health", "health:why", "impact:impact", "health:history", "impact:exposure")
_add(app, "problems:problems", "search:search", "check:check", "mcp:mcp")
_add(app, "upkeep:rebuild", "upkeep:prune", "rules:rules", "upkeep:retire", "migrate:migrate")
_add(app, "audit:audit")

token_app = typer.Typer(subcommand_metavar="[revoke TOKEN]")
token_app.callback(invoke_without_command=True)(resolve_name("wakeline.commands.token:token"))
_add(token_app, "token:revoke")
app.add_typer(token_app, name="token")

events_app = typer.Typer(help="Show stored events.", no_args_is_help=True)
_add(events_app, "events:list_events", name="list")
_add(events_app, "events:get_event", name="get")
_add(events_app, "upkeep:delete_event", name="delete")
_add(events_app, "failures:dismiss")
app.add_typer(events_app, name="events")

runs_app = typer.Typer(help="Show runs of jobs.", no_args_is_help=True)
_add(runs_app, "runs:list_runs", name="list")
_add(runs_app, "runs:get_run", name="get")
app.add_typer(runs_app, name="runs")

set_aside_app = typer.Typer(help="Retry or erase work that could not reach the graph.", no_args_is_help=True)
_add(set_aside_app, "set_aside:retry", "set_aside:erase")
app.add_typer(set_aside_app, name="set-aside")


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
        print_failure(error)
        sys.exit(1)
