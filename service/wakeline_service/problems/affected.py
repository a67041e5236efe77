"""The assets whose health can change although no event names them."""

from collections.abc import Awaitable, Callable
from functools import partial

from wakeline_lineage.walk.levels import Levels
from wakeline_schemas.ids import Key
from wakeline_store.graph import job_links
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.health import StoredHealth


async def affected_by(
    generation: Generation, assets: list[Key], jobs: set[Key], stored: dict[Key, StoredHealth]
) -> set[Key]:
    """`jobs` are those with a run that may have failed. Those that had failed may now have recovered."""
    relations, rows = generation.relations, [stored[key] for key in assets if key in stored]
    affected = {key for row in rows for key in row.other_names}
    tasks_after = partial(job_links.tasks_after, relations)
    had_failed = {row.key for row in rows if (row.type, row.state) == ("job", "failed")}
    if failing := jobs.intersection(assets) | had_failed:
        affected |= await job_links.current_outputs(relations, await _reached(failing, tasks_after))
        affected |= await _reached(failing, partial(job_links.parents, relations))
    # A task is no longer held back once it has run, or a task on the way to it has.
    if held_back := await generation.health.held_back_writers():
        moved = await _reached(set(assets) - {row.key for row in rows if row.type == "dataset"}, tasks_after)
        affected.update(dataset for dataset, writer in held_back.items() if writer in moved)
    return affected


async def _reached(starts: set[Key], step: Callable[[set[Key]], Awaitable[set[Key]]]) -> set[Key]:
    for level in (levels := Levels(starts)):
        levels.go_to(await step(level))
    return levels.seen
