"""Finds jobs by a text that may lie in their ancestors' names."""

from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.limits import MAX_INVENTORY_SEARCHED_JOBS
from wakeline_schemas.names import clean_namespace
from wakeline_schemas.times import time_of
from wakeline_service.answers.inventory.reading import MOST_ANCESTORS, Reading
from wakeline_store.graph.asset_lists import AssetChoice, AssetLists
from wakeline_store.graph.job_links import children


async def descents_through(reading: Reading, choice: AssetChoice) -> list[list[AssetState]]:
    """The line of descent of each chosen job that has the text in its own name, or in an ancestor's."""
    generation, most = reading.generation, MAX_INVENTORY_SEARCHED_JOBS
    level = await AssetLists(generation).keys(AssetChoice("job", text=choice.text), most + 1)
    jobs = dict.fromkeys(level)
    for _ in range(MOST_ANCESTORS):
        if not level or len(jobs) > most:
            break
        level = [key for key in await children(generation.relations, level, most + 1) if key not in jobs]
        jobs |= dict.fromkeys(level)
    reading.is_cut |= len(jobs) > most
    descents = await reading.lines_of_descent(list(jobs)[:most])
    return [each for each in descents.values() if _is_chosen(each[-1], choice)]


def _is_chosen(job: AssetState, choice: AssetChoice) -> bool:
    is_there = choice.namespace is None or job.namespace == clean_namespace(choice.namespace)
    return is_there and not job.is_retired and choice.last_seen.holds(time_of(job.last))
