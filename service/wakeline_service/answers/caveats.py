"""What the health and the causes of an asset cannot vouch for."""

from collections.abc import Iterator

from wakeline_lineage.answers import messages
from wakeline_lineage.answers.durations import FEWEST_FOR_TREND
from wakeline_lineage.answers.freshness import FEWEST_WRITES
from wakeline_lineage.answers.health import DatasetStatus
from wakeline_lineage.answers.messages import listed
from wakeline_lineage.answers.retries import ended_at
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.health import JobHealth
from wakeline_schemas.times import HOUR, time_of
from wakeline_store.graph.generation import Generation

_CLOCK_SKEW = HOUR


def unknown_then(name: str) -> Caveat:
    return Caveat(kind="noHistory", message=f"No event had named {name} by that time.")


async def of_the_graph(generation: Generation) -> list[Caveat]:
    message = "Some events are set aside, so the graph may lack what they say."
    return [Caveat(kind="setAside", message=message)] if await generation.set_aside.jobs() else []


def of_dataset(status: DatasetStatus, now: int) -> Iterator[Caveat]:
    attempt = status.last_attempt
    if attempt is None:
        yield Caveat(kind="noWriter", message="No run has reported writing it.")
    elif status.is_gone:
        what = "deleted" if status.is_deleted else "temporary" if status.is_temporary else "retired"
        yield Caveat(kind="notExpected", message=f"It is {what}, so it is never late.")
    elif len(status.writes) < FEWEST_WRITES:
        message = f"Freshness needs {FEWEST_WRITES} separate writes, and it has had {len(status.writes)}."
        yield Caveat(kind="littleHistory", message=message)
    if attempt and attempt.ending is None:
        message = (
            f"Its last attempt has not ended, and last reported at {messages.moment(time_of(attempt.last))}."
        )
        yield Caveat(kind="unfinished", message=message)
    if status.retry:
        at = messages.moment(time_of(status.retry.last))
        message = f"Another run, {status.retry.run_id}, has not ended, and last reported at {at}."
        yield Caveat(kind="unfinished", message=message)
    yield from _dated_ahead([status], now)


def of_job(health: JobHealth) -> Iterator[Caveat]:
    latest = health["latestRun"]
    if latest is None:
        yield Caveat(kind="noRuns", message="It has reported no run.")
        return
    if health["duration"]["trend"] == "unknown":
        message = f"A trend needs {FEWEST_FOR_TREND} completed runs that reported their start."
        yield Caveat(kind="littleHistory", message=message)
    if latest["endedAt"] is None:
        why = ", although its parent run has" if latest["abandoned"] else ""
        yield Caveat(kind="unfinished", message=f"Its latest run has not ended{why}.")


def of_chain(statuses: list[DatasetStatus], now: int) -> Iterator[Caveat]:
    if unwritten := [each.names[0].name for each in statuses if each.last_attempt is None]:
        message = f"No run has reported writing {listed(unwritten)}, so a fault there may not show."
        yield Caveat(kind="noWriter", message=message)
    written = [each for each in statuses if each.last_attempt and not each.is_gone]
    if new := [each.names[0].name for each in written if len(each.writes) < FEWEST_WRITES]:
        message = f"There are too few writes of {listed(new)} to tell lateness."
        yield Caveat(kind="littleHistory", message=message)
    if open_ended := [
        each.names[0].name for each in written if (run := each.retry or each.last_attempt) and not run.ending
    ]:
        yield Caveat(
            kind="unfinished", message=f"The last attempt to write {listed(open_ended)} has not ended."
        )
    if deleted := [each.names[0].name for each in statuses if each.is_deleted and not each.is_temporary]:
        yield Caveat(kind="deleted", message=f"Deleted, and not written since: {listed(deleted)}.")
    yield from _dated_ahead(statuses, now)


def _dated_ahead(statuses: list[DatasetStatus], now: int) -> Iterator[Caveat]:
    writes = ((each.names[0].name, run) for each in statuses if (run := each.last_write))
    if names := [name for name, run in writes if ended_at(run) > now + _CLOCK_SKEW]:
        message = (
            f"The last write of {listed(names)} is dated in the future, which hides failures and lateness."
        )
        yield Caveat(kind="futureWrite", message=message)
