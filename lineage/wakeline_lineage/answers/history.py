"""What changed between the successive runs of one job.

The runs under one parent run, such as a mapped task's instances, are compared as one group.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from wakeline_lineage.answers.sql import without_literals
from wakeline_lineage.rules.current import as_baseline, group_of
from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of


class CodeChange(NamedTuple):
    run: Run
    previous: str
    sql: str


class DatasetsChange(NamedTuple):
    run: Run
    gained: Set[Key]
    lost: Set[Key]


def in_groups(runs: Iterable[Run]) -> list[list[Run]]:
    """Oldest first."""
    groups = defaultdict(list)
    for run in sorted(runs, key=attrgetter("first")):
        groups[group_of(run).key].append(run)
    return list(groups.values())


def comparable(groups: list[list[Run]]) -> tuple[list[list[Run]], int]:
    """Of a job's latest groups, those that can be compared, and the time from which changes show in them.

    The oldest may be cut in two, and one that failed may not have said all.
    """
    start = next((at for at in range(1, len(groups) - 1) if _has_finished(groups[at])), 0)
    return groups[start:], time_of(groups[min(start + 1, len(groups) - 1)][0].first)


def code_changes(groups: list[list[Run]], sql_of: Mapping[Key, str | None]) -> Iterator[CodeChange]:
    known, plain = dict[str, str](), cache(without_literals)
    for group in groups:
        now = {plain(sql): (run, sql) for run in reversed(group) if (sql := sql_of.get(run.key))}
        if not now:
            continue
        replaced = [sql for form, sql in known.items() if form not in now] or list(known.values())
        new = [each for form, each in now.items() if form not in known]
        for at, (run, sql) in enumerate(new if known else ()):
            yield CodeChange(run, replaced[min(at, len(replaced) - 1)], sql)
        texts = {form: sql for form, (_, sql) in now.items()}
        known = texts if _has_finished(group) or len(now) >= len(known) else known | texts


def datasets_changes(groups: list[list[Run]], used_by: Mapping[Key, Set[Key]]) -> Iterator[DatasetsChange]:
    """As in current lineage, only a run that finished, and said as much as the others, takes one away."""
    known, level, has_baseline = set[Key](), 0, False
    for group in groups:
        own_level = max(run.level for run in group)
        now = set[Key]().union(*(used_by[run.key] for run in group))
        is_whole = own_level >= max(level, 1) and _has_finished(group)
        gained, lost = now - known, known - now if is_whole else set[Key]()
        if has_baseline and (gained or lost):
            yield DatasetsChange(next((r for r in group if used_by[r.key] & gained), group[0]), gained, lost)
        known = (known | gained) - lost
        if is_whole:
            level, has_baseline = own_level, True


def _has_finished(group: list[Run]) -> bool:
    """A retry makes up for the attempts before it."""
    latest = {run.map_index: run for run in group}
    return all(run.state == "COMPLETE" or as_baseline(run) for run in latest.values())
