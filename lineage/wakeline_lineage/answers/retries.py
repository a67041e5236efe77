"""Which failures a later run has made good."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from wakeline_lineage.rules.run import Run
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of

Data = tuple[Key, str | None]  # a dataset, and the exact name if the run used one of its partitions


class Work(NamedTuple):
    inputs: frozenset[Data]
    outputs: frozenset[Data]


def has_failed(run: Run | None) -> bool:
    return run is not None and run.state in ("FAIL", "ABORT")


def is_streaming(run: Run) -> bool:
    """Such a run writes without completing."""
    return run.ending is None and run.streaming is not None and run.streaming[1]


def is_undecided(run: Run) -> bool:
    """It has yet to show whether it does its work, so it makes no failure good."""
    return run.ending is None and not is_streaming(run)


def deciding_runs(runs: Sequence[Run]) -> list[Run]:
    """Of a job's runs, newest first: the latest, and while that is undecided, the latest that is not."""
    decided = next((run for run in runs if not is_undecided(run)), None)
    return [*runs[:1], *([decided] if decided and decided is not runs[0] else [])]


def ended_at(run: Run) -> int:
    """Or its latest event, while it has no ending."""
    return run.ending.time if run.ending else time_of(run.last)


def outputs_of(run: Run, structures: Mapping[Key, EventStructure]) -> frozenset[Key]:
    return frozenset(
        edge.target
        for structure in filter(None, map(structures.get, run.data_flow))
        for edge in structure.edges.values()
        if edge.type == "writes" and edge.source == run.main_asset
    )


def work_of(
    run: Run, structures: Mapping[Key, EventStructure], partitions: Mapping[tuple[str, Key], set[str]]
) -> Work:
    """`partitions` has the exact names by "inputs" or "outputs" and dataset."""
    inputs = {
        edge.source
        for structure in filter(None, map(structures.get, run.data_flow))
        for edge in structure.edges.values()
        # A retry makes temporary tables of its own.
        if edge.type == "reads" and "temporary" not in structure.assets[edge.source].values
    }

    def exact(role: str, keys: Iterable[Key]) -> frozenset[Data]:
        return frozenset((key, name) for key in keys for name in partitions.get((role, key)) or [None])

    return Work(exact("inputs", inputs), exact("outputs", outputs_of(run, structures)))


def made_good(failures: Iterable[Run], completed: Iterable[Run], works: Mapping[Key, Work]) -> set[Key]:
    """A retry has the failure's job and parent run, and its `map_index`.

    Without an index, it begins after the failure, has the same outputs, and reads all that the failure read.
    """
    by_work = defaultdict[tuple[object, ...], list[Run]](list)
    for run in completed:
        place = (run.main_asset, run.parent_run_id)
        by_work[*place, run.map_index].append(run)
        if work := works.get(run.key):
            for source in (None, *work.inputs):
                by_work[*place, work.outputs, source].append(run)

    def is_retried(failed: Run) -> bool:
        place = (failed.main_asset, failed.parent_run_id)
        if failed.map_index is not None:
            return any(_ends_later(run, failed) for run in by_work[*place, failed.map_index])
        work = works[failed.key]
        alike = min((by_work[*place, work.outputs, source] for source in (None, *work.inputs)), key=len)
        return any(
            _ends_later(run, failed)
            and time_of(run.first) >= ended_at(failed)
            and work.inputs <= works[run.key].inputs
            for run in alike
        )

    return {run.key for run in failures if is_retried(run)}


def _ends_later(run: Run, other: Run) -> bool:
    return run.ending is not None and other.ending is not None and run.ending.order > other.ending.order
