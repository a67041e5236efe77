"""The health of a dataset or a job."""

from collections.abc import Iterator
from typing import cast

from wakeline.answers import phrases
from wakeline.output import counted
from wakeline_schemas.answers.common import AnswerRun
from wakeline_schemas.answers.health import DatasetHealth, DataTestRecord, FreshnessRecord, JobHealth

_LISTED_ROW_COUNTS = 5

Rows = list[tuple[str, str]]


def health_lines(health: DatasetHealth | JobHealth) -> Iterator[str]:
    asset = health["asset"]
    if asset["type"] == "job":
        rows = _job_rows(cast(JobHealth, health))
    else:
        rows = _dataset_rows(cast(DatasetHealth, health))
    yield f"{phrases.title(asset)}: {health['state']}"
    yield from phrases.labelled([*rows, ("Owner", phrases.owners(asset))])
    yield from phrases.caveat_lines(health["caveats"])


def _dataset_rows(health: DatasetHealth) -> Rows:
    write, attempt, tests = health["lastWrite"], health["lastAttempt"], health["tests"]
    rows = [("Last write", _run_of_job(write) if write else "none is known")]
    if attempt and not (write and write["id"] == attempt["id"]):
        rows += [("Last attempt", _run_of_job(attempt)), ("Error", phrases.error_line(attempt["error"]))]
    failed = [test for test in tests if not test["success"]]
    counts = [f"{each['rowCount']:,}" for each in health["rows"][:_LISTED_ROW_COUNTS]]
    return [
        *rows,
        ("Freshness", _freshness(health["freshness"])),
        ("Tests", f"{len(tests) - len(failed):,} of {len(tests):,} pass" if tests else "none is known"),
        *(("Failed test", _test(test)) for test in failed),
        ("Rows", ", ".join(counts) + (" (newest first)" if len(counts) > 1 else "")),
    ]


def _job_rows(health: JobHealth) -> Rows:
    run, times = health["latestRun"], health["duration"]
    if run is None:
        return [("Latest run", "none is known")]
    last, median, p95 = map(phrases.duration, (times["lastMs"], times["medianMs"], times["p95Ms"]))
    spread = "" if times["medianMs"] is None else f"last {last}, median {median}, p95 {p95}"
    return [
        ("Latest run", phrases.run_outcome(run)),
        ("Error", phrases.error_line(run["error"])),
        ("Recent runs", f"{health['failed']:,} of {counted(health['runs'], 'run')} failed"),
        ("Duration", spread),
        ("Trend", times["trend"]),
    ]


def _run_of_job(run: AnswerRun) -> str:
    return f"{phrases.run_outcome(run)}, by {run['jobName']}"


def _freshness(freshness: FreshnessRecord) -> str:
    every, due = freshness["expectedEverySeconds"], freshness["dueAt"]
    parts: list[str] = [freshness["state"]]
    if every is not None:
        step = 3600 if every >= 12 * 3600 else 60 if every >= 600 else 1
        parts.append(f"written about every {phrases.duration(round(every / step) * step * 1000)}")
    if due is not None:
        parts.append(f"{'was' if freshness['state'] == 'late' else 'next'} due by {phrases.minute(due)}")
    return ", ".join(parts)


def _test(test: DataTestRecord) -> str:
    column = f" on {test['column']}" if test["column"] else ""
    severity = f", severity {test['severity']}" if test["severity"] else ""
    return f"{test['name'] or 'unnamed'}{column}, at {phrases.minute(test['at'])}{severity}"
