"""`wakeline migrate`."""

from typing import Annotated

import typer

from wakeline.output import JsonFlag, print_result


async def migrate(
    shard: Annotated[
        bool, typer.Option("--shard", help="Also shard the collections that grow. Needs a mongos.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Convert an older format and create missing indexes. Safe to interrupt and to repeat."""
    from wakeline.direct import audited, unopened_backend
    from wakeline_store import migration

    async with unopened_backend() as backend, audited(backend, "migrate", {"shard": shard}):
        result = await migration.migrate(backend.store, backend.open, shard)
    lines = [f"Created the index {name}." for name in result.created_indexes]
    if result.sharded:
        lines.append(f"Sharded on hashed _id: {', '.join(result.sharded)}.")
    lines.append(f"The database has format {result.format} and all its indexes.")
    if result.is_rebuild_due:
        lines.append("A rebuild is due. Run `wakeline rebuild`.")
    report = {"format": result.format, "createdIndexes": result.created_indexes, "sharded": result.sharded}
    print_result(as_json, report | {"rebuildDue": result.is_rebuild_due}, *lines)
