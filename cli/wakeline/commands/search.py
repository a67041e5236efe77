"""`wakeline search`."""

from typing import Annotated

import typer

from wakeline.commands.answering import Limit, Offset, print_answer
from wakeline.commands.lineage import AssetType
from wakeline.output import JsonFlag


async def search(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A name, column, tag, owner or namespace.")],
    asset_type: Annotated[
        AssetType | None, typer.Option("--type", case_sensitive=False, help="Only datasets, or only jobs.")
    ] = None,
    limit: Limit = 20,
    offset: Offset = 0,
    as_json: JsonFlag = False,
) -> None:
    """Find datasets and jobs, best match first."""
    from wakeline.answers.search import search_lines
    from wakeline.asking import ask
    from wakeline.client import open_client

    async with open_client() as client:
        reply = await ask(
            client, "/search", {"q": text, "type": asset_type, "limit": limit, "offset": offset}
        )
    print_answer(as_json, reply, search_lines(reply))
