"""What differs from run to run stays in the payloads, and is read for many runs at once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from wakeline_lineage.parse.lineage_fields import io_facets_of, is_deleted, sorted_datasets
from wakeline_lineage.producers.spark import ERROR_FACET
from wakeline_lineage.rules.run import Run
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.masking import mask_text
from wakeline_schemas.openlineage import RunEvent
from wakeline_schemas.records import RunError
from wakeline_schemas.times import EventOrder, event_of
from wakeline_service.queries.payloads import facet_in, reopen_run_events
from wakeline_store.graph.generation import Generation

Fact = Literal["error", "rows", "sql"]

_ERROR_FACETS = ("errorMessage", ERROR_FACET)
_STATISTICS = "outputStatistics"


@dataclass(slots=True)
class RunFacts:
    error: RunError | None = None
    row_counts: dict[Key, int] = field(default_factory=dict)  # by output
    sql: str | None = None


async def facts_of(
    generation: Generation, runs: Iterable[Run], wanted: Collection[Fact] = get_args(Fact)
) -> dict[Key, RunFacts]:
    """By run. Only the payloads that have a wanted facet are opened, and the latest value wins."""
    by_key = {run.key: run for run in runs}
    events = await _last_events(generation, by_key.values())
    structures = await generation.structures.load({key for each in events.values() for key in each.values()})
    counted = {
        key: list(_with_statistics(each)) if "rows" in wanted else [] for key, each in structures.items()
    }
    places = {
        key: [*_places(each, wanted), *(output for output, _ in counted[key])]
        for key, each in structures.items()
    }
    to_open: dict[Key, tuple[EventOrder, Key, Key]] = {}
    for run, own in events.items():
        latest = {place: order for order in sorted(own) for place in places.get(own[order], ())}
        to_open |= {event_of(order): (order, run, own[order]) for order in latest.values()}
    read = defaultdict[Key, dict[EventOrder, RunFacts]](dict)
    async for key, event in reopen_run_events(generation, to_open):
        order, run, structure = to_open[key]
        read[run][order] = _facts_in(event, counted[structure], wanted)
    return {run: _merged(read[run]) for run in by_key}


def error_in(run_facets: Any) -> RunError | None:
    for name in _ERROR_FACETS:
        if (facet := facet_in(run_facets, name)) and isinstance(facet, dict) and not is_deleted(facet):
            return {
                "message": _text(facet, "message"),
                "programmingLanguage": _text(facet, "programmingLanguage"),
                "stackTrace": _text(facet, "stackTrace"),
            }
    return None


async def _last_events(generation: Generation, runs: Collection[Run]) -> dict[Key, dict[EventOrder, Key]]:
    """For each run, the last event of each structure. Of a long run, only its ending and its last event."""
    events = {
        # A run that was cut at an earlier moment still knows when its structures were seen later.
        run.key: {
            seen.last if seen.last <= run.last else seen.first: key for key, seen in run.structures.items()
        }
        for run in runs
    }
    ends = {
        event_of(order): run.key
        for run in runs
        if run.is_long
        for order in (run.last, run.ending.order if run.ending else run.last)
    }
    for each in await generation.history.of_events(list(ends)) if ends else ():
        events[ends[event_of(each.order)]][each.order] = each.structure
    return events


def _places(structure: EventStructure, wanted: Collection[Fact]) -> Iterator[object]:
    if "error" in wanted:
        yield from (name for name in _ERROR_FACETS if name in structure.run_facets)
    if "sql" in wanted and structure.main_asset and "sql" in structure.assets[structure.main_asset].facets:
        yield "sql"


def _with_statistics(structure: EventStructure) -> Iterator[tuple[Key, int]]:
    for key, asset in structure.assets.items():
        yield from ((key, position) for position, names in asset.listings.items() if _STATISTICS in names)


def _facts_in(event: RunEvent, counted: list[tuple[Key, int]], wanted: Collection[Fact]) -> RunFacts:
    """`counted` has the datasets whose rows are wanted, each with its position in the event."""
    facts = RunFacts()
    if "error" in wanted:
        facts.error = error_in(event.run.facets)
    if "sql" in wanted:
        facts.sql = _text(facet_in(event.job.facets, "sql"), "query")
    if counted:
        listed = sorted_datasets(event)
        for key, position in counted:
            role, _, dataset = listed[position]
            count = facet_in(facet_in(io_facets_of(role, dataset), _STATISTICS), "rowCount")
            # Drivers give -1 for a count that they do not know. Several partitions add up.
            if role == "outputs" and type(count) is int and 0 <= count < 2**63:
                facts.row_counts[key] = facts.row_counts.get(key, 0) + count
    return facts


def _merged(by_event: dict[EventOrder, RunFacts]) -> RunFacts:
    merged = RunFacts()
    for _, later in sorted(by_event.items()):
        merged.error, merged.sql = later.error or merged.error, later.sql or merged.sql
        merged.row_counts |= later.row_counts
    return merged


def _text(facet: Any, name: str) -> str | None:
    return mask_text(value) if isinstance(value := facet_in(facet, name), str) else None
