"""The recent writes of many datasets, and when the next is due."""

from dataclasses import dataclass, field

from wakeline_lineage.answers.freshness import (
    Freshness,
    Schedule,
    Write,
    distinct_writes,
    may_share_pipelines,
)
from wakeline_lineage.answers.health import DatasetStatus
from wakeline_lineage.answers.retries import is_streaming
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EARLIEST, time_of
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.recent_runs import RecentRuns, Span
from wakeline_store.graph.writing_lineages import WritingLineage, completions_after, lineages_writing

RECENT_WRITES = 40
# Where bursts leave too few of those, so many are read.
ENOUGH_DISTINCT, MOST_WRITES = 6, 1_000


@dataclass(slots=True, eq=False)
class WrittenDataset:
    status: DatasetStatus
    lineages: list[WritingLineage] = field(default_factory=list)
    is_cut: bool = False  # it has older lineages
    recent: list[Write] = field(default_factory=list)  # oldest first

    @property
    def keys(self) -> list[Key]:
        return [asset.key for asset in self.status.names]

    def span(self, before: int | None, limit: int) -> Span:
        return Span(frozenset(each.key for each in self.lineages), before, limit)


async def add_lineages(
    generation: Generation, datasets: list[WrittenDataset], before: int | None, most: int = RECENT_WRITES
) -> None:
    if not datasets:
        return
    found = await lineages_writing(generation, [key for each in datasets for key in each.keys], before, most)
    for dataset in datasets:
        dataset.lineages = list({row for key in dataset.keys for row in found[key].lineages})
        dataset.is_cut = any(found[key].is_cut for key in dataset.keys)


async def add_freshness(
    generation: Generation, datasets: list[WrittenDataset], before: int | None, now: int, *, due_times: bool
) -> None:
    """Without `due_times`, a fresh dataset may lack its own."""
    written = [each for each in datasets if each.status.last_write]
    await _add_recent_writes(generation, written, before)
    expected = [each for each in written if _expects_writes(each.status)]
    since = {each: min(time_of(row.first) for row in each.lineages) for each in expected}
    since |= {each: each.recent[0].time for each in expected if 0 < len(each.recent) < RECENT_WRITES}
    oldest = await _in_older_lineages(generation, [(each, EARLIEST) for each in expected if each.is_cut])
    since |= {each: min(time, since[each]) for (each, _), time in oldest.items()}
    schedules = {each: found for each in expected if (found := Schedule.of(each.status.writes, since[each]))}
    if not due_times:
        for dataset in [each for each, schedule in schedules.items() if not schedule.may_be_late(now)]:
            dataset.status.freshness = Freshness("fresh", schedules.pop(dataset).every)
    marks = [(each, mark) for each, schedule in schedules.items() for mark in schedule.earlier_marks()]
    following = await _following(generation, marks, before)
    for dataset, schedule in schedules.items():
        own = {
            mark: following[dataset, mark]
            for mark in schedule.earlier_marks()
            if (dataset, mark) in following
        }
        dataset.status.freshness = schedule.freshness(now, own)


def _expects_writes(status: DatasetStatus) -> bool:
    return not status.is_gone and not (status.last_attempt and is_streaming(status.last_attempt))


async def _add_recent_writes(
    generation: Generation, datasets: list[WrittenDataset], before: int | None
) -> None:
    async def read(some: list[WrittenDataset], limit: int, *, with_pipelines: bool) -> None:
        spans = {each: each.span(before, limit) for each in some}
        found = await RecentRuns(generation).writes(spans.values(), with_pipelines=with_pipelines)
        distinct = {span: distinct_writes(own) for span, own in found.items()}
        for dataset, span in spans.items():
            dataset.recent, dataset.status.writes = found[span], distinct[span]

    await read(datasets, RECENT_WRITES, with_pipelines=False)
    in_pipelines = (each for each in datasets if each.status.last_write and each.status.last_write.parent)
    shared = [each for each in in_pipelines if may_share_pipelines([write.time for write in each.recent])]
    await read(shared, RECENT_WRITES, with_pipelines=True)
    full = (each for each in datasets if len(each.recent) == RECENT_WRITES)
    in_bursts = [each for each in full if len(each.status.writes) < ENOUGH_DISTINCT]
    await add_lineages(generation, [each for each in in_bursts if each.is_cut], before, MOST_WRITES)
    await read(in_bursts, MOST_WRITES, with_pipelines=True)


async def _following(
    generation: Generation, marks: list[tuple[WrittenDataset, int]], before: int | None
) -> dict[tuple[WrittenDataset, int], int]:
    """The first write after each mark."""
    asked = {(each, mark): (each.span(before, 1).lineages, mark) for each, mark in marks}
    found = await RecentRuns(generation).first_writes(asked.values())
    following = {place: found[key] for place, key in asked.items() if key in found}
    for place, time in (await _in_older_lineages(generation, [m for m in marks if m[0].is_cut])).items():
        following[place] = min(time, following.get(place, time))
    return following


async def _in_older_lineages(
    generation: Generation, marks: list[tuple[WrittenDataset, int]]
) -> dict[tuple[WrittenDataset, int], int]:
    asked = [(place, key) for place in marks for key in place[0].keys]
    times = await completions_after(generation, [(key, mark) for (_, mark), key in asked])
    found: dict[tuple[WrittenDataset, int], int] = {}
    for (place, _), time in zip(asked, times, strict=True):
        if time is not None:
            found[place] = min(time, found.get(place, time))
    return found
