"""Compares a trial with what is stored, and traces the columns that it has lost."""

from dataclasses import dataclass
from typing import NamedTuple

from wakeline_lineage.answers.impact import Reach
from wakeline_lineage.answers.messages import listed
from wakeline_lineage.answers.reports import Write, lost_columns
from wakeline_lineage.answers.trial import Trial
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.walk.steps import Node
from wakeline_schemas.answers.check import CheckState, ReportPart
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.impact import TraceQuery
from wakeline_schemas.ids import Key
from wakeline_service.answers.stored_reports import StoredReports, stored_reports
from wakeline_service.answers.tracing import Trace, trace
from wakeline_service.queries.current_graph import summaries_of
from wakeline_service.queries.graph_cache import CacheView
from wakeline_store.graph.generation import Generation

# Once so many assets are listed, a lost column shows only those that it affects directly.
_MOST_AFFECTED = 50_000
_WALK = TraceQuery()
# With one of these, finding nothing does not show that nothing breaks.
_DOUBTS = {"failedRun", "unfinishedRun", "notComparable", "missingOutput", "nothingCompared", "truncated"}


class Loss(NamedTuple):
    write: Write
    column: str
    parts: list[ReportPart]
    reported_at: int
    reach: Reach


@dataclass(slots=True)
class Comparison:
    assets: dict[Key, AssetState]  # the trial's jobs and outputs that are stored
    compared: set[Key]
    losses: list[Loss]
    trace: Trace
    caveats: list[Caveat]

    @property
    def state(self) -> CheckState:
        if any(loss.reach.assets for loss in self.losses):
            return "breaking"
        return "unknown" if any(caveat["kind"] in _DOUBTS for caveat in self.caveats) else "ok"


async def compare(generation: Generation, cache: CacheView, trial: Trial) -> Comparison:
    stored = await stored_reports(generation, trial.jobs, set(trial.reports))
    assets = await summaries_of(
        generation, cache, [*trial.names, *(write.output for write in stored.current)]
    )
    lost = {
        write: columns
        for write, report in trial.reports.items()
        if write in stored.reports
        and assets.keys() >= set(write)
        and (columns := lost_columns(stored.reports[write], report)) is not None
    }
    starts = [Node(write.output, column) for write, columns in lost.items() for column in columns]
    traced = await trace(generation, cache, starts, _WALK.depth, _WALK.max_nodes)
    losses, whole, room = [], Reach(), _MOST_AFFECTED
    for write in sorted(lost, key=lambda each: (trial.names[each.output], trial.names[each.job])):
        for column, parts in sorted(lost[write].items()):
            reach = traced.reach([Node(write.output, column)], _WALK.depth if room > 0 else 1)
            reach.assets.pop(write.job, None)  # an incremental model reads its own table
            room -= len(reach.assets)
            whole.gaps |= reach.gaps
            whole.inferred |= reach.inferred
            whole.goes_deeper |= reach.goes_deeper
            losses.append(Loss(write, column, parts, stored.times[write], reach))
    caveats = [*_caveats(trial, stored, assets, set(lost)), *traced.caveats(whole)]
    return Comparison(assets, {write.output for write in lost}, losses, traced, caveats)


def _caveats(
    trial: Trial, stored: StoredReports, assets: dict[Key, AssetState], compared: set[Write]
) -> list[Caveat]:
    matched = trial.reports.keys() & stored.reports.keys()
    without_columns = {write for write in matched if not any(stored.reports[write])}
    done = trial.jobs - trial.failed - trial.unfinished
    unwritten = {write.output for write in stored.current - trial.reports.keys() if write.job in done}
    names = {key: asset.name for key, asset in assets.items()} | trial.names
    subjects = [
        ("failedRun", trial.failed, "The trial failed in {}, so it may not show all that changed."),
        ("unfinishedRun", trial.unfinished, "The trial has no end for {}."),
        ("unknownJob", trial.jobs - assets.keys(), "No stored job has the name of {}."),
        (
            "unknownOutput",
            {write.output for write in trial.reports.keys() - matched},
            "No stored event of the same job writes {}.",
        ),
        (
            "missingOutput",
            {key for key in unwritten if key in assets and not assets[key].is_temporary},
            "The trial does not write {}, as its job does in production.",
        ),
        (
            "noColumns",
            {write.output for write in without_columns},
            "Neither a full schema nor column lineage is stored for {}, so a loss there cannot be seen.",
        ),
        (
            "notComparable",
            {write.output for write in matched - compared - without_columns},
            "The trial lacks the full schema or column lineage that is stored for {}.",
        ),
        (
            "noColumnLineage",
            {w.output for w in compared if stored.reports[w].lineage and not trial.reports[w].lineage},
            "The trial has no column lineage for {}, so only its schema was compared, which may be stale.",
        ),
    ]
    caveats = [
        Caveat(kind=kind, message=message.format(listed([names[key] for key in keys])))
        for kind, keys, message in subjects
        if keys
    ]
    if not compared:
        message = (
            "No output could be compared; if the trial's names are not production's, map them with rules."
        )
        caveats.insert(0, Caveat(kind="nothingCompared", message=message))
    return caveats
