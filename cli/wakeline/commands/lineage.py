"""`wakeline lineage`."""

import time
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wakeline.commands.times import time_of
from wakeline.output import JsonFlag, print_json, print_line
from wakeline_tools.terminal import print_note

if TYPE_CHECKING:
    from wakeline.drawing.picture import Picture
    from wakeline_schemas.records import Graph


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
    merge: Annotated[
        bool | None,
        typer.Option("--merge/--no-merge", help="One node for the same data. Default: on, except in JSON."),
    ] = None,
    group: Annotated[bool, typer.Option("--group", help="One node for each pipeline.")] = False,
    form: Annotated[
        Format | None, typer.Option("--format", case_sensitive=False, help="Default: tree.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show where a dataset or job comes from and what depends on it."""
    from wakeline.client import NATIVE, open_client
    from wakeline.drawing.picture import picture_of
    from wakeline.resolving import assets_beyond_gaps, resolve_asset

    if as_json and form not in (None, Format.JSON):
        raise typer.BadParameter(f"use either --json or --format {form}.")
    if column is not None and view not in (None, View.COLUMNS):
        raise typer.BadParameter(f"--column cannot be combined with --view {view}.")
    now = time.time_ns() // 1000
    if as_of is not None:
        now = min(now, time_of("--as-of", as_of))
    form = form or (Format.JSON if as_json else Format.TREE)
    if merge is None:
        merge = form is not Format.JSON
    if upstream != downstream:
        directions = ["upstream" if upstream else "downstream"]
    else:
        # A joined graph does not say on which side of the start a node lies.
        directions = ["upstream", "downstream"] if form is Format.TREE else ["both"]
    query: dict[str, Any] = {"column": column, "view": view, "depth": depth, "maxNodes": max_nodes}
    query |= {"asOf": as_of, "scope": scope}
    query |= {"merge": "true" if merge else None, "group": "parents" if group else None}
    async with open_client() as client:
        start = await resolve_asset(client, name, namespace=namespace, asset_type=asset_type, merge=merge)
        graphs: list[Graph] = [
            await client.get(f"{NATIVE}/graph", query | {"asset": start["id"], "direction": direction})
            for direction in directions
        ]
        beyond = {} if form is Format.JSON else await assets_beyond_gaps(client, graphs)

    with_columns = column is not None or view is View.COLUMNS
    if form is Format.JSON:
        print_json(graphs[0])
    else:
        pictures = [picture_of(graph, start, beyond, now=now, with_columns=with_columns) for graph in graphs]
        _draw(form, dict(zip(directions, pictures, strict=True)), column)
    has_gaps = any(graph.get("gaps") for graph in graphs)
    if has_gaps:
        print_note(
            "The trace has gaps: the column may go on beyond them. --view datasets shows what is there."
        )
    if any(graph["truncated"] for graph in graphs):
        print_note("Truncated: only the nearest assets are shown. Raise --max-nodes or lower --depth.")
    elif as_of is not None and not any(graph["nodes"] for graph in graphs):
        print_note(f"No lineage of '{start['name']}' was known by {as_of}.")
    elif column is not None and depth and not has_gaps and not any(graph["edges"] for graph in graphs):
        print_note(f"No column lineage was found for '{column}'. Check its spelling, or try --view columns.")


def _draw(form: Format, pictures: dict[str, "Picture"], column: str | None) -> None:
    from wakeline.drawing.diagrams import dot_lines, mermaid_lines
    from wakeline.drawing.tree import heading, tree_lines

    first = next(iter(pictures.values()))
    if form is Format.TREE:
        lines = [heading(first, column)]
        for direction, picture in pictures.items():
            tree = list(tree_lines(picture, upstream=direction == "upstream"))
            remark = " (truncated)" if picture.is_truncated else "" if tree else ": none"
            lines += ["", direction.capitalize() + remark, *tree]
    else:
        lines = list(dot_lines(first) if form is Format.DOT else mermaid_lines(first))
    for line in lines:
        print_line(line)
