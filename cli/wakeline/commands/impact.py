"""`wakeline impact` and `exposure`."""

from typing import Annotated

import typer

from wakeline.commands import answering
from wakeline.commands.answering import AsOf, Depth, Name, print_answer
from wakeline.commands.lineage import InNamespace, OfType
from wakeline.output import JsonFlag


async def impact(
    name: Name,
    column: Annotated[str | None, typer.Option(metavar="NAME", help="Only this column changes.")] = None,
    depth: Depth = 100,
    namespace: InNamespace = None,
    asset_type: OfType = None,
    as_of: AsOf = None,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit 1 if anything is affected, and 3 if that is unknown.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """List what breaks if a dataset, a column or a job changes."""
    from wakeline.answers.impact import impact_lines
    from wakeline.asking import ask_about
    from wakeline.client import open_client
    from wakeline.resolving import meant_asset

    with answering.failures_exit_apart(exit_code):
        async with open_client() as client:
            asset = await meant_asset(client, name, namespace, asset_type)
            query: dict[str, str | int | None] = {"column": column, "depth": depth, "asOf": as_of}
            reply = await ask_about(client, asset, "impact", query)
    print_answer(as_json, reply, impact_lines(asset, column, reply))
    if exit_code and reply["affected"]:
        raise typer.Exit(answering.FOUND_A_PROBLEM)
    if exit_code and (reply["truncated"] or reply["caveats"]):
        raise typer.Exit(answering.CANNOT_TELL)


async def exposure(
    tag: Annotated[str, typer.Argument(metavar="TAG", help="A tag's key, or key=value.")],
    depth: Depth = 100,
    as_json: JsonFlag = False,
) -> None:
    """Show where tagged data flows."""
    from wakeline.answers.impact import exposure_lines
    from wakeline.asking import ask
    from wakeline.client import open_client

    async with open_client() as client:
        reply = await ask(client, "/exposure", {"tag": tag, "depth": depth})
    print_answer(as_json, reply, exposure_lines(tag, reply))
