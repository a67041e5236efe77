"""The change events that say that a table has a problem, or has it no more."""

from typing import NamedTuple

from wakeline_lineage.changes.announcing import Announcement, AssetDiff, Cause, Change, changes_of
from wakeline_lineage.changes.snapshot import Difference, Json


class Notices(NamedTuple):
    """Each is a field's name, which is the problem's kind, and its value."""

    begun: list[tuple[str, Json]]
    ended: list[tuple[str, Json]]


def changes_of_problems(diff: AssetDiff, notices: Notices, cause: Cause, version: int) -> list[Change]:
    """Like a run's result, a problem leaves the entity and its version as they are."""
    ended = Difference(deleted=[{"name": kind, "oldValue": value} for kind, value in notices.ended])
    begun = Difference(added=[{"name": kind, "newValue": value} for kind, value in notices.begun])
    changes = []
    for difference in filter(None, (ended, begun)):
        (change,) = changes_of(diff, [Announcement("entityUpdated", cause, version, version)])
        change.difference = difference
        changes.append(change)
    return changes
