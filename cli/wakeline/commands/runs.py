"""`wakeline runs list` and `wakeline runs get`."""

from enum import StrEnum
from typing import Annotated

import typer

from wakeline.commands.answering import Limit, Offset, print_answer
from wakeline.commands.filters import From, To
from wakeline.commands.lineage import OfType
from wakeline.output import JsonFlag


class State(StrEnum):
    RUNNING = "RUNNING"
    COMPLETE = "COMPLETE"
    FAIL = "FAIL"
    ABORT = "ABORT"
    UNKNOWN = "UNKNOWN"


async def list_runs(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Only runs of this job, or that used this dataset.")
    ] = None,
    namespace: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The namespace of NAME, or else of the runs' jobs.")
    ] = None,
    asset_type: OfType = None,
    state: Annotated[State | None, typer.Option(case_sensitive=False, help="Only in this state.")] = None,
    parent_run_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Only the children of the run with this runId.")
    ] = None,
    start: From = None,
    end: To = None,
    limit: Limit = 20,
    offset: Offset = 0,
    as_json: JsonFlag = False,
) -> None:
    """List runs, newest first."""
    from wakeline.answers.runs import run_page_lines
    from wakeline.asking import ask_runs
    from wakeline.client import open_client

    query: dict[str, str | int | None] = {"state": state, "parentRunId": parent_run_id}
    query |= {"from": start, "to": end, "limit": limit, "offset": offset}
    async with open_client() as client:
        page = await ask_runs(client, name, namespace, asset_type, query)
    print_answer(as_json, page, run_page_lines(page, page["caveats"]))


async def get_run(
    run_id: Annotated[str, typer.Argument(metavar="ID", help="A run's id, or its runId.")],
    depth: Annotated[
        int, typer.Option(metavar="N", min=0, max=100, help="How many runs back to follow its inputs.")
    ] = 3,
    as_json: JsonFlag = False,
) -> None:
    """Show one run with its error, and the runs that wrote what it read."""
    from wakeline.answers.runs import run_lines
    from wakeline.asking import ask_run
    from wakeline.client import open_client

    async with open_client() as client:
        run = await ask_run(client, run_id, depth)
    print_answer(as_json, run, run_lines(run, run["upstream"]))
