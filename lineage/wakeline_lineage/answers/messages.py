"""One plain sentence for each thing that can be wrong."""

from collections.abc import Iterable, Sequence

from wakeline_lineage.answers.freshness import Freshness
from wakeline_lineage.answers.health import is_error
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import DataTestResult
from wakeline_schemas.records import RunError
from wakeline_schemas.times import DAY, HOUR, SECOND, format_time

_ERROR_CHARS = 300
_MOST_NAMED = 5
_UNITS = ((DAY, "day"), (HOUR, "hour"), (60 * SECOND, "minute"), (SECOND, "second"))


def failed_write(dataset: str, job: str, run: Run, error: RunError | None) -> str:
    return _with_error(f"{job} {_ending(run)} and did not write {dataset}", error)


def failed_job(job: str, run: Run, error: RunError | None) -> str:
    return _with_error(f"{job} {_ending(run)}", error)


def failed_child(parent: str, job: str, error: RunError | None) -> str:
    return _with_error(f"{job} failed within {parent}", error)


def held_back(task: str, failed_task: str, error: RunError | None) -> str:
    return _with_error(f"{task} did not run, because {failed_task} failed before it", error)


def failed_test(dataset: str, test: DataTestResult) -> str:
    column = f"column {test.column} of " if test.column else ""
    mildly = "" if is_error(test) else ", as a warning"
    return f"Test {test.name or test.assertion} failed on {column}{dataset}{mildly}."


def late(dataset: str, last_write: int, freshness: Freshness) -> str:
    usual = _every(freshness.every or 0)
    return f"{dataset} is late: it is usually written {usual}, and was last written at {moment(last_write)}."


def volume_drop(dataset: str, rows: int, usual: int) -> str:
    return (
        f"The last write of {dataset} had {rows:,} {'row' if rows == 1 else 'rows'}, and {usual:,} is usual."
    )


def schema_change(dataset: str, removed: Sequence[str], retyped: Sequence[str], added: Sequence[str]) -> str:
    changes = (("removed", removed), ("retyped", retyped), ("added", added))
    listed = "; ".join(f"{verb} {_some(columns)}" for verb, columns in changes if columns)
    return f"The schema of {dataset} changed: {listed}."


def code_change(job: str, dataset: str | None) -> str:
    return f"The SQL of {job}, which writes {dataset}, changed." if dataset else f"The SQL of {job} changed."


def listed(names: Iterable[str]) -> str:
    return _some(sorted(names))


def moment(time: int) -> str:
    return format_time(time - time % SECOND)


def _ending(run: Run) -> str:
    return "was skipped or aborted" if run.state == "ABORT" else "failed"


def _with_error(sentence: str, error: RunError | None) -> str:
    text = " ".join(((error and error["message"]) or "")[: 10 * _ERROR_CHARS].split())
    if len(text) > _ERROR_CHARS:
        return f"{sentence}: {text[:_ERROR_CHARS]}…"
    return f"{sentence}: {text.rstrip('.')}." if text else f"{sentence}."


def _every(gap: int) -> str:
    size, unit = next((each for each in _UNITS if gap >= 0.9 * each[0]), _UNITS[-1])
    count = round(gap / size)
    return f"every {unit}" if count <= 1 else f"every {count} {unit}s"


def _some(names: Sequence[str]) -> str:
    others = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {others:,} more" if others > 0 else "")
