"""What the events of a trial run report."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from wakeline_lineage.answers.reports import Report, Write, reports_in
from wakeline_lineage.building.builder import Identity
from wakeline_lineage.building.fields import Name
from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.rules import Rules

_ENDINGS = ("COMPLETE", "ABORT", "FAIL")  # at equal times the worse one wins


class TrialNames:
    """The trial's rules turn its names into those that production sends. The stored rules follow."""

    def __init__(self, trial: Rules, stored: Rules) -> None:
        self._trial, self._stored = NameRewriter(trial), NameRewriter(stored)
        self.presets = self._stored.presets

    def identify(
        self, asset_type: AssetType, namespace: str, name: str, owner: Name | None
    ) -> Identity | None:
        renamed = self._trial(asset_type, namespace, name)
        if renamed is None:
            return None
        return self._stored.identify(asset_type, *renamed, owner and (self._trial("job", *owner) or owner))

    def is_shared(self, job: Name, parent: Name | None) -> bool:
        return self._stored.is_shared(job, parent)


@dataclass(slots=True)
class Trial:
    names: dict[Key, str] = field(default_factory=dict)  # of its jobs and outputs, as messages give them
    jobs: set[Key] = field(default_factory=set)
    reports: dict[Write, Report] = field(default_factory=dict)
    failed: set[Key] = field(default_factory=set)  # jobs
    unfinished: set[Key] = field(default_factory=set)  # jobs that write something


@dataclass(slots=True)
class _Run:
    last: int | None = None
    ending: tuple[int, int] | None = None
    structures: dict[Key, EventStructure] = field(default_factory=dict)


def trial_of(events: Iterable[ParsedEvent]) -> Trial:
    """An output's report is the union of the events of the job's last run to write it."""
    trial = Trial()
    runs = sorted(_runs(events).items(), key=lambda item: (item[1].last or 0, item[0]))
    for (job, _), run in runs:
        reports: dict[Write, Report] = {}
        for structure in run.structures.values():
            for write, report in reports_in(structure).items():
                reports[write] = report.joined(reports.get(write, Report()))
            for key in (job, *(key for key, asset in structure.assets.items() if asset.is_output)):
                trial.names[key] = f"{structure.assets[key].name} ({structure.assets[key].namespace})"
        trial.jobs.add(job)
        trial.reports |= reports
        if run.ending is None and reports:
            trial.unfinished.add(job)
        elif run.ending is not None and _ENDINGS[run.ending[1]] != "COMPLETE":
            trial.failed.add(job)
    return trial


def _runs(events: Iterable[ParsedEvent]) -> dict[tuple[Key, str], _Run]:
    runs: dict[tuple[Key, str], _Run] = defaultdict(_Run)
    for event in events:
        structure = event.derived.structure if event.derived else None
        if structure is None or structure.main_asset is None or structure.kind == "dataset":
            continue
        run, time = runs[structure.main_asset, event.header.run_id or ""], event.header.event_time or 0
        run.structures[structure.key] = structure
        run.last = time if run.last is None else max(run.last, time)
        # A JobEvent has nothing to wait for.
        state = "COMPLETE" if structure.kind == "job" else (event.header.event_type or "").upper()
        if state in _ENDINGS:
            ending = (time, _ENDINGS.index(state))
            run.ending = max(run.ending or ending, ending)
    return runs
