"""`wakeline migrate`."""

from typing import Annotated

import typer

from wakeline.output import JsonFlag, print_json, print_line


def migrate(
    shard: Annotated[
        bool, typer.Option("--shard", help="Also shard the collections that grow. Needs a mongos.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check the database's format and create missing indexes. Safe to interrupt and to repeat."""
    import asyncio

    from wakeline.direct import unopened_backend
    from wakeline_store import migration

    async def run() -> migration.Migrated:
        async with unopened_backend() as backend:
            return await migration.migrate(backend.store, shard)

    result = asyncio.run(run())
    if as_json:
        print_json(
            {
                "format": result.format,
                "createdIndexes": result.created_indexes,
                "sharded": result.sharded,
                "rebuildDue": result.is_rebuild_due,
            }
        )
        return
    for name in result.created_indexes:
        print_line(f"Created the index {name}.")
    if result.sharded:
        print_line(f"Sharded on hashed _id: {', '.join(result.sharded)}.")
    print_line(f"The database has format {result.format} and all its indexes.")
    if result.is_rebuild_due:
        print_line("A rebuild is due. Run `wakeline rebuild`.")
