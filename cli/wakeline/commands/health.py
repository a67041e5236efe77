"""`wakeline health`, `why` and `history`."""

from typing import Annotated

import typer

from wakeline.commands import answering
from wakeline.commands.answering import AsOf, Limit, Name, Offset, print_answer
from wakeline.commands.lineage import InNamespace, OfType
from wakeline.output import JsonFlag


async def health(
    name: Name,
    namespace: InNamespace = None,
    asset_type: OfType = None,
    as_of: AsOf = None,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit 1 if it is failed or late, and 3 if that is unknown.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show whether a dataset can be trusted now, or how a job is doing."""
    from wakeline.answers.health import health_lines
    from wakeline.asking import ask_about
    from wakeline.client import open_client
    from wakeline.resolving import meant_asset

    with answering.failures_exit_apart(exit_code):
        async with open_client() as client:
            asset = await meant_asset(client, name, namespace, asset_type)
            reply = await ask_about(client, asset, "health", {"asOf": as_of})
    print_answer(as_json, reply, health_lines(reply))
    if exit_code and reply["state"] != "ok":
        raise typer.Exit(answering.CANNOT_TELL if reply["state"] == "unknown" else answering.FOUND_A_PROBLEM)


async def why(
    name: Name,
    namespace: InNamespace = None,
    asset_type: OfType = None,
    as_of: AsOf = None,
    as_json: JsonFlag = False,
) -> None:
    """Explain why a dataset is stale or wrong."""
    from wakeline.answers.causes import cause_lines
    from wakeline.asking import ask_about
    from wakeline.client import open_client
    from wakeline.resolving import meant_asset

    async with open_client() as client:
        asset = await meant_asset(client, name, namespace, asset_type)
        reply = await ask_about(client, asset, "causes", {"asOf": as_of})
    print_answer(as_json, reply, cause_lines(reply))


async def history(
    name: Name,
    namespace: InNamespace = None,
    asset_type: OfType = None,
    before: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", callback=answering.checked_time, help="Before this ISO 8601 date or time."
        ),
    ] = None,
    limit: Limit = 20,
    offset: Offset = 0,
    as_json: JsonFlag = False,
) -> None:
    """List the changes to an asset's schema, SQL, inputs, outputs and owners, newest first."""
    from wakeline.answers.history import history_lines
    from wakeline.asking import ask_about
    from wakeline.client import open_client
    from wakeline.resolving import meant_asset

    async with open_client() as client:
        asset = await meant_asset(client, name, namespace, asset_type)
        query: dict[str, str | int | None] = {"before": before, "limit": limit, "offset": offset}
        reply = await ask_about(client, asset, "history", query)
    print_answer(as_json, reply, history_lines(reply))
