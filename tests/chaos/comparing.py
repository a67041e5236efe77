"""What a run left in MongoDB, and how that differs from what was owed."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from tests.support.changes import entries_in
from wakeline_schemas import jsontext

DERIVED = ("assets", "relations", "namespaces", "lineages", "runs")
# Hints in a lineage's row, which may be out of date and so depend on the order of arrival.
_HINTS = {"lineages": {"first": False, "group": False, "contestedAt": False}}


@dataclass
class Outcome:
    statuses: dict
    derived: dict  # whole documents, by collection and id
    offsets: list
    head: int
    results: Counter  # announcements, by runId and status
    rejections: Counter  # announcements, by event id


class Copy(NamedTuple):
    """A change event as a listener got it. Order is promised within a lane."""

    lane: object
    offset: int
    body: bytes


def read_outcome(database):
    changes = entries_in(database)
    results = Counter(
        (field["newValue"]["executionId"], field["newValue"]["executionStatus"])
        for change in changes
        if change.entity_type == "pipeline"
        for field in _updated_fields(change)
        if field["name"] == "pipelineStatus"
    )
    return Outcome(
        {row["_id"]: row["status"] for row in database.events.find({}, ["status"])},
        {
            name: {row["_id"]: _timeless(row) for row in database[f"{name}1"].find({}, _HINTS.get(name))}
            for name in DERIVED
        },
        [change.offset for change in changes],
        (database.meta.find_one({"_id": "changes"}) or {}).get("offset", 0),
        results,
        Counter(change.entity_key for change in changes if change.entity_type == "lineageEvent"),
    )


def _timeless(row):
    """A table can become late between the two runs, by the clock alone."""
    return row | {"health": "ok"} if row.get("health") == "late" else row


def _updated_fields(change):
    return jsontext.loads(change.body).get("changeDescription", {}).get("fieldsUpdated", [])


def compare(stream, calm, chaotic):
    """Yields whether each comparison holds, and a line about it."""
    failed = {key: 1 for key, status in stream.statuses.items() if status == "failed"}
    results = dict.fromkeys(stream.results.items(), 1)
    yield _same("events and statuses of the calm run, as sent", stream.statuses, calm.statuses)
    yield _same("events and statuses, as in the calm run", calm.statuses, chaotic.statuses)
    for name in DERIVED:
        yield _same(f"{name}, as in the calm run", calm.derived[name], chaotic.derived[name])
    offsets = dict.fromkeys(range(1, chaotic.head + 1), 1)
    yield _same("change-log offsets, without a gap", offsets, Counter(chaotic.offsets))
    yield _same("run results, each announced once", results, chaotic.results)
    yield _same("failed events, each announced once", failed, chaotic.rejections)


def compare_copies(what, owed, copies):
    """`owed` is the log's bodies by offset, and `copies` are in the order of their arrival."""
    found, fresh, last = {}, {}, {}
    for copy in copies:
        # Of several copies, one that differs is the one to show.
        if copy.offset not in found or copy.body != owed.get(copy.offset):
            found[copy.offset] = copy.body
        # The documented way to skip repeats, which loses whatever first comes out of order.
        if copy.offset > last.get(copy.lane, 0):
            last[copy.lane] = copy.offset
            fresh[copy.offset] = fresh.get(copy.offset, 0) + 1
    yield _same(f"changes {what}, as logged ({len(copies) - len(found):,} repeats)", owed, found)
    yield _same(f"changes {what}, in order", dict.fromkeys(owed, 1), fresh)


def _same(what, wanted, found):
    missing, extra = wanted.keys() - found.keys(), found.keys() - wanted.keys()
    different = [key for key in wanted.keys() & found.keys() if wanted[key] != found[key]]
    if wanted and not (missing or extra or different):
        return True, f"{len(wanted):,} {what}"
    line = f"{what}: of {len(wanted):,}, {len(missing):,} are missing and {len(different):,} differ"
    line += f"; {len(extra):,} are extra"
    if different:
        line += (
            f"\n         wanted {wanted[different[0]]!r:.600}\n         found  {found[different[0]]!r:.600}"
        )
    return False, line
