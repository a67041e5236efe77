"""Runs, and the runs that wrote what one read."""

from collections.abc import Iterator

from wakeline.answers import phrases
from wakeline.output import table_lines
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.run_upstream import RunUpstream
from wakeline_schemas.records import RunDetail, RunPage, RunRecord


def run_page_lines(page: RunPage, caveats: list[Caveat]) -> Iterator[str]:
    if page["runs"]:
        headings = ("ID", "STARTED", "TOOK", "STATE", "NAMESPACE", "JOB")
        yield from table_lines(map(_row, page["runs"]), headings)
    yield phrases.page_line(page, len(page["runs"]), "run")
    yield from phrases.caveat_lines(caveats)


def run_lines(run: RunDetail, upstream: RunUpstream) -> Iterator[str]:
    yield f"{run['jobName']} ({run['jobNamespace']}): {phrases.run_state(run)}"
    yield from phrases.labelled(
        [
            ("Id", run["id"]),
            ("Run id", run["runId"]),
            ("Parent", run["parentRunId"] or ""),
            ("Started", run["startedAt"] or ""),
            ("Ended", run["endedAt"] or ""),
            ("Took", _took(run) or ""),
            *(("Input", f"{each['name']} ({each['namespace']})") for each in run["inputs"]),
            *(("Output", f"{each['name']} ({each['namespace']})") for each in run["outputs"]),
        ]
    )
    if error := run["error"]:
        yield "Error"
        for text in (error["message"], error["stackTrace"]):
            yield from (f"  {line.expandtabs(4)}" for line in (text or "").splitlines())
    yield from _upstream_lines(upstream)
    yield from phrases.caveat_lines(upstream["caveats"])


def _upstream_lines(upstream: RunUpstream) -> Iterator[str]:
    runs = {each["run"]["id"]: each["run"] for each in upstream["runs"]}
    rows = []
    for reader in upstream["runs"]:
        for read in reader["inputs"]:
            writer = runs.get(read["writtenBy"] or "")
            job = writer and writer["jobName"]
            ended = writer and writer["endedAt"] and phrases.minute(writer["endedAt"])
            run_id = read["writtenBy"] or "none is known"
            rows.append((reader["depth"] + 1, read["asset"]["name"], job, ended, run_id))
    if rows:
        yield "Upstream"
        yield from (f"  {line}" for line in table_lines(rows, ("DEPTH", "INPUT", "WRITTEN BY", "AT", "RUN")))


def _row(run: RunRecord) -> tuple[object, ...]:
    started = run["startedAt"] and phrases.minute(run["startedAt"])
    return run["id"], started, _took(run), phrases.run_state(run), run["jobNamespace"], run["jobName"]


def _took(run: RunRecord) -> str | None:
    return None if run["durationMs"] is None else phrases.duration(run["durationMs"])
