"""`wakeline lineage`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wakeline.commands.times import time_of
from wakeline.output import JsonFlag, print_json, print_line
from wakeline_tools.terminal import print_note

if TYPE_CHECKING:
    from wakeline_schemas.records import AssetRecord, Graph


class Format(StrEnum):
    TREE = "tree"
    JSON = "json"
    DOT = "dot"
    MERMAID = "mermaid"


class View(StrEnum):
    JOBS = "jobs"
    DATASETS = "datasets"
    COLUMNS = "columns"


class Scope(StrEnum):
    CURRENT = "current"
    ALL = "all"


class AssetType(StrEnum):
    DATASET = "dataset"
    JOB = "job"


InNamespace = Annotated[str | None, typer.Option(metavar="TEXT", help="Look for NAME only here.")]
OfType = Annotated[AssetType | None, typer.Option("--type", case_sensitive=False, help="What NAME is.")]


async def lineage(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An asset's id, name, or part of its name.")],
    upstream: Annotated[bool, typer.Option("--upstream", help="Only where it comes from.")] = False,
    downstream: Annotated[bool, typer.Option("--downstream", help="Only what depends on it.")] = False,
    column: Annotated[str | None, typer.Option(metavar="NAME", help="Trace this column.")] = None,
    view: Annotated[
        View | None, typer.Option(case_sensitive=False, help="Default: jobs, or columns with --column.")
    ] = None,
    depth: Annotated[int, typer.Option(metavar="N", min=0, max=100, help="Dataset to dataset is 1.")] = 3,
    max_nodes: Annotated[
        int, typer.Option(metavar="N", min=1, max=20_000, help="Keep the nearest N assets.")
    ] = 1_000,
    namespace: InNamespace = None,
    asset_type: OfType = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="As it was at this ISO 8601 date or time.")
    ] = None,
    scope: Annotated[
        Scope, typer.Option(case_sensitive=False, help="`all` adds what is no longer current.")
    ] = Scope.CURRENT,
    form: Annotated[
        Format | None, typer.Option("--format", case_sensitive=False, help="Default: tree.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show where a dataset or job comes from and what depends on it."""
    from wakeline.client import NATIVE, open_client
    from wakeline.resolving import resolve_asset

    if as_json and form not in (None, Format.JSON):
        raise typer.BadParameter(f"use either --json or --format {form}.")
    if column is not None and view not in (None, View.COLUMNS):
        raise typer.BadParameter(f"--column cannot be combined with --view {view}.")
    if as_of is not None:
        time_of("--as-of", as_of)
    form = form or (Format.JSON if as_json else Format.TREE)
    if upstream != downstream:
        directions = ["upstream" if upstream else "downstream"]
    else:
        # A joined graph does not say on which side of the start a node lies.
        directions = ["upstream", "downstream"] if form is Format.TREE else ["both"]
    query: dict[str, Any] = {"column": column, "view": view, "depth": depth, "maxNodes": max_nodes}
    query |= {"asOf": as_of, "scope": scope}
    async with open_client() as client:
        start = await resolve_asset(client, name, namespace=namespace, asset_type=asset_type)
        graphs: list[Graph] = [
            await client.get(f"{NATIVE}/graph", query | {"asset": start["id"], "direction": direction})
            for direction in directions
        ]

    with_columns = column is not None or view is View.COLUMNS
    if form is Format.TREE:
        _print_trees(start, dict(zip(directions, graphs, strict=True)), column, with_columns)
    elif form is Format.JSON:
        print_json(graphs[0])
    else:
        from wakeline.drawing.diagrams import dot_lines, mermaid_lines

        draw = dot_lines if form is Format.DOT else mermaid_lines
        for line in draw(graphs[0], start["id"], with_columns=with_columns):
            print_line(line)
    if any(graph["truncated"] for graph in graphs):
        print_note("Truncated: only the nearest assets are shown. Raise --max-nodes or lower --depth.")
    elif as_of is not None and not any(graph["nodes"] for graph in graphs):
        print_note(f"No lineage of '{start['name']}' was known by {as_of}.")
    elif column is not None and depth and not any(graph["edges"] for graph in graphs):
        print_note(f"No column lineage was found for '{column}'. Check its spelling, or try --view columns.")


def _print_trees(
    start: "AssetRecord", graphs: dict[str, "Graph"], column: str | None, with_columns: bool
) -> None:
    from wakeline.drawing.tree import heading, tree_lines

    print_line(heading(start, next(iter(graphs.values())), column))
    for direction, graph in graphs.items():
        lines = list(tree_lines(start, graph, upstream=direction == "upstream", with_columns=with_columns))
        remark = " (truncated)" if graph["truncated"] else "" if lines else ": none"
        for line in ("", direction.capitalize() + remark, *lines):
            print_line(line)
