"""What the health and the causes of an asset cannot vouch for."""

from collections.abc import Iterator

from wakeline_lineage.answers import messages
from wakeline_lineage.answers.durations import FEWEST_FOR_TREND
from wakeline_lineage.answers.freshness import FEWEST_WRITES
from wakeline_lineage.answers.health import DatasetStatus
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.health import JobHealth
from wakeline_schemas.times import time_of
from wakeline_service.answers.tracing import listed
from wakeline_store.graph.generation import Generation


async def of_the_graph(generation: Generation) -> list[Caveat]:
    message = "Some events are set aside, so the graph may lack what they say."
    return [Caveat(kind="setAside", message=message)] if await generation.set_aside.jobs() else []


def of_dataset(status: DatasetStatus) -> Iterator[Caveat]:
    attempt = status.last_attempt
    if attempt is None:
        yield Caveat(kind="noWriter", message="No run has reported writing it.")
    elif status.is_gone:
        yield Caveat(kind="notExpected", message="It is deleted, retired or temporary, so it is never late.")
    elif len(status.writes) < FEWEST_WRITES:
        message = f"Freshness needs {FEWEST_WRITES} separate writes, and it has had {len(status.writes)}."
        yield Caveat(kind="littleHistory", message=message)
    if attempt and attempt.ending is None:
        message = (
            f"Its last attempt has not ended, and last reported at {messages.moment(time_of(attempt.last))}."
        )
        yield Caveat(kind="unfinished", message=message)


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


def of_chain(statuses: list[DatasetStatus]) -> Iterator[Caveat]:
    if unwritten := [each.names[0].name for each in statuses if each.last_attempt is None]:
        message = f"No run has reported writing {listed(unwritten)}, so a fault there may not show."
        yield Caveat(kind="noWriter", message=message)
    written = [each for each in statuses if each.last_attempt and not each.is_gone]
    if new := [each.names[0].name for each in written if len(each.writes) < FEWEST_WRITES]:
        message = f"There are too few writes of {listed(new)} to tell lateness."
        yield Caveat(kind="littleHistory", message=message)
    if open_ended := [
        each.names[0].name for each in written if each.last_attempt and not each.last_attempt.ending
    ]:
        yield Caveat(
            kind="unfinished", message=f"The last attempt to write {listed(open_ended)} has not ended."
        )
