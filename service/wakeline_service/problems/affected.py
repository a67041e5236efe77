"""The assets whose health can change although no event names them."""

from wakeline_schemas.ids import Key
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.health import StoredHealth


async def affected_by(
    generation: Generation, assets: list[Key], jobs: set[Key], stored: dict[Key, StoredHealth]
) -> set[Key]:
    """What the `jobs` among the assets write, what those that had failed write, and all former names."""
    rows = [stored[key] for key in assets if key in stored]
    failing = jobs.intersection(assets) | {
        row.key for row in rows if (row.type, row.state) == ("job", "failed")
    }
    outputs = await generation.current_outputs(list(failing)) if failing else set()
    return outputs.union(*(row.other_names for row in rows))
