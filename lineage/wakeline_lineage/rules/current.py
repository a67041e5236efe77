"""Which runs make up a job's current lineage. The fold, the historical queries and pruning all ask here."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import msgspec

from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EARLIEST, start_of, time_of

# Raise it with a change that gives the same events other current runs. A rebuild is then due.
RULES_VERSION = 1


class Baseline(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """The run that says what a job does now. Baselines compare by rank: level first, then time."""

    rank: bytes
    run: Key
    began: int
    parent_run_id: str | None


class Condition(NamedTuple):
    """A test of one field of a run. It is a value so that the store can turn it into a query."""

    field: Literal["key", "last", "parent_run_id"]
    operator: Literal["equals", "at least"]
    value: Any

    def holds_for(self, run: Run) -> bool:
        own = getattr(run, self.field)
        return bool(own == self.value if self.operator == "equals" else own >= self.value)


def conditions_under(baseline: Baseline | None) -> list[Condition]:
    """A run is current if it meets any of these."""
    if baseline is None:
        return [Condition("last", "at least", start_of(EARLIEST))]
    conditions = [
        Condition("key", "equals", baseline.run),
        Condition("last", "at least", start_of(baseline.began + 1)),  # parallel and newer runs
    ]
    if baseline.parent_run_id is not None:  # mapped tasks
        conditions.append(Condition("parent_run_id", "equals", baseline.parent_run_id))
    return conditions


def current_runs(runs: Iterable[Run], baselines: dict[Key, Baseline | None]) -> list[Run]:
    """`baselines` is by main asset. One that is left out has no current lineage."""
    conditions = {key: conditions_under(baseline) for key, baseline in baselines.items()}
    return [r for r in runs if r.level and any(c.holds_for(r) for c in conditions.get(r.main_asset, ()))]


def baselines_of(runs: Iterable[Run]) -> dict[Key, Baseline | None]:
    """The best among these runs, for each of their main assets."""
    best: dict[Key, Baseline | None] = {}
    for run in runs:
        best[run.main_asset] = max(filter(None, (best.get(run.main_asset), _as_baseline(run))), default=None)
    return best


def _as_baseline(run: Run) -> Baseline | None:
    if run.streaming and run.streaming[1]:
        order = run.first
    elif run.ending and run.state == "COMPLETE":
        order = run.ending.order
    else:
        return None
    rank = bytes([run.level]) + order
    return Baseline(rank, run.key, time_of(run.first), run.parent_run_id) if run.level else None
