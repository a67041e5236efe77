"""`wakeline problems`."""

from enum import StrEnum
from typing import Annotated

import typer

from wakeline.commands import answering
from wakeline.commands.answering import Limit, Offset, print_answer
from wakeline.output import JsonFlag


class Kind(StrEnum):
    FAILED_RUN = "failedRun"
    FAILED_TEST = "failedTest"
    LATE = "late"


async def problems(
    owner: Annotated[str | None, typer.Option(metavar="NAME", help="Only this owner's datasets.")] = None,
    namespace: Annotated[str | None, typer.Option(metavar="TEXT", help="Only in this namespace.")] = None,
    kind: Annotated[Kind | None, typer.Option(case_sensitive=False, help="Only of this kind.")] = None,
    limit: Limit = 20,
    offset: Offset = 0,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit 1 if there is one, and 3 if that is unknown.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """List failed runs, failed tests and late datasets, newest first."""
    from wakeline.answers.causes import problem_lines
    from wakeline.asking import ask
    from wakeline.client import open_client

    query: dict[str, str | int | None] = {"owner": owner, "namespace": namespace, "kind": kind}
    with answering.failures_exit_apart(exit_code):
        async with open_client() as client:
            page = await ask(client, "/problems", query | {"limit": limit, "offset": offset})
    print_answer(as_json, page, problem_lines(page))
    if exit_code and page["total"]:
        raise typer.Exit(answering.FOUND_A_PROBLEM)
    if exit_code and page["caveats"]:
        raise typer.Exit(answering.CANNOT_TELL)
