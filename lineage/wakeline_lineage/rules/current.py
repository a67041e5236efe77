"""Which runs make up a job's current lineage. The fold, the historical queries and pruning all ask here."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.times import DAY, EARLIEST, EventOrder, start_of, time_of

# Raise it with a change that gives the same events other current runs. A rebuild is then due.
RULES_VERSION = 3
# Under a shared name, a program that ran this long before the baseline is taken to be still in use.
_SHARED_FOR = 7 * DAY


class Baseline(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """The run that says what a job does now. Baselines compare by rank: level first, then time."""

    rank: bytes
    run: Key
    began: int
    parent_run_id: str | None


class Group(NamedTuple):
    """The runs of one job under one parent run, or else one run by itself."""

    run: Key | None
    parent_run_id: str | None

    @property
    def key(self) -> Key:
        return self.run or content_key(ascii(self.parent_run_id).encode())


class CurrentRule(NamedTuple):
    """A run is current if it has an event from `since` on, or belongs to `group`.

    It is a value, so that the fold can ask the store for just the lineages on which two rules differ.
    """

    since: EventOrder
    group: Group | None

    def holds(self, last: EventOrder, group: Key) -> bool:
        return last >= self.since or (self.group is not None and group == self.group.key)


def rule_under(baseline: Baseline | None) -> CurrentRule:
    if baseline is None:
        return CurrentRule(start_of(EARLIEST), None)
    # Parallel and newer runs, and the baseline with the tasks that were mapped beside it.
    return CurrentRule(start_of(baseline.began + 1), _group(baseline.run, baseline.parent_run_id))


def group_of(run: Run) -> Group:
    return _group(run.key, run.parent_run_id)


def _group(run: Key, parent_run_id: str | None) -> Group:
    return Group(run, None) if parent_run_id is None else Group(None, parent_run_id)


def current_runs(runs: Iterable[Run], baselines: dict[Key, Baseline | None]) -> list[Run]:
    """`baselines` is by main asset. One that is left out has no current lineage."""
    rules = {key: rule_under(baseline) for key, baseline in baselines.items()}
    with_rule = (run for run in runs if run.level and run.main_asset in rules)
    return [run for run in with_rule if rules[run.main_asset].holds(run.last, group_of(run).key)]


def baselines_of(runs: Iterable[Run]) -> dict[Key, Baseline | None]:
    """The best among these runs, for each of their main assets."""
    best: dict[Key, Baseline | None] = {}
    for run in runs:
        known, rival = best.get(run.main_asset), as_baseline(run)
        best[run.main_asset] = rival if known is None or (rival and rival > known) else known
    return best


def as_baseline(run: Run) -> Baseline | None:
    if run.streaming and run.streaming[1]:
        order = run.first
    elif run.ending and run.state == "COMPLETE":
        order = run.ending.order
    else:
        return None
    rank = bytes([run.level]) + order
    began = max(EARLIEST, time_of(run.first) - _SHARED_FOR - 1) if run.is_shared else time_of(run.first)
    return Baseline(rank, run.key, began, run.parent_run_id) if run.level else None
