"""Which run wrote a dataset last, under any of its names, before some moment."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of
from wakeline_service.queries.run_status import abandoned_among
from wakeline_store.graph.earlier_runs import Writing, last_completed, writings_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS, Window

MOST_LINEAGES = 20_000
_ENDED_LINEAGES = 8  # more than one, since the latest may be a JobEvent's

# A dataset and a moment, or None for now.
Read = tuple[Key, int | None]


async def last_writers(
    generation: Generation,
    asked: Collection[Read],
    names: Mapping[Key, Collection[Key]],
    *,
    or_latest: bool = False,
) -> tuple[dict[Read, Key | None], bool]:
    """The last to complete; with `or_latest`, failing that, the latest.

    Also whether there were too many ways to write the datasets to try all.
    """
    if not asked:
        return {}, False
    ends = {end for _, end in asked}
    latest = None if None in ends else max(end or 0 for end in ends)
    wanted = {name for key in {key for key, _ in asked} for name in names[key]}
    writings, by_name = await writings_of(generation, wanted, latest, MOST_LINEAGES), defaultdict(list)
    for each in writings:
        for name in wanted.intersection(each.written):
            by_name[name].append(each)
    likely = [
        (_likely([each for name in names[key] for each in by_name[name]], end), end) for key, end in asked
    ]
    runs = await last_completed(generation, likely, or_latest=or_latest)
    return dict(zip(asked, runs, strict=True)), len(writings) == MOST_LINEAGES


async def reading_ends(
    generation: Generation, runs: Iterable[Run], known: Window = ALWAYS
) -> dict[Key, int | None]:
    """Until when each may have read: None if it goes on, and its last event if it was abandoned."""
    by_key = {run.key: run for run in runs}
    unended = [key for key, run in by_key.items() if run.ending is None]
    abandoned = {key: time_of(by_key[key].last) for key in await abandoned_among(generation, unended, known)}
    return {
        key: run.ending.time if run.ending else abandoned.get(key, known.end) for key, run in by_key.items()
    }


def _likely(writings: list[Writing], end: int | None) -> list[Key]:
    """Of the lineages that were done by then, only the latest can hold the last writer."""
    done, others = set(), set()
    for each in writings:
        if each.completed and (end is None or time_of(each.completed) < end):
            done.add((each.completed, each.lineage))
        elif end is None or time_of(each.first) < end:
            others.add(each.lineage)
    return [*others, *(lineage for _, lineage in sorted(done)[-_ENDED_LINEAGES:])]
