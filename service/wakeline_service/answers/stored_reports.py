"""What jobs last reported of their outputs. It reads no run."""

from dataclasses import dataclass, field

from wakeline_lineage.answers.reports import Report, Write, reports_in
from wakeline_schemas.ids import Key, relation_key
from wakeline_schemas.times import LATEST, time_of
from wakeline_store.graph.generation import Generation


@dataclass(slots=True)
class StoredReports:
    reports: dict[Write, Report] = field(default_factory=dict)
    times: dict[Write, int] = field(default_factory=dict)
    current: set[Write] = field(default_factory=set)


async def stored_reports(generation: Generation, jobs: set[Key], writes: set[Write]) -> StoredReports:
    """From the jobs' current lineage, and from the last event of each of these writes."""
    rows = await generation.lineages.current_of(jobs)
    stored = StoredReports(current={Write(row.main_asset, key) for row in rows for key in row.written})
    relations = [relation_key("writes", *write) for write in writes]
    last = await generation.structures.around(relations, LATEST) if relations else {}
    orders = await generation.history.latest({*last, *(key for row in rows for key in row.structures)})
    structures = await generation.structures.load(orders)
    for key in sorted(structures, key=orders.__getitem__):
        for write, report in reports_in(structures[key]).items():
            stored.reports[write] = stored.reports.get(write, Report()).followed_by(report)
            if any(report):
                stored.times[write] = time_of(orders[key])
    return stored
