"""What changed in an asset, and when."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice

from wakeline.answers import phrases
from wakeline_schemas.answers.history import HistoryEntry, HistoryPage

_LISTED_SQL_LINES = 12
# Comparing takes time in proportion to the square of this.
_MOST_COMPARED_LINES = 2_000


def history_lines(page: HistoryPage) -> Iterator[str]:
    yield phrases.title(page["asset"])
    for entry in page["history"]:
        run = entry["run"]
        yield f"{phrases.minute(entry['at'])}  {entry['message']}"
        yield f"  Run {run['runId']} of {run['jobName']}" if run else f"  Event {entry['eventId']}"
        yield from (f"    {line}" for line in _sql_difference(entry))
    yield phrases.page_line(page, len(page["history"]), "change")
    yield from phrases.caveat_lines(page["caveats"])
    if page["nextBefore"]:
        yield f"For older changes, pass --before {page['nextBefore']}"


def _sql_difference(entry: HistoryEntry) -> list[str]:
    old, new = entry.get("previousSql", "").splitlines(), entry.get("sql", "").splitlines()
    if max(len(old), len(new)) > _MOST_COMPARED_LINES:
        return ["--json has both texts."]
    changes = islice(unified_diff(old, new, n=0), 2, None)  # after the two file names
    lines = [line.expandtabs(4) for line in changes if not line.startswith("@@")]
    if len(lines) > _LISTED_SQL_LINES:
        return [*lines[:_LISTED_SQL_LINES], "... --json has both texts."]
    return lines
