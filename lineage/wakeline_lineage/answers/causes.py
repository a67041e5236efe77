"""Which of the faults upstream of an asset is the likeliest origin."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low
from typing import NamedTuple, get_args

from wakeline_lineage.answers.health import Fault, is_error
from wakeline_lineage.answers.history import CodeChange, code_changes, in_groups
from wakeline_lineage.answers.retries import ended_at
from wakeline_lineage.answers.sql import around_literals
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.causes import CauseKind, ProblemKind
from wakeline_schemas.ids import Key

_KINDS = get_args(CauseKind)
_FEWEST_EARLIER_COUNTS = 2


class Cause(NamedTuple):
    asset: AssetState
    depth: int
    fault: Fault


def likeliest_first(causes: Iterable[Cause], start: Key, sources: Mapping[Key, set[Key]]) -> list[Cause]:
    """How far upstream a dataset lies goes by its longest path, so that it comes before all that it feeds."""
    lengths = _longest_paths(start, sources)

    def rank(cause: Cause) -> tuple[object, ...]:
        asset, fault = cause.asset, cause.fault
        return (
            fault.kind not in get_args(ProblemKind),
            -lengths.get(asset.key, cause.depth),
            _KINDS.index(fault.kind),
            fault.test is not None and not is_error(fault.test),
            (fault.at, asset.name, asset.key, fault.message),
        )

    return sorted(causes, key=rank)


def _longest_paths(start: Key, sources: Mapping[Key, set[Key]]) -> dict[Key, int]:
    """An edge that closes a circle does not count."""
    finished: dict[Key, int] = {}
    seen, path = {start}, [(start, iter(sorted(sources.get(start, ()))))]
    while path:
        key, waiting = path[-1]
        if (source := next((each for each in waiting if each not in seen), None)) is None:
            finished[key] = len(finished)
            path.pop()
        else:
            seen.add(source)
            path.append((source, iter(sorted(sources.get(source, ())))))
    lengths = dict.fromkeys(finished, 0)
    for key in reversed(finished):
        for source in sources.get(key, ()):
            if finished[source] < finished[key]:
                lengths[source] = max(lengths[source], lengths[key] + 1)
    return lengths


def changes_count_from(write_times: Sequence[int]) -> int | None:
    """What changed after this went into the last two of these writes, or came after them."""
    return write_times[-3] if len(write_times) > 2 else None


def alike(run: Run, others: Iterable[Run]) -> list[Run]:
    """Another job, or another instance of a mapped task, has its own SQL and its own usual rows."""
    return [each for each in others if (each.main_asset, each.map_index) == (run.main_asset, run.map_index)]


def usual_rows_above(rows: int, earlier: Sequence[int]) -> int | None:
    """The usual number of rows, if `rows` is under a tenth of it."""
    if len(earlier) < _FEWEST_EARLIER_COUNTS:
        return None
    return usual if rows * 10 < (usual := median_low(earlier)) else None


def is_usual_beside(rows: int | None, earlier: int | None) -> bool:
    """If more than half of the earlier counts give true, the others cannot make a drop."""
    return rows is not None and earlier is not None and rows * 10 >= earlier


def runs_to_compare(runs: Iterable[Run], since: int | None) -> list[list[Run]]:
    """One job's runs after a time, and the last ones before it, by pipeline run."""
    groups = in_groups({run.key: run for run in runs}.values())
    earlier = [
        at for at, group in enumerate(groups) if since is not None and max(map(ended_at, group)) <= since
    ]
    return groups[max(earlier, default=0) :]


def last_code_change(groups: list[list[Run]], sql_of: Mapping[Key, str | None]) -> CodeChange | None:
    texts = {sql for group in groups for run in group if (sql := sql_of.get(run.key))}
    if len(texts) < 2 or len(set(map(around_literals, texts))) < 2:
        return None
    return max(code_changes(groups, sql_of), key=lambda change: change.run.first, default=None)
