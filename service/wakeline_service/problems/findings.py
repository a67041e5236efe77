"""What the rules of health say of some assets, in the form in which it is stored and announced."""

from collections.abc import Iterator

import msgspec

from wakeline_lineage.answers.health import DatasetStatus, Fault
from wakeline_lineage.rules.state import AssetState, DataTestResult
from wakeline_schemas import jsontext
from wakeline_schemas.answers.health import HealthState
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.times import time_of
from wakeline_service.answers.health import examine
from wakeline_service.answers.held_back import held_back
from wakeline_service.problems.job_states import job_states
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS

LATENESS = content_key(b"late")


class Finding(msgspec.Struct, frozen=True):
    """Of a job, or of a dataset under all its names."""

    names: list[AssetState]
    state: HealthState
    due_at: int | None = None  # while that is still to come
    problems: dict[Key, Fault] = {}  # by identity
    tests: list[DataTestResult] = []
    held_back_writer: Key | None = None


async def findings_of(
    generation: Generation, keys: list[Key], moment: int, may_be_late: set[Key] | None = None
) -> list[Finding]:
    datasets = await examine(generation, keys, moment, ALWAYS, may_be_late=may_be_late)
    statuses = [each.status for each in datasets]
    held = await held_back(generation, filter(None, map(_writer, statuses)), ALWAYS)
    findings = [_of_dataset(status, held.get(_writer(status) or b"", [])) for status in statuses]
    if others := set(keys) - {asset.key for finding in findings for asset in finding.names}:
        jobs = list((await generation.assets.summaries(others)).values())
        states = await job_states(generation, jobs)
        findings += (Finding([job], states[job.key]) for job in jobs if job.type == "job")
    return findings


def identity_of_test(test: DataTestResult) -> Key:
    return content_key(jsontext.dumps(test.identity))


def _writer(status: DatasetStatus) -> Key | None:
    return status.last_attempt.main_asset if status.last_attempt else None


def _of_dataset(status: DatasetStatus, held: list[Fault]) -> Finding:
    problems = {
        identity_of_test(fault.test) if fault.test else content_key(fault.kind.encode()): fault
        for fault in _problems(status)
    }
    if not status.is_gone:
        problems |= {fault.run.main_asset: fault for fault in held if fault.run}
    due_at = status.freshness.due_at if status.freshness.state == "fresh" else None
    names = [status.shown, *status.names[1:]]
    return Finding(names, status.state, due_at, problems, status.tests, _writer(status) if held else None)


def _problems(status: DatasetStatus) -> Iterator[Fault]:
    """Nothing would mend a dataset that is gone. But a run may drop a table and fail to make it again."""
    if not status.is_gone:
        yield from status.faults
    elif not any(asset.is_retired or asset.is_temporary for asset in status.names):
        dropped = max(time_of(asset.drop[0]) for asset in status.names if asset.drop)
        yield from (fault for fault in status.faults if fault.kind == "failedRun" and fault.at >= dropped)
